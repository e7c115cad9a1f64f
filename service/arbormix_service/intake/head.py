"""The top left corner of a file of text: what its cells are, and which records look like data."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from arbormix_service.intake.cells import WORD
from arbormix_service.intake.numerals import parse
from arbormix_service.intake.spellings import GAPS, UNIT, matches
from arbormix_service.intake.times import TIME
from arbormix_service.intake.tokens import Records
from arbormix_worker.arrays import Bools, Floats

_MOST_COLUMNS = 200


class Head:
    """A record is data if at least as many of its cells fit their columns as do not.

    `text`, `numbers`, `misfits` and the types of cells are (records, columns). `numeric` and
    `timed` mark columns. `is_data` and `full`, which means mostly filled, mark records.
    """

    def __init__(self, records: Records, missing: Collection[str]) -> None:
        self.records = records
        self.widths = records.widths * (records.bytes_from(0) > 0)
        # Wider records weigh more, so that a long run of titles does not outvote the table.
        self.width = int(np.bincount(self.widths, np.sqrt(self.widths)).argmax())
        columns = np.arange(min(self.width, _MOST_COLUMNS))
        beyond = columns >= records.widths[:, None]
        cells = np.where(beyond, 0, records.starts[:-1, None] + columns)
        strings = pc.if_else(beyond.ravel(), "", records.strings.take(cells.ravel()))
        self.text = np.asarray(strings).reshape(cells.shape)
        self.numbers = _under_either_mark(strings).reshape(cells.shape)
        self._type_cells(strings, missing)
        self.full = self._full_records()
        self._compare(self._body())

    def is_units(self, record: int) -> bool:
        words = self.text[record, self.is_word[record] & self.numeric]
        return bool(len(words) and matches(words, UNIT).mean() >= 0.5)

    def _type_cells(self, strings: pa.Array, missing: Collection[str]) -> None:
        gaps = pa.array([*GAPS, "none", *(word.lower() for word in missing)])
        is_gap = np.asarray(pc.is_in(pc.utf8_lower(strings), gaps)).reshape(self.text.shape)
        self.is_number = ~np.isnan(self.numbers)
        self.is_time = matches(strings, TIME).reshape(self.text.shape) & ~self.is_number
        self.is_word = ~(is_gap | self.is_number | self.is_time)

    def _full_records(self) -> Bools:
        filled = self.text != ""
        in_use = max(1, filled[len(filled) // 2 :].any(axis=0).sum())
        wide = self.widths >= max(self.width - 1, min(self.width, 2))
        return np.asarray(wide & (filled.sum(axis=1) > in_use / 2))

    def _body(self) -> Bools:
        """The later records, which are the least likely to be titles or names."""
        rows = np.flatnonzero((self.widths >= self.width) & np.logical_or.accumulate(self.full))
        n_early = len(rows) // 3 or min(1, len(rows) - 1)
        return np.isin(np.arange(len(self.widths)), rows[n_early:])

    def _compare(self, body: Bools) -> None:
        n_words, n_numbers = self.is_word[body].sum(axis=0), self.is_number[body].sum(axis=0)
        self.numeric = n_numbers > n_words
        self.timed = self.is_time[body].sum(axis=0) > n_words
        textual = ~(self.numeric | self.timed)
        ids = pd.factorize(self.text.ravel())[0].astype(np.int32).reshape(self.text.shape)
        recurs = self.is_word & ((ids[:, None] == ids[body]).sum(axis=1) > body[:, None])
        repetitive = textual & (recurs[body].sum(axis=0) > n_words / 2)
        fits = (self.is_number & self.numeric) | (self.is_time & self.timed) | (recurs & textual)
        self.misfits = self.is_word & (~textual | (repetitive & ~recurs))
        self.misfits |= self.is_time & self.numeric
        self.misfits |= self.is_number & (n_words > 0) & (n_numbers == 0)
        self.is_data = fits.any(axis=1) & (fits.sum(axis=1) >= self.misfits.sum(axis=1))
        names_time, names_value = (self.is_word @ typed for typed in (self.timed, self.numeric))
        self.is_data &= ~(names_time & names_value)
        self.is_data &= self.full | (self.is_number.any(axis=1) & ~self.is_word.any(axis=1))


def _under_either_mark(strings: pa.StringArray) -> Floats:
    """The number in each string, or NaN."""
    _, offsets, text = strings.buffers()
    record = Records(
        np.frombuffer(text, np.uint8).copy(),
        np.frombuffer(offsets, np.int32, len(strings) + 1).copy(),
        np.array([0, len(strings)]),
        np.array([0]),
    )
    point, comma = parse(record, "."), parse(record, ",")
    return np.where(point < WORD, point, np.where(comma < WORD, comma, np.nan))
