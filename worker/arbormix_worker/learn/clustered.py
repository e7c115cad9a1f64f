"""Each tree scores only the pairs within clusters of variables, and between neighbouring ones."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from arbormix.methods import Clustered
from arbormix_worker.arrays import Indices
from arbormix_worker.learn.learned import Learned, even_mixture
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.forests import Edges, join, orient, spanning_forest
from arbormix_worker.pairs.scan import sweep_across, sweep_within
from arbormix_worker.pairs.scorer import Scorer
from arbormix_worker.pairs.sieve import Sieve, Wanted, critical_weights
from arbormix_worker.tasks.loading import load_scorer
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample

_STRIPES = 256
"""Clusters are dealt into this many stripes, as the first are by far the largest."""

_FEWEST_TO_SWEEP = 16


class Clusters(NamedTuple):
    """Each variable's cluster, and for each cluster the later ones that hold its neighbours."""

    cluster_of: Indices
    neighbouring: list[Indices]


def learn(runner: Runner, sample: Sample, options: Clustered) -> Learned:
    find = partial(_find_forest, sample=sample, options=options)
    with runner.step(1, "clustering and scanning"):
        trees = runner.each(find, range(options.trees), _seconds(sample))
    return even_mixture(runner, sample, trees, options)


def draw_clusters(sample: Sample, options: Clustered, index: int) -> Clusters:
    """Let random centres claim, in turn, the variables left that depend on them."""
    scorer, rng = load_scorer(sample), np.random.default_rng((options.seed, index))
    n_seen = scorer.n_seen
    joins, nears = (
        critical_weights(alpha, int(n_seen.max()))
        for alpha in (options.cluster_alpha, options.neighbour_alpha)
    )
    # A constant has no weight with anything, and stays in no cluster.
    left = np.flatnonzero(n_seen > 1).astype(np.int32)
    cluster_of, neighbours = np.full(len(n_seen), -1, np.int32), list[Indices]()
    while len(left):
        centre = left[rng.integers(len(left))]
        weights = scorer.score(np.full_like(left, centre), left)
        joining = (weights > joins[n_seen[centre], n_seen[left]]) | (left == centre)
        cluster_of[left[joining]] = len(neighbours)
        neighbours.append(left[~joining & (weights > nears[n_seen[centre], n_seen[left]])])
        left = left[~joining]
    return Clusters(cluster_of, [np.unique(cluster_of[own]) for own in neighbours])


def _seconds(sample: Sample) -> float:
    return (
        2 * sample.scan_seconds + 1e-4 * min(sample.n_variables, 2000) + 1e-5 * sample.n_variables
    )


def _find_forest(
    runner: Runner, index: int, sample: Sample, options: Clustered
) -> Pending[Structure]:
    clusters = runner.submit(draw_clusters, sample, options, index)
    forests = runner.map(_scan, range(_STRIPES), _seconds(sample) / _STRIPES, sample, clusters)
    return runner.submit(_merge, forests, sample.n_variables)


def _scan(stripes: Sequence[int], sample: Sample, clusters: Clusters) -> list[Edges]:
    scorer, (cluster_of, neighbouring) = load_scorer(sample), clusters
    sieve = Sieve(Wanted(), scorer.n_seen, None)
    for stripe in stripes:
        for cluster in range(stripe, len(neighbouring), _STRIPES):
            is_near = np.zeros(len(neighbouring) + 1, bool)
            is_near[neighbouring[cluster]] = True
            members, near = (
                np.flatnonzero(mask).astype(np.int32)
                for mask in (cluster_of == cluster, is_near[cluster_of])
            )
            _pour(scorer, members, near, sieve)
    return [sieve.found().forest]


def _pour(scorer: Scorer, members: Indices, near: Indices, sieve: Sieve) -> None:
    if len(members) >= _FEWEST_TO_SWEEP:
        sweep_within(scorer, members, sieve)
        sweep_across(scorer, members, near, sieve)
        return
    for place, member in enumerate(members):
        others = np.concatenate([members[:place], near])
        same = np.full_like(others, member)
        sieve.pour(Edges(same, others, scorer.score(same, others)))


def _merge(forests: Sequence[Edges], n_variables: int) -> Structure:
    return orient(spanning_forest(join(forests), n_variables), n_variables)
