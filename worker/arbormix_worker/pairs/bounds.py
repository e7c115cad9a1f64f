"""Upper bounds on the weights of `LANES` tables of counts at once, with no logarithm.

A cell whose count is (1 + d) times its expectation e adds e·((1 + d)·ln(1 + d) − d) to the weight.
That is at most e·d²/2 for d ≥ 0, and at most e·d²·(1/2 − d/6 + d²/3) below: half of χ² for weak
pairs, and never more than χ².

`counts` has `LANES` values for each cell, row after row. `margins` has, for each column, `LANES`
sums and then their reciprocals.
"""

from typing import Any

import numpy as np

from arbormix_worker.arrays import Array, Indices, Words
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.planes import LANES
from arbormix_worker.pairs.vectors import (
    WIDTH,
    greater,
    lanes_at_least,
    lesser,
    load,
    magnitude,
    spread,
    store,
    to_scores,
)

BOUND_ERROR = 1e-5
"""More than float32 rounding can take from a bound, for each unit of the table's total."""


@lean_inlined
def _reciprocal(scores: Any) -> Any:
    return spread(np.float32(1)) / greater(scores, 1)


@lean_inlined
def _bound_of_excess(excess: Any, per_least: Any, per_most: Any) -> Any:
    """In a 2 x 2 table all cells are off by one `excess`, given 1 / the extreme expectations."""
    ratio = magnitude(excess) * per_least
    return magnitude(excess) * per_most * ratio * lesser(ratio * 0.5 + 0.5, 1)


@lean_inlined
def set_margin(margins: Array, column: int, lane: int, sums: Any) -> None:
    store(margins, 2 * column * LANES + lane, to_scores(sums))
    store(margins, (2 * column + 1) * LANES + lane, _reciprocal(to_scores(sums)))


@lean_inlined
def bound_binary(counts: Indices, margins: Array, rare: int, total: int, bounds: Array) -> None:
    """For 2 x 2 tables without gaps. Only the last cell, of the two rare states, is read."""
    share = np.float32(rare / total)
    per_rare, per_common = np.float32(total / rare), np.float32(total / (total - rare) * total)
    for lane in range(0, LANES, WIDTH):
        excess = to_scores(load(counts, 3 * LANES + lane)) - load(margins, 2 * LANES + lane) * share
        per_least = load(margins, 3 * LANES + lane) * per_rare
        per_most = load(margins, LANES + lane) * per_common
        store(bounds, lane, _bound_of_excess(excess, per_least, per_most))


@lean
def bound_two_by_two(counts: Indices, bounds: Array) -> None:
    """For 2 x 2 tables whose margins differ from lane to lane."""
    for lane in range(0, LANES, WIDTH):
        neither, both = load(counts, lane), load(counts, 3 * LANES + lane)
        right, below = load(counts, LANES + lane), load(counts, 2 * LANES + lane)
        top, bottom = to_scores(neither + right), to_scores(below + both)
        first, second = to_scores(neither + below), to_scores(right + both)
        total = top + bottom
        per_least = total * _reciprocal(lesser(top, bottom) * lesser(first, second))
        per_most = total * total * _reciprocal(greater(top, bottom) * greater(first, second))
        excess = to_scores(both) - bottom * second * _reciprocal(total)
        store(bounds, lane, _bound_of_excess(excess, per_least, per_most))


@lean
def sum_columns(counts: Indices, height: int, width: int, margins: Array) -> None:
    for t in range(width):
        for lane in range(0, LANES, WIDTH):
            sums = load(counts, t * LANES + lane)
            for s in range(1, height):
                sums += load(counts, (s * width + t) * LANES + lane)
            set_margin(margins, t, lane, sums)


@lean
def bound_tables(
    counts: Indices, height: int, width: int, margins: Array, shares: Array, bounds: Array
) -> None:
    """For tables of any size. `shares` is room for four values a lane."""
    for lane in range(0, LANES, WIDTH):
        total = load(margins, lane)
        for t in range(1, width):
            total += load(margins, 2 * t * LANES + lane)
        store(shares, 2 * LANES + lane, total)
        store(shares, 3 * LANES + lane, _reciprocal(total))
        store(bounds, lane, spread(np.float32(0)))
    for s in range(height):
        row = s * width * LANES
        for lane in range(0, LANES, WIDTH):
            sums = load(counts, row + lane)
            for t in range(1, width):
                sums += load(counts, row + t * LANES + lane)
            store(shares, lane, to_scores(sums) * load(shares, 3 * LANES + lane))
            per_share = load(shares, 2 * LANES + lane) / greater(to_scores(sums), 1)
            store(shares, LANES + lane, per_share)
        for t in range(width):
            for lane in range(0, LANES, WIDTH):
                expected = load(shares, lane) * load(margins, 2 * t * LANES + lane)
                excess = to_scores(load(counts, row + t * LANES + lane)) - expected
                per_expected = load(shares, LANES + lane) * load(
                    margins, (2 * t + 1) * LANES + lane
                )
                ratio = excess * per_expected
                below = lesser(ratio, 0)
                factor = below * (below * (1 / 3) - 1 / 6) + 0.5
                store(bounds, lane, load(bounds, lane) + excess * ratio * factor)


@lean_inlined
def mark_hits(bounds: Array, needs: Array, need: float, hits: Words) -> bool:
    """Set a bit for each lane whose bound reaches its own need or `need`. Say if there are any."""
    found = np.uint64(0)
    for word in range(LANES // 64):
        bits = np.uint64(0)
        for bit in range(0, 64, WIDTH):
            least = lesser(load(needs, 64 * word + bit), need)
            bits |= lanes_at_least(load(bounds, 64 * word + bit), least) << np.uint64(bit)
        hits[word] = bits
        found |= bits
    return bool(found)
