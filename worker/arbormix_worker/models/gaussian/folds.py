"""Cross-validation of ridge regression in closed form, for any choice of hidden variables.

With more variables than rows, any large set of readings seems to fix every factor, so the posterior
is sure even of variables that those readings say nothing about. But the training rows lie in the
span of the factors, so the errors on each run of rows, had it been left out, follow from the
factors' values in that run.

`folds` is (runs, lines, 1 + factors): for each run, a square root of the second moments of a
constant and the factors. It does not give back the rows.
"""

import numpy as np

from arbormix_worker.arrays import Floats
from arbormix_worker.models.gaussian.feedback import Feedback

N_FOLDS = 5

_ROUNDING = 1e-13


def fold_roots(coordinates: Floats, weights: Floats) -> Floats:
    """From the uncorrelated `coordinates` (factors, rows) of rows whose weights sum to 1."""
    columns = np.vstack([np.ones(len(weights)), coordinates]).T * np.sqrt(weights)[:, None]
    basis, triangle = np.linalg.qr(columns)
    runs = np.array_split(basis * np.sign(triangle.diagonal()), N_FOLDS)
    roots = [np.linalg.qr(run).R for run in runs]
    folds = np.zeros((N_FOLDS, len(roots[0]), columns.shape[1]))
    for fold, root in zip(folds, roots, strict=True):
        fold[: len(root), : root.shape[1]] = root
    return folds


def left_out_errors(folds: Floats, feedback: Feedback) -> Floats:
    """The matrix that turns `feedback.spread` into the errors of the runs that are left out."""
    unexplained = feedback.spread(np.vstack(list(folds[:, :, 1:]))).T.reshape(*folds.shape[:2], -1)
    # One minus the hat matrix, within each run.
    kept = (1 + _ROUNDING) * np.eye(folds.shape[1]) - folds @ folds.mT
    kept += unexplained @ unexplained.mT
    return np.vstack(list(np.linalg.solve(kept, unexplained)))
