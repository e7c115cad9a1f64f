"""One trial: a candidate learned on the training rows, and scored on the held-out rows."""

from collections.abc import Callable
from functools import cache
from math import log, log2
from typing import Any, NamedTuple

from arbormix.methods import Committee, Em, Forest, Options, Patchwork, Skeleton, Treewidth
from arbormix_worker.learn import patchwork, treewidth
from arbormix_worker.learn.chow_liu import spanning_tree
from arbormix_worker.learn.committee import committee
from arbormix_worker.learn.em import find_mixture
from arbormix_worker.learn.forest import pruned
from arbormix_worker.learn.holdout import Split, held_out_log_likelihood
from arbormix_worker.learn.learned import even_mixture, fit, fit_one
from arbormix_worker.learn.skeleton import dependent, skeleton_trees
from arbormix_worker.learn.wide.limits import limits_for
from arbormix_worker.models.discrete.mixture import DiscreteMixture
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.sieve import Found, Wanted
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample

SHARED_SCAN = Wanted(neighbours=16)
EM_STARTS = 2
PSEUDOCOUNTS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0, 25.0)
USUAL_PSEUDOCOUNT = 0.5
PRICE_OF_DOUBLING = 2e-4
"""A model of twice the size must have a score that is better by this fraction."""

NATS_FOR_DOUBLING = 1.0
"""It must also gain this over all the held-out rows, so that luck on a few does not pick it."""

_LEAST_PSEUDOCOUNT = 1e-9
"""Stands for 0 in scoring, where one impossible row would make all candidates equal."""


class Trial(NamedTuple):
    """`score` is the mean log-likelihood of `n_held` rows; `size` is about the model's cells."""

    candidate: Options
    pseudocount: float
    score: float
    n_held: float
    size: int

    @property
    def fitted(self) -> Options:
        return self.candidate.model_copy(update={"pseudocount": self.pseudocount})

    def merit(self) -> float:
        """The score, less the price of a model that is slower to store and to query."""
        price = NATS_FOR_DOUBLING / self.n_held - PRICE_OF_DOUBLING * self.score
        return self.score - price * log2(self.size)

    def summary(self) -> dict[str, Any]:
        return {**describe(self.fitted), "score": self.score}


def describe(options: Options) -> dict[str, Any]:
    return options.model_dump(exclude={"seed", "transform"})


def try_candidate(
    runner: Runner, parts: Split, found: Pending[Found], candidate: Options, given: float | None
) -> Pending[Trial]:
    """`found` is the shared scan of the training rows; `given` is the user's pseudocount."""
    if given is not None:
        candidate = candidate.model_copy(update={"pseudocount": given})
    model = _learn(runner, parts.training, found, candidate)
    return runner.submit(_judge, candidate, model, parts.held_out, given)


def _learn(
    runner: Runner, sample: Sample, found: Pending[Found], options: Options
) -> Pending[Distribution]:
    """What the method's own learner gives, but with no scan of its own where `found` will do."""
    match options:
        case Committee():
            return committee(runner, sample, found, options)
        case Em():
            mixture = find_mixture(runner, sample, options.components, options, n_starts=EM_STARTS)
            return runner.submit(fit, sample, mixture.ensemble(runner), options)
        case Patchwork():
            found = runner.submit(_significant, sample, found, patchwork.SCAN.alpha)
            ensemble = patchwork.patchwork(runner, sample, found, options)
            return runner.submit(fit, sample, ensemble, options)
        case Skeleton():
            structures = skeleton_trees(runner, sample, found, options)
        case Treewidth():
            limits = limits_for(sample.n_variables, options.width, options.trees)
            stream = (options.seed,)
            structures = treewidth.networks(runner, sample, found, limits, options.trees, stream)
        case _:
            return runner.submit(
                fit_one, sample, runner.submit(_tree, sample, found, options), options
            )
    return even_mixture(runner, sample, structures, options).distribution


def _tree(sample: Sample, found: Found, options: Options) -> Structure:
    if isinstance(options, Forest):
        return pruned(found, options.penalty * sample.row_weights.sum(), sample.n_variables)
    return spanning_tree(found, sample.n_variables)


def _significant(sample: Sample, found: Found, alpha: float) -> Found:
    """The whole forest, and only the neighbours that pass a test of independence."""
    return found._replace(neighbours=dependent(sample, found, alpha).neighbours)


def _judge(
    candidate: Options, model: DiscreteMixture, held_out: Sample, given: float | None
) -> Trial:
    n_held = float(held_out.row_weights.sum())

    @cache
    def score(pseudocount: float) -> float:
        smoothed = model.smoothed(max(pseudocount, _LEAST_PSEUDOCOUNT))
        return held_out_log_likelihood(smoothed, held_out)

    def merit(pseudocount: float) -> float:
        # A few rows may hold no rare event, so an unusual pseudocount has to earn its place.
        oddity = abs(log(pseudocount / USUAL_PSEUDOCOUNT))
        return score(pseudocount) * n_held - oddity

    pseudocount = _climb(merit) if given is None else given
    size = model.counts.values.size + model.steps.size * 2 ** getattr(candidate, "width", 1)
    return Trial(candidate, pseudocount, score(pseudocount), n_held, size)


def _climb(merit: Callable[[float], float]) -> float:
    """The best pseudocount, given that merit has one peak."""
    at = PSEUDOCOUNTS.index(USUAL_PSEUDOCOUNT)
    for step in (-1, 1):
        while 0 <= at + step < len(PSEUDOCOUNTS):
            if merit(PSEUDOCOUNTS[at + step]) <= merit(PSEUDOCOUNTS[at]):
                break
            at += step
    return PSEUDOCOUNTS[at]
