"""A model's edges, indexed so that a walk from any variable costs only what it visits."""

import heapq
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import minimum_spanning_tree

from arbormix_worker.arrays import Array, Indices
from arbormix_worker.models.distribution import EdgeList

_LEAF_WORTH = 1e-3
_SHORTEST_COLUMN = 8
_SIBLING_COST = 0.6
"""What each earlier sibling adds to a variable's distance, so that a hub leaves room for more."""


class Reached(NamedTuple):
    """`parent` is a place in the walk, and `edge` leads there."""

    variable: int
    depth: int = 0
    parent: int | None = None
    edge: int | None = None


class Graph:
    """Edges are numbered from the strongest, by support times mutual information.

    The tree is the spanning forest of the strongest edges. For a model of one tree, it is that.
    """

    def __init__(self, edges: EdgeList, n_variables: int) -> None:
        strength = edges.support * np.nan_to_num(edges.weight, posinf=1e9)
        order = np.argsort(-strength, kind="stable")
        self.edges = EdgeList._make(column[order] for column in edges)
        source, target = ends = self.edges.source, self.edges.target
        # The numbers start from 1 here, as a sparse matrix takes 0 for no edge.
        numbers = np.arange(1, len(order) + 1, dtype=np.int32)
        upper = csr_array((numbers, ends), shape=(n_variables, n_variables))
        self._incident = upper + upper.T
        self._in_tree = np.zeros(len(order), bool)
        self._in_tree[minimum_spanning_tree(upper).data.astype(np.int64) - 1] = True

        def totals(values: Array) -> Array:
            return np.add(*(np.bincount(end, values * self._in_tree, n_variables) for end in ends))

        self._is_leaf = totals(np.ones(len(order))) <= 1
        # Copies of a column hang from it as leaves, by the strongest edges, and show little.
        to_leaf = self._is_leaf[source] | self._is_leaf[target]
        worth = np.minimum(strength[order], 1) * np.where(to_leaf, _LEAF_WORTH, 1)
        self.hub = int(totals(worth).argmax())

    def edges_of(self, variable: int) -> Indices:
        """The strongest first."""
        start, stop = self._incident.indptr[variable : variable + 2]
        edges: Indices = np.sort(self._incident.data[start:stop]) - 1
        return edges

    def branches_of(self, variable: int) -> Indices:
        """Its edges in the tree: first those that lead on, so that leaves cannot hide them."""
        edges = self.edges_of(variable)
        edges = edges[self._in_tree[edges]]
        return edges[np.argsort(self._is_leaf[self.across(edges, variable)], kind="stable")]

    def across(self, edges: Indices, variable: int) -> Indices:
        """The other ends of a variable's edges."""
        return self.edges.source[edges] + self.edges.target[edges] - variable

    def walk(self, centres: Sequence[int], size: int, depth: int) -> list[Reached]:
        """The centres, then the variables nearest to them along the tree, up to `size` in all.

        About half of them at most are at any one depth, which keeps their picture short.
        """
        tallest, at_depth = max(_SHORTEST_COLUMN, size // 2), Counter[int]()
        reached: list[Reached] = []
        waiting = [(0.0, Reached(centre)) for centre in sorted(centres)]
        seen = set(centres)
        while waiting and len(reached) < max(size, len(centres)):
            distance, here = heapq.heappop(waiting)
            at_depth[here.depth] += 1
            if here.depth and at_depth[here.depth] > tallest:
                continue
            reached.append(here)
            if here.depth == depth:
                continue
            edges = self.branches_of(here.variable)[: size + len(centres)]
            steps = zip(edges.tolist(), self.across(edges, here.variable).tolist(), strict=True)
            for rank, (edge, other) in enumerate([step for step in steps if step[1] not in seen]):
                seen.add(other)
                step = Reached(other, here.depth + 1, len(reached) - 1, edge)
                heapq.heappush(waiting, (distance + 1 + _SIBLING_COST * rank, step))
        return reached
