"""Adding arcs one at a time, the most gainful first, while the triangulation stays narrow."""

from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices, signed
from arbormix_worker.compiled import kernel, lean
from arbormix_worker.learn.wide.cliques import Cliques, empty_cliques, try_to_join
from arbormix_worker.learn.wide.limits import Limits
from arbormix_worker.learn.wide.scoring import Family, Rows, add_member, score_with, start_family

_NO_CLIQUES = empty_cliques(np.empty(0, np.int32), np.empty(0, np.int32), 1)


class Arcs(NamedTuple):
    """Each variable's `parents` in the order that they were added, and the `gains` of each."""

    parents: Indices
    gains: Floats


class Plan(NamedTuple):
    """Each variable may take the `candidates` in its mask `allowed`; those in `planned` first."""

    candidates: Indices
    allowed: Indices
    planned: Indices


class _Growth(NamedTuple):
    """`offers[v, i]` is the gain from v's candidate i, and the mask `open[v]` has those left."""

    arcs: Arcs
    n_parents: Indices
    candidates: Indices
    open: Indices
    planned: Indices
    offers: Floats


def grow(
    rows: Rows, family: Family, plan: Plan, limits: Limits, cliques: Cliques | None = None
) -> Arcs:
    """Without `cliques`, only each family is bounded."""
    n_variables = len(plan.candidates)
    shape = n_variables, limits.width
    arcs = Arcs(np.full(shape, -1, np.int32), np.zeros(shape))
    n_parents, offers = np.zeros(n_variables, np.int32), np.empty(plan.candidates.shape)
    growth = _Growth(arcs, n_parents, plan.candidates, plan.allowed.copy(), plan.planned, offers)
    _grow(rows, family, growth, limits, cliques or _NO_CLIQUES)
    return arcs


@lean
def _make_offers(
    rows: Rows, family: Family, growth: _Growth, variable: int, limits: Limits
) -> None:
    start_family(rows, family, variable)
    score = 0.0
    for place in range(growth.n_parents[variable]):
        add_member(rows, family, signed(growth.arcs.parents[variable, place]))
        score += growth.arcs.gains[variable, place]
    for bit, parent in enumerate(growth.candidates[variable]):
        if growth.open[variable] >> bit & 1:
            with_it = score_with(rows, family, signed(parent), limits.most_cells, limits.penalty)
            growth.offers[variable, bit] = with_it - score


@lean
def _next_offer(growth: _Growth, variable: int) -> int:
    """The best planned candidate that gains, else the best other, else -1."""
    best, best_rank = -1, (0, 0.0)
    for bit in range(growth.candidates.shape[1]):
        if growth.open[variable] >> bit & 1 and growth.offers[variable, bit] > 0:
            rank = growth.planned[variable] >> bit & 1, growth.offers[variable, bit]
            if rank > best_rank:
                best, best_rank = bit, rank
    return best


@kernel
def _grow(rows: Rows, family: Family, growth: _Growth, limits: Limits, cliques: Cliques) -> None:
    members = np.empty(limits.width + 1, np.int32)
    bounded = len(cliques.rank) > 0
    heap = [(-np.inf, variable, -1) for variable in range(len(growth.candidates))]
    while heap:
        _, variable, bit = heappop(heap)
        if bit < 0:
            _make_offers(rows, family, growth, variable, limits)
        else:
            parent, count = signed(growth.candidates[variable, bit]), growth.n_parents[variable]
            growth.open[variable] &= ~(1 << bit)
            members[count] = variable
            for place in range(count):
                members[place] = growth.arcs.parents[variable, place]
            if not bounded or try_to_join(cliques, parent, members[: count + 1], limits):
                growth.arcs.parents[variable, count] = parent
                growth.arcs.gains[variable, count] = growth.offers[variable, bit]
                growth.n_parents[variable] += 1
                if count + 1 == limits.width:
                    continue
                _make_offers(rows, family, growth, variable, limits)
        bit = _next_offer(growth, variable)
        if bit >= 0:
            heappush(heap, (-growth.offers[variable, bit], variable, bit))
