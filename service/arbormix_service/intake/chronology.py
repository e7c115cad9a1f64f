"""Which row labels are times, and the order in which they put the rows."""

import numpy as np
import pandas as pd

from arbormix_service.intake import times
from arbormix_service.intake.spellings import CALENDAR_FIELDS, CALENDAR_NAME, TIME_NAME, matches
from arbormix_worker.arrays import Bools, Floats, Offsets

STAMPS_FROM = 1e7
"""Numbers from here up, such as 20240131 or a Unix time, are dates rather than counts."""


def is_time(labels: pd.Index) -> Bools:
    if labels.dtype.kind == "O":
        return matches(labels, times.TIME)
    return np.asarray(labels.notna() & (labels.dtype.kind == "M"))


def holds_times(labels: pd.Index) -> bool:
    sample = labels[:: max(1, len(labels) // 1000)]
    n_written = (sample.notna() & (sample != "")).sum()
    return bool(is_time(sample).sum() > n_written / 2)


def row_times(parts: list[pd.Index]) -> Floats | None:
    """The time of each row in seconds, from the labels that are written as times."""
    timed = [part for part in parts if holds_times(part)]
    return times.seconds(timed) if timed else None


def in_time_order(parts: list[pd.Index]) -> bool | None:
    """None if the rows carry no times."""
    seconds, counters = row_times(parts), _counters(parts)
    if seconds is not None:
        if not counters or _mostly_distinct(seconds):
            return times.in_order(seconds)
        counters.insert(0, seconds)
    elif any(map(holds_times, parts)):
        return False
    if not counters:
        return None
    keys = pd.MultiIndex.from_arrays(counters)
    return bool(keys.is_monotonic_increasing and keys[0] != keys[-1])


def time_order(parts: list[pd.Index]) -> Offsets | None:
    """The rows of a time series from the oldest to the newest, if the labels settle that.

    Clocks and counters can wrap round, so only dates are sorted. Samples that have an id beside
    their date are no series.
    """
    if any(part.nunique() > 1 and not (holds_times(part) or _counts(part)) for part in parts):
        return None
    if in_time_order([part[::-1] for part in parts]):
        return np.arange(len(parts[0]))[::-1]
    seconds = row_times(parts)
    keys = _counters(parts) if seconds is None else [seconds, *_counters(parts)]
    if seconds is not None:
        dated = bool((np.abs(seconds) > times.DAY).any())
    else:
        has_year = any(_rank(part) == 0 for part in parts)
        dated = bool(keys) and (has_year or keys[0].min() >= STAMPS_FROM)
    return np.lexsort(keys[::-1]) if dated else None


def _counts(part: pd.Index) -> bool:
    """Numbers count time under a name such as `step` or `hour`."""
    return bool(matches([str(part.name)], f"{TIME_NAME}|{CALENDAR_NAME}")[0])


def _rank(part: pd.Index) -> int:
    """A calendar field's place from the year down, or -1 for another label."""
    fits = (at for at, name in enumerate(CALENDAR_FIELDS) if matches([str(part.name)], name)[0])
    return next(fits, -1)


def _counters(parts: list[pd.Index]) -> list[Floats]:
    """The labels that count time, with the slowest first."""
    named = [part for part in parts if _counts(part) and not holds_times(part)]
    if all(_rank(part) >= 0 for part in named):
        named.sort(key=_rank)
    numbers = [np.asarray(pd.to_numeric(part, errors="coerce"), np.float64) for part in named]
    return [values for values in numbers if not np.isnan(values).any()]


def _mostly_distinct(seconds: Floats) -> bool:
    return len(np.unique(seconds)) > len(seconds) / 2
