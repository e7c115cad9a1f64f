"""The exact weight of a table of joint counts.

The weight is a sum of n·ln n terms. They are rounded to fixed point first, so that their sum does
not depend on their order.
"""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Indices, Offsets, signed
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.vectors import stay_out_of_line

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
    stay_out_of_line()  # Or LLVM takes the logarithm ahead of need, in the hottest loops.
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
            count = signed(counts[np.uint64(at + (s * width + t) * step)])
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
