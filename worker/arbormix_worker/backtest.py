"""The back-test of a continuous model: hide readings, and see who restores them best."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from arbormix_worker.arrays import Bools, Floats, Offsets
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.gaussian.measured import MeasuredModel
from arbormix_worker.models.model import Model

LEVEL = 0.9
OUTAGE_ROWS = 24

_GROUPS = 5
"""Each row hides one of this many groups of variables. Few patterns keep factor models quick."""

_CELLS_AT_ONCE = 1 << 22


class _Hiding(NamedTuple):
    """Row r hides the variables v with `of_variable[v] == of_row[r]`."""

    of_row: Offsets
    of_variable: Offsets

    @property
    def cells(self) -> Bools:
        return np.equal.outer(self.of_row, self.of_variable)

    def pieces(self) -> Iterator[tuple[Offsets, Bools]]:
        """Some rows that hide the same variables, and those variables."""
        length = max(1, _CELLS_AT_ONCE // len(self.of_variable))
        for group in np.unique(self.of_row):
            (rows,) = np.nonzero(self.of_row == group)
            for start in range(0, len(rows), length):
                yield rows[start : start + length], self.of_variable == group


def backtest(model: Model, rows: Floats, seed: int) -> dict[str, dict[str, float]]:
    """A fifth of the readings are hidden: scattered, and then in outages of consecutive rows."""
    rng, n_groups = np.random.default_rng(seed), min(_GROUPS, rows.shape[1])
    # Variables with readings are dealt out first, so that every group has some if it can.
    order = np.argsort(np.isnan(rows).all(axis=0) + rng.random(len(rows.T)))
    groups = np.argsort(order) % n_groups
    n_live = min(n_groups, int((~np.isnan(rows)).any(axis=0).sum()))
    scattered = _Hiding(rng.integers(0, n_live, len(rows)), groups)
    outages = _Hiding(np.arange(len(rows)) // OUTAGE_ROWS % n_live, groups)
    own = model.distribution
    scores = {}
    for name, each in {"model": own, **model.baselines}.items():
        # The baselines get the model's protection from wild readings too.
        guard = own if each is not own and isinstance(own, MeasuredModel) else None
        scores[name] = {
            "rmse": _rmse(_errors(each, guard, rows, scattered)),
            "outage_rmse": _rmse(_errors(each, guard, rows, outages)),
            "coverage": _coverage(each, guard, rows, scattered),
            "log_likelihood": float(each.log_likelihood(rows).mean()),
        }
    prior = model.baselines.get("independent", own).impute(np.full((1, rows.shape[1]), np.nan)).rows
    hidings = {"rmse": scattered, "outage_rmse": outages}.items()
    scores["interpolation"] = {
        measure: _rmse(_interpolation_errors(rows, hiding.cells, prior))
        for measure, hiding in hidings
    }
    return scores


def _queries(
    guard: MeasuredModel | None, rows: Floats, hiding: _Hiding
) -> Iterator[tuple[Floats, Bools, Floats]]:
    """The evidence, the cells that are hidden and have a true value, and those values."""
    for some, hidden in hiding.pieces():
        evidence, cells = np.where(hidden, np.nan, rows[some]), hidden & ~np.isnan(rows[some])
        yield guard.bound(evidence)[0] if guard else evidence, cells, rows[some][cells]


def _errors(
    each: Distribution, guard: MeasuredModel | None, rows: Floats, hiding: _Hiding
) -> Floats:
    queries = _queries(guard, rows, hiding)
    return np.concatenate(
        [each.impute(shown).rows[cells] - truth for shown, cells, truth in queries]
    )


def _coverage(
    each: Distribution, guard: MeasuredModel | None, rows: Floats, hiding: _Hiding
) -> float:
    n_covered = n_hidden = 0
    for shown, cells, truth in _queries(guard, rows, hiding):
        lower, upper, _ = each.intervals(shown, LEVEL)
        n_covered += int(((lower[cells] <= truth) & (truth <= upper[cells])).sum())
        n_hidden += len(truth)
    return n_covered / n_hidden if n_hidden else np.nan


def _interpolation_errors(rows: Floats, hidden: Bools, prior: Floats) -> Floats:
    """Along the rows, as if they were evenly spaced in time."""
    guess = (
        pd.DataFrame(np.where(hidden, np.nan, rows)).interpolate(limit_direction="both").to_numpy()
    )
    errors: Floats = (np.where(np.isnan(guess), prior, guess) - rows)[hidden & ~np.isnan(rows)]
    return errors


def _rmse(errors: Floats) -> float:
    unit = np.abs(errors).max(initial=0) or 1.0
    return float(unit * np.sqrt(np.mean((errors / unit) ** 2))) if len(errors) else np.nan
