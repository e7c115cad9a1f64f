"""Tells the header from the titles above it and the data below it."""

from collections.abc import Collection
from itertools import accumulate

import numpy as np
import pandas as pd

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix.reading import ReaderOptions
from arbormix_service.intake.head import Head
from arbormix_service.intake.spellings import ID_NAME, TIME_NAME, UNIT, matches
from arbormix_worker.arrays import Floats

_MOST_TITLES = 4
_SOME, _MANY = 4, 10
"""Counts of rows or columns from which a pattern is a hint, and from which it is proof."""


def find_header(head: Head, options: ReaderOptions, known: Collection[str]) -> int | None:
    """The header's record, if there is one. `known` holds the names to expect."""
    top = int((head.widths > 0).argmax())
    if options.header is False:
        return None
    if options.header and options.skip_rows is not None:
        return top
    for record in np.flatnonzero(head.full)[:_MOST_TITLES].tolist():
        if sum(cell in known for cell in set(head.text[record])) > len(head.text[record]) / 2:
            return int(record)
    start = int(head.is_data.argmax()) if head.is_data.any() else None
    wordy = head.full & (head.is_word | head.misfits).any(axis=1)
    aligned = wordy & (head.records.bytes_from(head.width) == 0)
    if above := np.flatnonzero((aligned if aligned[:start].any() else wordy)[:start]).tolist():
        if options.skip_rows is None and (head.numeric | head.timed).sum() > 1:
            return max(above, key=lambda record: _merit(head, record))
        return _first_of(head, above, sure=options.skip_rows is not None)
    if start is None:
        return top
    if options.header or _holds_names(head, start):
        return start
    _refuse_misshapen_header(head, start)
    return None


def _merit(head: Head, record: int) -> tuple[int, int, int]:
    """The best header has the most distinct names over numbers and times, and comes last."""
    cells = head.text[record]
    is_name = (cells != "") & ~matches(cells, UNIT)
    over_values = is_name & head.misfits[record] & (head.numeric | head.timed)
    return len(set(cells[over_values])), len(set(cells[is_name])), record


def _first_of(head: Head, records: list[int], *, sure: bool) -> int:
    """In a table of words, whatever follows the first full record may well be data."""
    plain = [at for at in records if not (head.text[at, 0].startswith("#") or head.is_units(at))]
    first, *others = plain or records
    rivalled = others and head.misfits[others[0]].all()
    if rivalled and not sure and head.width > 1 and len(head.text) >= _MANY:
        upper, lower = head.records.lines[[first, others[0]]]
        raise InvalidInputError(
            f"line {upper} or line {lower} could be the header; pass skip_rows={upper - 1} or "
            f"skip_rows={lower - 1}"
        )
    return first


def _refuse_misshapen_header(head: Head, start: int) -> None:
    titles = np.flatnonzero(head.is_word[:start].any(axis=1))
    titles = titles[~matches(head.text[titles, 0], "^#|^sep=")]
    if len(titles):
        raise InvalidInputError(
            f"line {head.records.lines[titles[-1]]} does not name the {head.width} columns of "
            f"line {head.records.lines[start]}; pass header=False if it is a title, or "
            "delimiter= and decimal= if the cells are split wrongly"
        )


def _holds_names(head: Head, record: int) -> bool:
    """Whether a first record that could be data is a header, such as one of numeric ids."""
    cells = head.text[record]
    if (head.misfits[record] & head.timed).any():
        return True
    if head.numeric.any():
        verdict = _holds_ids(head, record)
    else:
        verdict = None if len(set(cells)) == len(cells) > 1 and not head.timed.any() else False
    if verdict is None:
        raise InvalidInputError(
            f"line {head.records.lines[record]} ({listed(cells.tolist())}) could be names or "
            "data; pass header=True or header=False"
        )
    return verdict


def _holds_ids(head: Head, record: int) -> bool | None:
    wordless = ~(head.is_word | head.is_time)[record:].any(axis=0)
    numbered = (head.numeric | wordless) & head.is_number[record]
    ids, rows = head.numbers[record, numbered], head.numbers[record + 1 :, numbered]
    if not rows.size or len(set(head.text[record, numbered])) < 0.9 * len(ids):
        return False
    return _heads_labels(head, record, ids) or _unlike(ids, rows[~np.isnan(rows).all(axis=1)])


def _heads_labels(head: Head, record: int, ids: Floats) -> bool:
    """Whether a record's first cell is a label column's name: `id`, nothing, or `unit` over u1."""
    corner, below = head.text[record, 0], head.text[record + 1 :, 0]
    if corner and matches([corner], f"{ID_NAME}|{TIME_NAME}")[0]:
        return True
    if len(set(below)) <= len(below) / 2 or (np.modf(head.numbers[:, 0])[0] > 0).any():
        return False
    if not corner:
        return len(below) >= _SOME or bool((np.diff(ids) == 1).all())
    is_plain_word = head.is_word[record, 0] and not matches([corner], r"\d")[0]
    return bool(is_plain_word and len(below) >= _SOME and matches(below, r"\d").all())


def _unlike(ids: Floats, rows: Floats) -> bool | None:
    """Whether distinct numbers are too unlike the rows below to be one. None if it is unclear."""
    if not len(rows):
        return False
    if len(ids) >= _MANY and (np.diff(ids) > 0).all() and not (np.diff(rows[0]) > 0).all():
        return True
    if np.modf(ids)[0].any():
        return False
    n_whole, n_values = (np.modf(rows)[0] == 0).sum(axis=0), (~np.isnan(rows)).sum(axis=0)
    chance_of_whole = np.prod((n_whole + 0.5) / (n_values + 0.5))
    low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    if len(ids) > (1 if ids[0] < 2 else 2) and (np.diff(ids) == 1).all():
        outgrows = len(ids) >= _SOME and ids[-1] > np.nanmax(high)
        return True if chance_of_whole < 0.2 or outgrows else None
    far = np.mean((ids < 2 * low - high) | (ids > 2 * high - low)) > 0.5
    if far and len(ids) > 2 and (chance_of_whole < 1e-3 or len(rows) >= _MANY):
        return True
    return None if chance_of_whole < 0.01 or (far and len(rows) > _SOME) else False


def find_first_row(head: Head, header: int | None, options: ReaderOptions) -> int:
    """The first record of data: past the titles, the header, and units below it."""
    if header is None:
        wordless = (head.records.widths >= head.width) & ~head.is_word.any(axis=1)
        is_title = (head.widths < head.width) & ~head.is_data
        is_row = head.is_data | (head.full & ~is_title) | wordless
        return int(is_row.argmax()) if options.skip_rows is None else 0
    record = header + 1
    while head.is_data[record:].any() and not (head.is_data | head.is_number.any(axis=1))[record]:
        if not head.is_units(record) and (head.misfits[record] & head.numeric).sum() < 2:
            break
        record += 1
    return record


def read_names(head: Head, header: int, first_row: int) -> pd.Index:
    names: list[str] = head.records.record(header).to_pylist()
    if names[0] == "#" and len(names) > head.width:
        del names[0]
    names[0] = names[0].removeprefix("# ")
    rows = head.records.part(first_row)
    while len(names) > 1 and not names[-1] and not rows.bytes_from(len(names) - 1).any():
        names.pop()
    names = _qualified(head, names, header, first_row)
    one_short = len(names) == head.width - 1 and rows.bytes_from(len(names)).any()
    if one_short and _has_row_names(head, first_row):
        names.insert(0, "")
    return pd.Index(names, dtype=str)


def _qualified(head: Head, names: list[str], header: int, first_row: int) -> list[str]:
    """Names that repeat, joined with a second header row if that tells them all apart."""
    if len(set(names)) == len(names):
        return names
    for other in (header - 1, header + 1):
        if 0 <= other < first_row and not head.is_units(other):
            cells = head.records.record(other).to_pylist()[: len(names)]
            upper, lower = (cells, names) if other < header else (names, cells)
            groups = accumulate(upper, lambda last, cell: cell or last)  # Over merged cells.
            pairs = [" ".join(pair).strip() for pair in zip(groups, lower, strict=False)]
            if len(set(pairs)) == len(names):
                return pairs
    return names


def _has_row_names(head: Head, first_row: int) -> bool:
    """R writes a column of distinct words, or of 1, 2, 3, and leaves it out of the header."""
    labels, numbers = head.text[first_row:, 0], head.numbers[first_row:, 0]
    counts = np.array_equal(numbers, np.arange(len(labels)) + 1)
    return bool(len(set(labels)) == len(labels) > 1 and (counts or np.isnan(numbers).all()))
