"""The parameters of "factors plus a forest": principal components, and what they leave."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import eigh, qr

from arbormix_worker.arrays import Bools, Floats
from arbormix_worker.models.gaussian.fit import Units, fit_links, measure_units, row_weights
from arbormix_worker.models.gaussian.folds import N_FOLDS, fold_roots
from arbormix_worker.models.gaussian.messages import Links
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.structure import Structure
from arbormix_worker.table import Table

LEAST_NOISE = 1e-8
"""Keeps the factors' precision within what float64 can factorise, at a million variables."""

_MOST_TILTED_NOISE = 0.3
_FEWEST_FOLDED_ROWS = 2 * N_FOLDS
_EXACT_SIZE = 1024


class Settings(NamedTuple):
    """The covariance is `share` of the leading `factors`, a forest of the rest, and `noise`.

    `noise` is relative to each variable's variance. With all factors and no `forest` this is ridge
    regression, and with none and no noise it is a Chow-Liu tree.

    The noise falls with a variable's size to the power `tilt`. At 2 it is the same for all in the
    user's units, so that a power station counts for more than a house, as it does in a flow.
    """

    factors: int
    share: float
    noise: float
    forest: bool
    tilt: int = 0


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Standardised `values` (variables, rows), and their principal `axes` (variables, rank).

    `coordinates` (rank, rows) lie along the axes, and `gaps` marks the values that were filled in.
    """

    units: Units
    values: Floats
    gaps: Bools | None
    weights: Floats
    axes: Floats
    coordinates: Floats
    unseen: tuple[Floats, ...] = ()

    @classmethod
    def of(
        cls, table: Table, most_factors: int, fill: Callable[[Floats], Floats], reach: float
    ) -> Self:
        """`fill` completes (rows, variables) that have gaps. Values are cut at `reach`."""
        units, weights = measure_units(table), row_weights(table)
        values, weights = table.values.compress(weights > 0, axis=1), weights[weights > 0]
        gaps = np.isnan(values)
        (partial,) = np.nonzero(gaps.any(axis=0))
        if len(partial):
            values[:, partial] = fill(values.T[partial]).T
        values -= units.centre[:, None]
        values /= units.scale[:, None]
        np.clip(values, -reach, reach, out=values)
        axes = _principal_axes(values, weights, most_factors)
        return cls(units, values, gaps if len(partial) else None, weights, axes, axes.T @ values)

    @property
    def rank(self) -> int:
        return int(self.axes.shape[1])

    def cross_fitted(self) -> Self:
        """Also find, for each run of rows, the axes of the other rows."""
        weighted = self.coordinates * np.sqrt(self.weights)
        whole = weighted @ weighted.T
        rests = (whole - part @ part.T for part in np.array_split(weighted, N_FOLDS, axis=1))
        return replace(self, unseen=tuple(_leading(rest, 1e-13 * whole.trace()) for rest in rests))

    def residuals(self, settings: Settings) -> Floats:
        """What the factors leave: of unseen rows, for a forest after `cross_fitted`."""
        k, taken = settings.factors, 1 - np.sqrt(1 - settings.share)
        if self.unseen and settings.forest:
            runs = zip(self.unseen, np.array_split(self.coordinates, N_FOLDS, axis=1), strict=True)
            explained = np.hstack([axes[:, :k] @ (axes[:, :k].T @ run) for axes, run in runs])
        else:
            explained = self.coordinates[:k]
        residuals: Floats = self.axes[:, : len(explained)] @ (-taken * explained)
        residuals += self.values
        if self.gaps is not None:
            residuals[self.gaps] = np.nan
        return residuals

    def fit(self, settings: Settings, residuals: Floats, structure: Structure) -> GaussianMixture:
        """The whole is scaled back to the variance of the rows, which moves no posterior mean."""
        centre, scale, varies = self.units
        variances = settings.share * self.coordinates[: settings.factors] ** 2 @ self.weights
        loadings = (self.axes[:, : settings.factors] * np.sqrt(variances)).astype(np.float32)
        links = Links(
            structure.parents[:, 0].copy(), structure.elimination, *np.empty((2, len(scale)))
        )
        plain = Units(np.zeros(len(scale)), np.ones(len(scale)), varies)
        _, left = fit_links(residuals, self.weights, plain, links, self._noise(settings))
        inflation = (variances.sum() + left[varies].sum()) / varies.sum() if varies.any() else 1
        scale = np.where(varies, scale / np.sqrt(inflation), scale)
        stacked = Links._make(part[None] for part in links)
        return GaussianMixture(
            np.ones(1), centre[None], scale, stacked, loadings[None], folds=self._folds(settings)
        )

    def _folds(self, settings: Settings) -> Floats | None:
        """Only for ridge regression on a wide table, whose factors must span the rows."""
        n_variables, n_rows = self.values.shape
        if settings.forest or not (self.rank and _FEWEST_FOLDED_ROWS <= n_rows <= n_variables):
            return None
        taken = self.coordinates[: settings.factors]
        spanned = np.vdot(taken, taken) > (1 - 1e-6) * np.vdot(self.values, self.values)
        return fold_roots(taken, self.weights) if spanned else None

    def _noise(self, settings: Settings) -> Floats:
        _, scale, varies = self.units
        size = np.clip(scale / np.median(scale[varies] if varies.any() else scale), 1e-50, 1e50)
        noise = settings.noise / size**settings.tilt
        return np.clip(noise, LEAST_NOISE, max(settings.noise, _MOST_TILTED_NOISE))


def _leading(square: Floats, least: float) -> Floats:
    """The eigenvectors whose values pass `least`, largest first."""
    values, vectors = eigh(square, driver="evd", check_finite=False)
    return np.ascontiguousarray(vectors[:, values > least][:, ::-1])


def _principal_axes(values: Floats, weights: Floats, most: int) -> Floats:
    """By the smaller of the two Gram matrices, in a random subspace if both are large."""
    roots, width, least = np.sqrt(weights), most + 64, 1e-12 * len(values)
    if min(values.shape) > max(_EXACT_SIZE, 2 * width):
        basis = np.random.default_rng(0).standard_normal((len(weights), width))
        for _ in range(2):
            turned = roots[:, None] * (values.T @ (values @ (roots[:, None] * basis)))
            basis, _ = qr(turned, mode="economic", check_finite=False)
        values, roots = values @ (roots[:, None] * basis), np.ones(width)
    if len(roots) > len(values):
        weighted = values * roots
        return np.ascontiguousarray(_leading(weighted @ weighted.T, least)[:, :most])
    across = _leading(values.T @ values * np.outer(roots, roots), least)[:, :most]
    axes: Floats = values @ (roots[:, None] * across)
    axes /= np.sqrt(np.einsum("vk,vk->k", axes, axes))
    return axes
