"""Two levels of mixture: each component that EM found is replaced by bagged structures."""

from collections.abc import Callable, Sequence

import numpy as np

from arbormix_worker.arrays import Floats
from arbormix_worker.learn.em import Clustering
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.tasks.runner import Pending, Runner
from arbormix_worker.tasks.sample import Sample

Bagger = Callable[[Runner, Sample, int], Pending[list[Structure]]]
"""Gives the structures for one component, from its weighted rows and its index."""


def bag_components(runner: Runner, clustering: Clustering, bag: Bagger) -> Pending[Ensemble]:
    bags = []
    for index, sample in enumerate(clustering.samples):
        with runner.step(1 / len(clustering.samples)):
            bags.append(bag(runner, sample, index))
    row_weights = tuple(sample.weights for sample in clustering.samples)
    return runner.submit(_nest, bags, clustering.weights, row_weights)


def _nest(
    bags: Sequence[list[Structure]], weights: Floats, row_weights: Sequence[Floats | None]
) -> Ensemble:
    size = len(bags[0])
    factors = [own for own in row_weights for _ in range(size)]
    return Ensemble([one for bag in bags for one in bag], np.repeat(weights / size, size), factors)
