"""Discrete variables ready to be counted, and the weight of a single pair of them."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Bools, Floats, Indices, Offsets, Words, signed, unsigned
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.intrinsics import prefetch
from arbormix_worker.pairs.information import Logarithms, logarithms, weigh, weigh_binary
from arbormix_worker.pairs.planes import Planes, count_both
from arbormix_worker.pairs.weighting import RowLayout

_AHEAD = 8


class Counted(NamedTuple):
    """Planes whose rows follow a `RowLayout`.

    `ranked[first[v] + r]` is the plane of variable v's r-th commonest state, and `totals` has its
    count in the same place. Only the first `n_seen[v]` states occur. For a binary variable without
    gaps, `rare[v]` repeats the plane and count of its rarer state; for any other, that count is 0.
    """

    bits: Words
    shifts: Offsets
    first: Offsets
    ranked: Indices
    totals: Indices
    n_seen: Indices
    has_gaps: Bools
    rare: Indices
    total: int
    logs: Logarithms


def count_states(planes: Planes, layout: RowLayout) -> Counted:
    n_planes, n_variables, total = len(planes.bits), len(planes.first) - 1, layout.total
    counted = Counted(
        planes.bits,
        layout.shifts,
        planes.first,
        np.empty(n_planes, np.int32),
        np.empty(n_planes, np.int32),
        np.zeros(n_variables, np.int32),
        np.empty(n_variables, bool),
        np.zeros((n_variables, 2), np.int32),
        total,
        logarithms(total, layout.rows_per_count),
    )
    _rank_states(counted)
    return counted


@lean
def _rank_states(data: Counted) -> None:
    for variable in range(len(data.n_seen)):
        first, present = data.first[variable], 0
        for plane in range(first, data.first[variable + 1]):
            count = count_both(data.bits, data.shifts, plane, plane)
            place = plane
            while place > first and data.totals[place - 1] < count:
                data.totals[place], data.ranked[place] = (
                    data.totals[place - 1],
                    data.ranked[place - 1],
                )
                place -= 1
            data.totals[place], data.ranked[place] = count, plane
            data.n_seen[variable] += count > 0
            present += count
        data.has_gaps[variable] = present < data.total
        if data.n_seen[variable] == 2 and present == data.total:
            data.rare[variable, 0] = data.ranked[first + 1]
            data.rare[variable, 1] = data.totals[first + 1]


@lean_inlined
def _weigh_pair(data: Counted, one: int, other: int, counts: Indices) -> float:
    """`counts` is room for the pair's table."""
    height, width = signed(data.n_seen[one]), signed(data.n_seen[other])
    if height < 2 or width < 2:
        return 0.0
    down, across = data.first[one], data.first[other]
    bits, shifts, ranked, totals = data.bits, data.shifts, data.ranked, data.totals
    # If a variable has no gaps, the other's margins give the counts of its commonest state.
    first_row, first_column = 0 if data.has_gaps[one] else 1, 0 if data.has_gaps[other] else 1
    for t in range(first_column, width):
        rest = totals[across + t]
        for s in range(first_row, height):
            counts[s * width + t] = count_both(bits, shifts, ranked[down + s], ranked[across + t])
            rest -= counts[s * width + t]
        if first_row:
            counts[t] = rest
    for s in range(height if first_column else 0):
        counts[s * width] = totals[down + s]
        for t in range(1, width):
            counts[s * width] -= counts[s * width + t]
    return weigh(data.logs, counts, signed(0), signed(1), height, width)


@lean
def weigh_pairs(
    data: Counted, first: Indices, second: Indices, counts: Indices, weights: Floats
) -> None:
    """Pairs that are sorted by `first` are quickest: only `second` is fetched ahead."""
    rare, n_words = data.rare, len(data.shifts)
    for pair in range(len(first)):
        one, other = unsigned(first[pair]), unsigned(second[pair])
        soon = unsigned(second[min(pair + _AHEAD, len(first) - 1)])
        if rare[one, 1] and rare[other, 1]:
            prefetch(data.bits, rare[soon, 0] * n_words)
            prefetch(data.bits, rare[soon, 0] * n_words + 7)
            both = count_both(data.bits, data.shifts, rare[one, 0], rare[other, 0])
            margin, other_margin = signed(rare[one, 1]), signed(rare[other, 1])
            weights[pair] = weigh_binary(data.logs, both, margin, other_margin, data.total)
        else:
            plane = data.first[soon]
            prefetch(data.ranked, plane)
            prefetch(data.totals, plane)
            for word in range(0, 32, 8):
                prefetch(data.bits, plane * n_words + word)
            weights[pair] = _weigh_pair(data, one, other, counts)
