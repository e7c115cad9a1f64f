"""What keeps answers sane on measured rows: bounds on wild readings, and physical limits."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from arbormix_worker.arrays import Array, Bools, Floats
from arbormix_worker.models.gaussian.checks import check_forms, require
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.table import Table

REACH = 4.0
"""A reading within this many standard deviations is never wild, and a wild one is cut to it."""

_RESTING_SHARE = 0.05
_OWN = "trusted", "limits"


@dataclass(frozen=True, eq=False)
class Guard:
    """`trusted` and `limits` are (2, variables): a lower and an upper end.

    A reading is wild if it lies more than `trusted` standard deviations beyond both its mean and
    what its neighbours in `tree` predict. So a whole grid may drift, but one meter may not jump.
    """

    tree: GaussianMixture
    trusted: Floats
    limits: Floats

    @classmethod
    def of(cls, table: Table, tree: GaussianMixture) -> Self:
        """Trust the range of the rows. A column that rests at zero never crosses zero."""
        seen = table.values if table.weights is None else table.values[:, table.weights > 0]
        ends = np.array([np.fmin.reduce(seen, axis=1), np.fmax.reduce(seen, axis=1)])
        limits = np.repeat([[np.finfo(float).min], [np.finfo(float).max]], len(seen), axis=1)
        touching = (ends == 0).any(axis=0)
        resting = touching.copy()
        resting[touching] = (seen[touching] == 0).sum(axis=1) > 1 + _RESTING_SHARE * seen.shape[1]
        limits[(ends == 0) & resting] = 0
        return cls(tree, np.fmax(np.abs(ends - tree.means) / tree.scale, REACH), limits)

    def loosened(self) -> Self:
        """Trust far more, above all of variables that have spiked before."""
        return replace(self, trusted=2 * self.trusted**2)

    def bound(self, rows: Floats) -> tuple[Floats, Bools]:
        """The rows with their wild readings cut, and where those are."""
        (tree,) = self.tree.components
        low, high = tree.mean + self.trusted * tree.scale * [[-1], [1]]
        wild: Bools = (rows < low) | (rows > high)
        (doubted,) = np.nonzero(wild.any(axis=1))
        if not len(doubted):
            return rows, wild
        # Neighbours that fail together can vouch for each other only so far.
        some = np.clip(rows[doubted], low - 4 * (high - low), high + 4 * (high - low))
        shift = some - tree.cavities(some)[0] - tree.mean
        down, up = np.minimum(shift, 0), np.maximum(shift, 0)
        wild[doubted] = (rows[doubted] < low + down) | (rows[doubted] > high + up)
        reach = REACH * tree.scale
        cut, bounded = np.clip(some, tree.mean + down - reach, tree.mean + up + reach), rows.copy()
        bounded[doubted] = np.where(wild[doubted], cut, rows[doubted])
        return bounded, wild

    def to_arrays(self) -> dict[str, Array]:
        return self.tree.to_arrays() | {name: getattr(self, name) for name in _OWN}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Self:
        return cls(GaussianMixture.from_arrays(arrays), *(arrays[name] for name in _OWN))

    @staticmethod
    def check_arrays(arrays: Mapping[str, Array], n_variables: int) -> None:
        tree = {name: array for name, array in arrays.items() if name not in _OWN}
        GaussianMixture.check_arrays(tree, n_variables, None)
        require(len(tree["weights"]) == 1, "its guard must be one tree")
        own = {name: array for name, array in arrays.items() if name in _OWN}
        check_forms(own, dict.fromkeys(_OWN, (np.float64, (2, n_variables))))
