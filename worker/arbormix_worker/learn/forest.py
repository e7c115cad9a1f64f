"""The forest of greatest mutual information, less a penalty for each edge."""

from collections.abc import Sequence
from math import log

import numpy as np

from arbormix.methods import Forest
from arbormix_worker.learn.chow_liu import spanning_tree
from arbormix_worker.learn.holdout import Split, held_out_log_likelihood, split
from arbormix_worker.learn.learned import Learned, fit_one
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.forests import orient
from arbormix_worker.pairs.sieve import Found, Wanted
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs

FEWEST_ROWS_TO_HOLD_OUT = 50
"""With fewer rows, BIC is a steadier guide than those held out."""

_N_CUTS = 16


def learn(runner: Runner, sample: Sample, options: Forest) -> Learned:
    n_rows, penalty = float(sample.row_weights.sum()), options.penalty
    enough = np.count_nonzero(sample.row_weights) >= FEWEST_ROWS_TO_HOLD_OUT
    if penalty == "held_out" and enough and (rows := split(sample, options.seed)):
        with runner.step(0.5, "choosing the penalty"):
            penalty = _choose_cut(runner, rows, options) / n_rows
    with runner.step(0.5, "scanning pairs"):
        found = scan_pairs(runner, sample)
    tree = runner.submit(spanning_tree, found, sample.n_variables)
    if isinstance(penalty, str):
        # Edges with more states pay more, so this forest need not lie within the tree.
        with runner.step(1, "scanning pairs"):
            found = scan_pairs(runner, sample, Wanted(penalty=max(0.0, log(n_rows) / 2)))
        penalty, cut = "bic", 0.0
    else:
        cut = penalty * n_rows
    forest = runner.submit(pruned, found, cut, sample.n_variables)
    return Learned(runner.submit(fit_one, sample, forest, options), tree, {"penalty": penalty})


def pruned(found: Found, cut: float, n_variables: int) -> Structure:
    """The edges that weigh more than `cut`."""
    return orient(found.forest.take(found.forest.weight > cut), n_variables)


def _choose_cut(runner: Runner, rows: Split, options: Forest) -> float:
    """As a weight, since chance gives unrelated pairs the same weight at any number of rows."""
    with runner.step(0.8):
        found = scan_pairs(runner, rows.training)
    cuts = runner.result(runner.submit(_cuts, found))
    seconds = 2e-3 + 3e-9 * rows.training.n_variables * rows.training.header.n_rows
    # Unsmoothed, one unseen pair of states would make every forest infinitely bad.
    smoothed = options.model_copy(update={"pseudocount": max(options.pseudocount, 0.01)})
    scores: Pending[list[float]] = runner.map(_score_cuts, cuts, seconds, found, rows, smoothed)
    return cuts[int(np.argmax(runner.result(scores)))]


def _cuts(found: Found) -> list[float]:
    """From the cut that leaves no edge down to 0, so that a tie goes to the simpler forest."""
    quantiles = np.quantile(np.append(found.forest.weight, 0), np.linspace(0, 1, _N_CUTS))
    return sorted(set(quantiles.tolist()), reverse=True)


def _score_cuts(cuts: Sequence[float], found: Found, rows: Split, options: Forest) -> list[float]:
    forests = (pruned(found, cut, rows.training.n_variables) for cut in cuts)
    fits = (fit_one(rows.training, forest, options) for forest in forests)
    return [held_out_log_likelihood(distribution, rows.held_out) for distribution in fits]
