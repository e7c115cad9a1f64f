"""An order of elimination that keeps fill low, abandoned as soon as the fill is out of reach.

The method is approximate minimum degree (Amestoy, Davis and Duff, 1996). The libraries that have
it neither stop early nor tell the fill before they factorise, and both are needed to refuse a
request quickly.

An eliminated node stands for the clique of its neighbours. A node that is still there lists its
cliques, then its plain neighbours. Nodes with the same lists are merged into one of more `weight`.
"""

from typing import Any, TypeAlias

import numpy as np

from arbormix_worker.arrays import Array, Indices, signed
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.models.gaussian.sparse.graph import Graph, peel

Record: TypeAlias = Any

_NONE = -1
_STEPS_AN_ENTRY = 20

_NODE = np.dtype(
    [
        (field, np.int32)
        for field in (
            "first",  # Its list is pool[first : first + length], and starts with n_cliques cliques.
            "length",
            "n_cliques",
            "weight",  # 0 once it is merged or eliminated.
            "degree",  # A bound on its neighbours' weight. A clique's weight; 0 once absorbed.
            "before",  # The links among nodes of one degree.
            "after",
            "pivot",  # The last pivot that met it.
            "outside",  # The weight of a clique's nodes that are not neighbours of that pivot.
            "digest",  # Of its list.
            "alike",  # The next node of the same digest.
            "listed",  # A mark for comparing lists.
            "twin",  # The chain of nodes merged into it, and the end of that chain.
            "last_twin",
        )
    ]
)


def minimum_degree(graph: Graph, most_entries: int) -> Indices | None:
    """The nodes in order, or None if the factor would have well over `most_entries` entries."""
    leaves = peel(graph)
    in_core = np.ones(graph.n_nodes, np.bool_)
    in_core[leaves] = False
    # A hub's list would be read again for each of its neighbours, so hubs simply go last.
    hubs = in_core & (graph.degrees > 10 * np.sqrt(graph.n_nodes))
    (core,) = np.nonzero(in_core & ~hubs)
    order = _order(graph.within(in_core & ~hubs), most_entries)
    if order is None:
        return None
    return np.concatenate([leaves, core[order], np.flatnonzero(hubs)], dtype=np.int32)


def _order(graph: Graph, most_entries: int) -> Indices | None:
    n, n_listed = graph.n_nodes, len(graph.neighbour)
    nodes = np.full(n, _NONE, _NODE)
    pool = np.empty(n_listed + min(most_entries, n * n) + n, np.int32)
    pool[:n_listed] = graph.neighbour
    by_degree = np.full(n + 1, _NONE, np.int32)
    by_digest = np.full(1 << n.bit_length(), _NONE, np.int32)
    order = np.empty(n, np.int32)
    finished = _eliminate(graph.start, nodes, pool, by_degree, by_digest, order, most_entries)
    return order if finished else None


@lean
def _eliminate(
    start: Indices,
    nodes: Array,
    pool: Indices,
    by_degree: Indices,
    by_digest: Indices,
    order: Indices,
    most_entries: int,
) -> bool:
    n = len(nodes)
    for index in range(n):
        node = nodes[index]
        node.first, node.n_cliques, node.weight, node.last_twin = start[index], 0, 1, index
        node.length = node.degree = start[index + 1] - start[index]
        _enqueue(nodes, by_degree, index)
    # Every edge among the nodes that are left will be an entry too: `ends` counts them twice.
    free = ends = signed(start[n])
    n_done = lowest = entries = steps = signed(0)
    while n_done < n:
        while by_degree[lowest] == _NONE:
            lowest += 1
        pivot = signed(by_degree[lowest])
        clique, weight = nodes[pivot], signed(nodes[pivot].weight)
        ends -= _dequeue(nodes, by_degree, pivot)
        n_done = _append_twins(nodes, pivot, order, n_done)
        _form_clique(nodes, pool, pivot, free)
        members = pool[free : free + clique.length]
        free += clique.length
        for member in members:
            ends -= _dequeue(nodes, by_degree, signed(member))
            steps += nodes[member].length
            _measure_cliques(nodes, pool, nodes[member], pivot)
        for member in members:
            _prune(nodes, pool, nodes[member], pivot)
        _merge_twins(nodes, pool, by_digest, members)
        for member in members:
            node = nodes[member]
            if node.weight:
                node.degree = min(node.degree + clique.degree, n - n_done) - node.weight
                ends += _enqueue(nodes, by_degree, signed(member))
                lowest = min(lowest, node.degree)
        entries += weight * clique.degree + weight * (weight - 1) // 2
        if entries + ends // 2 > most_entries or steps > _STEPS_AN_ENTRY * most_entries:
            return False
    return True


@lean_inlined
def _enqueue(nodes: Array, by_degree: Indices, index: int) -> int:
    """Gives the number of edge ends that the node stands for, as `_dequeue` does."""
    node = nodes[index]
    node.before, node.after = _NONE, by_degree[node.degree]
    if node.after != _NONE:
        nodes[node.after].before = index
    by_degree[node.degree] = index
    return signed(node.weight) * signed(node.degree)


@lean_inlined
def _dequeue(nodes: Array, by_degree: Indices, index: int) -> int:
    node = nodes[index]
    if node.after != _NONE:
        nodes[node.after].before = node.before
    if node.before != _NONE:
        nodes[node.before].after = node.after
    else:
        by_degree[node.degree] = node.after
    return signed(node.weight) * signed(node.degree)


@lean_inlined
def _append_twins(nodes: Array, index: int, order: Indices, n_done: int) -> int:
    while index != _NONE:
        order[n_done] = index
        n_done += 1
        index = nodes[index].twin
    return n_done


@lean_inlined
def _form_clique(nodes: Array, pool: Indices, pivot: int, free: int) -> None:
    """List the pivot's neighbours at `free`. The new clique absorbs the pivot's own cliques."""
    clique = nodes[pivot]
    clique.weight = clique.degree = 0
    end = free
    for at in range(clique.first, clique.first + clique.length):
        low, high = at, at + 1
        if at < clique.first + clique.n_cliques:
            absorbed = nodes[pool[at]]
            low, high, absorbed.degree = absorbed.first, absorbed.first + absorbed.length, 0
        for place in range(low, high):
            node = nodes[pool[place]]
            if node.weight and node.pivot != pivot:
                node.pivot = pivot
                clique.degree += node.weight
                pool[end] = pool[place]
                end += 1
    clique.first, clique.length = free, end - free


@lean_inlined
def _measure_cliques(nodes: Array, pool: Indices, member: Record, pivot: int) -> None:
    for at in range(member.first, member.first + member.n_cliques):
        clique = nodes[pool[at]]
        if clique.pivot != pivot:
            clique.pivot, clique.outside = pivot, clique.degree
        clique.outside -= member.weight


@lean_inlined
def _prune(nodes: Array, pool: Indices, member: Record, pivot: int) -> None:
    """Replace what the new clique covers by that clique, and bound the degree outside it."""
    end, degree, digest = signed(member.first), 0, 0
    plain = member.first + member.n_cliques
    for at in range(member.first, plain):
        if nodes[pool[at]].outside > 0:
            degree += nodes[pool[at]].outside
            digest += pool[at]
            pool[end] = pool[at]
            end += 1
    cliques_end = end
    for at in range(plain, member.first + member.length):
        other = nodes[pool[at]]
        if other.weight and other.pivot != pivot:
            degree += other.weight
            digest += pool[at]
            pool[end] = pool[at]
            end += 1
    # There is room, as whatever joined the member to the pivot has just been dropped.
    pool[end], pool[cliques_end] = pool[cliques_end], pivot
    member.n_cliques, member.length = cliques_end + 1 - member.first, end + 1 - member.first
    member.degree, member.digest = min(member.degree, degree), digest


@lean_inlined
def _merge_twins(nodes: Array, pool: Indices, by_digest: Indices, members: Indices) -> None:
    mask = len(by_digest) - 1
    for member in members:
        node = nodes[member]
        other = by_digest[node.digest & mask]
        while other != _NONE and not _same_lists(nodes, pool, node, nodes[other]):
            other = nodes[other].alike
        if other == _NONE:
            node.alike, by_digest[node.digest & mask] = by_digest[node.digest & mask], member
        else:
            kept = nodes[other]
            nodes[kept.last_twin].twin, kept.last_twin = member, node.last_twin
            kept.weight, node.weight = kept.weight + node.weight, 0
    for member in members:
        by_digest[nodes[member].digest & mask] = _NONE


@lean_inlined
def _same_lists(nodes: Array, pool: Indices, node: Record, other: Record) -> bool:
    if node.digest != other.digest or node.length != other.length:
        return False
    for at in range(other.first, other.first + other.length):
        nodes[pool[at]].listed = False
    for at in range(node.first, node.first + node.length):
        nodes[pool[at]].listed = True
    n_shared = 0
    for at in range(other.first, other.first + other.length):
        n_shared += nodes[pool[at]].listed
    return bool(n_shared == node.length)
