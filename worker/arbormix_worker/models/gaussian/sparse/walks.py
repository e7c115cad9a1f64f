"""Sums over walks up to some length, and bounds on what the longer walks would add.

The walks of length l from i to j total (R^l)[i, j].
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import eye_array

from arbormix.errors import UnanswerableError
from arbormix_worker.arrays import Array, Floats
from arbormix_worker.models.gaussian.sparse.graph import MOST_VISITS, Graph, Sparse
from arbormix_worker.models.gaussian.sparse.radius import Radius

_MOST_ENTRIES_AT_ONCE = 1 << 23
_VISITS_A_PRODUCT_TERM = 10


class WalksByLength(NamedTuple):
    """For each length from 0: its walks' sum, and a bound on the sum of all longer ones."""

    walk_sum: Floats
    bound: Floats
    covariance: float


def require_summable(radius: Radius) -> None:
    if not radius.below_one:
        verdict = "is not" if radius.below_one is False else "could not be proven"
        raise UnanswerableError(
            f"walk-sums have no error bound here: the model {verdict} walk-summable "
            f"(ρ is from {radius.lower:.7g} to {radius.upper:.7g}); use the default solver"
        )


def tail(radius: Radius, length: Array | int) -> Array:
    """The walks longer than `length` add at most this to any covariance, and to the 2-norm."""
    return np.asarray(radius.upper ** (length + 1) / (1 - radius.upper))


def length_for(radius: Radius, tolerance: float) -> int:
    """The shortest length whose `tail` is within tolerance."""
    return int(np.log(tolerance * (1 - radius.upper)) / np.log(max(radius.upper, 1e-300)))


def mean_error_bounds(radius: Radius, potential: Floats, length: int) -> Floats:
    """By node, the better of the bounds in the 2-norm and in the norm that the witness weights."""
    weighted = radius.witness * np.abs(potential / radius.witness).max(initial=0)
    bounds: Floats = tail(radius, length) * np.minimum(weighted, np.linalg.norm(potential))
    return bounds


def walks_ending(graph: Graph, potential: Floats, length: int) -> Floats:
    """At each node, with each walk multiplied by the potential at its start: the mean."""
    _afford(graph, length)
    matrix, total = graph.matrix, potential
    for _ in range(length):
        total = potential + matrix @ total
    return total


def walks_between(graph: Graph, source: int, target: int, length: int) -> Floats:
    """One sum for each length: the terms of a covariance."""
    _afford(graph, length)
    matrix, sums, reached = graph.matrix, np.empty(length + 1), np.zeros(graph.n_nodes)
    reached[source] = 1
    for steps in range(length + 1):
        sums[steps], reached = reached[target], matrix @ reached
    return sums


def walks_returning(graph: Graph, nodes: Array, length: int) -> Floats:
    """To each of the nodes: its variance. A closed walk is two walks from it that meet halfway."""
    matrix, totals, visits = graph.matrix, np.ones(len(nodes)), 0.0
    waiting: list[tuple[int, Sparse, int]] = [(0, eye_array(graph.n_nodes, format="csr")[nodes], 0)]
    while waiting:
        first, reached, summed = waiting.pop()
        n_rows, n_terms = reached.shape[0], int(graph.degrees[reached.indices].sum())
        if summed >= length or not n_terms:
            continue
        if n_terms > _MOST_ENTRIES_AT_ONCE and n_rows > 1:
            half = n_rows // 2
            waiting += [(first, reached[:half], summed), (first + half, reached[half:], summed)]
            continue
        # Later steps seldom cost less, so a hopeless sum is refused early.
        cost = _VISITS_A_PRODUCT_TERM * n_terms + graph.n_nodes + 100_000
        visits += cost
        if visits + cost * (length - summed) / 2 > MOST_VISITS:
            raise _too_long(length)
        further = reached @ matrix
        totals[first : first + n_rows] += reached.multiply(further).sum(axis=1)
        if summed + 2 <= length:
            totals[first : first + n_rows] += further.power(2).sum(axis=1)
        waiting.append((first, further, summed + 2))
    return totals


def _afford(graph: Graph, length: int) -> None:
    if length > graph.sweeps_within(MOST_VISITS / 2):
        raise _too_long(length)


def _too_long(length: int) -> UnanswerableError:
    return UnanswerableError(
        f"walks of length {length:,} would take too long to sum; give a smaller length, "
        "ask for fewer targets, or use the default solver"
    )
