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
    shape = n_variables, min(capacity, n_variables)
    return Heaps(np.zeros(shape, np.int32), np.zeros(shape))


def listed(heaps: Heaps) -> Edges:
    """The edges in the heaps; `first` is the variable that holds each."""
    places = np.flatnonzero(heaps.weight)
    owners = (places // max(1, heaps.weight.shape[1])).astype(np.int32)
    return Edges(owners, heaps.partner.ravel()[places], heaps.weight.ravel()[places])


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
def push_all(heaps: Heaps, edges: Edges) -> None:
    """Offer each edge to its `first` variable."""
    for edge in range(len(edges.weight)):
        push(heaps, signed(edges.first[edge]), signed(edges.second[edge]), edges.weight[edge])
