"""Measuring a model's intervals against rows that it has not seen."""

from collections.abc import Sequence

import numpy as np

from arbormix_worker.arrays import Floats
from arbormix_worker.learn.continuous.trials import Trials
from arbormix_worker.models.gaussian.calibration import LEVELS, Calibration, count_terms
from arbormix_worker.models.gaussian.continuous import Continuous, normal_reach

SHARES = (0.05, 0.2, 0.5, 0.8, 1.0)

DRIFT_ALLOWANCE = 0.25
"""Errors that keep their sign from row to row are drift, which goes on after the held-out rows.

Intervals widen by up to this share for it, and not at all if rows are independent.
"""

_NARROW = 256
"""Up to this many variables, each held-out row can afford its own pattern of gaps."""

_SUM_SIZES = np.array([1 / 3, 2 / 3, 1])
"""Sums have as many terms as these powers of the number of hidden variables."""

_SUMS_A_SIZE = 8
_CERTAIN = 1e-4
"""Copies are known to within this share of their spread, and say nothing of other variables."""


def calibrate(
    model: Continuous, trials: Trials, shares: Sequence[float] = SHARES, *, alike: bool = False
) -> Calibration:
    """`model` must not have seen the rows of `trials`. `alike` is as in `Trials.shown`."""
    alike = alike or len(trials.scale) > _NARROW
    measured = zip(*(_measure(model, trials, share, alike) for share in shares), strict=True)
    return Calibration(*map(np.array, measured))


def stand_in(rehearsal: Continuous, final: Continuous) -> Continuous:
    """The rehearsal with the kind of variances that the final model's intervals will have."""
    return rehearsal if final.cross_validated is final else rehearsal.cross_validated


def _measure(model: Continuous, trials: Trials, share: float, alike: bool) -> tuple[Floats, ...]:
    """One line of a `Calibration`."""
    singles, sums, shares = [], [], []
    for hidden in trials.masks(share):
        rows = trials.shown(hidden, alike=alike)
        mean, variance = model.moments(rows)
        errors, sd = trials.truth[:, hidden] - mean[:, hidden], np.sqrt(variance[:, hidden])
        singles.append(errors / np.where(sd > _CERTAIN * trials.scale[hidden], sd, np.nan))
        sums.append(_try_sums(model, np.where(hidden, np.nan, mean), errors, trials.tree.scale))
        shares.append(np.isnan(rows).mean())
    n_terms, scores = zip(*sums, strict=True)
    reaches = np.array([_reach(np.hstack(each)) for each in zip(*scores, strict=True)])
    factors = (reaches / normal_reach(LEVELS))[:, LEVELS <= 0.9].max(axis=1)
    n_terms_met = np.maximum.accumulate(np.mean(n_terms, axis=0))
    return np.mean(shares), _reach(np.hstack(singles)), n_terms_met, factors


def _try_sums(
    model: Continuous, rows: Floats, errors: Floats, scale: Floats
) -> tuple[list[float], list[Floats]]:
    """For each size: the count of terms, and the errors of such sums in standard deviations."""
    (hidden,) = np.nonzero(np.isnan(rows[0]))
    sizes = np.rint(len(hidden) ** _SUM_SIZES).astype(int)
    weights = np.zeros((len(sizes), _SUMS_A_SIZE, len(scale)))
    for own, size in zip(weights, sizes, strict=True):
        for line, start in enumerate(np.linspace(0, len(hidden) - size, _SUMS_A_SIZE, dtype=int)):
            own[line, hidden[start : start + size]] = 1
    lines = weights.reshape(-1, len(scale))
    _, variance = model.sums(lines, rows)
    # A term with no true value has no error, so the others stand for it.
    terms = lines[:, hidden].T
    variance = variance * (~np.isnan(errors) @ terms / terms.sum(axis=0))
    scores = np.nan_to_num(errors) @ terms / np.sqrt(np.where(variance > 0, variance, np.nan))
    counts = [float(np.mean([count_terms(line * scale) for line in own])) for own in weights]
    return counts, list(np.hsplit(scores, len(sizes)))


def _reach(scores: Floats) -> Floats:
    """What holds each level of some scores, which have a line for each row and NaN for none.

    Levels that too few scores pass follow the shape of a normal.
    """
    sizes = np.abs(scores[np.isfinite(scores)])
    levels = np.minimum(LEVELS, 1 - 3 / max(len(sizes), 1))
    if levels[0] < LEVELS[0]:
        return normal_reach(LEVELS)
    factors = np.quantile(sizes, levels, method="weibull") / normal_reach(levels)
    persistence = np.nanmean(np.append(np.sign(scores[1:]) * np.sign(scores[:-1]), 0))
    allowance = 1 + DRIFT_ALLOWANCE * max(0, persistence)
    reach: Floats = np.maximum(factors, 0.05) * allowance * normal_reach(LEVELS)
    return reach
