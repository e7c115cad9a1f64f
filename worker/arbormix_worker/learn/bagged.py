"""Bagged trees: one Chow-Liu structure for each bootstrap replicate, with equal weights."""

from collections.abc import Sequence
from functools import partial

from arbormix.methods import Bagged
from arbormix_worker.learn.chow_liu import find_tree
from arbormix_worker.learn.learned import Learned, even_mixture, evenly, first, fit
from arbormix_worker.models.distribution import Distribution
from arbormix_worker.models.structure import Structure
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample


def learn(runner: Runner, sample: Sample, options: Bagged) -> Learned:
    with runner.step(1, "scanning replicates"):
        trees = bootstrap_trees(runner, sample, options.trees, (options.seed,))
    if options.parameters == "full":
        return even_mixture(runner, sample, trees, options)
    distribution = runner.submit(_fit_to_replicates, sample, trees, options)
    return Learned(distribution, runner.submit(first, trees))


def bootstrap_trees(
    runner: Runner, sample: Sample, n_trees: int, stream: tuple[int, ...]
) -> Pending[list[Structure]]:
    find = partial(_find_replicate_tree, sample=sample, stream=stream)
    return runner.each(find, range(n_trees), sample.scan_seconds)


def _find_replicate_tree(
    runner: Runner, index: int, sample: Sample, stream: tuple[int, ...]
) -> Pending[Structure]:
    return find_tree(runner, sample.replicate(*stream, index))


def _fit_to_replicates(sample: Sample, trees: Sequence[Structure], options: Bagged) -> Distribution:
    weights = [sample.replicate(options.seed, index).weights for index in range(len(trees))]
    return fit(sample, evenly(trees)._replace(row_factors=weights), options)
