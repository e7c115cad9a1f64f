"""Meilă and Jordan's mixture: responsibilities alternate with one structure a component."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from arbormix.methods import Em, Options
from arbormix_worker.arrays import Floats
from arbormix_worker.learn.chow_liu import find_tree
from arbormix_worker.learn.learned import Learned, evenly, fit
from arbormix_worker.learn.responsibilities import coarsened, expect, soft_start
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample

STARTS = 3
TRIAL_ITERATIONS = 6
MOST_ITERATIONS = 60
TOLERANCE = 1e-4
"""EM has converged when an iteration gains less than this share of the log-likelihood."""

Finder = Callable[[Runner, Sample], Pending[Structure]]


class Clustering(NamedTuple):
    """What EM found. Component k has the rows of `samples[k]`; `info` is for `model.info`."""

    structures: Pending[list[Structure]]
    samples: list[Sample]
    weights: Floats
    info: Mapping[str, Any]

    def ensemble(self, runner: Runner) -> Pending[Ensemble]:
        row_weights = [sample.weights for sample in self.samples]
        return runner.submit(Ensemble, self.structures, self.weights, tuple(row_weights))


class Run(NamedTuple):
    """`responsibilities` is (components, rows). The log-likelihood is the mean of the rows'."""

    responsibilities: Floats
    structures: Sequence[Structure] = ()
    log_likelihood: float = -np.inf
    iterations: int = 0
    converged: bool = False


def learn(runner: Runner, sample: Sample, options: Em) -> Learned:
    with runner.step(0.95):
        found = find_mixture(runner, sample, options.components, options)
    with runner.step(1, "scanning pairs"):
        tree = find_tree(runner, sample)
    return Learned(runner.submit(fit, sample, found.ensemble(runner), options), tree, found.info)


def find_mixture(
    runner: Runner,
    sample: Sample,
    n_components: int,
    options: Options,
    find: Finder = find_tree,
    find_seconds: float | None = None,
) -> Clustering:
    """Try several starts for a few iterations, and run the likeliest until it converges."""
    loop = Loop(sample, n_components, options, find, find_seconds or sample.scan_seconds)
    starts = range(STARTS if n_components > 1 else 1)
    with runner.step(0.6, "trying starts of EM"):
        trials = runner.each(loop.try_start, starts, TRIAL_ITERATIONS * loop.seconds)
        best = runner.submit(_likeliest, trials)
        runner.wait([best])
    with runner.step(1, "iterating EM"):
        finish = partial(loop.iterate, until=MOST_ITERATIONS)
        finished = runner.each(finish, [runner.result(best)], loop.seconds)
        (run,) = runner.result(finished)
    samples = [sample.reweighted(shares) for shares in run.responsibilities]
    totals = run.responsibilities @ sample.row_weights
    info = {"converged": run.converged, "iterations": run.iterations, "starts": len(starts)}
    return Clustering(runner.submit(list, run.structures), samples, totals / totals.sum(), info)


@dataclass(frozen=True)
class Loop:
    sample: Sample
    n_components: int
    options: Options
    find: Finder
    find_seconds: float

    @property
    def seconds(self) -> float:
        """A rough time for one iteration on one core."""
        cells = self.sample.n_variables * self.sample.header.n_rows
        return self.n_components * (self.find_seconds + 1e-3 + 2e-9 * cells)

    def try_start(self, runner: Runner, index: int) -> Pending[Run]:
        rng = np.random.default_rng((self.options.seed, index))
        start = soft_start(self.n_components, self.sample.header.n_rows, rng)
        return self.iterate(runner, Run(start), TRIAL_ITERATIONS)

    def iterate(self, runner: Runner, run: Run, until: int) -> Pending[Run]:
        while run.iterations < until and not run.converged:
            with runner.step(1 / until):
                run = self._step(runner, run)
        return runner.submit(Run, *run)

    def _step(self, runner: Runner, run: Run) -> Run:
        seconds = self.seconds / self.n_components
        fits = runner.result(runner.each(self._maximise, list(run.responsibilities), seconds))
        structures, log_likelihoods = zip(*fits, strict=True)
        shares, mean = expect(
            np.array(log_likelihoods), run.responsibilities, self.sample.row_weights
        )
        settled = np.abs(shares - run.responsibilities).max() < TOLERANCE
        converged = bool(settled or mean - run.log_likelihood <= TOLERANCE * abs(mean))
        return Run(shares, structures, mean, run.iterations + 1, converged)

    def _maximise(self, runner: Runner, shares: Floats) -> Pending[tuple[Structure, Floats]]:
        structure = self.find(runner, self.sample.reweighted(coarsened(shares)))
        return runner.submit(_score, self.sample.reweighted(shares), structure, self.options)


def _score(sample: Sample, structure: Structure, options: Options) -> tuple[Structure, Floats]:
    table = load_table(sample)
    component = fit_distribution(table, evenly([structure]), pseudocount=options.pseudocount)
    return structure, component.component_log_likelihoods(table.values.T)[0]


def _likeliest(runs: Sequence[Run]) -> Run:
    return max(runs, key=lambda run: run.log_likelihood)
