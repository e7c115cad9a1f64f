"""The default method on continuous tables: whichever model predicts held-out values best.

Likelihood would choose badly here. It rewards a tight fit to near-copies, while users ask for some
variables given others.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from arbormix.methods import Auto, ChowLiu, Em, Options, Skeleton
from arbormix_worker.learn import chow_liu, em, skeleton
from arbormix_worker.learn.continuous.search import (
    Search,
    default_budget,
    factor_counts,
    fitter_of,
    learn_settings,
    most_factors,
    trials_of,
)
from arbormix_worker.learn.continuous.trials import Score, Trials
from arbormix_worker.learn.holdout import Split, split
from arbormix_worker.learn.learned import Learned, evenly, fit_one
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.gaussian.factors import Settings
from arbormix_worker.models.gaussian.fit import fit_gaussian
from arbormix_worker.models.gaussian.topology import Topology
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.sieve import Found, Wanted
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs

_MIXTURE_SCAN_SECONDS = 0.02
_MOST_MIXTURES = 4
_ROWS_A_COMPONENT = 30
_LEARNERS: dict[str, Callable[[Runner, Sample, Any], Learned]] = {
    "chow_liu": chow_liu.learn,
    "skeleton": skeleton.learn,
    "em": em.learn,
}


class _Tried(NamedTuple):
    options: Options
    score: Score
    rehearsal: Pending[Distribution]


def learn(runner: Runner, sample: Sample, options: Auto) -> Learned:
    """Whatever wins, the model's edges are those of bootstrap trees of the table itself."""
    bagging = Skeleton(seed=options.seed, trees=50 if _is_small(sample) else 20, alpha=1)
    with runner.step(0.2, "scanning pairs"):
        found = scan_pairs(runner, sample, Wanted(neighbours=bagging.neighbours, alpha=1))
    with runner.step(0.1, "growing trees"):
        trees = skeleton.skeleton_trees(runner, sample, found, bagging)
    topology = runner.submit(_topology, sample, trees)
    tree = runner.submit(chow_liu.spanning_tree, found, sample.n_variables)
    if sides := split(sample, options.seed):
        return _choose(runner, sample, sides, found, tree, options)._replace(topology=topology)
    distribution = runner.submit(fit_one, sample, tree, options)
    return Learned(distribution, None, {"chosen": {"method": "chow_liu"}}, topology=topology)


def _choose(
    runner: Runner,
    sample: Sample,
    sides: Split,
    found: Pending[Found],
    tree: Pending[Structure],
    options: Auto,
) -> Learned:
    budget, most = options.budget or default_budget(sample), most_factors(sample)
    trials = runner.submit(trials_of, sample, sides, tree, options.seed)
    training = fitter_of(runner, sides.training, found, tree, most, trials)
    n_trees = int(np.clip(budget // 4, 1, _MOST_MIXTURES if _is_small(sides.training) else 1))
    search = Search(runner, training, trials, factor_counts(most), budget - n_trees)
    with runner.step(0.5, "trying factors"):
        if search.budget:
            search.run(ridge=True)
    with runner.step(0.1, "trying trees and mixtures"):
        n_trees = 1 if search.noiseless else n_trees
        tried = _try_trees(runner, sides.training, tree, trials, options.seed, n_trees)
    listed = [_described(each.options) | {"error": each.score.loss} for each in tried]
    listed += [
        {"method": "factor_tree", **settings._asdict(), "error": score.loss}
        for settings, score in search.scores.items()
    ]
    rival = min(tried, key=lambda each: search.rank(each.score))
    if search.scores and (
        search.noiseless or search.rank(search.scores[search.best]) < search.rank(rival.score)
    ):
        whole = fitter_of(runner, sample, found, tree, most, trials, search.noiseless)
        learned = learn_settings(runner, whole, training, search.best, tree)
        chosen = {"method": "factor_tree"} | {name: learned.info[name] for name in Settings._fields}
    else:
        if rival is tried[0]:
            distribution = runner.submit(fit_one, sample, tree, options)
        else:
            distribution = _LEARNERS[rival.options.method](runner, sample, rival.options)[0]
        learned = Learned(distribution, tree, rehearsal=rival.rehearsal)
        chosen = _described(rival.options)
    return learned._replace(info={**learned.info, "chosen": chosen, "candidates": listed})


def _try_trees(
    runner: Runner,
    training: Sample,
    tree: Pending[Structure],
    trials: Pending[Trials],
    seed: int,
    budget: int,
) -> list[_Tried]:
    """One tree and, where they are cheap, mixtures: ever larger ones while they gain."""

    def judged(options: Options, distribution: Pending[Distribution]) -> _Tried:
        score = runner.result(runner.submit(Trials.score, trials, distribution))
        return _Tried(options, score, distribution)

    if not _is_small(training):
        return [judged(ChowLiu(), runner.submit(fit_one, training, tree, ChowLiu()))]
    most = training.header.n_rows // _ROWS_A_COMPONENT
    mixtures = [Em(seed=seed, components=count) for count in (3, 8) if count <= most]
    tried: list[_Tried] = []
    for options in [ChowLiu(), Skeleton(seed=seed, trees=10), *mixtures][:budget]:
        with runner.step(0.25):
            tried.append(judged(options, _LEARNERS[options.method](runner, training, options)[0]))
        if options in mixtures and tried[-1].score.loss > tried[0].score.loss:
            break
    return tried


def _is_small(sample: Sample) -> bool:
    return sample.scan_seconds < _MIXTURE_SCAN_SECONDS


def _described(options: Options) -> dict[str, Any]:
    return options.model_dump(exclude={"seed", "pseudocount", "transform"})


def _topology(sample: Sample, trees: Sequence[Structure]) -> Topology:
    return fit_gaussian(load_table(sample), evenly(trees)).topology()
