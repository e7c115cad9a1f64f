"""Selected inversion: the diagonal of (I - R)⁻¹ from its factor, by Takahashi's recurrence.

The recurrence needs the inverse only where L has entries. Neighbouring columns with the same rows
form a dense panel, so that most of the work is a matrix product.
"""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices, Offsets, unsigned
from arbormix_worker.compiled import lean, lean_inlined, reordered
from arbormix_worker.models.gaussian.sparse.factor import Factor
from arbormix_worker.models.gaussian.sparse.fill import Fill, inverse
from arbormix_worker.models.gaussian.sparse.graph import Graph

_WIDEST = 48


class _Panels(NamedTuple):
    """Panel p has the columns `first[p]:first[p + 1]`, and the rows `rows[start[p]:start[p + 1]]`.

    The rows rise, and begin with the panel's own columns. Its values lie from `offset[p]` on, one
    column after another.
    """

    first: Offsets
    start: Offsets
    offset: Offsets
    rows: Indices
    of_column: Offsets


def inverse_diagonal(graph: Graph, factor: Factor) -> Floats:
    panels, n = _panels(graph, factor.fill), graph.n_nodes
    tallest = int(factor.fill.height.max(initial=0)) + 1
    values, diagonal = np.empty(panels.offset[-1]), np.empty(n)
    scratch = np.empty((3, tallest * max(tallest, _WIDEST)))
    _invert(factor.lower, factor.pivots, panels, values, diagonal, scratch, np.empty(n, np.int32))
    return diagonal[inverse(factor.fill.order)]


def _panels(graph: Graph, fill: Fill) -> _Panels:
    """SuperLU leaves out entries that cancel or underflow, so the rows come from the graph."""
    columns = np.arange(graph.n_nodes)
    begins = np.ones(graph.n_nodes, np.bool_)
    begins[1:] = (fill.parent[:-1] != columns[1:]) | (fill.height[:-1] != fill.height[1:] + 1)
    begins |= (columns - np.maximum.accumulate(columns * begins)) % _WIDEST == 0
    first = np.append(columns[begins], graph.n_nodes)
    n_rows = fill.height[begins] + 1
    start, offset = (np.append(0, np.cumsum(size)) for size in (n_rows, n_rows * np.diff(first)))
    panels = _Panels(first, start, offset, np.empty(start[-1], np.int32), np.cumsum(begins) - 1)
    _list_rows(graph, fill, inverse(fill.order), panels, start.copy())
    return panels


@lean
def _list_rows(graph: Graph, fill: Fill, place: Indices, panels: _Panels, end: Offsets) -> None:
    for row, node in enumerate(fill.order):
        panel = panels.of_column[row]
        panels.rows[end[panel]] = row
        end[panel] += 1
        for entry in range(graph.start[node], graph.start[node + 1]):
            column = place[graph.neighbour[entry]]
            while column < row:
                panel = panels.of_column[column]
                if panels.rows[end[panel] - 1] == row:
                    break
                panels.rows[end[panel]] = row
                end[panel] += 1
                column = fill.parent[panels.first[panel + 1] - 1]


@reordered
def _invert(
    lower: Graph,
    pivots: Floats,
    panels: _Panels,
    values: Floats,
    diagonal: Floats,
    scratch: Floats,
    place: Indices,
) -> None:
    for panel in range(len(panels.first) - 2, -1, -1):
        first, width = panels.first[panel], panels.first[panel + 1] - panels.first[panel]
        rows = panels.rows[panels.start[panel] : panels.start[panel + 1]]
        n_below = len(rows) - width
        own = scratch[0, : width * width].reshape((width, width))
        below = scratch[1, : width * n_below].reshape((width, n_below))
        known = scratch[2, : n_below * n_below].reshape((n_below, n_below))
        _spread(lower, first, rows, place, own, below)
        _gather(panels, values, rows[width:], place, known)
        result = values[panels.offset[panel] : panels.offset[panel + 1]]
        _recur(own, below, known, pivots[first:], result.reshape((width, len(rows))))
        for column in range(width):
            diagonal[first + column] = result[column * (len(rows) + 1)]


@lean_inlined
def _spread(
    lower: Graph, first: int, rows: Indices, place: Indices, own: Floats, below: Floats
) -> None:
    """A panel of L as two dense blocks, each with a column of L in a row."""
    width = len(own)
    for at, row in enumerate(rows):
        place[row] = at
    for column in range(width):
        for at in range(width):
            own[column, at] = 0
        for at in range(below.shape[1]):
            below[column, at] = 0
        for entry in range(lower.start[first + column], lower.start[first + column + 1]):
            at = place[unsigned(lower.neighbour[unsigned(entry)])]
            if at < width:
                own[column, at] = lower.weight[entry]
            else:
                below[column, at - width] = lower.weight[entry]


@lean_inlined
def _gather(panels: _Panels, values: Floats, rows: Indices, place: Indices, known: Floats) -> None:
    """The inverse among `rows`, which later panels hold."""
    panel = -1
    for column in range(len(rows)):
        if panels.of_column[rows[column]] != panel:
            panel = panels.of_column[rows[column]]
            _locate(panels.rows[panels.start[panel] : panels.start[panel + 1]], rows, column, place)
        n_rows = panels.start[panel + 1] - panels.start[panel]
        source = values[panels.offset[panel] + place[column] * n_rows :]
        for at in range(unsigned(column), unsigned(len(rows))):
            known[column, at] = known[at, column] = source[unsigned(place[at])]


@lean_inlined
def _locate(among: Indices, rows: Indices, begin: int, place: Indices) -> None:
    low = 0
    for at in range(begin, len(rows)):
        high = len(among)
        while among[low] != rows[at]:
            middle = (low + high) // 2
            low, high = (middle, high) if among[middle] <= rows[at] else (low, middle)
        place[at] = low
        low += 1


@reordered
def _recur(own: Floats, below: Floats, known: Floats, pivots: Floats, result: Floats) -> None:
    """Z[i, j] = δ / d - Σ Z[i, k] L[k, j] over k > j, for the panel's columns j from the last."""
    width, n_below = below.shape
    product = np.dot(below, known)
    for column in range(width - 1, -1, -1):
        tail = result[column, width:]
        for at in range(n_below):
            tail[at] = -product[column, at]
        for later in range(column + 1, width):
            other, weight = result[later, width:], own[column, later]
            for at in range(n_below):
                tail[at] -= weight * other[at]
        for row in range(width - 1, column - 1, -1):
            other, total = result[row, width:], 0.0
            for at in range(n_below):
                total += other[at] * below[column, at]
            for later in range(column + 1, width):
                total += result[row, later] * own[column, later]
            result[column, row] = result[row, column] = -total
        result[column, column] += 1 / pivots[column]
