"""Row labels as times: only their order matters, so they are reduced to seconds."""

import re
from collections.abc import Callable
from datetime import date
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from arbormix_worker.arrays import Bools, Floats

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*\.?"
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]\d\d(?:\d\d)?|\d\d?\. ?\d\d?\. ?\d\d(?:\d\d)?"
    rf"|\d\d?\.?[- ]?{_MONTH}[- ,]*\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}"
    rf"|(?:19|20)\d\d[-/][01]\d|{_MONTH}[- ]\d{{4}}|(?:19|20)\d\d[01]\d[0-3]\d"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_CLOCK = r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)? ?(?:([-+])(\d\d):?(\d\d)?$)?"
TIME = rf"(?i)^{_WEEKDAY}(?:{_DATE})(?:$|[ ,T_]+\d| ?[-(])|^[0-2]?\d:[0-5]\d(?:$|[: -]|[ap]m)"

HOUR, DAY = 3600, 86400
_YEAR = 365 * DAY


def seconds(labels: list[pd.Index]) -> Floats | None:
    """The time of each row, from a column of times or from a date and a clock, if all have one.

    Where 01/02 could be either day, the reading that puts the rows in order is taken, or else
    the one that gives the smaller steps.
    """
    for level in labels:
        if isinstance(level, pd.DatetimeIndex) and (level != level.normalize()).any():
            return None if level.hasnans else np.asarray(level.as_unit("us").asi8 / 1e6)
    text = [pa.array(level.astype(str), pa.string()) for level in labels]
    joined = pc.binary_join_element_wise(*text, " ", null_handling="replace")
    parts = pc.extract_regex(joined, rf"(?is)^{_WEEKDAY}(?P<date>{_DATE})?(?P<rest>.*)")
    dates, rests = pc.struct_field(parts, "date"), pc.struct_field(parts, "rest")
    clocks = _each(rests, _clock)
    if pc.all(pc.equal(dates, "")).as_py():
        return None if np.isnan(clocks).any() else clocks
    readings = [
        _each(dates, partial(_day, day_first=day_first)) * DAY + np.nan_to_num(clocks)
        for day_first in (True, False)
    ]
    valid = [times for times in readings if not np.isnan(times).any()]
    return min(valid, key=_disorder, default=None)


def _disorder(times: Floats) -> tuple[bool, float]:
    return not (in_order(times) or in_order(times[::-1])), np.abs(np.diff(times)).sum()


def in_order(times: Floats) -> bool:
    """Whether times ascend, but for the hour that daylight saving repeats once a year."""
    steps = np.diff(times)
    back = np.flatnonzero(steps < 0)
    repeats = at_clock_change(times[back + 1]).all() and (steps[back] > -HOUR).all()
    return bool(times[-1] > times[0] and repeats and (np.diff(times[back]) > _YEAR / 2).all())


def at_clock_change(times: Floats) -> Bools:
    """Which times are in the small hours of an autumn Sunday, north or south."""
    since_sunday = (times - 3 * DAY) % (7 * DAY)  # Day 0 is a Thursday.
    months = times.astype("M8[s]").astype("M8[M]").astype(np.int64) % 12 + 1
    small_hours = (since_sunday >= HOUR) & (since_sunday < 4 * HOUR)
    return np.asarray(small_hours & np.isin(months, (3, 4, 10, 11)))


def _each(strings: pa.Array, function: Callable[[str], float]) -> Floats:
    coded = strings.dictionary_encode()
    values = np.fromiter(map(function, coded.dictionary.to_pylist()), np.float64)
    return values.take(np.asarray(coded.indices))


def _day(text: str, *, day_first: bool) -> float:
    """Days since 1970."""
    fields = [text[:4], text[4:6], text[6:]] if text.isdigit() else re.findall(r"\d+", text)
    month = next((at for at, name in enumerate(_MONTHS, 1) if name in text.lower()), None)
    parts = list(map(int, fields))
    if month is not None:
        parts = [parts[-1], month, *parts[:-1]]
    elif parts and len(fields[0]) < 4:
        parts = parts[::-1] if day_first else [parts[2], parts[0], parts[1]]
    try:
        year, month, day = [*parts, 1][:3]
        year += 0 if year > 99 else 2000 if year < 70 else 1900
        return (date(year, month, day) - date(1970, 1, 1)).days
    except ValueError:
        return np.nan


def _clock(text: str) -> float:
    """Seconds since midnight, in UTC if the text has an offset. An interval gives its start."""
    if (found := re.search(_CLOCK, text, re.IGNORECASE)) is None:
        return np.nan
    hour, minute, second, half, sign, zone_hour, zone_minute = found.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.lower() == "pm")
    offset = int(zone_hour) * HOUR + int(zone_minute) * 60
    is_interval = found.start() == 0 and second == "0" and sign == "-"
    offset = 0 if is_interval else -offset if sign == "-" else offset
    return hours * HOUR + int(minute) * 60 + float(second) - offset
