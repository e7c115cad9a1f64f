"""The shape of a factor, and so its cost, worked out from the graph before any arithmetic."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Indices
from arbormix_worker.compiled import lean
from arbormix_worker.models.gaussian.sparse.graph import Graph
from arbormix_worker.models.gaussian.sparse.ordering import minimum_degree

MOST_ENTRIES = 50_000_000
"""Below the diagonal of a factor. Each takes about 45 bytes at the peak, and 12 afterwards."""

MOST_WORK = 6e10
"""Multiplications in a factorisation."""


class Fill(NamedTuple):
    """Column j of the factor is node `order[j]`, and has `height[j]` entries below the diagonal.

    The first of them is in row `parent[j]`, which is -1 if there is none.
    """

    order: Indices
    parent: Indices
    height: Indices

    @property
    def entries(self) -> int:
        return int(self.height.sum())

    @property
    def work(self) -> float:
        return float(np.square(self.height, dtype=float).sum())


def predict_fill(graph: Graph, most_work: float) -> Fill | None:
    """None if the factor would pass `MOST_ENTRIES` or `most_work`."""
    # For a given number of entries, columns of one height take the least work.
    most_entries = int(min(MOST_ENTRIES, np.sqrt(most_work * graph.n_nodes)))
    order = minimum_degree(graph, most_entries)
    if order is None:
        return None
    parent, height = np.full_like(order, -1), np.zeros_like(order)
    _count(graph, order, inverse(order), parent, height, np.empty_like(order), most_entries)
    fill = Fill(order, parent, height)
    return _by_subtrees(fill) if fill.entries <= most_entries and fill.work <= most_work else None


def inverse(order: Indices) -> Indices:
    place = np.empty_like(order)
    place[order] = np.arange(len(order), dtype=np.int32)
    return place


def _by_subtrees(fill: Fill) -> Fill:
    """The same fill with each subtree's columns together, which makes dense blocks of them."""
    place = np.empty_like(fill.parent)
    _place_subtrees(fill.parent, np.ones_like(place), place)
    moved = inverse(place)
    parent = fill.parent[moved]
    return Fill(fill.order[moved], np.where(parent < 0, parent, place[parent]), fill.height[moved])


@lean
def _count(
    graph: Graph,
    order: Indices,
    place: Indices,
    parent: Indices,
    height: Indices,
    last_row: Indices,
    most_entries: int,
) -> None:
    """A row has entries in the columns on the paths from its earlier neighbours up to itself."""
    entries = 0
    for row, node in enumerate(order):
        last_row[row] = row
        for entry in range(graph.start[node], graph.start[node + 1]):
            column = place[graph.neighbour[entry]]
            while column < row and last_row[column] != row:
                last_row[column] = row
                height[column] += 1
                entries += 1
                if parent[column] < 0:
                    parent[column] = row
                column = parent[column]
        if entries > most_entries:
            return


@lean
def _place_subtrees(parent: Indices, size: Indices, place: Indices) -> None:
    n = len(parent)
    for column in range(n):
        if parent[column] >= 0:
            size[parent[column]] += size[column]
    # From the roots down, `size` turns into the end of the room that is left under each column.
    room = n
    for column in range(n - 1, -1, -1):
        if parent[column] < 0:
            place[column] = room - 1
            room -= size[column]
        else:
            place[column] = size[parent[column]] - 1
            size[parent[column]] -= size[column]
        size[column] = place[column]
