"""Precision matrices and potentials in the Matrix Market format.

scipy's reader takes `1,5` and `1.5D+02` for 1 and 1.5 without a word, so NumPy reads the numbers.
"""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from scipy.io import mmwrite
from scipy.sparse import coo_array, triu

from arbormix.errors import InvalidInputError
from arbormix_worker.arrays import Array, Floats
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.gaussian.sparse.graph import Sparse
from arbormix_worker.models.gaussian.sparse.views import sparse_view

SizeCheck = Callable[[int, int, int], None]
"""Is told the rows, columns and entries that a file declares, before any entry is read."""

_LONGEST_LINE = 1 << 16
_SPARE_CHARACTERS = 1 << 20
_CHARACTERS_AN_ENTRY = 100


class _Header(NamedTuple):
    coordinate: bool
    symmetric: bool
    shape: tuple[int, int]
    n_entries: int


def write_precision(path: Path, distribution: Distribution) -> str | None:
    """Write the lower triangle. If the model is more than that matrix, say so."""
    gaussian, of_scores = sparse_view(distribution, "a .mtx file")
    with path.open("wb") as file:
        comment = " A precision matrix, with the variables in the model's order"
        mmwrite(file, gaussian.precision, comment, symmetry="symmetric")
    if of_scores:
        return "the file holds the precision of the normal scores; export to .zip for the rest"
    if gaussian.potential.any() or gaussian.centre.any():
        return "the file holds no potential, which is the matrix times the means of marginals()"
    return None


def read_matrix(text: IO[str], check_size: SizeCheck) -> Sparse:
    """A COO matrix. Repeated entries add up, as the format has it."""
    lines = _Lines(text)
    header = _read_header(lines)
    check_size(*header.shape, header.n_entries)
    table = _read_numbers(lines, header)
    if header.coordinate:
        matrix = coo_array((table[:, 2], _indices(table[:, :2].T, header.shape)), header.shape)
    elif header.symmetric:
        matrix = coo_array((table[:, 0], np.triu_indices(header.shape[0])), header.shape)
    else:
        matrix = coo_array(table.reshape(header.shape, order="F"))
    return _both_triangles(matrix) if header.symmetric else matrix


class _Lines:
    """The lines that hold something, with comments left out but for the header."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self.number, self.last = 0, ""

    def __iter__(self) -> Iterator[str]:
        allowed = _SPARE_CHARACTERS  # A packed file could hold comments without end.
        while line := self._text.readline(_LONGEST_LINE):
            self.number, self.last = self.number + 1, line.removeprefix("\ufeff").strip()
            allowed -= len(line)
            if len(line) == _LONGEST_LINE or allowed < 0:
                raise self.fault("is too long, or follows too many comments")
            is_comment = self.last[:1] == "%" and self.last[:14].lower() != "%%matrixmarket"
            if self.last and not is_comment:
                allowed += _CHARACTERS_AN_ENTRY
                yield self.last

    def fault(self, problem: str) -> InvalidInputError:
        return InvalidInputError(f"line {self.number:,} of the file, {self.last[:80]!r}, {problem}")


def _read_header(lines: _Lines) -> _Header:
    match next(iter(lines), "").lower().split():
        case ["%%matrixmarket", "matrix", "coordinate" | "array" as layout, field, symmetry]:
            if field not in ("real", "double", "integer"):
                raise lines.fault("must declare real or integer values")
            if symmetry not in ("general", "symmetric"):
                raise lines.fault("must declare a general or symmetric matrix")
        case []:
            raise InvalidInputError("the file is empty, or holds only comments")
        case _:
            raise lines.fault(
                "is not a Matrix Market header such as "
                "'%%MatrixMarket matrix coordinate real symmetric'"
            )
    coordinate, symmetric = layout == "coordinate", symmetry == "symmetric"
    words = next(iter(lines), "").split()
    if len(words) != 2 + coordinate or not all(w.isdecimal() and len(w) < 19 for w in words):
        raise lines.fault(f"must count the rows and columns{', then the entries' * coordinate}")
    n_rows, n_columns, *declared = map(int, words)
    if symmetric and n_rows != n_columns:
        raise lines.fault("is not the size of a symmetric matrix, which is square")
    dense = n_rows * (n_rows + 1) // 2 if symmetric else n_rows * n_columns
    return _Header(coordinate, symmetric, (n_rows, n_columns), declared[0] if declared else dense)


def _read_numbers(lines: _Lines, header: _Header) -> Floats:
    width = 3 if header.coordinate else 1
    entries = islice(lines, header.n_entries + 1)
    try:
        # A first row of the right width makes NumPy stop at the first line of another.
        table = np.loadtxt(chain(["0 " * width], entries), comments="%", ndmin=2)[1:]
    except (InvalidInputError, UnicodeError):
        raise
    except ValueError:
        wanted = "a row, a column and a number" if header.coordinate else "one number"
        raise lines.fault(f"must hold {wanted}, written like -1.5e3") from None
    if len(table) != header.n_entries:
        found = "more" if len(table) > header.n_entries else f"only {len(table):,}"
        raise InvalidInputError(f"the file declares {header.n_entries:,} entries, and has {found}")
    return table


def _indices(places: Floats, shape: tuple[int, int]) -> Array:
    fits = (places >= 1) & (places <= np.array(shape)[:, None]) & (places == np.floor(places))
    if not fits.all():
        row, column = places[:, fits.all(axis=0).argmin()]
        raise InvalidInputError(
            f"the file has an entry at ({row:g}, {column:g}), which is no place in a matrix of "
            f"{shape[0]:,} by {shape[1]:,} that counts from 1"
        )
    return places.astype(np.int32) - 1


def _both_triangles(matrix: Sparse) -> Sparse:
    above, below = triu(matrix, 1, "csr"), triu(matrix.T, 1, "csr")
    twice = (above != 0).multiply(below != 0).tocoo()
    if twice.nnz:
        row, column = twice.row[0] + 1, twice.col[0] + 1
        raise InvalidInputError(
            f"the file says symmetric, yet lists both ({row}, {column}) and ({column}, {row}); "
            "keep one triangle, or say general in its header"
        )
    return (matrix + above.T + below).tocoo()
