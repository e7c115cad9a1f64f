"""The rank transform: a Gaussian models each variable's normal score, and not its value.

A value is a piecewise-linear, non-decreasing function of its score. The function is flat at a value
that repeats, such as solar output at night, and beyond the least and greatest values seen.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial.hermite_e import hermevander
from scipy.special import factorial, ndtr, ndtri

from arbormix_worker.arrays import Floats, Indices, plain
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.models.distribution import JointMoments
from arbormix_worker.table import Table

_N_KNOTS = 65
_TAIL = 7.0
"""A normal has no mass that matters beyond this many standard deviations."""

_SERIES_TERMS = 24


class Ranks(NamedTuple):
    """Variable v has the value `knots[v, j]` at the score `grid[j]`. The grid is even."""

    grid: Floats
    knots: Floats

    @classmethod
    def of(cls, table: Table) -> Self:
        weights = np.ones(table.n_rows) if table.weights is None else table.weights
        grid = np.linspace(1, -1, _N_KNOTS) * ndtri(0.5 / max(2, int(np.count_nonzero(weights))))
        knots, levels = np.zeros((table.n_variables, _N_KNOTS)), ndtr(grid)
        for column, own in zip(table.values, knots, strict=True):
            order = np.argsort(column)
            order = order[~np.isnan(column[order]) & (weights[order] > 0)]
            if len(order):
                mass = np.cumsum(weights[order])
                own[:] = np.interp(levels * mass[-1], mass - weights[order] / 2, column[order])
                own[[0, -1]] = column[order[[0, -1]]]
        return cls(grid, np.maximum.accumulate(knots, axis=1))

    def scores(self, rows: Floats) -> tuple[Floats, Floats]:
        """Each value's score, and the logarithm of the score's derivative; 0 in the gaps."""
        scores, log_slopes = np.empty(rows.shape[::-1]), np.zeros(rows.shape[::-1])
        _score(self, plain(rows.T, np.float64), scores, log_slopes)
        return scores.T, log_slopes.T

    def values(self, scores: Floats) -> Floats:
        place = np.interp(scores, self.grid, np.arange(len(self.grid)))
        left = np.minimum(place.astype(np.intp), len(self.grid) - 2)
        variables = np.arange(len(self.knots))
        low, high = self.knots[variables, left], self.knots[variables, left + 1]
        values: Floats = np.minimum(low + (place - left) * (high - low), high)
        return values

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """The values' means and variances, from their scores'."""
        centre, spread = np.array(self.values(mean), order="C"), np.array(variance, order="C")
        _integrate(self, np.ascontiguousarray(mean), centre, spread)
        return np.clip(centre, self.knots[:, 0], self.knots[:, -1]), spread

    def joint(self, targets: Indices, scores: JointMoments) -> JointMoments:
        """The moments of some values, from their scores', by Mehler's series."""
        own, sd = self._replace(knots=self.knots[targets]), np.sqrt(scores.covariance.diagonal())
        (mean,), (variance,) = own.moments(scores.mean[None], sd[None] ** 2)
        points, step = np.linspace(-_TAIL - 2, _TAIL + 2, 2001, retstep=True)
        basis = hermevander(points, _SERIES_TERMS) / np.sqrt(factorial(range(_SERIES_TERMS + 1)))
        masses = np.exp(-(points**2) / 2) * step / math.sqrt(2 * math.pi)
        terms = (basis.T[1:] * masses) @ (own.values(scores.mean + points[:, None] * sd) - mean)
        # The last term takes what is left of each variance.
        terms[-1] = np.sqrt(np.maximum(variance - (terms[:-1] ** 2).sum(axis=0), 0))
        correlation = scores.covariance / np.maximum(np.outer(sd, sd), 1e-300)
        covariance = np.zeros(correlation.shape)
        for term in terms[::-1]:
            covariance = (covariance + np.outer(term, term)) * correlation
        np.fill_diagonal(covariance, variance)
        return JointMoments(mean, covariance)


@lean_inlined
def _density(score: float) -> float:
    return math.exp(-score * score / 2) / math.sqrt(2 * math.pi)


@lean_inlined
def _below(score: float) -> float:
    return math.erfc(-score / math.sqrt(2)) / 2


@lean
def _score(ranks: Ranks, columns: Floats, scores: Floats, log_slopes: Floats) -> None:
    """A value on a flat stretch gets its mean score, and a slope that gives it the whole mass."""
    grid, last = ranks.grid, len(ranks.grid) - 1
    for variable in range(len(columns)):
        knots = ranks.knots[variable]
        for row, value in enumerate(columns[variable]):
            n_less = n_no_more = 0
            for knot in knots:
                n_less += knot < value
                n_no_more += knot <= value
            if value != value or knots[0] == knots[last]:
                scores[variable, row] = value * 0
                continue
            if n_no_more > n_less + 1:
                low = grid[n_less] if n_less else -_TAIL
                high = grid[n_no_more - 1] if n_no_more <= last else _TAIL
                mass = _below(high) - _below(low)
                score = (_density(low) - _density(high)) / mass
                slope = mass / _density(score)
            else:
                left = min(n_no_more, last) - 1
                inside = n_no_more > 0 and n_less <= last
                left, right = (left, left + 1) if inside else (0, last)
                slope = (grid[right] - grid[left]) / (knots[right] - knots[left])
                score = max(-1e100, min(grid[left] + slope * (value - knots[left]), 1e100))
            scores[variable, row], log_slopes[variable, row] = score, math.log(slope)


@lean
def _integrate(ranks: Ranks, mean: Floats, centre: Floats, spread: Floats) -> None:
    """Segment by segment, exactly. `centre` starts as the median and `spread` as the variance."""
    grid, last = ranks.grid, len(ranks.grid) - 1
    step = grid[1] - grid[0]
    for row in range(len(mean)):
        for variable, knots in enumerate(ranks.knots):
            middle, sd = mean[row, variable], math.sqrt(spread[row, variable])
            if sd == 0:
                continue
            left = math.floor(max(-1.0, min((middle - _TAIL * sd - grid[0]) / step, last)))
            start, below, density = -_TAIL, 0.0, 0.0
            first = second = 0.0
            while start < _TAIL:
                stop = (grid[left + 1] - middle) / sd if left < last else _TAIL
                next_below, next_density = _below(stop), _density(stop)
                at = max(left, 0)
                slope = (knots[left + 1] - knots[left]) / step if 0 <= left < last else 0.0
                offset = knots[at] + slope * (middle - grid[at]) - centre[row, variable]
                mass, moment, rise = next_below - below, density - next_density, slope * sd
                square = mass + start * density - stop * next_density
                first += offset * mass + rise * moment
                second += offset * (offset * mass + 2 * rise * moment) + rise * rise * square
                left, start, below, density = left + 1, stop, next_below, next_density
            centre[row, variable] += first
            spread[row, variable] = max(0.0, second - first * first)
