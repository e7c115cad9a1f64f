"""Delimited text as records of cells, with no Python object for a cell."""

from collections.abc import Iterator
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from arbormix.errors import InvalidInputError
from arbormix_service.intake.limits import Limits
from arbormix_service.intake.sheet import Request
from arbormix_worker.arrays import Array, Codes, Indices, Offsets
from arbormix_worker.compiled import kernel

CHUNK_CHARACTERS = 1 << 21
_NEWLINE, _QUOTE, _SPACE, _TAB = b'\n" \t'


class Records(NamedTuple):
    """Record r starts on `lines[r]` and has the cells from `starts[r]` to `starts[r + 1]`.

    Cell c is `text[offsets[c]:offsets[c + 1]]`, in UTF-8, without its quotes or outer spaces.
    """

    text: Codes
    offsets: Indices
    starts: Offsets
    lines: Offsets

    @property
    def widths(self) -> Offsets:
        return np.diff(self.starts)

    @property
    def strings(self) -> pa.StringArray:
        buffers = pa.py_buffer(self.offsets), pa.py_buffer(self.text)
        return pa.StringArray.from_buffers(len(self.offsets) - 1, *buffers)

    def record(self, index: int) -> pa.StringArray:
        return self.strings[self.starts[index] : self.starts[index + 1]]

    def part(self, start: int, stop: int | None = None) -> "Records":
        lines = self.lines[start:stop]
        starts = self.starts[start : start + len(lines) + 1]
        return Records(
            self.text, self.offsets[starts[0] : starts[-1] + 1], starts - starts[0], lines
        )

    def bytes_from(self, column: int) -> Array:
        """The length of each record's text from a column on."""
        ends = self.starts[1:]
        return self.offsets[ends] - self.offsets[np.minimum(self.starts[:-1] + column, ends)]


def read_lines(stream: IO[str], n_characters: int, limits: Limits) -> bytes:
    """About `n_characters`, up to the end of a line, in UTF-8."""
    text = stream.read(n_characters)
    if text and not text.endswith("\n"):
        rest = stream.readline(limits.line_bytes + 1)
        limits.check("line_bytes", len(rest), "a line")
        text += rest if rest.endswith("\n") else rest + "\n"
    return text.replace("\ufeff", "").replace("\xa0", " ").replace("\u202f", " ").encode()


def batches(
    opening: bytes, stream: IO[str], delimiter: str, line: int, request: Request
) -> Iterator[Records]:
    """The records of `opening`, which starts on `line`, and of the rest of the stream."""
    chunk, unclosed, n_bytes, limits = opening, b"", 0, request.cells.limits
    while chunk:
        n_bytes += len(chunk)
        limits.check("unpacked_bytes", n_bytes)
        request.check_unpacked(n_bytes)
        records, unclosed, line = split(unclosed + chunk, delimiter, line, limits)
        limits.check("line_bytes", len(unclosed), f"the quote that opens on line {line}")
        limits.check("rows", line // 2)  # Leaves room for an empty line after each row.
        yield records
        chunk = read_lines(stream, max(CHUNK_CHARACTERS, len(unclosed)), limits)
    if unclosed:
        raise InvalidInputError(f"a quote opens on line {line} and never closes")


def split(chunk: bytes, delimiter: str, line: int, limits: Limits) -> tuple[Records, bytes, int]:
    """The whole records in some lines, then the text and line of one whose quote is still open."""
    raw = np.frombuffer(chunk, np.uint8)
    text = np.empty(len(raw), np.uint8)
    offsets = np.zeros(len(raw) + 2, np.int32)
    starts = np.zeros(np.count_nonzero(raw == _NEWLINE) + 1, np.int64)
    lines = np.full(len(starts), line)
    n, used, widest = _split(raw, ord(delimiter), limits.variables, text, offsets, starts, lines)
    limits.check("variables", widest)
    records = Records(text, offsets[: starts[n] + 1], starts[: n + 1], lines[:n])
    return records, chunk[used:], int(lines[n])


@kernel
def _split(
    raw: Codes,
    delimiter: int,
    most_cells: int,
    text: Codes,
    offsets: Indices,
    starts: Offsets,
    lines: Offsets,
) -> tuple[int, int, int]:
    """Gives the records found, the bytes that they take, and any width past `most_cells`.

    `raw` ends with a newline. A space as `delimiter` stands for any run of spaces and tabs.
    """
    twin = _TAB if delimiter == _SPACE else delimiter
    padding = _SPACE if delimiter == _TAB else _TAB
    # Unsigned positions spare each access the test for a negative index.
    one, end = np.uint64(1), np.uint64(len(raw))
    at = size = cell = used = np.uint64(0)
    record, line, width = 0, lines[0], 0
    while at < end:
        first = size
        while raw[at] == _SPACE or raw[at] == padding:
            at += one
        quoted = opened = raw[at] == _QUOTE
        while opened:
            at += one
            if at == end:
                return record, int(used), 0
            if raw[at] == _QUOTE:
                at += one
                opened = raw[at] == _QUOTE
            if opened and (size > first or raw[at] != _SPACE):
                line += raw[at] == _NEWLINE
                text[size] = raw[at]
                size += one
        byte = raw[at]
        while byte != delimiter and byte != _NEWLINE and byte != twin:
            text[size] = byte
            size += one
            at += one
            byte = raw[at]
        at += one
        while size > first and text[size - one] <= _SPACE:
            size -= one
        if delimiter != _SPACE or size > first or quoted or width == 0:
            cell += one
            offsets[cell] = size
            width += 1
        if width > most_cells:
            return record, int(used), width
        if byte == _NEWLINE:
            record, line, width, used = record + 1, line + 1, 0, at
            starts[record], lines[record] = cell, line
    return record, int(used), 0
