"""CSV and its kin, read in one pass."""

import io
import re
from itertools import chain
from typing import IO

import charset_normalizer
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix_service.intake.cells import WORD
from arbormix_service.intake.layout import HEAD_RECORDS, Layout, find_delimiter, find_layout
from arbormix_service.intake.limits import Limits
from arbormix_service.intake.numerals import Numerals
from arbormix_service.intake.sheet import Request, Sheet, Source, find_columns, is_among
from arbormix_service.intake.spellings import GAPS, PROSE, SENTENCE, matches, meaning
from arbormix_service.intake.times import TIME
from arbormix_service.intake.tokens import CHUNK_CHARACTERS, Records, batches, read_lines
from arbormix_worker.arrays import Bools, Floats, Offsets

_SAMPLE_BYTES = 1 << 20
_OPENING_BYTES = 1 << 21
_FEWEST_OPENING_LINES = 6
_MOST_FOOTER_LINES = 100
_MARKUP = re.compile(rb'(?i)\s*(<(\?xml|!doctype|html|table)\b|\[?\s*\{\s*")')
_NOT_A_TABLE = "is not CSV, Excel, Parquet, NumPy or Zarr"


def read_delimited(file: IO[bytes], request: Request) -> Sheet:
    encoding = request.options.encoding or find_encoding(file)
    try:
        stream = io.TextIOWrapper(file, encoding)
    except LookupError:
        raise InvalidInputError(f"encoding={listed([encoding])} is unknown") from None
    try:
        with stream:
            return read_text(stream, request, Source("text", {"encoding": encoding}))
    except UnicodeError:
        raise InvalidInputError(
            f'the file is not all in {encoding}; pass encoding=, such as "cp1252"'
        ) from None


def find_encoding(file: IO[bytes]) -> str:
    sample = file.read(_SAMPLE_BYTES)
    file.seek(0)
    if len(sample) == _SAMPLE_BYTES:  # The sample must end with a whole character.
        is_ascii = np.frombuffer(sample, np.uint8)[1::2] < 128
        sample = sample[: len(sample) - 2 * is_ascii[::-1].argmax()]
    best = charset_normalizer.from_bytes(sample, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if best is None:
        raise InvalidInputError(
            f"the file {_NOT_A_TABLE}; if it is text in an encoding "
            "other than UTF-8, UTF-16 or Windows-1252, pass encoding="
        )
    return best.encoding


def read_text(stream: IO[str], request: Request, source: Source) -> Sheet:
    options, limits = request.options, request.cells.limits
    n_skipped = options.skip_rows or 0
    limits.check("rows", n_skipped, "skip_rows")
    for _ in range(n_skipped):
        if not stream.readline(limits.line_bytes):
            raise InvalidInputError(f"skip_rows={n_skipped} passes the end of the file")
    opening, n_notes = _opening(stream, limits)
    n_skipped += n_notes
    delimiter = options.delimiter or find_delimiter(opening, limits)
    all_records = batches(opening, stream, delimiter, n_skipped + 1, request)
    first = next(records for records in all_records if len(records.lines))
    layout = find_layout(first, options, request.known)
    above = [record for record in range(layout.first_row) if record != layout.header]
    source.skipped += [np.arange(n_skipped) + 1, first.lines[above]]
    body = _Body(request, source, layout, Numerals(options, delimiter, opening), first)
    for records in chain([first.part(layout.first_row)], all_records):
        body.add(records)
    source.settings |= {"delimiter": delimiter, "header": layout.header is not None}
    sheet = body.finish()
    _settle_doubtful_gaps(sheet, request)
    _settle_declared_gaps(sheet, request)
    return sheet


def _settle_doubtful_gaps(sheet: Sheet, request: Request) -> None:
    """A dash is a state in a column that has a plus, and None in one that has other words."""
    words = sheet.cells.words
    for word in ("-", "None"):
        if word not in words or word in request.states:
            continue
        cell, is_gap = words.cell(word), np.ones(sheet.width, bool)
        if word == "None" or "+" in words:
            for span, block in sheet.blocks(np.arange(sheet.width)):
                company = (
                    (block >= WORD) & (block != cell)
                    if word == "None"
                    else block == words.cell("+")
                )
                is_gap[span] = ~company.any(axis=1)
        sheet.blanks[cell] = is_gap


def _settle_declared_gaps(sheet: Sheet, request: Request) -> None:
    """A state such as NA, for North America, is still a gap in the columns that do not have it."""
    words, reshaped = sheet.cells.words, request.options.long or request.options.transpose
    if request.owners is None or sheet.names is None or reshaped:
        return
    for word in request.states:
        if word in words and (word.lower() in GAPS or word == "None"):
            sheet.blanks[words.cell(word)] = ~is_among(sheet.names, request.owners(word))


def _opening(stream: IO[str], limits: Limits) -> tuple[bytes, int]:
    """Enough lines to judge the layout by, and how many `##` lines were passed over first."""
    n_notes, n_lines = 0, 1
    while (opening := read_lines(stream, 1, limits)).startswith(b"##"):
        n_notes += 1
        limits.check("rows", n_notes)
    while n_lines < (HEAD_RECORDS if len(opening) < _OPENING_BYTES else _FEWEST_OPENING_LINES):
        more = read_lines(stream, CHUNK_CHARACTERS, limits)
        opening, n_lines = opening + more, n_lines + more.count(b"\n")
        if not more or len(opening) > limits.line_bytes:
            break
    if (at := opening.find(b"\0")) >= 0:
        line = n_notes + opening.count(b"\n", 0, at) + 1
        raise InvalidInputError(
            f"line {line} has a NUL byte, so the file {_NOT_A_TABLE}; if it is UTF-16 without a "
            'byte-order mark, pass encoding="utf-16-le"'
        )
    if _MARKUP.match(opening):
        raise InvalidInputError(f"the file is HTML, XML or JSON, and {_NOT_A_TABLE}")
    if not opening:
        raise InvalidInputError("the file is empty")
    return opening, n_notes


class _Body:
    """Sorts the records below the header into rows and remarks, and stores the rows."""

    def __init__(
        self, request: Request, source: Source, layout: Layout, numerals: Numerals, first: Records
    ) -> None:
        self.request, self.source, self.layout, self.numerals = request, source, layout, numerals
        self.header = None if layout.header is None else first.record(layout.header)
        self.lines: list[Offsets] = []
        self.padded = pa.array(
            [word for word in request.states if re.match(r"0\d", word)], "string"
        )
        self.footers: list[str] = []  # Each as the refusal that it earns if a row follows.
        options = request.options
        labels = [*(options.index or []), *(options.long or [])[:2]]
        option = "long" if options.long else "index"
        columns = find_columns(layout.names, layout.width, labels, option)
        self.exact: dict[int, list[pa.Array]] = {int(column): [] for column in (0, *columns)}

    def add(self, records: Records) -> None:
        is_row = self._rows(records)
        self.source.skipped.append(records.lines[~is_row])
        if not is_row.any():
            return
        width, starts = self.layout.width, records.starts[:-1][is_row]
        values = self.numerals.read(records, is_row)
        self._code_words(records, values)
        if len(values) != len(starts) * width:
            values = values[starts[:, None] + np.arange(width)]
        self.request.cells.add_rows(self.request.masked(values.reshape(-1, width)))
        self.lines.append(records.lines[is_row])
        for column, parts in self.exact.items():
            parts.append(records.strings.take(starts + column))

    def _code_words(self, records: Records, values: Floats) -> None:
        is_word = values == WORD
        if len(self.padded):  # The state "01" is not the number 1.
            is_word |= np.asarray(pc.is_in(records.strings, self.padded))
        if is_word.any():
            coded = records.strings.filter(is_word).dictionary_encode()
            states = self.request.states
            words = (
                word if word in states else meaning(word) for word in coded.dictionary.to_pylist()
            )
            values[is_word] = self.request.word_cells(words)[np.asarray(coded.indices)]

    def _rows(self, records: Records) -> Bools:
        """Which records are rows. Refuses those that are neither rows nor remarks."""
        width = self.layout.width
        firsts = records.strings.take(records.starts[:-1])
        filled = records.bytes_from(0) > 0
        whole = (records.widths >= width) & (records.bytes_from(width) == 0)
        lone = filled & (records.bytes_from(1) == 0) & (width > 1)
        remark = np.asarray(pc.starts_with(firsts, "#")) & ~whole
        if lone.any() and not self.layout.prose[0]:
            # Among words, a phrase as short as a state may be a row with gaps.
            phrase = SENTENCE if self.layout.opens_with_words else PROSE
            remark[lone] |= _is_prose(firsts.filter(lone), phrase)
        is_row: Bools = whole & ~remark & ~self._repeats_header(records, firsts)
        last_row = np.flatnonzero(is_row & filled).max(initial=-1)
        if self.footers and last_row >= 0:
            raise InvalidInputError(self.footers[0])
        for record in np.flatnonzero(filled & ~whole & ~remark).tolist():
            problem = (
                f"line {records.lines[record]} is ragged: expected {width:,} cells, found "
                f"{records.widths[record]:,}; mend it, or see delimiter= and skip_rows="
            )
            closing = record > last_row and len(self.footers) < _MOST_FOOTER_LINES
            if not (closing and self._is_footer(records.record(record))):
                raise InvalidInputError(problem)
            self.footers.append(problem)
        return is_row

    def _is_footer(self, record: pa.Array) -> bool:
        """Whether a record has a phrase where rows have none, and so is no cut-off row."""
        prose = self.layout.prose[: len(record)]
        return bool((_is_prose(record[: len(prose)]) & ~prose).any())

    def _repeats_header(self, records: Records, firsts: pa.Array) -> Bools:
        repeats = np.zeros(len(firsts), bool)
        if self.header is not None and self.layout.distinctive:
            size = pc.sum(pc.binary_length(self.header)).as_py()
            if (alike := records.bytes_from(0) == size).any():
                alike &= np.asarray(pc.is_in(firsts, self.header))
            for record in np.flatnonzero(alike).tolist():
                cells = records.record(record)
                repeats[record] = cells.equals(self.header)
                if not repeats[record] and _are_words(cells) and cells.sort() == self.header.sort():
                    raise InvalidInputError(
                        f"line {records.lines[record]} repeats the header in another order; "
                        "give all the rows one order of columns"
                    )
        return repeats

    def finish(self) -> Sheet:
        self.numerals.finish()
        if self.numerals.decimal is not None:
            self.source.settings["decimal"] = self.numerals.decimal
        lines = np.concatenate([np.arange(0), *self.lines])
        exact = {
            column: pd.Index(pd.array(pa.chunked_array(parts, pa.string()), dtype="str"))
            for column, parts in self.exact.items()
        }
        cells, layout = self.request.cells, self.layout
        return Sheet(self.source, cells, len(lines), layout.width, layout.names, True, lines, exact)


def _are_words(strings: pa.Array) -> bool:
    """Single letters could be states as well as names."""
    return bool(matches(strings, r"\pL.|.\pL").mean() > 0.5)


def _is_prose(strings: pa.Array, pattern: str = PROSE) -> Bools:
    return matches(strings, pattern) & ~matches(strings, TIME)
