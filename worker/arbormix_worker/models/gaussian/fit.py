"""The parameters of Gaussian forests, by maximum likelihood, from rows with gaps and weights."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Bools, Floats
from arbormix_worker.compiled import lean, reordered
from arbormix_worker.models.gaussian.messages import Links
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.structure import Ensemble
from arbormix_worker.table import Table

LEAST_NOISE = 1e-10
"""The floor under a variable's variance given its parent, as a share of its whole variance."""

CONSTANT_SPREAD = 1e-3
"""A constant's standard deviation, as a share of its size or of the typical one, the smaller."""

_FEWEST_SHARED_ROWS = 5


class Units(NamedTuple):
    """Each variable's mean and standard deviation. One that does not vary gets a made-up scale."""

    centre: Floats
    scale: Floats
    varies: Bools


class Shared(NamedTuple):
    """The moments of a child and its parent on the rows that have both."""

    n_rows: float
    mass: float
    mean: float
    variance: float
    parent_mean: float
    parent_variance: float
    covariance: float


def row_weights(table: Table) -> Floats:
    """They sum to 1."""
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    return weights / float(weights.sum())


def measure_units(table: Table) -> Units:
    centre, scale = np.empty((2, table.n_variables))
    _measure(table.values, row_weights(table), centre, scale)
    varies = scale > 0
    typical = float(np.median(scale[varies])) if varies.any() else 1.0
    size = np.where(np.abs(centre) > 1e-100, np.minimum(np.abs(centre), typical), typical)
    scale = np.where(varies, scale, np.where(np.isnan(centre), typical, CONSTANT_SPREAD * size))
    return Units(np.nan_to_num(centre), scale, varies)


def fit_gaussian(table: Table, ensemble: Ensemble) -> GaussianMixture:
    """A component with its own row factors also gets one row's worth of the whole table.

    That prior keeps a component from collapsing onto the few rows that it holds.
    """
    units, whole = measure_units(table), row_weights(table)
    shape = len(ensemble.weights), table.n_variables
    links = Links(np.empty(shape, np.int32), np.empty(shape, np.int32), *np.empty((2, *shape)))
    means = np.empty(shape)
    for k, structure in enumerate(ensemble.structures):
        weights = whole
        if ensemble.row_factors is not None and ensemble.row_factors[k] is not None:
            own = table.reweighted(ensemble.row_factors[k]).weights
            assert own is not None
            weights = own + whole * min(1.0, own.max() or 1.0)
        links.parents[k], links.order[k] = structure.parents[:, 0], structure.elimination
        forest = Links(*(part[k] for part in links))
        means[k], _ = fit_links(table.values, weights, units, forest)
    no_factors = np.empty((*shape, 0), np.float32)
    means = units.centre + units.scale * means
    return GaussianMixture(
        ensemble.weights, means, units.scale, links, no_factors, ensemble.row_factors
    )


def fit_links(
    values: Floats, weights: Floats, units: Units, links: Links, added: Floats | float = 0.0
) -> tuple[Floats, Floats]:
    """Write the slopes and noises of `links`, and give the means and variances, all in `units`.

    The fit is to the values plus independent noise: `added` is its variance, or each variable's.
    """
    means, variances = np.empty((2, len(values)))
    _regress(values, weights, units, links, added + np.zeros(len(values)), means, variances)
    return means, variances


@reordered
def _measure(values: Floats, weights: Floats, centre: Floats, scale: Floats) -> None:
    for variable in range(len(values)):
        column, low, high = values[variable], np.inf, -np.inf
        for row in range(len(column)):
            value = column[row] if weights[row] > 0 else np.nan
            low, high = value if value < low else low, value if value > high else high
        centre[variable], scale[variable] = low if low <= high else np.nan, 0.0
        # In units of half the range, so that neither huge nor tiny values overflow when squared.
        unit = high / 2 - low / 2
        if not unit > 1e-300:
            continue
        mass = mean = square = 0.0
        for row in range(len(column)):
            seen = (column[row] == column[row]) & (weights[row] > 0)
            mass += weights[row] if seen else 0.0
            mean += weights[row] * (column[row] - low) / unit if seen else 0.0
        mean = low + unit * (mean / mass)
        for row in range(len(column)):
            seen = (column[row] == column[row]) & (weights[row] > 0)
            square += weights[row] * ((column[row] - mean) / unit) ** 2 if seen else 0.0
        centre[variable], scale[variable] = mean, unit * np.sqrt(square / mass)


@reordered
def _shared(
    values: Floats, weights: Floats, units: Units, added: Floats, child: int, parent: int
) -> Shared:
    ys, y_centre, per_y = values[child], units.centre[child], 1 / units.scale[child]
    xs, x_centre, per_x = values[parent], units.centre[parent], 1 / units.scale[parent]
    n_rows = mass = sum_y = square_y = sum_x = square_x = product = 0.0
    for row in range(len(weights)):
        both = (xs[row] == xs[row]) & (ys[row] == ys[row]) & (weights[row] > 0)
        weight = weights[row] if both else 0.0
        x = (xs[row] - x_centre) * per_x if both else 0.0
        y = (ys[row] - y_centre) * per_y if both else 0.0
        n_rows += 1.0 if both else 0.0
        mass += weight
        sum_y += weight * y
        square_y += weight * y * y
        sum_x += weight * x
        square_x += weight * x * x
        product += weight * x * y
    if mass == 0:
        return Shared(0.0, 0.0, 0.0, 1.0, 0.0, 1.0, 0.0)
    y, x = sum_y / mass, sum_x / mass
    of_y, of_x = max(0.0, square_y / mass - y * y), max(0.0, square_x / mass - x * x)
    covariance = product / mass - x * y
    return Shared(n_rows, mass, y, of_y + added[child], x, of_x + added[parent], covariance)


@lean
def _regress(
    values: Floats,
    weights: Floats,
    units: Units,
    links: Links,
    added: Floats,
    means: Floats,
    variances: Floats,
) -> None:
    """Regress each child on its parent, on the rows that have both, from the roots down.

    Where gaps make those rows unlike the child's others, the child keeps its own mean and variance,
    and takes only the correlation from them.
    """
    for child in links.order[::-1]:
        parent = links.parents[child]
        own = _shared(values, weights, units, added, child, child)
        slope, mean, noise = 0.0, own.mean, own.variance if units.varies[child] else 1.0
        if parent >= 0 and units.varies[child] and units.varies[parent]:
            pair = _shared(values, weights, units, added, child, parent)
            enough = pair.n_rows >= min(_FEWEST_SHARED_ROWS, len(weights))
            if enough and min(pair.variance, pair.parent_variance) > LEAST_NOISE:
                slope = pair.covariance / pair.parent_variance
                mean = pair.mean + slope * (means[parent] - pair.parent_mean)
                noise = pair.variance - slope * pair.covariance
                if 2 * pair.mass < own.mass or slope**2 * variances[parent] > 4 * own.variance:
                    correlation = pair.covariance / np.sqrt(pair.variance * pair.parent_variance)
                    correlation *= 1 - 1 / pair.n_rows
                    slope = correlation * np.sqrt(own.variance / variances[parent])
                    mean, noise = own.mean, own.variance * (1 - correlation**2)
        noise = max(noise, LEAST_NOISE)
        links.slope[child], links.noise[child], means[child] = slope, noise, mean
        variances[child] = noise + (slope**2 * variances[parent] if slope else 0.0)
