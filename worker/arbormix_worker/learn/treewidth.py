"""Networks of bounded treewidth, which may be bagged, and mixed by EM."""

from functools import partial

from arbormix.methods import Treewidth
from arbormix_worker.learn.chow_liu import find_tree, spanning_tree
from arbormix_worker.learn.em import find_mixture
from arbormix_worker.learn.learned import Learned, even_mixture, fit
from arbormix_worker.learn.nesting import bag_components
from arbormix_worker.learn.wide.limits import Limits, limits_for
from arbormix_worker.learn.wide.search import (
    SCAN,
    Start,
    assemble,
    find_network,
    network_seconds,
    start_from,
)
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.sieve import Found
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs


def learn(runner: Runner, sample: Sample, options: Treewidth) -> Learned:
    limits = limits_for(sample.n_variables, options.width, options.components * options.trees)
    if options.components > 1:
        return _learn_by_em(runner, sample, limits, options)
    searching = options.trees * network_seconds(sample, options.width)
    with runner.step(sample.scan_seconds / (sample.scan_seconds + searching), "scanning pairs"):
        found = scan_pairs(runner, sample, SCAN)
    with runner.step(1, "choosing parents"):
        structures = networks(runner, sample, found, limits, options.trees, (options.seed,))
    tree = runner.submit(spanning_tree, found, sample.n_variables)
    return even_mixture(runner, sample, structures, options)._replace(tree=tree)


def _learn_by_em(runner: Runner, sample: Sample, limits: Limits, options: Treewidth) -> Learned:
    def bag(runner: Runner, own: Sample, index: int) -> Pending[list[Structure]]:
        with runner.step(0.3):
            found = scan_pairs(runner, own, SCAN)
        return networks(runner, own, found, limits, options.trees, (options.seed, index))

    with runner.step(0.8):
        find = partial(quick_network, limits=limits)
        seconds = sample.scan_seconds + network_seconds(sample, options.width) / 5
        clustering = find_mixture(runner, sample, options.components, options, find, seconds)
    with runner.step(0.15, "choosing parents"):
        ensemble = bag_components(runner, clustering, bag)
    with runner.step(1, "scanning pairs"):
        tree = find_tree(runner, sample)
    return Learned(runner.submit(fit, sample, ensemble, options), tree, clustering.info)


def quick_network(runner: Runner, sample: Sample, limits: Limits) -> Pending[Structure]:
    """A network whose arcs follow the order of the Chow-Liu tree, for loops that need many."""
    start = runner.submit(start_from, scan_pairs(runner, sample, SCAN), sample.n_variables)
    return runner.submit(assemble, sample, start, limits)


def networks(
    runner: Runner,
    sample: Sample,
    found: Pending[Found],
    limits: Limits,
    count: int,
    stream: tuple[int, ...],
) -> Pending[list[Structure]]:
    """`bagged_networks` on one scan's candidates."""
    start = runner.submit(start_from, found, sample.n_variables)
    return bagged_networks(runner, sample, start, limits, count, stream)


def bagged_networks(
    runner: Runner,
    sample: Sample,
    start: Pending[Start],
    limits: Limits,
    count: int,
    stream: tuple[int, ...],
) -> Pending[list[Structure]]:
    """The network of all rows, and then those of bootstrap replicates."""
    find = partial(_find_replicate_network, sample=sample, limits=limits, stream=stream)
    return runner.each(find, range(count), network_seconds(sample, limits.width), start)


def _find_replicate_network(
    runner: Runner,
    index: int,
    start: Pending[Start],
    sample: Sample,
    limits: Limits,
    stream: tuple[int, ...],
) -> Pending[Structure]:
    return find_network(
        runner, sample.replicate(*stream, index) if index else sample, start, limits
    )
