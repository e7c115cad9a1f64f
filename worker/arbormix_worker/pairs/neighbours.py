"""Each variable's heaviest few edges, kept in one small heap a variable."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices, signed
from arbormix_worker.compiled import lean
from arbormix_worker.pairs.forests import Edges


class Heaps(NamedTuple):
    """(variables, capacity) heaps with the worst edge first. An empty place weighs 0."""

    partner: Indices
    weight: Floats


def empty_heaps(n_variables: int, capacity: int) -> Heaps:
    shape = n_variables, capacity
    return Heaps(np.zeros(shape, np.int32), np.zeros(shape))


def listed(heaps: Heaps, start: int = 0) -> Edges:
    """The edges in the heaps of the variables from `start` on. `first` holds each."""
    held = heaps.weight > 0
    owners = np.repeat(np.arange(start, start + len(held), dtype=np.int32), held.sum(axis=1))
    return Edges(owners, heaps.partner[held], heaps.weight[held])


@lean
def push(heaps: Heaps, owner: int, partner: int, weight: float) -> None:
    """Let an edge replace the owner's worst if it is better. The lower partner wins a tie."""
    weights, partners = heaps.weight[owner], heaps.partner[owner]
    if (weight, -partner) <= (weights[0], -partners[0]):
        return
    place, child = 0, 1
    while child < len(weights):
        if child + 1 < len(weights):
            left, right = weights[child], weights[child + 1]
            child += (right < left) | ((right == left) & (partners[child + 1] > partners[child]))
        if (weight, -partner) <= (weights[child], -partners[child]):
            break
        weights[place], partners[place] = weights[child], partners[child]
        place, child = child, 2 * child + 1
    weights[place], partners[place] = weight, partner


@lean
def push_all(heaps: Heaps, start: int, edges: Edges) -> None:
    """Offer each edge to its `first`, if that is among the heaps' variables from `start` on."""
    for edge in range(len(edges.weight)):
        owner = signed(edges.first[edge]) - start
        if 0 <= owner < len(heaps.weight):
            push(heaps, owner, signed(edges.second[edge]), edges.weight[edge])
