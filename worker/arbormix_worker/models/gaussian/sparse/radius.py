"""Proven bounds on ρ(|R|), and on the limit radius of the computation tree."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats
from arbormix_worker.models.gaussian.sparse.conjugate import conjugate_gradients
from arbormix_worker.models.gaussian.sparse.factor import NotDefiniteError, factorise
from arbormix_worker.models.gaussian.sparse.fill import MOST_WORK, Fill, predict_fill
from arbormix_worker.models.gaussian.sparse.graph import MOST_VISITS, Graph
from arbormix_worker.models.gaussian.sparse.propagation import Propagation

_MOST_ROUNDS = 40
_NARROW = 1e-10
_NARROW_LIMIT = 2e-8
_POLISH = 0.02
"""The share of a request's effort that goes into narrowing bounds which already decide."""

_EPS = float(np.finfo(float).eps)


class Radius(NamedTuple):
    """`lower` ≤ ρ ≤ `upper`. The `witness` x is positive, and has |R|x ≤ upper · x."""

    lower: float
    upper: float
    witness: Floats

    @property
    def below_one(self) -> bool | None:
        return True if self.upper < 1 else False if self.lower >= 1 else None

    def joined(self, other: "Radius") -> "Radius":
        best = self if self.upper <= other.upper else other
        return best._replace(lower=max(self.lower, other.lower))


def spectral_radius(graph: Graph, guess: Floats, *, narrow: bool = True) -> Radius:
    """Bounds that decide if ρ < 1 where that can be afforded. `guess` is a likely witness.

    This is Noda's iteration, x ← (upper · I - |R|)⁻¹ x. Any positive x gives true bounds, so the
    solves need not be exact.
    """
    absolute = graph.weighted(np.abs(graph.weight))
    radius = _bounds(absolute, np.ones(graph.n_nodes)).joined(_bounds(absolute, guess))
    if narrow:
        radius = _improve(absolute, radius, _POLISH, until_decided=False)
    if radius.below_one is None:
        radius = _improve(absolute, radius, 1.0, until_decided=True)
    return radius


def _bounds(absolute: Graph, vector: Floats) -> Radius:
    """Rayleigh's quotient below; Collatz and Wielandt's greatest ratio above."""
    vector = np.maximum(vector / vector.max(initial=1e-300), 1e-100)
    image = absolute.matrix @ vector
    rounding = (int(absolute.degrees.max(initial=0)) + 8) * _EPS
    lower = (vector * image).sum() / max(1.0, (vector * vector).sum()) * (1 - rounding - 100 * _EPS)
    return Radius(float(lower), float((image / vector).max(initial=0) * (1 + rounding)), vector)


def _improve(absolute: Graph, radius: Radius, effort: float, *, until_decided: bool) -> Radius:
    sweeps, fill = absolute.sweeps_within(effort * MOST_VISITS), None
    # Each round's factorisation costs some tens of sweeps, however little it fills in.
    if sweeps > 20 * _MOST_ROUNDS and not _is_narrow(radius):
        fill = predict_fill(absolute, effort * MOST_WORK / 20)
    n_rounds = _MOST_ROUNDS if fill else min(_MOST_ROUNDS, int(np.sqrt(sweeps / 10)))
    vector = radius.witness
    for _ in range(n_rounds):
        if _is_narrow(radius) or (until_decided and radius.below_one is not None):
            break
        shifted = absolute.weighted(absolute.weight / (radius.upper * (1 + 100 * _EPS)))
        try:
            found = _bounds(absolute, _inverse_step(shifted, vector, fill, sweeps // n_rounds))
        except NotDefiniteError:  # The shift is within rounding of ρ.
            break
        radius, vector = radius.joined(found), found.witness
    return radius


def _is_narrow(radius: Radius) -> bool:
    width = radius.upper - radius.lower
    return width <= (_NARROW * radius.upper if radius.below_one is not None else 1e-14)


def _inverse_step(shifted: Graph, vector: Floats, fill: Fill | None, steps: int) -> Floats:
    if fill:
        return factorise(shifted, fill).solve(vector[None]).ravel()
    floored = vector + 1e-6  # So that every entry stays above the error of the solve.
    rough, _ = conjugate_gradients(shifted, floored, 1e-9, steps)
    solved: Floats = floored + shifted.matrix @ np.maximum(rough, 0)
    return solved


def limit_radius(graph: Graph, radius: Radius) -> tuple[float, float]:
    """Bounds on ρ∞, by bisection: variances on R / t settle if t > ρ∞, and break down if t < ρ∞."""
    if len(graph.weight) == 0:
        return 0.0, 0.0
    lower, upper = float(np.abs(graph.weight).max()), radius.upper
    sweeps, silent = graph.sweeps_within(MOST_VISITS / 5), np.zeros(graph.n_nodes)
    while upper - lower > _NARROW_LIMIT * upper and sweeps > 0:
        trial = (lower + upper) / 2
        run = Propagation(graph.weighted(graph.weight / trial)).run(silent, 1e-12, sweeps)
        sweeps -= run.sweeps
        if run.converged:
            upper = trial
        elif not run.well_posed:
            lower = trial
    return lower, upper
