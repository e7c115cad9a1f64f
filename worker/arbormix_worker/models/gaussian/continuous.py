"""What all Gaussian models do alike, once they can give posterior moments."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtri

from arbormix_worker.arrays import Floats, Indices
from arbormix_worker.models.distribution import Distribution, Filled, Intervals, JointMoments, Total

Through = Callable[[Floats, Floats], tuple[Floats, Floats]]
"""From normal variables' means and variances, as (rows, variables), to those of their images."""


class Continuous(Distribution):
    """Evidence counts as given, and intervals are those of a normal with the posterior's moments.

    `measured.MeasuredModel` adds robustness, calibration and the rank transform to any subclass.
    """

    @abstractmethod
    def moments(self, rows: Floats, through: Through | None = None) -> tuple[Floats, Floats]:
        """Posterior means and variances, shaped like `rows`; a reading has itself and 0."""

    @abstractmethod
    def sums(self, weights: Floats, rows: Floats) -> tuple[Floats, Floats]:
        """(rows, sums): posterior means and variances of `weights @ x`. The rows' gaps agree."""

    @property
    def cross_validated(self) -> "Continuous":
        """The same means, with variances from cross-validation where the model allows it."""
        return self

    def joints(self, targets: Indices, evidence: Floats) -> tuple[Floats, list[JointMoments]]:
        """The posterior as a mixture of normals: their weights, and the targets' moments."""
        joint = self.joint(targets, evidence)
        assert isinstance(joint, JointMoments)
        return np.ones(1), [joint]

    def impute(self, rows: Floats, *, robust: bool = True) -> Filled:
        return Filled(self.moments(rows)[0])

    def intervals(
        self, rows: Floats, level: float, *, robust: bool = True, calibrated: bool = True
    ) -> Intervals:
        mean, variance = self.moments(rows)
        reach = normal_reach(level) * np.sqrt(variance)
        return Intervals(mean - reach, mean + reach)

    def total(
        self, weights: Floats, evidence: Floats, level: float, *, calibrated: bool = True
    ) -> Total:
        mean, variance = (float(each[0, 0]) for each in self.sums(weights[None], evidence[None]))
        reach = float(normal_reach(level)) * variance**0.5
        return Total(mean, variance**0.5, mean - reach, mean + reach)


def normal_reach(level: float | Floats) -> Floats:
    """The standard deviations, either side of the mean, that hold a probability."""
    reach: Floats = -ndtri((1 - level) / 2)
    return reach


def merged(shares: Floats, parts: Sequence[JointMoments]) -> JointMoments:
    """The moments of a mixture, from those of its parts."""
    means = np.array([part.mean for part in parts])
    mean = means[0] + shares @ (means - means[0])
    covariance = (means - mean).T * shares @ (means - mean)
    for share, part in zip(shares, parts, strict=True):
        covariance += share * part.covariance
    return JointMoments(mean, covariance)
