"""A table on its way in, whatever the format that it came from."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix.reading import Listing, ReaderOptions
from arbormix.variables import State
from arbormix_service.intake.cells import Cells
from arbormix_worker.arrays import Array, Bools, Floats, Offsets

BLOCK_CELLS = 1 << 20
_MOST_LISTED = 10
_LONGEST_LISTED = 80


def listing(items: Sequence[object] | Array) -> Listing:
    first = [str(item)[:_LONGEST_LISTED] for item in items[:_MOST_LISTED]]
    return Listing(count=len(items), first=first)


def spans(length: int, cells_each: int) -> Iterator[slice]:
    """Runs of rows or columns that hold about a block's cells."""
    step = max(1, BLOCK_CELLS // max(1, cells_each))
    return (slice(start, min(start + step, length)) for start in range(0, length, step))


@dataclass
class Request:
    """What every format's reader needs.

    `known` holds the names to expect, and `states` the words that are values even if they look
    like gaps, booleans or numbers. `owners` names the variables that have such a state, if not
    all do. `check_unpacked` is told how many bytes of text have been read.
    """

    options: ReaderOptions
    cells: Cells
    known: Collection[str] = ()
    states: Collection[str] = ()
    owners: Callable[[str], Collection[str]] | None = None
    check_unpacked: Callable[[int], None] = lambda _: None

    def word_cells(self, words: Iterable[State]) -> Floats:
        missing = set(self.options.missing)
        return self.cells.words.cells(np.nan if word in missing else word for word in words)

    def masked(self, block: Floats) -> Floats:
        """`block`, with gaps in place of the numbers that the user calls missing."""
        for word in self.options.missing:
            with suppress(ValueError):
                block[block == self.cells.words.cell(float(word.replace(",", ".")))] = np.nan
        return block


@dataclass
class Source:
    """What the report says about the file."""

    format: str
    settings: dict[str, State] = field(default_factory=dict)
    skipped: list[Offsets] = field(default_factory=list)
    renamed: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass
class Sheet:
    """Columns are known by their position in the file, and rows are those in `rows`.

    `names` is None for a file without them. `lines` gives each row's line in a text file.
    `exact` holds label columns as written, where a cell would lose zeros or a time's type.
    `index` holds labels that are no column, and `declared` the states of Categoricals.
    `blanks` gives the columns in which a word is a gap, and `locate` traces a reshaped cell.
    """

    source: Source
    cells: Cells
    height: int
    width: int
    names: pd.Index | None = None
    textual: bool = False
    lines: Offsets | None = None
    exact: dict[int, pd.Index] = field(default_factory=dict)
    index: list[pd.Index] = field(default_factory=list)
    declared: list[tuple[Offsets, list[State]]] = field(default_factory=list)
    blanks: dict[float, Bools] = field(default_factory=dict)
    locate: Callable[[int, int], str] | None = None
    rows: Offsets = field(init=False)

    def __post_init__(self) -> None:
        self.rows, self._as_saved = np.arange(self.height), True

    def name(self, column: int) -> str:
        return str(column if self.names is None else self.names[column])

    def read(self, columns: Offsets) -> Floats:
        """(columns, rows) for ascending `columns`."""
        block = self.cells.read(columns, self.height)
        for word, is_gap in self.blanks.items():
            block[(block == word) & is_gap[columns, None]] = np.nan
        return block if self._as_saved else block.take(self.rows, axis=1)

    def column(self, column: int) -> Floats:
        cells: Floats = self.read(np.array([column]))[0]
        return cells

    def blocks(self, columns: Offsets) -> Iterator[tuple[slice, Floats]]:
        """Each span of `columns` with its cells."""
        return ((span, self.read(columns[span])) for span in spans(len(columns), self.height))

    def each(self, columns: Offsets) -> Iterator[Floats]:
        return (cells for _, block in self.blocks(columns) for cells in block)

    def where(self, row: int, column: int) -> str:
        """A cell's place, as the user would look for it."""
        row = int(self.rows[row])
        if self.locate is not None:
            return self.locate(row, column)
        place = f"row {row}" if self.lines is None else f"line {self.lines[row]}"
        return f"{place}, column {listed([self.name(column)])}"

    def skip(self, unwanted: Array) -> None:
        """Leave out the rows under a mask."""
        if self.lines is not None:
            self.source.skipped.append(self.lines[self.rows[unwanted]])
        if unwanted.any():
            self.take(np.flatnonzero(~unwanted))

    def take(self, rows: Offsets) -> None:
        """Keep these rows, in this order."""
        self.rows, self._as_saved = self.rows[rows], False


def is_among(names: pd.Index, others: Collection[str]) -> Bools:
    """As `Index.isin`, which makes a Python object of each of `others`."""
    left, right = (
        pa.array(pd.Index(each, dtype=str), pa.large_string()) for each in (names, others)
    )
    return np.asarray(pc.is_in(left, right))


def find_columns(
    names: pd.Index | None, width: int, wanted: Collection[str], option: str
) -> Offsets:
    """The positions of the columns that an option gives by name or, failing that, by position."""
    found = np.full(len(wanted), -1)
    if names is not None and len(wanted):
        first = np.flatnonzero(~names.duplicated())
        found = np.append(first, -1)[names[first].get_indexer(list(wanted))]
    for at, name in enumerate(wanted):
        if found[at] < 0 and name.isdecimal() and len(name) < 10 and int(name) < width:
            found[at] = int(name)
        if found[at] < 0:
            known = f"0 to {width - 1}" if names is None else listed(names)
            raise InvalidInputError(
                f"{option}= names the column {listed([name])}, but the columns are {known}"
            )
    return found
