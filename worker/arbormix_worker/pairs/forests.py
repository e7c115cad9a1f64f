"""Maximum-weight spanning forests.

Edges are ordered by weight, then by lower index, then by higher index. That order is total, so the
forest is unique, and does not depend on how the edges were found or split.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Array, Floats, Indices, unsigned
from arbormix_worker.compiled import kernel, lean_inlined
from arbormix_worker.models.structure import Structure

_QUANTILE_SAMPLE = 2048


class Edges(NamedTuple):
    """`weight` is mutual information times rows: the log-likelihood that the edge gains."""

    first: Indices
    second: Indices
    weight: Floats

    def take(self, which: Array | slice) -> "Edges":
        return Edges(self.first[which], self.second[which], self.weight[which])


NO_EDGES = Edges(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))


def join(parts: Sequence[Edges]) -> Edges:
    return Edges(*map(np.concatenate, zip(NO_EDGES, *parts, strict=True)))


def spanning_forest(edges: Edges, n_variables: int) -> Edges:
    """The heaviest forest among the edges of positive weight; each has `first < second`."""
    return edges.take(forest_members(edges, n_variables))


def forest_members(edges: Edges, n_variables: int) -> Indices:
    """The positions in `edges` of the edges of `spanning_forest`."""
    # The heaviest edges join most variables, and then most others fall to a single look.
    n_edges = len(edges.weight)
    floors = []
    if n_edges > 4 * n_variables:
        sample = np.sort(edges.weight[:: max(1, n_edges // _QUANTILE_SAMPLE)])[::-1]
        shares = (n_variables * factor / n_edges for factor in (1, 3))
        floors = [max(0.0, sample[int(share * len(sample))]) for share in shares]
    return _boruvka(edges, n_variables, np.array([*floors, 0.0]))


def orient(forest: Edges, n_variables: int, *, span: bool = False) -> Structure:
    """Direct a forest's edges away from its roots, of which variable 0 is one.

    With `span`, the other roots hang from variable 0, by edges that carry no information.
    """
    parents, elimination = _peel_leaves(forest.first, forest.second, n_variables)
    if span:
        parents[1:] = np.maximum(parents[1:], 0)
    return Structure(parents[:, None], elimination)


def distinct_pairs(first: Array, second: Array) -> tuple[Indices, Indices]:
    """Each unordered pair of different variables once, sorted, with the lower index first."""
    keys = np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)
    keys = keys[first != second]
    keys.sort()
    keys = keys[np.diff(keys, prepend=-1) != 0]
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)


@lean_inlined
def find_root(leader: Indices, node: int) -> int:
    """The root of a node in a disjoint-set forest."""
    while leader[node] != node:
        leader[node] = leader[leader[node]]
        node = leader[node]
    return node


@lean_inlined
def _wins_tie(edges: Edges, edge: int, other: int) -> bool:
    mine = edges.first[edge], edges.second[edge], edge
    return bool(mine < (edges.first[other], edges.second[other], other))


@kernel
def _boruvka(edges: Edges, n_nodes: int, floors: Floats) -> Indices:
    """Borůvka's algorithm on the edges above each of the falling `floors` in turn."""
    leader = np.empty(n_nodes, np.int32)
    roots = np.empty(n_nodes, np.int32)
    for node in range(n_nodes):
        leader[node] = roots[node] = node
    best = np.empty(n_nodes, np.int32)
    best_weight = np.zeros(n_nodes)
    live = np.empty((len(edges.weight) + 1, 3), np.int32)
    members = np.empty(n_nodes, np.int32)
    n_members, n_roots = 0, n_nodes
    for floor in floors:
        n_live = 0
        for edge in range(len(edges.weight)):
            left = leader[unsigned(edges.first[edge])]
            right = leader[unsigned(edges.second[edge])]
            live[n_live, 0], live[n_live, 1], live[n_live, 2] = left, right, edge
            n_live += (left != right) & (edges.weight[edge] > floor)
        while n_live:
            for at in range(n_live):
                edge = live[at, 2]
                weight = edges.weight[unsigned(edge)]
                for side in range(2):
                    root = unsigned(live[at, side])
                    if weight > best_weight[root] or (
                        weight == best_weight[root] and _wins_tie(edges, edge, live[best[root], 2])
                    ):
                        best[root], best_weight[root] = at, weight
            for root in roots[:n_roots]:
                if best_weight[root] > 0:
                    at = best[root]
                    other = live[at, 0] ^ live[at, 1] ^ root
                    best_weight[root] = 0
                    if best[other] != at or root > other:
                        leader[root] = other
                        members[n_members] = live[at, 2]
                        n_members += 1
            n_before, n_roots = n_roots, 0
            for root in roots[:n_before]:
                leader[root] = find_root(leader, root)
                roots[n_roots] = root
                n_roots += leader[root] == root
            n_before, n_live = n_live, 0
            for at in range(n_before):
                left, right = leader[unsigned(live[at, 0])], leader[unsigned(live[at, 1])]
                live[n_live, 0], live[n_live, 1], live[n_live, 2] = left, right, live[at, 2]
                n_live += left != right
        for node in range(n_nodes):
            leader[node] = find_root(leader, leader[node])
    return members[:n_members]


@kernel
def _peel_leaves(first: Indices, second: Indices, n_nodes: int) -> tuple[Indices, Indices]:
    degree = np.zeros(n_nodes, np.int32)
    # The XOR of a node's remaining neighbours, which for a leaf is its parent.
    parents = np.zeros(n_nodes, np.int32)
    for edge in range(len(first)):
        left, right = first[edge], second[edge]
        degree[left] += 1
        degree[right] += 1
        parents[left] ^= right
        parents[right] ^= left
    order = np.empty(n_nodes, np.int32)
    n_peeled = 0
    for start in range(1, n_nodes):
        node = start
        while 0 < node <= start and 0 <= degree[node] <= 1:
            order[n_peeled] = node
            n_peeled += 1
            parent = parents[node] if degree[node] else -1
            parents[node], degree[node] = parent, -1
            if parent >= 0:
                parents[parent] ^= node
                degree[parent] -= 1
            node = parent
    parents[0], order[n_peeled] = -1, 0
    return parents, order
