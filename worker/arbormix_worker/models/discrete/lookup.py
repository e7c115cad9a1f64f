"""The log-probability of complete rows, which needs only look-ups in the tables."""

import numpy as np

from arbormix_worker.arrays import Array, Codes, Floats, Indices, Offsets
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.models.discrete.tables import MAX_TABLE_CELLS, Tables, extend_cells

_MOST_MERGED = 256
_TILE = 64


def plain(array: Array) -> Array:
    """`array`, writable and in C order: any other would have the kernels compiled again."""
    return np.require(array, requirements="CW")


def transposed(matrix: Codes) -> Codes:
    """`matrix.T` in C order."""
    if matrix.T.flags.c_contiguous:
        return plain(matrix.T)
    result = np.empty(matrix.shape[::-1], np.uint8)
    _transpose(plain(matrix), result)
    return result


@lean
def _transpose(matrix: Codes, result: Codes) -> None:
    height, width = matrix.shape
    for top in range(0, height, _TILE):
        for column in range(width):
            for row in range(top, min(top + _TILE, height)):
                result[column, np.uint64(row)] = matrix[np.uint64(row), column]


def look_up(logs: Tables, steps: Indices, bounds: Offsets, columns: Codes) -> Floats:
    """(components, blocks, rows): the sum of the log tables in each range of `steps`."""
    n_rows = columns.shape[1]
    sums = np.zeros((len(steps), len(bounds) - 1, n_rows))
    merged = np.empty(min(MAX_TABLE_CELLS, len(logs.values)) + _MOST_MERGED)
    _look_up(logs, steps, bounds, columns, np.zeros(n_rows, np.uint32), merged, sums)
    return sums


@lean
def _look_up(
    logs: Tables,
    steps: Indices,
    bounds: Offsets,
    columns: Codes,
    cells: Array,
    merged: Floats,
    sums: Floats,
) -> None:
    """Cell indices are computed in vectors, and look-ups cannot be.

    So several small tables are merged into their outer sum, and share one look-up a row.
    """
    n_states, scopes, start, values = logs
    most = min(len(cells) // 8, _MOST_MERGED)
    for k in range(len(steps)):
        for block in range(len(bounds) - 1):
            merged[0], size = 0.0, 1
            for step in range(bounds[block], bounds[block + 1]):
                family = steps[k, step]
                first, length = start[family], start[family + 1] - start[family]
                if size > 1 and size * length > most:
                    _add_cells(merged, cells, sums[k, block])
                    merged[0], size = 0.0, 1
                for old in range(size - 1, -1, -1):
                    base = merged[old]
                    for cell in range(length):
                        merged[np.uint64(old * length + cell)] = (
                            base + values[np.uint64(first + cell)]
                        )
                size *= length
                for axis in range(scopes.shape[1]):
                    variable = scopes[family, axis]
                    if variable >= 0:
                        extend_cells(cells, columns[variable], n_states[variable], size)
            _add_cells(merged, cells, sums[k, block])


@lean_inlined
def _add_cells(table: Floats, cells: Array, sums: Floats) -> None:
    for row in range(len(cells)):
        sums[row] += table[cells[row]]
        cells[row] = 0
