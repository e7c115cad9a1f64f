"""Discrete variables ready to be counted, and the weight of a single pair of them."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Bools, Floats, Indices, Offsets, Words, signed, unsigned
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.information import Logarithms, logarithms, weigh, weigh_binary
from arbormix_worker.pairs.planes import Planes, count_both
from arbormix_worker.pairs.weighting import RowLayout


class Counted(NamedTuple):
    """Planes whose rows follow a `RowLayout`.

    `ranked[first[v] + r]` is the plane of variable v's r-th commonest state, and `totals` has its
    count in the same place. Only the first `n_seen[v]` states occur.
    """

    bits: Words
    shifts: Offsets
    first: Offsets
    ranked: Indices
    totals: Indices
    n_seen: Indices
    has_gaps: Bools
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


@lean_inlined
def weigh_pair(data: Counted, one: int, other: int, counts: Indices) -> float:
    """`counts` is room for the pair's table."""
    height, width = signed(data.n_seen[one]), signed(data.n_seen[other])
    if height < 2 or width < 2:
        return 0.0
    down, across = data.first[one], data.first[other]
    bits, shifts, ranked, totals = data.bits, data.shifts, data.ranked, data.totals
    # If a variable has no gaps, the other's margins give the counts of its commonest state.
    first_row, first_column = 0 if data.has_gaps[one] else 1, 0 if data.has_gaps[other] else 1
    if height == width == 2 and first_row and first_column:
        both = count_both(bits, shifts, ranked[down + 1], ranked[across + 1])
        margins = signed(totals[down + 1]), signed(totals[across + 1])
        return weigh_binary(data.logs, both, margins[0], margins[1], data.total)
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
    for pair in range(len(first)):
        weights[pair] = weigh_pair(data, unsigned(first[pair]), unsigned(second[pair]), counts)
