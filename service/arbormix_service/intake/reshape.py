"""Tables that do not have one variable in each column: transposed ones, and the long layout."""

import numpy as np
import pandas as pd

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix_service.intake import times
from arbormix_service.intake.chronology import holds_times, row_times
from arbormix_service.intake.labels import joined, level
from arbormix_service.intake.sheet import Sheet, find_columns, spans
from arbormix_worker.arrays import Array, Offsets

_MOST_LONG_COLUMNS = 16


def transposed(sheet: Sheet, columns: Offsets, labels: list[pd.Index]) -> Sheet:
    """The rows as variables, named by their labels. `columns` become the rows."""
    cells = sheet.cells.emptied()
    for _, block in sheet.blocks(columns):
        cells.add_rows(block)
    if (names := joined(labels)) is not None:
        names = pd.Index(names.astype(str).fillna(""), dtype=str)
    turned = Sheet(sheet.source, cells, len(columns), len(sheet.rows), names, sheet.textual)
    if sheet.names is not None:
        turned.index.append(sheet.names[columns].rename("header"))
    turned.locate = lambda row, column: sheet.where(column, int(columns[row]))
    return turned


def widened(sheet: Sheet, long: list[str]) -> Sheet:
    """A row for each time, in time order, and a column for each variable, in order of arrival."""
    value = int(find_columns(sheet.names, sheet.width, long[2:], "long")[0])
    stamps, owners = (_field(sheet, name) for name in long[:2])
    blank = stamps.isna() | (stamps == "") | owners.isna() | (owners == "")
    if (homeless := blank & ~np.isnan(sheet.column(value))).any():
        place = sheet.where(int(homeless.argmax()), value)
        raise InvalidInputError(f"{place} has a value, but its time or variable is empty")
    if blank.all():
        raise InvalidInputError("the file has no data rows")
    sheet.skip(blank)
    stamps, owners = stamps[~blank], owners[~blank]
    columns, names = pd.factorize(owners)
    rows, firsts = _rows_of(sheet, stamps, columns, value)
    sheet.cells.limits.check_shape(len(firsts), len(names))
    cells, values, order = sheet.cells.emptied(), sheet.column(value), np.argsort(columns)
    bounds = np.searchsorted(columns[order], np.arange(len(names) + 1))
    for span in spans(len(names), len(firsts)):
        entries = order[bounds[span.start] : bounds[span.stop]]
        block = np.full((span.stop - span.start, len(firsts)), np.nan)
        block[columns[entries] - span.start, rows[entries]] = values[entries]
        cells.add_columns(np.arange(span.start, span.stop), block)
    wide = Sheet(sheet.source, cells, len(firsts), len(names), names.astype(str), sheet.textual)
    wide.index.append(stamps[firsts])
    wide.locate = lambda row, column: sheet.where(
        int(((rows == row) & (columns == column)).argmax()), value
    )
    return wide


def _field(sheet: Sheet, name: str) -> pd.Index:
    """A level of the index, or a column."""
    for part in sheet.index:
        if part.name == name:
            return part
    return level(sheet, int(find_columns(sheet.names, sheet.width, [name], "long")[0]))


def _rows_of(
    sheet: Sheet, stamps: pd.Index, columns: Offsets, value: int
) -> tuple[Offsets, Offsets]:
    """The row of each entry, and the first entry of each row."""
    stamp_ids, distinct = pd.factorize(stamps)
    seconds = row_times([distinct])
    repeat = pd.Series(stamp_ids).groupby([stamp_ids, columns]).cumcount().to_numpy()
    allowed = 0 if seconds is None else times.at_clock_change(seconds)[stamp_ids]
    if (repeat > allowed).any():
        entry = int((repeat > allowed).argmax())
        raise InvalidInputError(
            f"{sheet.where(entry, value)} is a second value for its variable at "
            f"{listed([str(stamps[entry])])}; keep one value for each time and variable"
        )
    _, firsts, rows = np.unique(2 * stamp_ids + repeat, return_index=True, return_inverse=True)
    if seconds is not None:
        moments = seconds[stamp_ids[firsts]]
        order = np.lexsort((moments, repeat[firsts], moments // times.HOUR))
    else:
        order = np.argsort(stamps[firsts] if stamps.dtype.kind in "iuf" else firsts)
    return np.argsort(order)[rows], firsts[order]


def refuse_long(sheet: Sheet, facts: Array, columns: Offsets, labels: list[pd.Index]) -> None:
    """Times that repeat, once for each entry of some column, are the mark of the long layout."""
    stamps = [part for part in labels if holds_times(part)]
    varying = columns[facts["n_distinct"][columns] > 1]
    if not stamps or not 2 <= len(varying) <= _MOST_LONG_COLUMNS:
        return
    keys = pd.MultiIndex.from_arrays(labels)
    if keys.duplicated().sum() <= max(1, len(keys) / 10):
        return
    for column in varying[facts["whole"][varying]][:2]:
        cells = sheet.column(column)
        repeats = len(np.unique(cells)) <= len(cells) / 2
        if repeats and pd.MultiIndex.from_arrays([*labels, cells]).duplicated().mean() < 0.02:
            value = varying[varying != column][-1]
            long = (str(stamps[0].name), sheet.name(column), sheet.name(value))
            raise InvalidInputError(
                f"times repeat, once for each {listed(long[1:2])}, so the table looks long: pass "
                f"long=({listed(long)}) for its time, variable and value columns, or "
                f"index={listed(long[:1])} to keep the rows as they are"
            )
