"""Rows of a text or a spreadsheet that are no samples: totals, statistics and empty rows."""

import numpy as np
import pandas as pd

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix_service.intake.cells import WORD
from arbormix_service.intake.chronology import holds_times, is_time
from arbormix_service.intake.labels import level
from arbormix_service.intake.sheet import Sheet
from arbormix_service.intake.spellings import matches
from arbormix_worker.arrays import Array, Bools

_TOTAL = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt):?$"
_SUMMARY = rf"{_TOTAL}|^(mean|average|avg|median|minimum|maximum|mittelwert):?$"
_SUMMARY_OR_NAME = r"(?i)^(min|max|sd|std|stdev|count):?$"
_SUMMED_COLUMNS = 16
_FEWEST_TERMS = 5
_MOST_STATISTICS = 5
_ROUNDING = 1e-3


def skip_summaries(sheet: Sheet, label_columns: list[int], row_counts: Array) -> bool:
    """Leave out totals, and closing rows such as a mean. Any other word among times is refused."""
    has_values = _values_beside(sheet, label_columns, row_counts)
    labels = {at: level(sheet, at) for at in label_columns}
    texts = {at: part for at, part in labels.items() if part.dtype.kind == "O"}
    total = matches(sheet.exact[0], _TOTAL)
    marks = [matches(part, _SUMMARY) for part in texts.values()]
    sure = np.any([total & (total.sum() == 1), _from_a_sum_on(sheet, has_values), *marks], axis=0)
    summary = np.any([sure, *(matches(part, _SUMMARY_OR_NAME) for part in texts.values())], axis=0)
    timed = next((at for at, part in texts.items() if holds_times(part)), None)
    if timed is None:
        summary &= closing_run(summary | ~has_values)
        summary &= summary.sum() > 1 or (summary & sure).any()  # Alone, Max is a name.
        for part in texts.values():
            summary |= matches(part, _TOTAL)
    else:
        _refuse_untimed(sheet, timed, texts[timed].fillna(""), has_values & ~summary)
    sheet.skip(summary)
    return bool(summary.any())


def _refuse_untimed(sheet: Sheet, column: int, stamps: pd.Index, is_sample: Bools) -> None:
    """Above or below an unbroken series, a row without a time holds ratings or statistics."""
    timed = is_time(stamps)
    untimed = is_sample & ~timed
    stray = untimed & (stamps != "")
    outside = closing_run(~timed) | closing_run(~timed[::-1])[::-1]
    if column == 0 and not (untimed & ~outside).any():
        stray = untimed
    if stray.any():
        row = int(stray.argmax())
        found = f"has {listed([stamps[row]])}" if stamps[row] else "is empty"
        raise InvalidInputError(
            f"{sheet.where(row, column)} {found} among times; mend or remove that line"
        )


def skip_empty_rows(sheet: Sheet, label_columns: list[int], row_counts: Array, query: bool) -> None:
    """A query keeps a row that has a label or, without labels, that is not padding at the end."""
    if query and label_columns:
        sheet.skip(row_counts == 0)
    elif query:
        blank = (row_counts == 0) & (sheet.exact[0][sheet.rows] == "")
        sheet.skip(closing_run(blank) & ~blank.all())
    else:
        sheet.skip(~_values_beside(sheet, label_columns, row_counts))


def closing_run(mask: Bools) -> Bools:
    """The run of True at the end of `mask`."""
    return np.logical_and.accumulate(mask[::-1])[::-1]


def _values_beside(sheet: Sheet, label_columns: list[int], row_counts: Array) -> Bools:
    labelled = ~np.isnan(sheet.read(np.array(sorted(label_columns), np.int64)))
    return np.asarray(row_counts > labelled.sum(axis=0))


def _from_a_sum_on(sheet: Sheet, has_values: Bools) -> Bools:
    """Marks a late row that is the sum of those above, whatever its label, and those after it."""
    late = np.flatnonzero(has_values)[-_MOST_STATISTICS:].tolist()
    first = next((row for row in late if _is_sum(sheet, row)), len(has_values))
    return np.arange(len(has_values)) >= first


def _is_sum(sheet: Sheet, row: int) -> bool:
    """Judged from the last column back, as labels stand before the values and are not summed."""
    n_sums = 0
    for column in range(sheet.width)[::-1][:_SUMMED_COLUMNS]:
        cells = sheet.column(column)
        above, cell = np.where(np.abs(cells[:row]) < WORD, cells[:row], 0), cells[row]
        if np.count_nonzero(above) >= _FEWEST_TERMS and abs(cell) < WORD:
            if abs(above.sum() - cell) > _ROUNDING * abs(cell):
                break
            n_sums += abs(cell) > 2 * np.abs(above).max()  # Signed codes often add up by chance.
    return bool(n_sums > 1)
