"""Where a table sits in a file of text: its delimiter, its header and its first row."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd

from arbormix.errors import InvalidInputError
from arbormix.reading import ReaderOptions
from arbormix_service.intake.cells import WORD
from arbormix_service.intake.head import Head
from arbormix_service.intake.header import find_first_row, find_header, read_names
from arbormix_service.intake.limits import Limits
from arbormix_service.intake.numerals import parse
from arbormix_service.intake.spellings import PROSE, matches
from arbormix_service.intake.tokens import Records, split
from arbormix_worker.arrays import Bools

HEAD_RECORDS = 200
_FEWEST_HEAD_LINES = 4
_SAMPLE_BYTES = 1 << 18


class Layout(NamedTuple):
    """`header` and `first_row` count records. `prose` marks the columns that hold phrases.

    A `distinctive` header could not be a row, so a copy of it further down is no data.
    """

    width: int
    names: pd.Index | None
    header: int | None
    first_row: int
    prose: Bools
    opens_with_words: bool
    distinctive: bool


def find_delimiter(opening: bytes, limits: Limits) -> str:
    """The delimiter that gives the most lines the same number of cells."""
    end = 0
    for count in range(HEAD_RECORDS):
        if end < len(opening) and (end < _SAMPLE_BYTES or count < _FEWEST_HEAD_LINES):
            end = opening.index(b"\n", end) + 1
    sample = opening[:end]
    readings = {
        mark: split(sample, mark, 1, limits)[0] for mark in "\t;,| " if mark.encode() in sample
    }
    by_spaces = readings.pop(" ", None)
    shares = {mark: _regularity(records) for mark, records in readings.items()}
    best = max(shares, key=shares.__getitem__, default=",")
    share = shares.get(best, 0)
    if by_spaces is not None and (spaces := _regularity(by_spaces)) > 0:
        decimal_commas = best == "," and b", " not in sample and spaces >= share
        if share < min(0.5, spaces) or (
            decimal_commas and np.mean(parse(by_spaces, ",") < WORD) >= 0.5
        ):
            return " "
    # A single column takes a delimiter that it does not hold.
    return best if share else next((mark for mark in ",;\t" if mark not in shares), ",")


def _regularity(records: Records) -> float:
    widths = records.widths[records.bytes_from(0) > 0]
    divided = widths > 1
    if not divided.any() or max(divided.mean(), divided[len(widths) // 2 :].mean()) < 0.5:
        return 0
    return float(np.bincount(widths[divided]).max() / len(widths))


def find_layout(records: Records, options: ReaderOptions, known: Collection[str]) -> Layout:
    """`known` holds the names to expect, if any."""
    records = records.part(0, HEAD_RECORDS)
    if not records.bytes_from(0).any():
        raise InvalidInputError("the file is empty")
    head = Head(records, options.missing)
    header = find_header(head, options, known)
    first_row = find_first_row(head, header, options)
    names = None if header is None else read_names(head, header, first_row)
    width = head.width if names is None else len(names)
    rows = head.text[first_row:][records.widths[first_row:] >= width]
    rows = rows[(rows[:, 1:] != "").any(axis=1)]
    prose = matches(rows.ravel(), PROSE).reshape(rows.shape).sum(axis=0) > len(rows) / 4
    distinctive = header is not None and (
        width > 9 or not head.is_data[header] or head.misfits[header].any()
    )
    opens_with_words = not (head.numeric[0] or head.timed[0])
    return Layout(width, names, header, first_row, prose, opens_with_words, bool(distinctive))
