"""Bagging at the price of one scan: bootstrap forests within the pairs that it finds dependent."""

from collections.abc import Sequence

import numpy as np

from arbormix.methods import Skeleton
from arbormix_worker.arrays import Indices
from arbormix_worker.learn.chow_liu import spanning_tree
from arbormix_worker.learn.learned import Learned, even_mixture
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.forests import Edges, distinct_pairs, orient, spanning_forest
from arbormix_worker.pairs.sieve import Found, Wanted, critical_weights
from arbormix_worker.tasks.loading import load_scorer
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import scan_pairs

Pairs = tuple[Indices, Indices]


def learn(runner: Runner, sample: Sample, options: Skeleton) -> Learned:
    scanning = sample.scan_seconds
    resampling = options.trees * forest_seconds(sample, options.neighbours)
    with runner.step(scanning / (scanning + resampling), "scanning pairs"):
        wanted = Wanted(neighbours=options.neighbours, alpha=options.alpha)
        found = scan_pairs(runner, sample, wanted)
    with runner.step(1, "growing trees"):
        trees = skeleton_trees(runner, sample, found, options)
    return even_mixture(runner, sample, trees, options)


def skeleton_trees(
    runner: Runner, sample: Sample, found: Pending[Found], options: Skeleton
) -> Pending[list[Structure]]:
    """The Chow-Liu tree of the scan, and then the bootstrap forests."""
    pairs = runner.submit(candidates, runner.submit(dependent, sample, found, options.alpha))
    seconds = forest_seconds(sample, options.neighbours)
    forests = runner.map(_grow, range(1, options.trees), seconds, sample, pairs, options.seed)
    return runner.submit(_prepend, runner.submit(spanning_tree, found, sample.n_variables), forests)


def dependent(sample: Sample, found: Found, alpha: float) -> Found:
    """Only the edges that pass a test of independence. A spanning tree's need not."""
    n_seen = load_scorer(sample).n_seen
    critical = critical_weights(alpha, int(n_seen.max()))

    def passing(edges: Edges) -> Edges:
        return edges.take(edges.weight > critical[n_seen[edges.first], n_seen[edges.second]])

    return Found(passing(found.forest), passing(found.neighbours))


def candidates(found: Found) -> Pairs:
    """The skeleton: each variable's neighbours, and the forest."""
    first = np.concatenate([found.forest.first, found.neighbours.first])
    return distinct_pairs(first, np.concatenate([found.forest.second, found.neighbours.second]))


def forest_within(sample: Sample, pairs: Pairs) -> Structure:
    """The heaviest forest on some pairs, as `distinct_pairs` gives them."""
    edges = Edges(*pairs, load_scorer(sample).score(*pairs))
    return orient(spanning_forest(edges, sample.n_variables), sample.n_variables)


def forest_seconds(sample: Sample, pairs_a_variable: float) -> float:
    """A rough time for `forest_within`."""
    n_pairs = sample.n_variables * min(pairs_a_variable, sample.n_variables / 2)
    return 3e-4 + 3e-8 * sample.header.n_rows + n_pairs * (4e-8 + 10 * sample.pair_seconds)


def _grow(indices: Sequence[int], sample: Sample, pairs: Pairs, seed: int) -> list[Structure]:
    return [forest_within(sample.replicate(seed, index), pairs) for index in indices]


def _prepend(tree: Structure, forests: list[Structure]) -> list[Structure]:
    return [tree, *forests]
