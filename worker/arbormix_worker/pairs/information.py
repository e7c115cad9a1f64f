"""The weight of a table of joint counts: exactly, and as quick upper bounds for a vector of tables.

The weight is a sum of n·ln n terms. They are rounded to fixed point first, so that their sum does
not depend on their order.
"""

from typing import Any, NamedTuple

import numpy as np

from arbormix_worker.arrays import Array, Indices, Offsets
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.vectors import WIDTH, greater, lesser, load, spread, store, to_scores

BOUND_ERROR = 1e-5
"""More than float32 rounding can take from a bound, for each unit of the table's total."""

_TABULATED = 1 << 15
_ROUNDING_NOISE = 1 << 10


class Logarithms(NamedTuple):
    """`terms[n]` is n·ln n times `scale`; `nats` turns a sum of terms into a weight."""

    terms: Offsets
    scale: float
    nats: float


def logarithms(total: int, rows_per_count: float) -> Logarithms:
    """For counts up to `total`, of which each stands for `rows_per_count` rows."""
    scale = 2.0 ** (52 - int(total * np.log(total + 1)).bit_length())
    terms = np.empty(min(total + 1, _TABULATED), np.int64)
    _tabulate(terms, scale)
    return Logarithms(terms, scale, rows_per_count / scale)


@lean
def _fixed_point(count: int, scale: float) -> int:
    return int(count * np.log(max(count, 1)) * scale + 0.5)


@lean
def _tabulate(terms: Offsets, scale: float) -> None:
    for count in range(len(terms)):
        terms[count] = _fixed_point(count, scale)


@lean_inlined
def _term(logs: Logarithms, count: int) -> int:
    if count < _TABULATED:
        return logs.terms[np.uint64(count)]  # type: ignore[no-any-return]
    return _fixed_point(count, logs.scale)


@lean_inlined
def _in_nats(logs: Logarithms, terms: int) -> float:
    return terms * logs.nats if terms > _ROUNDING_NOISE else 0.0


@lean_inlined
def weigh_binary(logs: Logarithms, both: int, one: int, other: int, total: int) -> float:
    """The weight of a 2 x 2 table, from one cell and its margins."""
    cells = _term(logs, both) + _term(logs, one - both) + _term(logs, other - both)
    cells += _term(logs, total - one - other + both) + _term(logs, total)
    margins = _term(logs, one) + _term(logs, total - one)
    return _in_nats(logs, cells - margins - _term(logs, other) - _term(logs, total - other))


@lean
def weigh(logs: Logarithms, counts: Indices, at: int, step: int, height: int, width: int) -> float:
    """The weight of the table whose cell (s, t) is `counts[at + (s * width + t) * step]`."""
    terms = total = 0
    for s in range(height):
        margin = 0
        for t in range(width):
            count = np.int64(counts[np.uint64(at + (s * width + t) * step)])
            terms += _term(logs, count)
            margin += count
        terms -= _term(logs, margin)
        total += margin
    for t in range(width):
        margin = 0
        for s in range(height):
            margin += counts[np.uint64(at + (s * width + t) * step)]
        terms -= _term(logs, margin)
    return _in_nats(logs, terms + _term(logs, total))


@lean_inlined
def bound_binary(both: Any, one: Any, other: Any, total: Any) -> Any:
    """Upper bounds for 2 x 2 tables.

    Every cell is off its expectation by the same amount, so `bound` comes to χ² times a factor
    that is ½ for weak pairs and at most 1.
    """
    per_total = spread(np.float32(1)) / greater(total, 1)
    rare, common = lesser(one, total - one) * per_total, greater(one, total - one) * per_total
    other_rare = lesser(other, total - other)
    least_expected = rare * other_rare
    excess = both - other * (one * per_total)
    excess = greater(excess, spread(np.float32(0)) - excess)
    ratio = excess / greater(least_expected, 1e-20)
    per_most_expected = total / greater(common * (total - other_rare), 1e-20)
    return excess * ratio * per_most_expected * lesser(ratio * 0.5 + 0.5, 1)


@lean_inlined
def bound(counts: Indices, at: int, step: int, height: int, width: int, margins: Array) -> Any:
    """Upper bounds for the vector of tables that `weigh` would find from `at` on.

    A cell whose count is (1 + d) times its expectation e adds e·((1 + d)·ln(1 + d) − d), which is
    at most e·d²/2 for d ≥ 0, and e·d²·(1/2 − d/6 + d²/3) below.
    """
    one = spread(np.float32(1))
    total = result = spread(np.float32(0))
    for t in range(width):
        whole = load(counts, at + t * step)
        for s in range(1, height):
            whole += load(counts, at + (s * width + t) * step)
        store(margins, 2 * t * WIDTH, to_scores(whole))
        store(margins, (2 * t + 1) * WIDTH, one / greater(to_scores(whole), 1))
        total += to_scores(whole)
    per_total = one / greater(total, 1)
    for s in range(height):
        whole = load(counts, at + s * width * step)
        for t in range(1, width):
            whole += load(counts, at + (s * width + t) * step)
        share, per_share = to_scores(whole) * per_total, total / greater(to_scores(whole), 1)
        for t in range(width):
            count = to_scores(load(counts, at + (s * width + t) * step))
            excess = count - share * load(margins, 2 * t * WIDTH)
            ratio = excess * per_share * load(margins, (2 * t + 1) * WIDTH)
            below = lesser(ratio, 0)
            result += excess * ratio * (below * (below * (1 / 3) - 1 / 6) + 0.5)
    return result
