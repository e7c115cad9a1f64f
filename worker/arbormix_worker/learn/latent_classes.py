"""Quick clusters of discrete rows: EM for classes within which variables are independent.

A network can adapt to whichever rows it is dealt, so EM on networks stays close to a random start.
These classes cannot, and so they move to where the rows are.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import softmax

from arbormix_worker.arrays import Array, Bools, Codes, Floats, Indices, Offsets
from arbormix_worker.learn.responsibilities import soft_start
from arbormix_worker.models.discrete.tables import offsets
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.sample import Sample

PRIOR_ROWS = 20
"""Each class is drawn towards the whole table, as if it held this many average rows."""

EVIDENCE_NATS = 45
"""Dependent variables repeat each other's evidence, so a row's is scaled down to this entropy."""

_MOST_VARIABLES = 2048
_MOST_CELLS = 1 << 25
_MOST_ROWS = 1 << 15
"""The classes of a taller table are found on a draw of this many rows."""


class _Departures(NamedTuple):
    """Rows as the few states in which they depart from each variable's `usual` state.

    States are numbered in a row, from `first[v]` for variable v. A gap is a variable's last state.
    """

    matrix: csr_array
    first: Offsets
    usual: Offsets
    is_value: Bools

    def tally(self, weights: Array) -> Array:
        """(states, classes), given (rows, classes). Gaps count for nothing."""
        counts: Array = self.matrix.T @ weights
        counts[self.usual] = weights.sum(axis=0) - np.add.reduceat(counts, self.first[:-1])
        return np.maximum(counts, 0) * self.is_value[:, None]

    def normalise(self, counts: Array) -> Array:
        totals = np.add.reduceat(counts, self.first[:-1])
        probabilities: Array = counts / np.repeat(totals, np.diff(self.first), axis=0)
        return probabilities

    def log_likelihoods(self, probabilities: Array) -> Array:
        """(rows, classes)."""
        logs = np.log(np.where(self.is_value[:, None], probabilities, 1))
        usual = logs[self.usual]
        changes = logs - np.repeat(usual, np.diff(self.first), axis=0)
        result: Array = self.matrix @ changes + usual.sum(axis=0)
        return result


def latent_classes(sample: Sample, n_classes: int, rng: np.random.Generator) -> Floats:
    """(classes, rows) responsibilities, from a random start."""
    table = load_table(sample)
    assert table.n_states is not None
    n_used = min(table.n_variables, _MOST_VARIABLES, max(16, _MOST_CELLS // table.n_rows))
    used = np.sort(rng.choice(table.n_variables, n_used, replace=False))
    rows = _departures(table.values[used], table.n_states[used])

    overall = rows.normalise(rows.tally(sample.row_weights[:, None]) + 0.5 * rows.is_value[:, None])
    entropy = -np.average(rows.log_likelihoods(overall)[:, 0], weights=sample.row_weights)
    temperature = max(1.0, entropy / EVIDENCE_NATS)
    drawn, weights = _draw(rows, sample.row_weights, rng)
    shares = soft_start(n_classes, len(weights), rng).T
    for left in reversed(range(_iterations(sample))):
        held = shares * weights[:, None]
        probabilities = drawn.normalise(drawn.tally(held) + PRIOR_ROWS * overall)
        fits = (drawn if left else rows).log_likelihoods(probabilities)
        shares = softmax((fits + np.log1p(held.sum(axis=0))) / temperature, axis=1)
    return np.ascontiguousarray(shares.T)


def classes_seconds(sample: Sample, n_classes: int) -> float:
    """A rough time for `latent_classes`."""
    n_rows = sample.header.n_rows
    cells = min(n_rows * min(sample.n_variables, _MOST_VARIABLES), _MOST_CELLS)
    step = n_classes * (2e-10 * cells + 2e-8 * n_rows) * min(1, _MOST_ROWS / n_rows)
    return 3e-8 * cells + _iterations(sample) * (2e-4 + step)


def _draw(
    rows: _Departures, weights: Floats, rng: np.random.Generator
) -> tuple[_Departures, Floats]:
    """The rows to iterate on, with weights of the same total."""
    if len(weights) <= _MOST_ROWS:
        return rows, weights
    counts = rng.multinomial(_MOST_ROWS, weights / weights.sum())
    (some,) = np.nonzero(counts)
    return rows._replace(matrix=rows.matrix[some]), counts[some] * (weights.sum() / _MOST_ROWS)


def _iterations(sample: Sample) -> int:
    """Stopping early keeps the classes soft, which suits few rows; many rows bear sharper ones."""
    return int(np.clip(np.sqrt(sample.row_weights.sum()) / 5, 15, 100))


def _departures(values: Codes, n_states: Indices) -> _Departures:
    first = offsets(n_states + 1)
    # Any state would do as the usual one. The median is the commonest if one state prevails.
    some_rows = np.sort(values[:, :: 1 + values.shape[1] // 64], axis=1)
    usual = some_rows[:, some_rows.shape[1] // 2]
    places = np.flatnonzero(values != usual[:, None])
    variable, row = np.divmod(places, values.shape[1])
    state = first[variable] + np.minimum(values.ravel()[places], n_states[variable])
    matrix = csr_array((np.ones(len(row)), (row, state)), (values.shape[1], first[-1]))
    is_value = np.ones(first[-1], bool)
    is_value[first[1:] - 1] = False
    return _Departures(matrix, first, first[:-1] + np.minimum(usual, n_states), is_value)
