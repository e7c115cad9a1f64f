"""The graph of partial correlations R, in which a precision matrix scaled to 1s is I - R.

R is a symmetric CSR matrix with sorted 32-bit indices, no diagonal and no stored zeros.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_array

from arbormix_worker.arrays import Bools, Floats, Indices, unsigned
from arbormix_worker.compiled import lean

Sparse: TypeAlias = Any

MOST_VISITS = 2e10
"""The entries that one iterative method may visit for one request: some tens of seconds."""

_VISITS_A_NODE = 4
_VISITS_A_SWEEP = 1000


class Graph(NamedTuple):
    """Node i's neighbours are `neighbour[start[i]:start[i + 1]]`, with these `weight`s."""

    start: Indices
    neighbour: Indices
    weight: Floats

    @classmethod
    def of(cls, matrix: Sparse) -> "Graph":
        start, neighbour = (np.asarray(part, np.int32) for part in (matrix.indptr, matrix.indices))
        return cls(start, neighbour, matrix.data)

    @property
    def n_nodes(self) -> int:
        return len(self.start) - 1

    @property
    def matrix(self) -> Sparse:
        return csr_array((self.weight, self.neighbour, self.start), (self.n_nodes, self.n_nodes))

    @property
    def degrees(self) -> Indices:
        return np.diff(self.start)

    @property
    def sources(self) -> Indices:
        """The node at which each entry starts."""
        return np.repeat(np.arange(self.n_nodes, dtype=np.int32), self.degrees)

    def sweeps_within(self, visits: float = MOST_VISITS) -> int:
        """How many passes over the graph cost that much."""
        return int(visits / (len(self.weight) + _VISITS_A_NODE * self.n_nodes + _VISITS_A_SWEEP))

    def weighted(self, weight: Floats) -> "Graph":
        return self._replace(weight=weight)

    def within(self, kept: Bools) -> "Graph":
        """For each row of `kept`, the graph on those nodes; all side by side as one graph."""
        kept = np.atleast_2d(kept)
        if len(kept) == 1 and kept.all():
            return self
        place = np.where(kept, np.cumsum(kept, dtype=np.int32).reshape(kept.shape) - 1, -1)
        most = int(kept.sum(axis=0) @ self.degrees)
        start = np.zeros(np.count_nonzero(kept) + 1, np.int32)
        part = Graph(start, np.empty(most, np.int32), np.empty(most))
        _copy_kept(self, place, part)
        return Graph(start, part.neighbour[: start[-1]], part.weight[: start[-1]])


def normalised(precision: Sparse) -> tuple[Graph, Floats]:
    """R, and the square roots of the diagonal, of a symmetric matrix in canonical CSR form."""
    scale = np.sqrt(precision.diagonal())
    whole = Graph.of(precision)
    graph = Graph(
        np.zeros_like(whole.start), np.empty_like(whole.neighbour), np.empty(precision.nnz)
    )
    _scale_edges(whole, scale, graph)
    n_entries = graph.start[-1]
    return Graph(graph.start, graph.neighbour[:n_entries], graph.weight[:n_entries]), scale


def peel(graph: Graph) -> Indices:
    """The nodes that go when leaves are removed until none is left, in that order.

    They are all the nodes if, and only if, the graph is a forest.
    """
    order = np.empty(graph.n_nodes, np.int32)
    return order[: _peel(graph, graph.degrees, order)]


@lean
def _scale_edges(whole: Graph, scale: Floats, graph: Graph) -> None:
    at = 0
    for node in range(len(scale)):
        for entry in range(unsigned(whole.start[node]), unsigned(whole.start[node + 1])):
            other = unsigned(whole.neighbour[entry])
            weight = -whole.weight[entry] / (scale[node] * scale[other])
            if other != node and weight != 0:
                graph.neighbour[at], graph.weight[at] = other, weight
                at += 1
        graph.start[node + 1] = at


@lean
def _copy_kept(graph: Graph, place: Indices, part: Graph) -> None:
    at = 0
    for copy in range(place.shape[0]):
        for node in range(place.shape[1]):
            if place[copy, node] < 0:
                continue
            for entry in range(graph.start[node], graph.start[node + 1]):
                other = place[copy, graph.neighbour[entry]]
                if other >= 0:
                    part.neighbour[at], part.weight[at] = other, graph.weight[entry]
                    at += 1
            part.start[place[copy, node] + 1] = at


@lean
def _peel(graph: Graph, degree: Indices, order: Indices) -> int:
    n_found = 0
    for node in range(len(degree)):
        if degree[node] <= 1:
            order[n_found] = node
            n_found += 1
    n_removed = 0
    while n_removed < n_found:
        node = order[n_removed]
        n_removed += 1
        for entry in range(graph.start[node], graph.start[node + 1]):
            other = graph.neighbour[entry]
            degree[other] -= 1
            if degree[other] == 1:
                order[n_found] = other
                n_found += 1
    return n_found
