"""Small precision matrices, as dense arrays."""

import numpy as np
import scipy.sparse

from arbormix.solvers import SolverOptions
from arbormix_worker.models.gaussian.sparse.graph import normalised
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian

# The signs of the edges in J = I - rA. Nodes count from 1.
SIGNS = {
    "C": {12: -1, 23: 1, 34: 1, 14: 1, 13: 1},
    "C-": {13: -1, 12: 1, 23: 1, 34: 1, 14: 1},
    "C+": dict.fromkeys([12, 23, 34, 14, 13], 1),
    "5-cycle": dict.fromkeys([12, 23, 34, 45, 15], -1),
    "frustrated 3-cycle": dict.fromkeys([12, 23, 13], -1),
    "attractive 3-cycle": dict.fromkeys([12, 23, 13], 1),
    "K4": dict.fromkeys([12, 13, 14, 23, 24, 34], -1),
}


def named(name, r):
    precision = np.eye(max(ends % 10 for ends in SIGNS[name]))
    for ends, sign in SIGNS[name].items():
        i, j = ends // 10 - 1, ends % 10 - 1
        precision[i, j] = precision[j, i] = -r * sign
    return precision


def random_model(rng, n, extra_edges, radius, signs="mixed"):
    """A tree with more edges and a unit diagonal, for which ρ(|R|) is `radius`."""
    weights = np.zeros((n, n))
    weights[np.arange(1, n), rng.integers(0, np.arange(1, n))] = 1
    weights[tuple(rng.integers(0, n, (2, extra_edges)))] = 1
    weights = np.tril(weights + weights.T > 0, -1) * rng.uniform(0.3, 1, (n, n))
    weights *= radius / np.linalg.eigvalsh(weights)[-1]
    if signs == "mixed":
        weights *= rng.choice([-1, 1], (n, n))
    elif signs == "balanced":
        flips = rng.choice([-1, 1], n)
        weights *= np.outer(flips, flips)
    return np.eye(n) - weights - weights.T


def in_units(rng, precision):
    scale = np.exp(rng.normal(0, 2, len(precision)))
    return precision * np.outer(scale, scale)


def lattice(side, r):
    path = scipy.sparse.diags_array([np.ones(side - 1)] * 2, offsets=[-1, 1])
    return np.eye(side**2) - r * scipy.sparse.kronsum(path, path).toarray()


def graph_of(precision):
    return normalised(scipy.sparse.csr_array(precision))[0]


def unchecked(precision):
    n, matrix = len(precision), scipy.sparse.csr_array(precision)
    return SparseGaussian(matrix, np.zeros(n), np.zeros(n), np.ones(n))


def solved(precision, potential=None, **options):
    """Means, variances and the report."""
    model = SparseGaussian.checked(precision, potential)
    mean, sd, report = model.marginals(
        np.full(len(precision), np.nan), None, SolverOptions(**options)
    )
    return mean, sd**2, report


def absolute_radius(precision):
    scale = np.sqrt(precision.diagonal())
    return np.linalg.eigvalsh(np.abs(precision) / np.outer(scale, scale))[-1] - 1
