"""Rough dot products of unit vectors, in 16-bit integers: twice as quick as float32's."""

from math import sqrt
from typing import Any

import numpy as np

from arbormix_worker.arrays import Array, Floats, Indices, aligned_zeros
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.vectors import WIDTH, dot_halves, load, spread, store, to_scores

_UNIT = 32767
_HEIGHT = 6
"""Rows whose sums stay in registers together, even in AVX2's sixteen."""


def rough_error(length: int) -> float:
    """The most by which a rough product of vectors of this length is off."""
    moved = sqrt(length) / 2 / _UNIT
    return 2 * moved + moved**2 + 2.0**-22


def as_rows(vectors: Floats, chosen: Indices) -> Indices:
    """Chosen vectors for the left of a product. An int32 holds two of a vector's numbers."""
    return _rounded(vectors, chosen, _HEIGHT)


def as_columns(vectors: Floats, chosen: Indices) -> Indices:
    """Chosen vectors for the right of a product, in groups of `WIDTH` that lie side by side."""
    groups = _rounded(vectors, chosen, WIDTH).reshape(-1, WIDTH, (vectors.shape[1] + 1) // 2)
    columns = aligned_zeros(groups.size, np.int32).reshape(len(groups), -1, WIDTH)
    columns[:] = groups.transpose(0, 2, 1)
    return columns


def rough_products(rows: Indices, columns: Indices) -> Array:
    """A float32 matrix, padded to whole groups of rows and of columns."""
    # One spare vector a line keeps the lines from competing for a set of the cache.
    products = np.empty((len(rows), (len(columns) + 1) * WIDTH), np.float32)
    _multiply(rows, columns, products)
    return products


def _rounded(vectors: Floats, chosen: Indices, group: int) -> Indices:
    n_vectors, length = len(chosen), vectors.shape[1]
    rounded = np.zeros((n_vectors + -n_vectors % group, length + length % 2), np.int16)
    _round(vectors, chosen, rounded)
    return rounded.view(np.int32)


@lean
def _round(vectors: Floats, chosen: Indices, rounded: Array) -> None:
    for index in range(len(chosen)):
        vector, line = vectors[chosen[index]], rounded[index]
        for at in range(len(vector)):
            line[at] = np.int32(np.rint(vector[at] * _UNIT))


@lean_inlined
def _times(column: Any, rows: Indices, row: int, at: int) -> Any:
    return dot_halves(column, spread(rows[np.uint64(row), np.uint64(at)]))


@lean
def _multiply(rows: Indices, columns: Indices, products: Array) -> None:
    for group in range(len(columns)):
        lanes = columns[group]
        for top in range(0, len(rows), _HEIGHT):
            a = b = c = d = e = f = spread(np.int32(0))
            for at in range(rows.shape[1]):
                column = load(lanes, at * WIDTH)
                a += _times(column, rows, top, at)
                b += _times(column, rows, top + 1, at)
                c += _times(column, rows, top + 2, at)
                d += _times(column, rows, top + 3, at)
                e += _times(column, rows, top + 4, at)
                f += _times(column, rows, top + 5, at)
            for row, sums in enumerate((a, b, c, d, e, f)):
                place = (top + row) * products.shape[1] + group * WIDTH
                store(products, place, to_scores(sums) * (1 / _UNIT**2))
