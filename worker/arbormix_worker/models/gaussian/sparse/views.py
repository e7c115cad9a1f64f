"""Stored models as sparse Gaussians, for the questions that need a precision matrix."""

from typing import NamedTuple

from arbormix.errors import UnanswerableError
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.gaussian.measured import MeasuredModel
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.gaussian.sparse.pooling import pool
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian


class View(NamedTuple):
    """If `of_scores`, `gaussian` is of the variables' normal scores, and not of their values."""

    gaussian: SparseGaussian
    of_scores: bool


def sparse_view(distribution: Distribution, purpose: str) -> View:
    if isinstance(distribution, MeasuredModel):
        return View(
            sparse_view(distribution.core, purpose).gaussian, distribution.ranks is not None
        )
    if isinstance(distribution, SparseGaussian):
        return View(distribution, False)
    if not isinstance(distribution, GaussianMixture):
        reason = "is discrete"
    elif len(distribution.weights) > 1:
        reason = f"is a mixture of {len(distribution.weights)} Gaussians"
    elif distribution.loadings.shape[2]:
        reason = "has latent factors, which make its precision matrix dense"
    else:
        return View(pool(distribution), False)
    raise UnanswerableError(
        f"{purpose} needs one Gaussian with a sparse precision matrix, and this model {reason}; "
        "upload a matrix, or learn a continuous table with pooled, chow_liu or forest"
    )


def in_own_units(distribution: Distribution, purpose: str) -> SparseGaussian:
    gaussian, of_scores = sparse_view(distribution, purpose)
    if of_scores:
        raise UnanswerableError(
            f'{purpose} needs a model that is Gaussian in its values, and under transform="rank" '
            "only their normal scores are"
        )
    return gaussian


def is_sparse(distribution: Distribution) -> bool:
    """Whether any query may take a factorisation, or a long iteration."""
    return isinstance(getattr(distribution, "core", distribution), SparseGaussian)
