"""A triangulation under a fixed elimination order, which takes an edge only if it stays narrow."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Indices, signed
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.learn.wide.limits import Limits

_MOST_STEPS = 8192
"""An edge that needs more work than this is refused, which keeps the search linear."""


class Cliques(NamedTuple):
    """`later[v]` has v's neighbours that are eliminated after it, `n_later[v]` of them.

    `rank` is each variable's place in the elimination order. `agenda` and `undo` are scratch.
    """

    rank: Indices
    later: Indices
    n_later: Indices
    n_states: Indices
    agenda: Indices
    undo: Indices


def empty_cliques(elimination: Indices, n_states: Indices, width: int) -> Cliques:
    rank, later = (
        np.argsort(elimination).astype(np.int32),
        np.empty((len(n_states), width), np.int32),
    )
    scratch = np.empty((_MOST_STEPS + width, 2), np.int32), np.empty(_MOST_STEPS, np.int32)
    return Cliques(rank, later, np.zeros(len(n_states), np.int32), n_states, *scratch)


@lean_inlined
def _link(cliques: Cliques, low: int, high: int, limits: Limits) -> int:
    """Give 1 if the edge was added, 0 if it was there, and -1 if there is no room."""
    n_later, cells = cliques.n_later[low], cliques.n_states[low] * cliques.n_states[high]
    for other in cliques.later[low, :n_later]:
        if other == high:
            return 0
        cells *= cliques.n_states[other]
    if n_later == limits.width or (n_later and cells > limits.most_cells):
        return -1
    cliques.later[low, n_later] = high
    cliques.n_later[low] += 1
    return 1


@lean
def try_to_join(cliques: Cliques, variable: int, family: Indices, limits: Limits) -> bool:
    """Add the edges from a variable to a family, with their fill: all of them, or none."""
    agenda, n_agenda, n_undo = cliques.agenda, 0, 0
    for member in family:
        agenda[n_agenda, 0], agenda[n_agenda, 1] = variable, member
        n_agenda += 1
    for _ in range(_MOST_STEPS // limits.width):
        if n_agenda == 0:
            return True
        n_agenda -= 1
        low, high = signed(agenda[n_agenda, 0]), signed(agenda[n_agenda, 1])
        if cliques.rank[low] > cliques.rank[high]:
            low, high = high, low
        added = _link(cliques, low, high, limits)
        if added < 0:
            break
        if added:
            cliques.undo[n_undo] = low
            n_undo += 1
            # Eliminating `low` joins its later neighbours to each other.
            for other in cliques.later[low, : cliques.n_later[low] - 1]:
                agenda[n_agenda, 0], agenda[n_agenda, 1] = high, other
                n_agenda += 1
    for low in cliques.undo[:n_undo]:
        cliques.n_later[low] -= 1
    return False
