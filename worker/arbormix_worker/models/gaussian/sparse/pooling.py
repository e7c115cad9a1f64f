"""Gaussian trees as one sparse model, by averaging their precision matrices and potentials.

A forest is walk-summable, and walk-summable models form a convex cone, so the average is too.
"""

import numpy as np
from scipy.sparse import triu

from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian


def pool(trees: GaussianMixture) -> SparseGaussian:
    """The trees have no factors. In units of their common scale, nothing overflows."""
    centre = trees.means[0]
    precision, potential = 0, np.zeros(len(centre))
    for weight, mean, forest in zip(trees.weights, trees.means, trees.components, strict=True):
        own = weight * (forest.forest.whitening.T @ forest.forest.whitening)
        precision, potential = precision + own, potential + own @ ((mean - centre) / trees.scale)
    return SparseGaussian(triu(precision, format="csr"), potential, centre, trees.scale)
