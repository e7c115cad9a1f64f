"""Feedback message passing (Liu, Chandrasekaran, Anandkumar and Willsky, 2012).

A Gaussian of precision J has a few feedback nodes F, without which the rest, U, is easy to solve:
a forest, at best. One solve in U for each feedback node makes the whole exact, in O(k²n).
"""

from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import cho_solve, cholesky, solve_triangular

from arbormix_worker.arrays import Floats


class Feedback(NamedTuple):
    """`gains` is G = J_UU⁻¹ J_UF, and `root` the lower Cholesky factor of J_FF − J_FU G.

    Given the feedback nodes f, the rest has mean J_UU⁻¹ h_U − G f and precision J_UU.
    """

    gains: Floats
    root: Floats

    @classmethod
    def of(cls, precision: Floats, coupling: Floats, gains: Floats) -> Self:
        """From J_FF, J_UF and G. Raises `LinAlgError` unless the whole is positive definite."""
        return cls(gains, cholesky(precision - coupling.T @ gains, lower=True, check_finite=False))

    @property
    def log_determinant(self) -> float:
        """ln det J − ln det J_UU."""
        return float(2 * np.log(self.root.diagonal()).sum())

    def mean(self, potential: Floats) -> Floats:
        """The feedback nodes' mean, for each column h_F − G'h_U."""
        solved: Floats = cho_solve((self.root, True), potential, check_finite=False)
        return solved

    def spread(self, lines: Floats) -> Floats:
        """Columns whose inner products are the covariances of `lines` times the feedback nodes."""
        solved: Floats = solve_triangular(self.root, lines.T, lower=True, check_finite=False)
        return solved

    def variances(self, lines: Floats) -> Floats:
        """The variances of `lines` times the feedback nodes. Those of `gains` add to J_UU⁻¹'s."""
        spread = self.spread(lines)
        squares: Floats = np.einsum("kn,kn->n", spread, spread)
        return squares
