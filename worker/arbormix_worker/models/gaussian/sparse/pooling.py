"""Gaussian trees as one sparse model, by averaging their precision matrices and potentials.

A forest is walk-summable, and walk-summable models form a convex cone, so the average is too.
"""

import numpy as np
from scipy.sparse import csr_array, diags_array

from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.gaussian.sparse.graph import normalised
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian
from arbormix_worker.models.gaussian.sparse.system import is_well_conditioned
from arbormix_worker.models.gaussian.sparse.validity import symmetric

_MARGIN = 3e-14
"""Thousands of copied columns bring ρ so near to 1 that rounding alone could take it past."""


def pool(trees: GaussianMixture) -> SparseGaussian:
    """The trees have no factors. In units of their common scale, nothing overflows."""
    centre = trees.means[0]
    precision, potential = csr_array((len(centre), len(centre))), np.zeros(len(centre))
    for weight, mean, tree in zip(trees.weights, trees.means, trees.components, strict=True):
        own = weight * tree.forest.precision
        precision, potential = precision + own, potential + own @ ((mean - centre) / trees.scale)
    if len(trees.weights) > 1:
        precision += diags_array(_MARGIN * precision.diagonal())
    precision = symmetric(precision)
    well_conditioned = is_well_conditioned(normalised(precision)[0])
    return SparseGaussian(precision, potential, centre, trees.scale, well_conditioned)
