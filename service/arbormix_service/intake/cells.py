"""A table's cells, kept on disk until it is known what they mean.

Every cell is a float64: a number, NaN for a gap, `INFINITE`, or the code of a word. Words (text
and booleans) take the floats from `WORD` up, so they sort and compare as numbers do.
"""

import os
from collections.abc import Iterable
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa

from arbormix.variables import MISSING, State
from arbormix_service.intake.limits import Limits
from arbormix_worker.arrays import Array, Codes, Floats, Offsets
from arbormix_worker.compiled import kernel

WORD = 2.0**1023
INFINITE = -np.inf
_WORD_STEP = 2.0**971
_WORD_OVERHEAD_BYTES = 150
_TILE_BYTES = 1 << 24


def numbers(values: Array) -> Floats:
    """Cells for an array of numbers."""
    cells = values.astype(np.float64)
    cells[cells >= WORD] = INFINITE
    return cells


class Words:
    """The distinct words of a table."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._ids: dict[State, int] = {}
        self._words: list[State] = []
        self._bytes = 0

    def __contains__(self, word: str) -> bool:
        return word in self._ids

    def cell(self, value: State) -> float:
        if not isinstance(value, str | bool):
            return INFINITE if abs(value) >= WORD else float(value)
        if value not in self._ids:
            self._bytes += len(str(value).encode()) + _WORD_OVERHEAD_BYTES
            self._limits.check("text_bytes", self._bytes, "the table's distinct text")
            self._ids[value] = len(self._words)
            self._words.append(value)
        return WORD + self._ids[value] * _WORD_STEP

    def cells(self, values: Iterable[State]) -> Floats:
        return np.fromiter(map(self.cell, values), np.float64)

    def value(self, cell: float) -> State:
        """The word or number in a cell. Whole numbers are integers."""
        if cell >= WORD:
            return self._words[int((cell - WORD) / _WORD_STEP)]
        return int(cell) if cell.is_integer() and abs(cell) <= 2**63 else float(cell)

    def values(self, cells: Floats) -> Array:
        """`value` for a whole array, as objects, with NaN in the gaps."""
        distinct, which = np.unique(cells, return_inverse=True)
        return np.fromiter(map(self.value, distinct.tolist()), object)[which]

    def texts(self, cells: Floats) -> pa.Array:
        return pa.array([str(self.value(cell)) for cell in cells.tolist()], pa.large_string())


class _Tile(NamedTuple):
    """A (columns, rows) array in the file: bytes if it holds only small codes, else cells."""

    columns: Offsets
    first_row: int
    n_rows: int
    dtype: np.dtype[np.generic]
    offset: int


class Cells:
    """Takes a table by rows or by columns, and gives it back by columns."""

    def __init__(self, file: IO[bytes], limits: Limits) -> None:
        self.words = Words(limits)
        self.limits = limits
        self._file = file
        self._tiles: list[_Tile] = []
        self._waiting: list[Array] = []
        self._all_columns = np.arange(0)
        self._n_appended = 0

    def emptied(self) -> "Cells":
        """A new table that shares this one's file and words."""
        other = Cells(self._file, self.limits)
        other.words = self.words
        return other

    def add_columns(self, columns: Offsets, block: Floats) -> None:
        """Take whole columns, as (columns, rows). `columns` ascends."""
        self._write(columns, 0, _narrowed(block))

    def add_rows(self, block: Floats) -> None:
        """Take the next rows, as (rows, columns). They gather into tiles of a useful height."""
        n_rows = self._n_appended + sum(map(len, self._waiting)) + len(block)
        self.limits.check_shape(n_rows, block.shape[1])
        block = _narrowed(block)
        if self._waiting and self._waiting[0].dtype != block.dtype:
            self._flush()
        self._waiting.append(block)
        if sum(rows.nbytes for rows in self._waiting) >= _TILE_BYTES:
            self._flush()

    def read(self, columns: Offsets, n_rows: int) -> Floats:
        """(columns, rows) for ascending `columns`."""
        self._flush()
        block = np.empty((len(columns), n_rows))
        for tile in self._tiles if len(columns) else []:
            if tile.columns[0] <= columns[-1] and columns[0] <= tile.columns[-1]:
                self._copy(tile, columns, block)
        return block

    def _copy(self, tile: _Tile, columns: Offsets, block: Floats) -> None:
        start, stop = np.searchsorted(columns, [tile.columns[0], tile.columns[-1] + 1])
        sources = np.searchsorted(tile.columns, columns[start:stop])
        held = np.flatnonzero(tile.columns[sources] == columns[start:stop])
        if not len(held):
            return
        sources, targets = sources[held], start + held
        span = np.empty((sources[-1] + 1 - sources[0], tile.n_rows), tile.dtype)
        self._file.seek(tile.offset + sources[0] * span[0].nbytes)
        self._file.readinto(span)  # type: ignore[attr-defined]
        if tile.dtype == np.uint8:
            _widen(span, sources - sources[0], block, targets, tile.first_row)
        else:
            rows = slice(tile.first_row, tile.first_row + tile.n_rows)
            block[targets, rows] = span if len(span) == len(targets) else span[sources - sources[0]]

    def _flush(self) -> None:
        if self._waiting:
            rows, self._waiting = np.concatenate(self._waiting), []
            if not len(self._all_columns):
                self._all_columns = np.arange(rows.shape[1])
            self._write(self._all_columns, self._n_appended, rows.T)
            self._n_appended += len(rows)

    def _write(self, columns: Offsets, first_row: int, tile: Array) -> None:
        if tile.size:
            offset = self._file.seek(0, os.SEEK_END)
            self._file.write(np.ascontiguousarray(tile).data)
            self._tiles.append(_Tile(columns, first_row, tile.shape[1], tile.dtype, offset))


def _narrowed(block: Floats) -> Array:
    block = np.ascontiguousarray(block)
    codes = np.empty(block.shape, np.uint8)
    return codes if _narrow(block.reshape(-1), codes.reshape(-1)) else block


@kernel
def _narrow(cells: Floats, codes: Codes) -> bool:
    """Whether all cells are gaps or small codes, which are then in `codes`."""
    exact = True
    for i in range(len(cells)):
        cell = cells[i]
        code = np.int32(cell if (cell >= 0) & (cell < MISSING) else MISSING)
        codes[i] = code
        exact &= (cell != cell) | ((code == cell) & (code != MISSING))
    return exact


@kernel
def _widen(span: Codes, sources: Offsets, block: Floats, targets: Offsets, first_row: int) -> None:
    for i in range(len(sources)):
        codes, cells = span[sources[i]], block[targets[i], first_row:]
        for row in range(len(codes)):
            cells[row] = np.nan if codes[row] == MISSING else codes[row]
