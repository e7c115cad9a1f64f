"""The shares that a mixture's components have in each row, as (components, rows) arrays."""

import numpy as np

from arbormix_worker.arrays import Floats

_LEVELS = 16
_NEGLIGIBLE = 1e-6
_IMPOSSIBLE = -1e30
"""Stands for the logarithm of 0, so that a row which no component allows still has shares."""


def soft_start(n_components: int, n_rows: int, rng: np.random.Generator) -> Floats:
    """With thousands of variables, no row would ever leave the component of a hard start."""
    return np.ascontiguousarray(rng.dirichlet(np.ones(n_components), n_rows).T)


def mixture_weights(shares: Floats, row_weights: Floats) -> Floats:
    totals = (shares * row_weights).sum(axis=1)
    weights: Floats = totals / totals.sum()
    return weights


def expect(log_likelihoods: Floats, shares: Floats, row_weights: Floats) -> tuple[Floats, float]:
    """The next shares, of which hidden rows get none, and the mixture's mean log-likelihood."""
    log_weights = np.log(mixture_weights(shares, row_weights))
    joint = np.maximum(log_likelihoods, _IMPOSSIBLE) + log_weights[:, None]
    best = joint.max(axis=0)
    shares = np.exp(joint - best)
    of_rows = best + np.log(shares.sum(axis=0))
    shares[shares < _NEGLIGIBLE] = 0
    shares *= (row_weights > 0) / shares.sum(axis=0)
    _refill(shares, of_rows)
    return shares, float(np.average(of_rows, weights=row_weights))


def coarsened(shares: Floats) -> Floats:
    """Rounded to a few bits, as a scan costs a pass over a row for each 1 bit of its weight."""
    unit = 2.0 ** np.ceil(np.log2(shares.max())) / _LEVELS
    rounded: Floats = np.rint(shares / unit) * unit
    return rounded


def _refill(shares: Floats, log_likelihoods: Floats) -> None:
    """An empty component takes most of each row in the worse-fitted half of the largest."""
    sizes = shares.sum(axis=1)
    for empty in np.flatnonzero(sizes < min(0.5, sizes.mean() / 4)):
        largest = shares[shares.sum(axis=1).argmax()]
        order = np.argsort(log_likelihoods, kind="stable")
        worse = order[: np.searchsorted(np.cumsum(largest[order]), largest.sum() / 2) + 1]
        shares[empty, worse] += 0.75 * largest[worse]
        largest[worse] *= 0.25
