"""Meilă and Jordan's mixture: responsibilities alternate with one structure a component."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from arbormix.methods import Em, Options
from arbormix_worker.arrays import Floats
from arbormix_worker.learn.chow_liu import find_tree
from arbormix_worker.learn.duplicates import fold_duplicates
from arbormix_worker.learn.latent_classes import latent_classes
from arbormix_worker.learn.learned import Learned, fit
from arbormix_worker.learn.responsibilities import coarsened, expect, mixture_weights, soft_start
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.table import Table
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample

STARTS = 4
TRIAL_ITERATIONS = 5
MOST_ITERATIONS = 100
TOLERANCE = 1e-4
"""EM has converged when no share moves more than this, or the log-likelihood by this fraction."""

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
    """(components, rows) responsibilities, and the mixture that gave them."""

    shares: Floats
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
    n_starts: int = STARTS,
) -> Clustering:
    """Try several starts for a few iterations, and run the likeliest until it converges."""
    folded, place = fold_duplicates(runner, sample)
    loop = Loop(folded, n_components, options, find, find_seconds or folded.scan_seconds)
    starts = range(n_starts if n_components > 1 else 1)
    with runner.step(0.6, "trying starts of EM"):
        trials = runner.each(loop.try_start, starts, TRIAL_ITERATIONS * loop.seconds)
        run, n_discarded = runner.result(runner.submit(_likeliest, trials))
    with runner.step(1, "iterating EM"):
        if not run.converged:
            finish = partial(loop.iterate, until=MOST_ITERATIONS)
            (run,) = runner.result(runner.each(finish, [run], MOST_ITERATIONS / 4 * loop.seconds))
    return Clustering(
        runner.submit(list, run.structures),
        [sample.reweighted(shares[place]) for shares in run.shares],
        mixture_weights(run.shares, folded.row_weights),
        {
            "converged": run.converged,
            "iterations": run.iterations,
            "iterations_of_all_starts": run.iterations + n_discarded,
        },
    )


def iteration_seconds(sample: Sample, n_components: int, find_seconds: float) -> float:
    """A rough time for one iteration on one core."""
    a_row = 2e-7 + 1e-9 * sample.n_variables
    return n_components * (find_seconds + 1e-3 + a_row * sample.header.n_rows)


@dataclass(frozen=True)
class Loop:
    sample: Sample
    n_components: int
    options: Options
    find: Finder
    find_seconds: float

    @property
    def seconds(self) -> float:
        return iteration_seconds(self.sample, self.n_components, self.find_seconds)

    def try_start(self, runner: Runner, index: int) -> Pending[Run]:
        start = runner.submit(_start, self.sample, self.n_components, self.options.seed, index)
        return self.iterate(runner, Run(runner.result(start)), TRIAL_ITERATIONS)

    def iterate(self, runner: Runner, run: Run, until: int) -> Pending[Run]:
        while run.iterations < until and not run.converged:
            # Most runs end long before `until`, so the first iterations count for most.
            with runner.step(1 / (run.iterations + 1) / np.log(2 * until + 1)):
                run = self.step(runner, run)
        return runner.submit(Run, *run)

    def step(self, runner: Runner, run: Run) -> Run:
        fits = runner.each(self._maximise, list(run.shares), self.seconds / self.n_components)
        structures, log_likelihoods = zip(*runner.result(fits), strict=True)
        shares, mean = expect(np.array(log_likelihoods), run.shares, self.sample.row_weights)
        settled = np.abs(shares - run.shares).max() < TOLERANCE
        # A density has no natural scale, as it depends on the units.
        scale = -mean if self.sample.header.kind == "discrete" else self.sample.n_variables
        converged = bool(settled or mean - run.log_likelihood <= TOLERANCE * scale)
        return Run(shares, structures, mean, run.iterations + 1, converged)

    def _maximise(self, runner: Runner, shares: Floats) -> Pending[tuple[Structure, Floats]]:
        structure = self.find(runner, self.sample.reweighted(coarsened(shares)))
        return runner.submit(_score, self.sample, shares, structure, self.options)


def _start(sample: Sample, n_components: int, seed: int, index: int) -> Floats:
    """Random shares. In a discrete table, every other start leans towards latent classes."""
    rng = np.random.default_rng((seed, index))
    shares = soft_start(n_components, sample.header.n_rows, rng)
    if sample.header.kind == "discrete" and n_components > 1 and index % 2 == 0:
        shares *= latent_classes(sample, n_components, rng) + 1e-3
    leaning: Floats = shares / shares.sum(axis=0) * (sample.row_weights > 0)
    return leaning


def _score(
    sample: Sample, shares: Floats, structure: Structure, options: Options
) -> tuple[Structure, Floats]:
    """Fit a component to its shares of the rows, and give its log-likelihood of every row."""
    own = table = load_table(sample)
    (rows,) = np.nonzero(shares)
    # A continuous component takes its prior from all rows; counts need only the component's own.
    if table.n_states is not None and len(rows) < table.n_rows / 2:
        own = Table(table.values.take(rows, axis=1), table.n_states, sample.row_weights[rows])
        shares = shares[rows]
    ensemble = Ensemble([structure], np.ones(1), [shares])
    component = fit_distribution(own, ensemble, pseudocount=options.pseudocount)
    return structure, component.component_log_likelihoods(table.values.T)[0]


def _likeliest(runs: Sequence[Run]) -> tuple[Run, int]:
    """The best run, and how many iterations the others took."""
    best = max(runs, key=lambda run: run.log_likelihood)
    return best, sum(run.iterations for run in runs) - best.iterations
