"""Mixtures of Gaussian forests, each with its own latent factors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np
from scipy import sparse

from arbormix_worker.arrays import Array, Bools, Floats, Indices, plain
from arbormix_worker.models.distribution import EdgeList, Filled, JointMoments, Moments
from arbormix_worker.models.gaussian.checks import check_mixture
from arbormix_worker.models.gaussian.component import GaussianComponent
from arbormix_worker.models.gaussian.continuous import Continuous, Through, merged
from arbormix_worker.models.gaussian.forest import Forest
from arbormix_worker.models.gaussian.messages import Links
from arbormix_worker.models.gaussian.topology import Topology
from arbormix_worker.models.mixture import NEGLIGIBLE, Mixture
from arbormix_worker.models.structure import Structure

_Answer = Callable[[GaussianComponent, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True, eq=False)
class GaussianMixture(Mixture, Continuous):
    """The arrays of `links`, `means` and `loadings` have a first axis for the components.

    `row_factors` are those of the `Ensemble` that was fitted. They are not stored. A single
    component may have `folds`, which count only if `uses_folds`.
    """

    layout: ClassVar[str] = "gaussian"

    weights: Floats
    means: Floats
    scale: Floats
    links: Links
    loadings: Array
    row_factors: Sequence[Floats | None] | None = None
    folds: Floats | None = None
    uses_folds: bool = False

    def to_arrays(self) -> dict[str, Array]:
        names = "weights", "means", "scale", "loadings", "folds"
        own = {name: array for name in names if (array := getattr(self, name)) is not None}
        return own | self.links._asdict()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        own = {name: plain(array) for name, array in arrays.items()}
        links = Links(*(own[name] for name in Links._fields))
        parts = own["weights"], own["means"], own["scale"], links, own["loadings"]
        return cls(*parts, folds=own.get("folds"))

    @classmethod
    def check_arrays(
        cls, arrays: Mapping[str, Array], n_variables: int, n_states: Indices | None
    ) -> None:
        check_mixture(arrays, n_variables, n_states)

    @cached_property
    def components(self) -> Sequence[GaussianComponent]:
        forests = (Forest(Links(*parts)) for parts in zip(*self.links, strict=True))
        folds = self.folds if self.uses_folds else None
        return [
            GaussianComponent(mean, self.scale, forest, loadings, folds)
            for mean, forest, loadings in zip(self.means, forests, self.loadings, strict=True)
        ]

    @cached_property
    def cross_validated(self) -> Continuous:
        return self if self.folds is None else replace(self, uses_folds=True)

    @property
    def component_weights(self) -> Floats:
        return self.weights

    def gaps(self, rows: Floats) -> Bools:
        return np.isnan(rows)

    def component_log_likelihoods(self, rows: Floats) -> Floats:
        result = np.empty((len(self.weights), len(rows)))
        for piece in self.pieces(*rows.shape):
            some = np.ascontiguousarray(rows[piece])
            result[:, piece] = super().component_log_likelihoods(some)
        return result

    def moments(self, rows: Floats, through: Through | None = None) -> tuple[Floats, Floats]:
        def answer(component: GaussianComponent, rows: Floats) -> tuple[Floats, Floats]:
            moments = component.moments(rows)
            return through(*moments) if through else moments

        return self._blend(rows, answer, rows.shape[1])

    def sums(self, weights: Floats, rows: Floats) -> tuple[Floats, Floats]:
        lines, hidden = sparse.csr_array(weights), np.isnan(rows[0])

        def answer(component: GaussianComponent, rows: Floats) -> tuple[Floats, Floats]:
            mean = component.moments(rows, variances=False)[0] @ weights.T
            variances = component.covariance(lines, hidden).diagonal()
            return mean, np.broadcast_to(np.maximum(variances, 0), mean.shape)

        return self._blend(rows, answer, len(weights))

    def marginals(self, evidence: Floats, targets: Indices | None = None) -> Moments:
        mean, variance = self.moments(evidence[None])
        chosen = slice(None) if targets is None else targets
        return Moments(mean[0, chosen], np.sqrt(variance[0, chosen]))

    def joint(self, targets: Indices, evidence: Floats) -> JointMoments:
        return merged(*self.joints(targets, evidence))

    def joints(self, targets: Indices, evidence: Floats) -> tuple[Floats, list[JointMoments]]:
        lines = sparse.eye_array(len(evidence), format="csr")[targets]
        shares = self._shares(evidence[None])[:, 0]
        (live,) = np.nonzero(shares > NEGLIGIBLE)
        return shares[live], [
            JointMoments(part.mode(evidence)[targets], part.covariance(lines, np.isnan(evidence)))
            for part in (self.components[k] for k in live.tolist())
        ]

    def impute(self, rows: Floats, *, robust: bool = True) -> Filled:
        filled, _ = self._blend(
            rows, lambda component, rows: component.moments(rows, variances=False), rows.shape[1]
        )
        return Filled(filled)

    def edges(self, tree: int | None = None) -> EdgeList:
        return self.topology().edges(tree)

    def structure(self, k: int) -> Structure:
        return Structure(self.links.parents[k, :, None], self.links.order[k])

    def topology(self) -> Topology:
        information = [component.forest.information() for component in self.components]
        return Topology(self.links.parents, np.array(information), self.weights)

    def _shares(self, rows: Floats) -> Floats:
        return self.responsibilities(rows) if len(self.weights) > 1 else np.ones((1, len(rows)))

    def _blend(self, rows: Floats, answer: _Answer, width: int) -> tuple[Floats, Floats]:
        """The mixture's means and variances, from `answer`, which gives a component's."""
        mean, variance = np.zeros((2, len(rows), width))
        for piece in self.pieces(*rows.shape):
            if len(self.weights) == 1:
                mean[piece], variance[piece] = answer(self.components[0], rows[piece])
                continue
            so_far = np.zeros(len(rows))
            for component, shares in zip(self.components, self._shares(rows[piece]), strict=True):
                (held,) = np.nonzero(shares > NEGLIGIBLE)
                if len(held):
                    at = piece.start + held
                    so_far[at] += shares[held]
                    own_mean, own_variance = answer(component, rows[at])
                    # A running update, as a mean of squares would drown small variances.
                    new, shift = (shares[held] / so_far[at])[:, None], own_mean - mean[at]
                    mean[at] += new * shift
                    variance[at] = (1 - new) * variance[at] + new * own_variance
                    variance[at] += (np.sqrt(new * (1 - new)) * shift) ** 2
        return mean, variance
