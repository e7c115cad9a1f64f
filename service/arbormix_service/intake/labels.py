"""Which columns label the rows."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix.frames import EXACT_BELOW
from arbormix_service.intake import times
from arbormix_service.intake.cells import WORD
from arbormix_service.intake.chronology import STAMPS_FROM, holds_times
from arbormix_service.intake.sheet import Sheet
from arbormix_service.intake.spellings import (
    CALENDAR_NAME,
    DECORATED_NUMBER,
    ID_NAME,
    TIME_NAME,
    matches,
)
from arbormix_service.intake.survey import discrete_columns
from arbormix_worker.arrays import Array, Bools, Floats, Offsets

_MOST_LEADING = 12
_ROWS_TO_TELL = 10
_REPEATS_TO_TELL = 10
_UNNAMED = r"^(Unnamed: [\d.]+)?$"
_UNIX_TIMES_FROM = 1e9
_PEDIGREE = ("FID", "#FID", "IID", "PAT", "MAT")


def level(sheet: Sheet, column: int) -> pd.Index:
    """A column as labels: as it was written, or as numbers if that loses nothing."""
    name = sheet.name(column) or "index"
    if column in sheet.exact:
        labels = sheet.exact[column][sheet.rows]
        if labels.dtype.kind == "O" and matches(labels, r"^(0|-?[1-9]\d{0,17})$").all():
            labels = labels.astype(np.int64)
        return labels.rename(name)
    cells = sheet.column(column)
    long = cells[(cells >= EXACT_BELOW) & (cells < WORD)]
    if len(np.unique(long)) < len(long) == len(cells):
        raise InvalidInputError(
            f"column {listed([name])} has whole numbers of 2**53 or more, which cannot be told "
            "apart; make it a DataFrame's index, or the first column of a CSV file"
        )
    labels = pd.Index(sheet.cells.words.values(cells), name=name).infer_objects()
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
        if (
            column in found
            or ("IID" in names and name in _PEDIGREE)
            or _is_id(sheet, column, facts)
        ):
            found.update([*passed, column])
        elif fact["whole"] and matches([name], f"{CALENDAR_NAME}|{TIME_NAME}")[0]:
            calendar.append(column)
        elif fact["n_distinct"] == 1 and (fact["n_words"] or matches([name], ID_NAME)[0]):
            passed.append(column)  # A constant such as the area labels rows if a label follows.
        elif fact["n_values"] or name:
            break
    if calendar and _completes_key(sheet, sorted(found), calendar):
        found.update(calendar)
    texts = candidates[facts["n_words"][candidates] > 0]
    if sheet.names is not None:
        named = texts[matches(sheet.names[texts], ID_NAME)][:_MOST_LEADING]
        found.update(int(column) for column in named if _is_id(sheet, column, facts))
    return sorted(found)


def _time_columns(sheet: Sheet, facts: Array, candidates: Offsets) -> list[int]:
    texts = candidates[facts["n_words"][candidates] > 0]
    first_words = sheet.cells.words.texts(facts["first_word"][texts])
    suspects = {*texts[matches(first_words, times.TIME)][:_MOST_LEADING], *texts[:_MOST_LEADING]}
    suspects.update(candidates[np.isin(candidates, list(sheet.exact))])
    return [int(column) for column in suspects if holds_times(level(sheet, int(column)))]


def _is_id(sheet: Sheet, column: int, facts: Array) -> bool:
    fact = facts[column]
    name, n_values = sheet.name(column), fact["n_values"]
    if not n_values:
        return False
    if sheet.names is not None and matches(sheet.names[: column + 1], _UNNAMED).all():
        return True
    values = pd.Index(sheet.column(column)).dropna()
    is_long = fact["whole"] and fact["high"] >= EXACT_BELOW and column in sheet.exact
    distinct = (level(sheet, column) if is_long else values).nunique() >= 0.95 * n_values
    if matches([name], TIME_NAME)[0]:
        ordered = values.is_monotonic_increasing or values.is_monotonic_decreasing
        return bool(distinct and (ordered or fact["n_words"] or fact["low"] >= STAMPS_FROM))
    if matches([name], ID_NAME)[0]:
        return bool(distinct and (fact["whole"] or fact["n_words"]))
    if is_long and distinct and matches(level(sheet, column).astype(str), r"^\d+$").all():
        return True
    if fact["n_words"] <= n_values / 2:
        return sheet.textual and column == 0 and _numbers_rows(sheet, values.to_numpy(), facts)
    if not distinct or any(column in columns for columns, _ in sheet.declared):
        return False
    words = sheet.cells.words.texts(values.to_numpy()[:1000])
    if matches(words, DECORATED_NUMBER).mean() > 0.5:
        return False
    return bool(n_values >= _ROWS_TO_TELL or (n_values > 2 and matches(words, r"\d").all()))


def _numbers_rows(sheet: Sheet, values: Floats, facts: Array) -> bool:
    """Whether a first column counts the rows, holds evenly spaced Unix times, or is a serial id.

    Uneven steps up could be a meter's readings, so they are an id only in a table of codes.
    Numbers in no order are an id if they lie so close that measurements would have repeated.
    """
    steps = np.unique(np.diff(values))
    if len(steps) == 1 and steps[0] and facts["whole"][0] and values[0] > _UNIX_TIMES_FROM:
        return True
    enough = len(values) >= (_ROWS_TO_TELL if sheet.names is None else 4 * _ROWS_TO_TELL)
    if not (enough and facts["whole"][0]) or len(np.unique(values)) < len(values):
        return False
    if steps[0] > 0 or steps[-1] < 0:
        return bool(np.abs(steps).max() == 1 or discrete_columns(facts).mean() > 0.5)
    return bool(len(values) ** 2 / (2 * np.ptp(values)) > _REPEATS_TO_TELL)


def _completes_key(sheet: Sheet, found: list[int], calendar: list[int]) -> bool:
    """Whether fields such as the hour are what tells the rows apart."""
    present = ~np.isnan(sheet.read(np.array(calendar))).any(axis=0)

    def tell_apart(columns: list[int]) -> bool:
        parts = levels(sheet, columns)
        return bool(parts) and pd.MultiIndex.from_arrays(parts)[present].duplicated().mean() < 0.05

    if not present.any() or tell_apart(found) or not tell_apart([*found, *calendar]):
        return False
    return bool(found) or present.sum() >= _ROWS_TO_TELL
