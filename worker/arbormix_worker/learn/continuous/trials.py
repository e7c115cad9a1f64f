"""Held-out rows of a continuous table, and queries that hide some of their values."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from math import ceil
from typing import NamedTuple, Self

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


class Score(NamedTuple):
    """`loss` is the geometric mean of the errors, in standard deviations, of all kinds of query.

    `group_errors` weigh each variable by its size, as a user's own measure would.
    """

    loss: float
    group_errors: Floats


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

    def masks(self, share: float) -> Iterator[Bools]:
        """Patterns that hide different variables: fewer of them in a wider table."""
        n_variables = len(self.scale)
        n_masks = 1 if share == 1 else min(5, n_variables, max(1, 3000 // n_variables))
        turn = np.random.default_rng(self.seed).permutation(n_variables)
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

    def errors(self, model: Distribution, masks: Iterable[Bools]) -> Floats:
        """Each variable's root mean square error, in standard deviations; NaN if not tried."""
        squares, counts = np.zeros((2, len(self.scale)))
        for hidden in masks:
            guess = model.impute(self.shown(hidden, alike=True)).rows[:, hidden]
            errors = np.minimum(abs(guess - self.truth[:, hidden]) / self.scale[hidden], 1e50)
            squares[hidden] += np.nansum(errors**2, axis=0)
            counts[hidden] += np.count_nonzero(~np.isnan(errors), axis=0)
        return np.sqrt(squares / np.where(counts, counts, np.nan))

    def error(self, model: Distribution, share: float) -> float:
        return _pooled(self.errors(model, self.masks(share)))

    def score(self, model: Distribution) -> Score:
        """Try few and most variables hidden at random, and then each of `groups`."""
        grouped = np.array([self.errors(model, [hidden]) for hidden in self.groups()])
        loss = np.cbrt(self.error(model, FEW) * self.error(model, MOST) * _pooled(grouped))
        units = self.tree.scale / self.tree.scale.max()
        return Score(float(loss), np.array([_pooled(errors * units) for errors in grouped]))

    def groups(self) -> list[Bools]:
        """All but the first columns, and all but the last: tables keep like with like.

        A scattered gap nearly always has a close neighbour in sight. A flow among hidden flows has
        none, and a model that is good at the one can be ten times worse at the other.
        """
        after = np.arange(len(self.scale)) >= int((1 - MOST) * len(self.scale))
        return [after, after[::-1]]

    def _extrapolates(self) -> bool:
        """Whether cutting all far readings makes the tree's predictions clearly worse."""
        mean, reach = self.tree.means[0], _PROBE_REACH * self.tree.scale
        cut = replace(self, evidence=np.clip(self.truth, mean - reach, mean + reach))
        with_cuts, without = (each.errors(self.tree, self.masks(FEW)) for each in (cut, self))
        return bool(np.nansum(with_cuts) > 1.05 * np.nansum(without))


def _pooled(errors: Floats) -> float:
    tried = errors[~np.isnan(errors)]
    return float(np.sqrt(tried @ tried / max(1, len(tried))))
