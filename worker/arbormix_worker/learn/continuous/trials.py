"""Held-out rows of a continuous table, and queries that hide some of their values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import Self

import numpy as np

from arbormix_worker.arrays import Bools, Floats
from arbormix_worker.learn.holdout import Split
from arbormix_worker.learn.learned import evenly
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.gaussian.fit import fit_gaussian, measure_units
from arbormix_worker.models.gaussian.guard import Guard
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.structure import Structure
from arbormix_worker.table import Table

FEW, MOST = 0.2, 0.75
"""The shares of the variables that queries hide."""

_MOST_ROWS = 400
_MOST_CELLS = 1_500_000
_PROBE_REACH = 2.0


@dataclass(frozen=True, eq=False)
class Trials:
    """`truth` is (rows, variables), and `evidence` is the same with its wild readings cut.

    `tree` has not seen these rows. `loose` says that far readings in them were worth believing.
    """

    truth: Floats
    evidence: Floats
    scale: Floats
    tree: GaussianMixture
    seed: int
    loose: bool = False

    @classmethod
    def of(
        cls, table: Table, split: Split, structure: Structure, seed: int, n_components: int = 1
    ) -> Self:
        """Fewer rows are kept for a wider table, or for a model of more components."""
        (held,) = np.nonzero(split.held_out.row_weights)
        n_rows = min(_MOST_ROWS, max(16, _MOST_CELLS // (table.n_variables * n_components)))
        truth = table.values.T[held[:: ceil(len(held) / n_rows)]]
        training = table._replace(weights=split.training.weights)
        guard = Guard.of(training, fit_gaussian(training, evenly([structure])))
        units = measure_units(table)
        trials = cls(truth, truth, np.where(units.varies, units.scale, np.inf), guard.tree, seed)
        loose = trials._extrapolates()
        evidence, _ = (guard.loosened() if loose else guard).bound(truth)
        return replace(trials, evidence=evidence, loose=loose)

    def masks(self, share: float, *, scattered: bool = True) -> Iterator[Bools]:
        """Patterns that hide different variables: fewer of them in a wider table."""
        n_variables = len(self.scale)
        n_masks = 1 if share == 1 else min(5, n_variables, max(1, 3000 // n_variables))
        rng = np.random.default_rng(self.seed)
        turn = rng.permutation(n_variables) if scattered else np.arange(n_variables)[::-1]
        n_hidden = n_variables if share == 1 else max(1, int(share * n_variables))
        for start in np.arange(n_masks) * n_variables // n_masks:
            yield (turn - start) % n_variables < n_hidden

    def shown(self, hidden: Bools, *, alike: bool) -> Floats:
        """The evidence without some variables. With `alike`, the tree fills all other gaps.

        Rows with the same gaps share most of the work of a model with factors.
        """
        rows = np.where(hidden, np.nan, self.evidence)
        if alike and np.isnan(self.evidence).any():
            rows = np.where(hidden, np.nan, self.tree.impute(rows).rows)
        return rows

    def error(self, model: Distribution, share: float, *, scattered: bool = True) -> float:
        """The mean over variables of the root mean square error, in standard deviations."""
        squares, counts = np.zeros((2, len(self.scale)))
        for hidden in self.masks(share, scattered=scattered):
            guess = model.impute(self.shown(hidden, alike=True)).rows
            errors = np.minimum(abs(guess - self.truth) / self.scale, 1e100)
            squares += hidden * np.nansum(errors**2, axis=0)
            counts += hidden * np.count_nonzero(errors == errors, axis=0)
        tried = counts > 0
        return float(np.sqrt(squares[tried] / counts[tried]).mean()) if tried.any() else 0.0

    def loss(self, model: Distribution) -> float:
        """The geometric mean of the errors with few, most and one run of variables hidden."""
        errors = self.error(model, FEW), self.error(model, MOST)
        return float(np.cbrt(np.prod(errors) * self.error(model, MOST, scattered=False)))

    def _extrapolates(self) -> bool:
        """Whether cutting all far readings makes the tree's predictions clearly worse."""
        mean, reach = self.tree.means[0], _PROBE_REACH * self.tree.scale
        cut = replace(self, evidence=np.clip(self.truth, mean - reach, mean + reach))
        return cut.error(self.tree, FEW) > 1.05 * self.error(self.tree, FEW)
