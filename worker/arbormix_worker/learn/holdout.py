"""Rows that are held out of learning, to choose settings on."""

from typing import NamedTuple

import numpy as np

from arbormix_worker.models.distribution import Distribution
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.sample import Sample

FOLDS = 5
"""One row in this many is held out."""

_RUNS = 4


class Split(NamedTuple):
    """Two weightings of the same rows; each row has a weight in only one."""

    training: Sample
    held_out: Sample


def split(sample: Sample, seed: int = 0, fold: int = 0) -> Split | None:
    """Hold out the last rows if they carry times, and otherwise a few contiguous runs.

    Neighbouring rows are often alike, so scattered ones would flatter a model. The folds up to
    `FOLDS` hold out different rows; with times, each trains only on earlier rows. None means that
    there are too few rows.
    """
    (rows,) = np.nonzero(sample.row_weights)
    if sample.header.timed:
        n_held = max(1, len(rows) // FOLDS)
        stop = max(0, len(rows) - fold * n_held)
        training, held = rows[: max(0, stop - n_held)], rows[max(0, stop - n_held) : stop]
    else:
        n_runs = min(len(rows), FOLDS * _RUNS)
        run = np.arange(len(rows)) * n_runs // len(rows)
        is_held = (run + seed % FOLDS) % min(FOLDS, n_runs) == fold
        training, held = rows[~is_held], rows[is_held]
    if not (len(training) and len(held)):
        return None
    masks = (np.bincount(part, minlength=sample.header.n_rows) for part in (training, held))
    return Split(*(sample.reweighted(mask.astype(np.float64)) for mask in masks))


def held_out_log_likelihood(distribution: Distribution, held_out: Sample) -> float:
    """The weighted mean over the held-out rows."""
    (rows,) = np.nonzero(held_out.row_weights)
    scores = distribution.log_likelihood(load_table(held_out).values.take(rows, axis=1).T)
    return float(np.average(scores, weights=held_out.row_weights[rows]))
