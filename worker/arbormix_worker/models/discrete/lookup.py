"""The log-probability of complete rows, which needs only look-ups in the tables."""

import numpy as np

from arbormix_worker.arrays import Array, Codes, Floats, Indices, Offsets, plain
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.models.discrete.tables import Tables

_MOST_MERGED = 256
_BAND = 8


def transposed(matrix: Codes) -> Codes:
    """`matrix.T` in C order, several times faster than NumPy copies it."""
    if matrix.T.flags.c_contiguous:
        return plain(matrix.T)
    result = np.empty(matrix.shape[::-1], np.uint8)
    whole = len(matrix) - len(matrix) % _BAND
    _transpose(plain(matrix), result)
    result[:, whole:] = matrix[whole:].T
    return result


@lean
def _transpose(matrix: Codes, result: Codes) -> None:
    for band in range(len(matrix) // _BAND):
        for column in range(matrix.shape[1]):
            for offset in range(_BAND):
                row = np.uint64(band * _BAND + offset)
                result[column, row] = matrix[row, column]


def look_up(logs: Tables, largest: int, steps: Indices, bounds: Offsets, columns: Codes) -> Floats:
    """(components, blocks, rows): the sum of the log tables in each range of `steps`."""
    n_rows = columns.shape[1]
    sums = np.zeros((len(steps), len(bounds) - 1, n_rows))
    cells = np.zeros(n_rows, np.uint16 if largest <= 1 << 16 else np.uint32)
    _look_up(logs, steps, bounds, columns, cells, np.empty(max(largest, _MOST_MERGED)), sums)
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
            for family in steps[k, bounds[block] : bounds[block + 1]]:
                table = values[start[family] : start[family + 1]]
                if size > 1 and size * len(table) > most:
                    _add_cells(merged, cells, sums[k, block])
                    merged[0], size = 0.0, 1
                for old in range(size - 1, -1, -1):
                    base = merged[np.uint64(old)]
                    for cell in range(len(table)):
                        merged[np.uint64(old * len(table) + cell)] = base + table[cell]
                size *= len(table)
                for variable in scopes[family]:
                    if variable >= 0:
                        codes, radix = columns[variable], n_states[variable]
                        for row in range(len(cells)):
                            cells[row] = cells[row] * radix + codes[row]
            _add_cells(merged, cells, sums[k, block])


@lean_inlined
def _add_cells(table: Floats, cells: Array, sums: Floats) -> None:
    for row in range(len(cells)):
        sums[row] += table[cells[row]]
    for row in range(len(cells)):
        cells[row] = 0
