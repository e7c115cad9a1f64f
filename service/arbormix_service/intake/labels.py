"""Which columns label the rows, and whether the rows are in time order."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from arbormix_service.intake import times
from arbormix_service.intake.sheet import Sheet
from arbormix_service.intake.spellings import (
    CALENDAR_NAME,
    DECORATED_NUMBER,
    ID_NAME,
    TIME_NAME,
    matches,
)
from arbormix_worker.arrays import Array, Bools, Floats, Offsets

_MOST_LEADING = 12
_ROWS_TO_TELL = 10
_UNNAMED = r"^(Unnamed: [\d.]+)?$"
_UNIX_TIMES = (1e9, 4e9)
_PEDIGREE = ("FID", "#FID", "IID", "PAT", "MAT")


def level(sheet: Sheet, column: int) -> pd.Index:
    """A column as labels: as it was written, or as numbers if that loses nothing."""
    name = sheet.name(column) or "index"
    if column in sheet.exact:
        labels = sheet.exact[column][sheet.rows]
        if labels.dtype.kind == "O" and matches(labels, r"^(0|-?[1-9]\d{0,17})$").all():
            labels = labels.astype(np.int64)
        return labels.rename(name)
    labels = pd.Index(sheet.cells.words.values(sheet.column(column)), name=name).infer_objects()
    return labels if labels.dtype.kind in "if" else labels.astype(str)


def levels(sheet: Sheet, columns: Collection[int]) -> list[pd.Index]:
    return [*(each[sheet.rows] for each in sheet.index), *(level(sheet, at) for at in columns)]


def joined(parts: list[pd.Index]) -> pd.Index | None:
    """One label for each row."""
    if len(parts) == 1 and parts[0].dtype.kind in "iufM":
        return parts[0]
    if not parts:
        return None
    first, *others = (part.astype(str).fillna("") for part in parts)
    return first.str.cat(others, sep=" ") if others else first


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
    """None if the rows carry no times. Numbers count under a name such as `step` or `hour`."""
    pattern = f"{TIME_NAME}|{CALENDAR_NAME}"
    counters = [
        np.asarray(pd.to_numeric(part, errors="coerce"), np.float64)
        for part in parts
        if matches([str(part.name)], pattern)[0] and not holds_times(part)
    ]
    counters = [values for values in counters if not np.isnan(values).any()]
    if (seconds := row_times(parts)) is not None:
        if not counters or len(np.unique(seconds)) > len(seconds) / 2:
            return times.in_order(seconds)
        counters.insert(0, seconds)
    elif any(map(holds_times, parts)):
        return False
    if not counters:
        return None
    keys = pd.MultiIndex.from_arrays(counters)
    return bool(keys.is_monotonic_increasing and keys[0] != keys[-1])


def guess_labels(sheet: Sheet, facts: Array, is_candidate: Bools) -> list[int]:
    """Times wherever they stand, and the leading ids and calendar fields."""
    candidates = np.flatnonzero(is_candidate)
    found = set(_time_columns(sheet, facts, candidates))
    leading = [int(column) for column in candidates[candidates < _MOST_LEADING]]
    names = [sheet.name(column) for column in leading]
    passed: list[int] = []
    calendar: list[int] = []
    for column, name in zip(leading, names, strict=True):
        fact = facts[column]
        if column in found or ("IID" in names and name in _PEDIGREE) or _is_id(sheet, column, fact):
            found.update([*passed, column])
        elif fact["whole"] and matches([name], f"{CALENDAR_NAME}|{TIME_NAME}")[0]:
            calendar.append(column)
        elif fact["n_distinct"] <= 1 and fact["n_words"] == fact["n_values"] > 0:
            passed.append(column)  # A constant such as the area labels rows if a label follows.
        elif fact["n_values"] or name:
            break
    if calendar and _completes_key(sheet, sorted(found), calendar):
        found.update(calendar)
    texts = candidates[facts["n_words"][candidates] > 0]
    if sheet.names is not None:
        named = texts[matches(sheet.names[texts], ID_NAME)][:_MOST_LEADING]
        found.update(int(column) for column in named if _is_id(sheet, column, facts[column]))
    return sorted(found)


def _time_columns(sheet: Sheet, facts: Array, candidates: Offsets) -> list[int]:
    texts = candidates[facts["n_words"][candidates] > 0]
    first_words = sheet.cells.words.texts(facts["first_word"][texts])
    suspects = {*texts[matches(first_words, times.TIME)][:_MOST_LEADING], *texts[:_MOST_LEADING]}
    suspects.update(np.intersect1d(list(sheet.exact), candidates))
    return [int(column) for column in suspects if holds_times(level(sheet, int(column)))]


def _is_id(sheet: Sheet, column: int, fact: Array) -> bool:
    name, n_values = sheet.name(column), fact["n_values"]
    if not n_values:
        return False
    if sheet.names is not None and matches(sheet.names[: column + 1], _UNNAMED).all():
        return True
    values = pd.Index(sheet.column(column)).dropna()
    distinct = values.nunique() >= 0.95 * n_values
    if matches([name], TIME_NAME)[0]:
        ordered = values.is_monotonic_increasing or values.is_monotonic_decreasing
        return bool(distinct and (ordered or fact["n_words"] or fact["low"] > 1e7))
    if matches([name], ID_NAME)[0]:
        return bool(distinct and (fact["whole"] or fact["n_words"]))
    if fact["n_words"] <= n_values / 2:
        return sheet.textual and column == 0 and _counts_up(values.to_numpy(), sheet.names is None)
    if not distinct or any(column in columns for columns, _ in sheet.declared):
        return False
    words = sheet.cells.words.texts(values.to_numpy()[:1000])
    if matches(words, DECORATED_NUMBER).mean() > 0.5:
        return False
    return bool(n_values >= _ROWS_TO_TELL or (n_values > 2 and matches(words, r"\d").all()))


def _counts_up(values: Floats, nameless: bool) -> bool:
    """Whether numbers count the rows, or are Unix times in even steps."""
    steps = np.unique(np.diff(values))
    if len(steps) != 1 or steps[0] <= 0:
        return False
    enough = len(values) >= (_ROWS_TO_TELL if nameless else 4 * _ROWS_TO_TELL)
    is_unix_time = _UNIX_TIMES[0] < values[0] < _UNIX_TIMES[1]
    return bool(is_unix_time or (enough and values[0] in (0, 1) and steps[0] == 1))


def _completes_key(sheet: Sheet, found: list[int], calendar: list[int]) -> bool:
    """Whether fields such as the hour are what tells the rows apart."""
    present = ~np.isnan(sheet.read(np.array(calendar))).any(axis=0)

    def tell_apart(columns: list[int]) -> bool:
        parts = levels(sheet, columns)
        return bool(parts) and pd.MultiIndex.from_arrays(parts)[present].duplicated().mean() < 0.05

    if not present.any() or tell_apart(found) or not tell_apart([*found, *calendar]):
        return False
    return bool(found) or present.sum() >= _ROWS_TO_TELL
