"""The shares that a mixture's components have in each row, as (components, rows) arrays."""

import numpy as np

from arbormix_worker.arrays import Floats

_LEVELS = 16
_LEAST_LOG = -1e30


def soft_start(n_components: int, n_rows: int, rng: np.random.Generator) -> Floats:
    """With thousands of variables, no row would ever leave the component of a hard start."""
    return np.ascontiguousarray(rng.dirichlet(np.ones(n_components), n_rows).T)


def expect(log_likelihoods: Floats, shares: Floats, row_weights: Floats) -> tuple[Floats, float]:
    """The next shares, and the mixture's mean log-likelihood."""
    totals = shares @ row_weights
    joint = np.maximum(log_likelihoods, _LEAST_LOG) + np.log(totals / totals.sum())[:, None]
    best = joint.max(axis=0)
    shares = np.exp(joint - best)
    sums = shares.sum(axis=0)
    shares /= sums
    of_rows = best + np.log(sums)
    _refill(shares, of_rows, row_weights)
    return shares, float(np.average(of_rows, weights=row_weights))


def coarsened(shares: Floats) -> Floats:
    """Rounded to a few bits, as a scan costs a pass over a row for each 1 bit of its weight."""
    unit = 2.0 ** np.ceil(np.log2(shares.max())) / _LEVELS
    rounded: Floats = np.rint(shares / unit) * unit
    return rounded


def _refill(shares: Floats, of_rows: Floats, row_weights: Floats) -> None:
    """An empty component splits the largest: it takes half of each of its worse-fitted rows."""
    seen = row_weights > 0
    least = min(0.5, seen.sum() / len(shares) / 4)
    for empty in np.flatnonzero(shares @ seen < least):
        largest = (shares @ seen).argmax()
        held = shares[largest] * seen
        order = np.argsort(of_rows, kind="stable")
        worse = order[: np.searchsorted(np.cumsum(held[order]), held.sum() / 2) + 1]
        shares[largest, worse] /= 2
        shares[empty, worse] += shares[largest, worse]
