"""The kinds of distribution that can be stored, by the names of their layouts."""

from arbormix_worker.models.discrete.mixture import DiscreteMixture
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.gaussian.measured import MeasuredModel
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian

LAYOUTS: dict[str, type[Distribution]] = {
    each.layout: each for each in (DiscreteMixture, GaussianMixture, MeasuredModel, SparseGaussian)
}
