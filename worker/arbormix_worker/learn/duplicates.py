"""Folding a tall table's equal rows into one, which then carries their weight."""

import numpy as np

from arbormix_worker.arrays import Offsets
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.runner import Runner
from arbormix_worker.tasks.sample import Sample

_FEWEST_ROWS = 1000


def fold_duplicates(runner: Runner, sample: Sample) -> tuple[Sample, Offsets]:
    """The distinct rows that are not hidden, and the place among them of each such row."""
    header = sample.header
    if header.kind == "discrete" and header.n_rows > max(_FEWEST_ROWS, header.n_variables):
        rows, place = runner.result(runner.submit(_distinct_rows, sample))
        if len(rows) < 0.95 * header.n_rows:
            weights = np.bincount(place, sample.row_weights).astype(np.float64)
            return sample.restricted(rows, weights), place
    return sample, np.arange(header.n_rows)


def _distinct_rows(sample: Sample) -> tuple[Offsets, Offsets]:
    (seen,) = np.nonzero(sample.row_weights)
    rows = np.ascontiguousarray(load_table(sample).values.T[seen])
    texts = rows.view(f"V{sample.n_variables}").ravel()
    _, first, inverse = np.unique(texts, return_index=True, return_inverse=True)
    place = np.zeros(sample.header.n_rows, np.int64)
    place[seen] = inverse
    return seen[first], place
