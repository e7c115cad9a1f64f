"""Counting one state of a variable against 256 other variables at once.

A panel holds one vector of bits for each row, with one bit for each variable. Adding up the vectors
of the rows in which a state occurs gives 256 joint counts. Carry-save adders do that in five vector
operations a row, or two with AVX-512, and only the rarer states' rows are visited: several times
fewer operations than a popcount for each pair.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arbormix_worker.arrays import Indices, Offsets, Words
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.planes import LANES, swap_bits
from arbormix_worker.pairs.vectors import (
    VECTOR_WORDS,
    WIDTH,
    full_add,
    load,
    load_bytes,
    lowest_bit,
    popcount,
    spread,
    store,
)

STEP = 16
"""Rows that are added in one pass of the loop."""

LONGEST_RUN = 255
"""The most rows whose count fits a byte."""

LANE_OF_BIT = np.arange(LANES) % 8 * (LANES // 8) + np.arange(LANES) // 8
"""The lane in which the count of each bit of a panel comes out."""


class RowLists(NamedTuple):
    """Lists of rows, cut into runs whose rows weigh the same.

    List i has the runs from `first_run[i]` to `first_run[i + 1]`. Run j has the `offsets` from
    `run_start[j]` to `run_start[j + 1]`, padded to whole steps with a blank row.
    """

    first_run: Offsets
    run_start: Offsets
    run_shift: Offsets
    offsets: NDArray[np.uint32]


def empty_lists(n_lists: int, n_rows: int, n_shifts: int) -> RowLists:
    """Room for `n_lists` lists with `n_rows` rows in all."""
    n_runs = n_lists * n_shifts + n_rows // (LONGEST_RUN - 64) + 1
    runs = np.zeros(n_runs + 1, np.int64), np.empty(n_runs, np.int64)
    offsets = np.empty(n_rows + n_runs * STEP, np.uint32)
    return RowLists(np.zeros(n_lists + 1, np.int64), *runs, offsets)


@lean
def append_list(lists: RowLists, index: int, plane: Words, shifts: Offsets) -> None:
    """Make list `index`, the first not yet made, from the rows of a plane."""
    run = lists.first_run[index]
    end = lists.run_start[run]
    for word in range(len(plane)):
        bits = plane[word]
        while bits:
            lists.offsets[np.uint64(end)] = (64 * word + lowest_bit(bits)) * VECTOR_WORDS
            bits &= bits - np.uint64(1)
            end += 1
        length = end - lists.run_start[run]
        if length and (
            word + 1 == len(plane)
            or shifts[word + 1] != shifts[word]
            or length + popcount(plane[word + 1]) > LONGEST_RUN
        ):
            for _ in range(-length % STEP):
                lists.offsets[end] = len(plane) * LANES
                end += 1
            lists.run_shift[run] = shifts[word]
            run += 1
            lists.run_start[run] = end
    lists.first_run[index + 1] = run


@lean_inlined
def _add_four(ones: Any, twos: Any, panel: Words, rows: Any, at: int) -> tuple[Any, Any, Any]:
    first, second = load(panel, rows[np.uint64(at)]), load(panel, rows[np.uint64(at + 1)])
    ones, carry = full_add(ones, first, second)
    third, fourth = load(panel, rows[np.uint64(at + 2)]), load(panel, rows[np.uint64(at + 3)])
    ones, second_carry = full_add(ones, third, fourth)
    twos, fours = full_add(twos, carry, second_carry)
    return ones, twos, fours


@lean_inlined
def _count_run(panel: Words, rows: Any, start: int, stop: int, digits: Words) -> None:
    """Leave in `digits` one byte for each lane: its count over a run."""
    ones = twos = fours = eights = d16 = d32 = d64 = d128 = spread(np.uint64(0))
    for at in range(start, stop, STEP):
        ones, twos, carry = _add_four(ones, twos, panel, rows, at)
        ones, twos, second_carry = _add_four(ones, twos, panel, rows, at + 4)
        fours, first_eights = full_add(fours, carry, second_carry)
        ones, twos, carry = _add_four(ones, twos, panel, rows, at + 8)
        ones, twos, second_carry = _add_four(ones, twos, panel, rows, at + 12)
        fours, second_eights = full_add(fours, carry, second_carry)
        eights, carry = full_add(eights, first_eights, second_eights)
        d16, carry = d16 ^ carry, d16 & carry
        d32, carry = d32 ^ carry, d32 & carry
        d64, d128 = d64 ^ carry, d128 | (d64 & carry)
    store(digits, 0 * VECTOR_WORDS, ones)
    store(digits, 1 * VECTOR_WORDS, twos)
    store(digits, 2 * VECTOR_WORDS, fours)
    store(digits, 3 * VECTOR_WORDS, eights)
    store(digits, 4 * VECTOR_WORDS, d16)
    store(digits, 5 * VECTOR_WORDS, d32)
    store(digits, 6 * VECTOR_WORDS, d64)
    store(digits, 7 * VECTOR_WORDS, d128)
    for stage in range(3):
        swap_bits(digits, 0, 8, 1 << stage)


@lean_inlined
def tally(
    lists: RowLists, index: int, panel: Words, digits: Words, counts: Indices, at: int
) -> None:
    """Write at `counts[at:]` each lane's weighted count over a list that is not empty."""
    for run in range(lists.first_run[index], lists.first_run[index + 1]):
        _count_run(panel, lists.offsets, lists.run_start[run], lists.run_start[run + 1], digits)
        shift = lists.run_shift[run]
        if run == lists.first_run[index]:
            for lane in range(0, LANES, WIDTH):
                store(counts, at + lane, load_bytes(digits, lane // 8) << shift)
        else:
            for lane in range(0, LANES, WIDTH):
                part = load_bytes(digits, lane // 8) << shift
                store(counts, at + lane, load(counts, at + lane) + part)
