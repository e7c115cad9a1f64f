"""How well a model does on rows that it has not seen, beside simple baselines."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from arbormix.errors import InvalidInputError
from arbormix.variables import MISSING
from arbormix_worker.arrays import Array, Bools, Codes, Floats
from arbormix_worker.backtest import LEVEL, backtest
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.model import Model

HIDDEN_SHARE = 0.1

_CELLS_AT_ONCE = 1 << 22
_TIE = 1e-9
_SKEW = 1.0
"""Nats a variable by which the mean log-likelihood may lie below the median without a remark."""

_BASELINES = {
    "independent": "independent columns",
    "tree": "a single tree",
    "interpolation": "interpolation in time",
}
_FITS = {"log_likelihood": 1, "imputation_accuracy": 1}
_ERRORS = {"rmse": -1, "outage_rmse": -1}

Scores = dict[str, dict[str, float]]


class Evaluation(NamedTuple):
    """`scores[name][measure]`, for "model" and each baseline, and what they say in words."""

    scores: Scores
    summary: str


def evaluate(model: Model, rows: Array, seed: int) -> Evaluation:
    """Score the rows. The seed chooses the cells that are hidden and then imputed."""
    discrete = model.variables.kind == "discrete"
    if (rows == MISSING if discrete else np.isnan(rows)).all():
        raise InvalidInputError("evaluate needs rows with at least one observed value")
    if not discrete:
        scores = backtest(model, rows, seed)
        remarks = _summary(scores, _ERRORS), _spread(scores), *_outliers(model.distribution, rows)
        return Evaluation(scores, " ".join(remarks))
    scored = {"model": model.distribution, **model.baselines}
    scores = {name: _discrete_scores(each, rows, seed) for name, each in scored.items()}
    return Evaluation(scores, _summary(scores, _FITS))


def _discrete_scores(distribution: Distribution, rows: Codes, seed: int) -> dict[str, float]:
    log_likelihood, n_right, n_hidden = 0.0, 0, 0
    for piece, hidden in _hide(rows, seed):
        each_row = distribution.log_likelihood(piece)
        log_likelihood += float(each_row.sum())
        n_right += _count_right(distribution, piece, hidden, each_row)
        n_hidden += int(hidden.sum())
    return {"log_likelihood": log_likelihood / len(rows), "imputation_accuracy": n_right / n_hidden}


def _hide(rows: Codes, seed: int) -> Iterator[tuple[Codes, Bools]]:
    """Pieces of the rows, each with a mask of the observed cells to hide: one at least."""
    rng = np.random.default_rng(seed)
    for piece in np.array_split(rows, min(len(rows), -(-rows.size // _CELLS_AT_ONCE))):
        draws = np.where(piece == MISSING, np.nan, rng.random(piece.shape, np.float32))
        yield piece, draws <= max(HIDDEN_SHARE, np.fmin.reduce(draws, axis=None))


def _count_right(distribution: Distribution, rows: Codes, hidden: Bools, scores: Floats) -> int:
    """A row that is impossible even with its cells hidden gets none of them right."""
    shown = np.where(hidden, MISSING, rows)
    if np.isinf(scores).any():
        possible = np.isfinite(distribution.log_likelihood(shown))
        shown, rows, hidden = shown[possible], rows[possible], hidden[possible]
    return int((distribution.impute(shown).rows == rows)[hidden].sum())


def _spread(scores: Scores) -> str:
    own = scores["model"]
    held = f"Its {LEVEL:.0%} intervals hold {own['coverage']:.0%} of the hidden values."
    if own["log_likelihood"] < scores.get("independent", own)["log_likelihood"] - _TIE:
        return f"{held} Its log-likelihood is below that of independent columns."
    return held


def _outliers(distribution: Distribution, rows: Floats) -> Iterator[str]:
    """One row in which exact copies part, or a constant moves, can outweigh all the others."""
    each_row = distribution.log_likelihood(rows)
    median, worst = np.median(each_row), each_row.argmin()
    if each_row.mean() < median - _SKEW * rows.shape[1]:
        yield (
            f"The worst rows decide the mean log-likelihood: the median is {median:.6g}, and row "
            f"{worst}, counting from 0, has {each_row[worst]:.6g}; anomalies shows why."
        )


def _summary(scores: Scores, signs: Mapping[str, int]) -> str:
    """`signs` has the measures to compare: 1 if higher is better, and -1 if lower is."""
    own = scores["model"]
    baselines = {
        _BASELINES.get(name, name): each for name, each in scores.items() if name != "model"
    }
    if not baselines:
        return "The model has no baselines to be compared with."
    losses = [
        f"{name} in {measure.replace('_', ' ')} ({each[measure]:.6g} against {own[measure]:.6g})"
        for name, each in baselines.items()
        for measure, sign in signs.items()
        if sign * (each[measure] - own[measure]) > _TIE * max(sign, abs(own[measure]))
    ]
    if losses:
        return f"A baseline wins on these rows: {'; '.join(losses)}."
    *most, last = baselines
    beaten = f"{', '.join(most)} and {last}" if most else last
    return f"On these rows the model is at least as good as {beaten}."
