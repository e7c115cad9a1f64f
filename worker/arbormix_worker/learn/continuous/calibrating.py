"""Measuring a model's intervals against rows that it has not seen."""

from collections.abc import Sequence

import numpy as np

from arbormix_worker.arrays import Bools, Floats
from arbormix_worker.learn.continuous.trials import Trials
from arbormix_worker.models.gaussian.calibration import LEVELS, Calibration, count_terms
from arbormix_worker.models.gaussian.continuous import Continuous, normal_reach

SHARES = (0.05, 0.2, 0.5, 0.8, 1.0)

_SUM_SIZES = np.array([1 / 3, 2 / 3, 1])
"""Sums have as many terms as these powers of the number of hidden variables."""

_SUMS_A_SIZE = 8
_CERTAIN = 1e-4
"""Copies are known to within this share of their spread, and say nothing of other variables."""


def calibrate(model: Continuous, trials: Trials, shares: Sequence[float] = SHARES) -> Calibration:
    """`model` must not have seen the rows of `trials`."""
    measured = zip(*(_measure(model, trials, share) for share in shares), strict=True)
    return Calibration(*map(np.array, measured))


def _measure(model: Continuous, trials: Trials, share: float) -> tuple[Floats, ...]:
    """One line of a `Calibration`."""
    singles, sums, shares, wide = [], [], [], len(trials.scale) > 256
    for hidden in trials.masks(share):
        rows = trials.shown(hidden, alike=wide)
        mean, variance = model.moments(rows)
        errors, sd = np.where(hidden, trials.truth - mean, np.nan), np.sqrt(variance)
        uncertain = ~np.isnan(errors) & (sd > _CERTAIN * trials.scale)
        singles.append(errors[uncertain] / sd[uncertain])
        sums.append(_try_sums(model, np.where(hidden, np.nan, mean), errors, hidden, trials))
        shares.append(np.isnan(rows).mean())
    n_terms, sum_errors = zip(*sums, strict=True)
    at_90 = [_reach(np.concatenate(each))[2] for each in zip(*sum_errors, strict=True)]
    factors = np.array(at_90) / normal_reach(LEVELS[2])
    n_terms_met = np.maximum.accumulate(np.mean(n_terms, axis=0))
    return np.mean(shares), _reach(np.concatenate(singles)), n_terms_met, factors


def _try_sums(
    model: Continuous, rows: Floats, errors: Floats, hidden: Bools, trials: Trials
) -> tuple[list[float], list[Floats]]:
    """For each size: the count of terms, and the errors of such sums in standard deviations."""
    (unknown,) = np.nonzero(hidden)
    sizes = np.rint(len(unknown) ** _SUM_SIZES).astype(int)
    weights = np.zeros((len(sizes), _SUMS_A_SIZE, len(hidden)))
    for own, size in zip(weights, sizes, strict=True):
        for line, start in enumerate(np.linspace(0, len(unknown) - size, _SUMS_A_SIZE, dtype=int)):
            own[line, unknown[start : start + size]] = 1
    lines = weights.reshape(-1, len(hidden))
    _, variance = model.sums(lines, rows)
    # A term with no true value has no error, so the others stand for it.
    known = ~np.isnan(errors) @ lines.T / lines.sum(axis=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        scores = np.nan_to_num(errors) @ lines.T / np.sqrt(variance * known)
    counts = [np.mean([count_terms(line * trials.tree.scale) for line in own]) for own in weights]
    return counts, [part[np.isfinite(part)] for part in np.hsplit(scores, len(sizes))]


def _reach(scores: Floats) -> Floats:
    """What holds each level of the scores. Levels that too few reach follow a normal's shape."""
    levels = np.minimum(LEVELS, 1 - 3 / max(len(scores), 1))
    if levels[0] < LEVELS[0]:
        return normal_reach(LEVELS)
    sizes = np.abs(scores[:: len(scores) // 500_000 + 1])
    factors = np.quantile(sizes, levels, method="weibull") / normal_reach(levels)
    reach: Floats = np.maximum(factors, 0.05) * normal_reach(LEVELS)
    return reach
