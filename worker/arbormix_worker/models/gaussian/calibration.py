"""How far held-out values lay from their predictions, by the share of variables hidden."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats
from arbormix_worker.models.gaussian.continuous import normal_reach

LEVELS = np.array([0.5, 0.8, 0.9, 0.95, 0.99])


class Calibration(NamedTuple):
    """Each array has a line for each of the rising `shares`.

    `reach` is the model's standard deviations that held each of `LEVELS` of the values. The errors
    of sums of `n_terms` variables were `sum_factors` times what the model expected.
    """

    shares: Floats
    reach: Floats
    n_terms: Floats
    sum_factors: Floats

    def reach_of(self, level: float, shares: Floats) -> Floats:
        """The standard deviations that hold `level`, in rows with these shares hidden."""
        wanted, known = normal_reach(level), normal_reach(np.append(0, LEVELS))
        each = [np.interp(wanted, known, np.append(0, reach)) for reach in self.reach]
        reach: Floats = np.interp(shares, self.shares, each) * max(1, wanted / known[-1])
        return reach

    def sum_factor(self, level: float, share: float, terms: Floats) -> float:
        """The factor for a sum whose unknown terms have these signed standard deviations."""
        single = self.reach_of(level, self.shares) / normal_reach(level)
        size = np.log(count_terms(terms))
        each = [
            np.interp(size, np.log(np.append(1, n_terms)), np.append(one, np.maximum(one, factors)))
            for one, n_terms, factors in zip(single, self.n_terms, self.sum_factors, strict=True)
        ]
        return float(np.interp(share, self.shares, each))


def count_terms(terms: Floats) -> float:
    """The number of equal terms in whose sum a common error would weigh as much."""
    terms = terms / (np.abs(terms).max(initial=0) or 1)
    return max(1.0, float(terms.sum() ** 2 / max(terms @ terms, 1)))
