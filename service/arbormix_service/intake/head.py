"""Tells the header from the titles above it and the data below it."""

from collections.abc import Collection
from typing import NoReturn

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix.reading import ReaderOptions
from arbormix_service.intake.cells import WORD
from arbormix_service.intake.numerals import parse
from arbormix_service.intake.spellings import GAPS, ID_NAME, TIME_NAME, UNIT, matches
from arbormix_service.intake.times import TIME
from arbormix_service.intake.tokens import Records
from arbormix_worker.arrays import Floats, Offsets

_HEAD_COLUMNS = 200
_MOST_TITLES = 4


class Head:
    """The top left corner of a file. A record is data if its cells fit the columns below it."""

    def __init__(self, records: Records, options: ReaderOptions) -> None:
        self.records, self.options = records, options
        widths = records.widths * (records.bytes_from(0) > 0)
        self.width = int(np.bincount(widths, np.sqrt(widths)).argmax())
        columns = np.arange(min(self.width, _HEAD_COLUMNS))
        beyond = columns >= records.widths[:, None]
        cells = np.where(beyond, 0, records.starts[:-1, None] + columns)
        strings = pc.if_else(beyond.ravel(), "", records.strings.take(cells.ravel()))
        self.text = np.asarray(strings).reshape(cells.shape)
        point, comma = (parse(_as_record(strings), mark).reshape(cells.shape) for mark in ".,")
        self.numbers = np.where(point < WORD, point, np.where(comma < WORD, comma, np.nan))
        self._classify(strings, widths)
        self._compare(widths)

    def _classify(self, strings: pa.Array, widths: Offsets) -> None:
        """Tell each cell's type, and which records fill most of the columns in use."""
        shape, filled = self.text.shape, self.text != ""
        gaps = pa.array([*GAPS, "none", *(word.lower() for word in self.options.missing)])
        is_gap = np.asarray(pc.is_in(pc.utf8_lower(strings), gaps)).reshape(shape)
        self.is_number = ~np.isnan(self.numbers)
        self.is_time = matches(strings, TIME).reshape(shape) & ~self.is_number
        self.is_word = ~(is_gap | self.is_number | self.is_time)
        in_use = max(1, int(filled[len(filled) // 2 :].any(axis=0).sum()))
        self.full = (filled.sum(axis=1) > in_use / 2) & (widths >= self.width - 1)
        self.full &= (widths > 1) | (self.width == 1)

    def _compare(self, widths: Offsets) -> None:
        """Tell each column's type from the later records, and each record's fit to the columns."""
        later = np.flatnonzero((widths >= self.width) & np.logical_or.accumulate(self.full))
        in_body = np.isin(
            np.arange(len(widths)), later[len(later) // 3 or min(1, len(later) - 1) :]
        )
        n_words = self.is_word[in_body].sum(axis=0)
        self.numeric = self.is_number[in_body].sum(axis=0) > n_words
        self.timed = self.is_time[in_body].sum(axis=0) > n_words
        textual = ~(self.numeric | self.timed)
        ids = pd.factorize(self.text.ravel())[0].astype(np.int32).reshape(self.text.shape)
        recurs = self.is_word & ((ids[:, None] == ids[in_body]).sum(axis=1) > in_body[:, None])
        repetitive = textual & (recurs[in_body].sum(axis=0) > n_words / 2)
        fits = self.is_number & self.numeric | self.is_time & self.timed | recurs & textual
        self.misfits = (
            self.is_word & (~textual | repetitive & ~recurs) | self.is_time & self.numeric
        )
        self.is_data = fits.any(axis=1) & (fits.sum(axis=1) >= self.misfits.sum(axis=1))
        self.is_data &= self.full | (self.is_number.any(axis=1) & ~self.is_word.any(axis=1))

    def find_header(self, known: Collection[str]) -> int | None:
        options, filled = self.options, (self.text != "").any(axis=1)
        top = int(filled.argmax())
        if options.header is False:
            return None
        if options.header and options.skip_rows is not None:
            return top
        if (named := self._named_record(known)) is not None:
            return named
        start = int(self.is_data.argmax()) if self.is_data.any() else len(filled)
        above = np.flatnonzero(
            self.full[:start] & (self.is_word | self.misfits)[:start].any(axis=1)
        )
        if len(above):
            return self._best_header(above)
        if start == len(filled):
            return top
        if options.header or self._holds_names(start):
            return start
        titles = np.flatnonzero(self.is_word[:start].any(axis=1))
        titles = titles[~matches(self.text[titles, 0], "^#")]
        if len(titles):
            raise InvalidInputError(
                f"line {self.records.lines[titles[-1]]} does not name the {self.width} columns of "
                f"line {self.records.lines[start]}; pass header=False if it is a title, or "
                "delimiter= and decimal= if the cells are split wrongly"
            )
        return None

    def _named_record(self, known: Collection[str]) -> int | None:
        """The first record that is mostly made of the names to expect."""
        for record in np.flatnonzero(self.full)[:_MOST_TITLES] if len(known) else []:
            cells = set(self.text[record])
            n_known = sum(cell in known for cell in cells)
            telling = n_known > 3 or not all(cell.isdigit() and len(cell) < 2 for cell in cells)
            if telling and n_known > len(self.text[record]) / 2:
                return int(record)
        return None

    def _best_header(self, above: Offsets) -> int:
        """Of several rows of words, the last with the most names over numbers and times."""
        typed = self.numeric | self.timed
        if self.options.skip_rows is None and typed.sum() > 1:
            scores = []
            for record in above:
                is_name = (self.text[record] != "") & ~matches(self.text[record], UNIT)
                names = self.text[record, is_name & self.misfits[record] & typed]
                scores.append((len(set(names)), len(set(self.text[record, is_name])), record))
            return int(max(scores)[-1])
        # With no such columns to tell by, the later rows may well be data.
        is_remark = matches(self.text[above, 0], "^#") | [*map(self._is_units, above)]
        first, *others = above if is_remark.all() else above[~is_remark]
        rival = others and self.width > 1 and self.misfits[others[0]].all() and len(self.text) > 9
        if rival and self.options.skip_rows is None:
            lines = self.records.lines[[first, others[0]]]
            raise InvalidInputError(
                f"line {lines[0]} or line {lines[1]} could be the header; pass "
                f"skip_rows={lines[0] - 1} or skip_rows={lines[1] - 1}"
            )
        return int(first)

    def _is_units(self, record: int) -> bool:
        words = self.text[record][self.is_word[record] & self.numeric]
        return bool(len(words) and matches(words, UNIT).mean() >= 0.5)

    def _holds_names(self, record: int) -> bool:
        """Whether a first record that could be data is a header, such as one of numeric ids."""
        cells, below = self.text[record], self.text[record + 1 :]
        if not self.numeric.any():
            if self.timed.any() or len(set(cells)) < len(cells) or len(cells) == 1:
                return bool((self.misfits[record] & self.timed).any())
            self._ambiguous(record)
        numbered = self.numeric & ~np.isnan(self.numbers[record])
        ids, rows = self.numbers[record, numbered], self.numbers[record + 1 :, numbered]
        if (self.misfits[record] & self.timed).any():
            return True
        if len(set(ids)) < 0.9 * len(ids) or not len(below):
            return False
        labelled = len(set(below[:, 0])) > len(below) / 2 and not (self.numbers[:, 0] % 1 > 0).any()
        if cells[0] and matches(cells[:1], f"{ID_NAME}|{TIME_NAME}")[0]:
            return True
        if not cells[0] and labelled and (len(below) > 3 or np.all(np.diff(ids) == 1)):
            return True
        has_digit = matches(self.text[record:, 0], r"\d")
        if (
            labelled
            and len(below) > 3
            and has_digit[1:].all()
            and self.is_word[record, 0] > has_digit[0]
        ):
            return True  # A plain word above ids such as s1, s2 and so on.
        verdict = _are_ids(ids, rows[~np.isnan(rows).all(axis=1)])
        return self._ambiguous(record) if verdict is None else verdict

    def _ambiguous(self, record: int) -> NoReturn:
        raise InvalidInputError(
            f"line {self.records.lines[record]} ({listed(self.text[record])}) could be names or "
            "data; pass header=True or header=False"
        )

    def first_row(self, header: int | None) -> int:
        """The first record of data: past the titles, the header, and units below it."""
        if header is None:
            top = (
                self.is_data
                | self.full
                | (self.records.widths >= self.width) & ~self.is_word.any(axis=1)
            )
            return 0 if self.options.skip_rows is not None else int(top.argmax())
        record = header + 1
        while record < len(self.text) and not self.is_data[record] and self.is_data[record:].any():
            words_only = np.isnan(self.numbers[record]).all()
            is_heading = self._is_units(record) or (self.misfits[record] & self.numeric).sum() > 1
            if not (words_only and is_heading):
                break
            record += 1
        return record

    def names(self, header: int, first_row: int) -> pd.Index:
        names: list[str] = self.records.record(header).to_pylist()
        if names[0] == "#" and len(names) > self.width:
            del names[0]
        names[0] = names[0].removeprefix("# ")
        rows = self.records.part(first_row)
        while len(names) > 1 and not names[-1] and not rows.bytes_from(len(names) - 1).any():
            names.pop()
        if len(names) == self.width - 1 and rows.bytes_from(len(names)).any():
            # R leaves out the name of its column of row names.
            labels = self.text[first_row:, 0]
            counts = np.array_equal(self.numbers[first_row:, 0], np.arange(len(labels)) + 1)
            is_text = np.isnan(self.numbers[first_row:, 0]).all()
            if len(set(labels)) == len(labels) > 1 and (counts or is_text):
                names.insert(0, "")
        return pd.Index(names, dtype=str)


def _are_ids(ids: Floats, rows: Floats) -> bool | None:
    """Whether distinct numbers are too unlike the rows below to be one. None if it is unclear."""
    if not len(ids) or not len(rows):
        return False
    low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    far = np.mean((ids < 2 * low - high) | (ids > 2 * high - low)) > 0.5
    whole = bool(np.all(ids % 1 == 0))
    shares = ((rows % 1 == 0).sum(axis=0) + 0.5) / ((~np.isnan(rows)).sum(axis=0) + 0.5)
    chance = shares.prod() if whole else 1.0
    counting = whole and len(ids) > (1 if ids[0] < 2 else 2) and bool(np.all(np.diff(ids) == 1))
    ascends = len(ids) >= 10 and (np.diff(ids) > 0).all() and not (np.diff(rows[0]) > 0).all()
    if ascends or (counting and (chance < 0.2 or (len(ids) > 3 and ids[-1] > np.nanmax(high)))):
        return True
    if len(ids) > 2 and whole and far and (chance < 1e-3 or len(rows) >= 10):
        return True
    return None if counting or chance < 0.01 or (whole and far and len(rows) >= 5) else False


def _as_record(strings: pa.StringArray) -> Records:
    _, offsets, text = strings.buffers()
    return Records(
        np.frombuffer(text, np.uint8).copy(),
        np.frombuffer(offsets, np.int32, len(strings) + 1).copy(),
        np.array([0, len(strings)]),
        np.array([0]),
    )
