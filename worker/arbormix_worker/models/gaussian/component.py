"""One Gaussian whose covariance is that of a forest plus that of k latent factors.

The factors are feedback nodes: given them, the variables form a forest. Their precision depends
only on which variables are hidden, so it is found once for each pattern of gaps, from that of a
complete row, in O(k²) for each hidden variable. Nothing has the size variables × variables.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from arbormix_worker.arrays import Array, Bools, Floats, Offsets, plain
from arbormix_worker.compiled import lean
from arbormix_worker.models.gaussian.feedback import Feedback
from arbormix_worker.models.gaussian.folds import left_out_errors
from arbormix_worker.models.gaussian.forest import Forest

_FARTHEST = 1e100
"""No reading lies more standard deviations out, so that its square stays finite."""

_TILE = 16


class _Pattern(NamedTuple):
    rows: Offsets
    hidden: Bools
    feedback: Feedback


@dataclass(frozen=True, eq=False)
class GaussianComponent:
    """x = mean + scale · (loadings · f + e), with f standard normal and e from the forest.

    With `folds`, the factors' part of each posterior variance is found by cross-validation.
    """

    mean: Floats
    scale: Floats
    forest: Forest
    loadings: Array
    folds: Floats | None = None

    def standardised(self, rows: Floats) -> Floats:
        """(variables, rows), in units of `scale` about the mean."""
        values = np.empty(rows.shape[::-1])
        _standardise(plain(rows, np.float64), self.mean, self.scale, values)
        return values

    def moments(self, rows: Floats, *, variances: bool = True) -> tuple[Floats, Floats]:
        """Posterior means and variances, shaped like `rows`. Unwanted variances are unfinished."""
        values = self.standardised(rows)
        added = np.zeros(values.shape) if variances and self._has_factors else None
        factors = np.empty((self.loadings.shape[1], len(rows)))
        for pattern in self._infer(values, factors):
            if added is not None:
                spread = self._spread(pattern.feedback, pattern.feedback.gains)
                squares = np.einsum("kn,kn->n", spread, spread)
                added[np.ix_(np.flatnonzero(pattern.hidden), pattern.rows)] = squares[:, None]
        common = self._subtract(factors, values)
        _, _, mean, variance = self.forest.propagate(values)
        mean += common
        mean *= self.scale[:, None]
        mean += self.mean[:, None]
        if added is not None:
            variance += added
        variance *= self.scale[:, None] ** 2
        return np.where(np.isnan(rows), mean.T, rows), variance.T

    def log_likelihood(self, rows: Floats) -> Floats:
        values = self.standardised(rows)
        factors, deviance = np.empty((self.loadings.shape[1], len(rows))), np.zeros(len(rows))
        for pattern in self._infer(values, factors):
            deviance[pattern.rows] = pattern.feedback.log_determinant
        self._subtract(factors, values)
        deviance += (factors**2).sum(axis=0)
        units = np.einsum("nv,v->n", ~np.isnan(rows), np.log(self.scale))
        result: Floats = self.forest.log_likelihood(values) - deviance / 2 - units
        return result

    def cavities(self, rows: Floats) -> tuple[Floats, Floats]:
        """Of each reading given the others: its residual and variance. Gaps hold anything."""
        values = self.standardised(rows)
        factors, lost = np.empty((self.loadings.shape[1], len(rows))), np.zeros(values.shape)
        for pattern in self._infer(values, factors):
            seen = ~pattern.hidden
            through_gaps = self.forest.precision[seen][:, pattern.hidden] @ pattern.feedback.gains
            leverage = pattern.feedback.variances(self._coupling[seen] - through_gaps)
            lost[np.ix_(np.flatnonzero(seen), pattern.rows)] = leverage[:, None]
        self._subtract(factors, values)
        precision, potential = self.forest.cavities(values)
        variance = 1 / np.maximum(precision - lost, 1e-15 * precision)
        return (potential * variance).T * self.scale, variance.T * self.scale**2

    def leave_one_out(self, rows: Floats) -> Floats:
        residual, variance = self.cavities(rows)
        surprise = (residual / np.sqrt(variance)) ** 2 + np.log(2 * np.pi * variance)
        result: Floats = self.log_likelihood(rows)[:, None] + surprise / 2
        return result

    def covariance(self, lines: sparse.csr_array, hidden: Bools) -> Floats:
        """The posterior covariance of some linear combinations of the variables."""
        unknown = sparse.csr_array(lines[:, hidden] * self.scale[hidden])
        covariance: Floats = unknown @ self.forest.solve(hidden, unknown.T.toarray())
        if self._has_factors:
            feedback = self._feedback(hidden)
            spread = self._spread(feedback, unknown @ feedback.gains)
            covariance += spread.T @ spread
        return (covariance + covariance.T) / 2

    def mode(self, evidence: Floats) -> Floats:
        mean: Floats = self.moments(evidence[None], variances=False)[0][0]
        return mean

    def sample(self, n: int, evidence: Floats, rng: np.random.Generator) -> Floats:
        """Draws of the prior, each moved by the posterior mean of its miss of the evidence."""
        factors = rng.standard_normal((self.loadings.shape[1], n))
        draws = (self.forest.draw(n, rng) + self._loadings @ factors).T * self.scale
        if np.isnan(evidence).all():
            return np.add(draws, self.mean, order="C")
        moved = draws + self.moments(evidence - draws, variances=False)[0]
        return np.where(np.isnan(evidence), moved, evidence)

    @property
    def precision(self) -> sparse.csr_array:
        """The forest's precision matrix, in the user's units."""
        per_unit = sparse.diags_array(1 / self.scale)
        return sparse.csr_array(per_unit @ self.forest.precision @ per_unit)

    @property
    def _has_factors(self) -> bool:
        return bool(self.loadings.shape[1])

    @cached_property
    def _loadings(self) -> Floats:
        return np.ascontiguousarray(self.loadings, np.float64)

    @cached_property
    def _coupling(self) -> Floats:
        """−J_UF, whose sign is that of the loadings."""
        coupling: Floats = self.forest.whitening.T @ (self.forest.whitening @ self._loadings)
        return coupling

    @cached_property
    def _factor_precision(self) -> Floats:
        """J_FF: the precision of the factors given a complete row."""
        whitened = self.forest.whitening @ self._loadings
        precision: Floats = np.eye(whitened.shape[1]) + whitened.T @ whitened
        return precision

    def _feedback(self, hidden: Bools) -> Feedback:
        if hidden.all():
            return Feedback(self._loadings, np.eye(self.loadings.shape[1]))
        coupling = self._coupling[hidden]
        return Feedback.of(self._factor_precision, coupling, self.forest.solve(hidden, coupling))

    def _spread(self, feedback: Feedback, lines: Floats) -> Floats:
        spread = feedback.spread(lines)
        return spread if self.folds is None else left_out_errors(self.folds, feedback) @ spread

    def _infer(self, values: Floats, factors: Floats) -> Iterator[_Pattern]:
        """Write the factors' posterior means, and give each pattern of gaps on the way."""
        if not self._has_factors:
            return
        potential = self._coupling.T @ self.forest.propagate(values).mean
        gaps = np.ascontiguousarray(np.isnan(values).T)
        alike: defaultdict[bytes, list[int]] = defaultdict(list)
        for row, pattern in enumerate(np.packbits(gaps, axis=1)):
            alike[pattern.tobytes()].append(row)
        for rows in alike.values():
            feedback = self._feedback(gaps[rows[0]])
            factors[:, rows] = feedback.mean(potential[:, rows])
            yield _Pattern(np.array(rows), gaps[rows[0]], feedback)

    def _subtract(self, factors: Floats, values: Floats) -> Floats | float:
        """Take the factors' part out of `values`, and give it."""
        if not self._has_factors:
            return 0.0
        common = self._loadings @ factors
        values -= common
        return common


@lean
def _standardise(rows: Floats, mean: Floats, scale: Floats, values: Floats) -> None:
    for first in range(0, len(rows), _TILE):
        for variable in range(len(mean)):
            centre, per_scale = mean[variable], 1 / scale[variable]
            for row in range(first, min(first + _TILE, len(rows))):
                value = (rows[row, variable] - centre) * per_scale
                value = _FARTHEST if value > _FARTHEST else value
                values[variable, row] = -_FARTHEST if value < -_FARTHEST else value
