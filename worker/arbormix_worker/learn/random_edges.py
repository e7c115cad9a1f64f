"""Each tree is the heaviest forest on its own random pairs, which are all that it scores."""

from collections.abc import Sequence

import numpy as np

from arbormix.methods import RandomEdges
from arbormix_worker.learn.learned import Learned, even_mixture
from arbormix_worker.learn.skeleton import Pairs, forest_seconds, forest_within
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.forests import distinct_pairs
from arbormix_worker.tasks.runner import Runner
from arbormix_worker.tasks.sample import Sample


def learn(runner: Runner, sample: Sample, options: RandomEdges) -> Learned:
    n_pairs = options.n_pairs(sample.n_variables)
    seconds = 2 * forest_seconds(sample, n_pairs / sample.n_variables)
    with runner.step(1, "growing trees"):
        trees = runner.map(_grow, range(options.trees), seconds, sample, n_pairs, options.seed)
    return even_mixture(runner, sample, trees, options)._replace(info={"edges": n_pairs})


def draw_pairs(n_variables: int, n_pairs: int, rng: np.random.Generator) -> Pairs:
    """Different pairs, all equally likely."""
    numbers = rng.choice(
        n_variables * (n_variables - 1) // 2, n_pairs, replace=False, shuffle=False
    )
    # On a ring of the variables, the numbers run through the pairs one step apart, then two, ...
    steps, first = np.divmod(numbers, n_variables)
    return distinct_pairs(first, (first + steps + 1) % n_variables)


def _grow(indices: Sequence[int], sample: Sample, n_pairs: int, seed: int) -> list[Structure]:
    streams = (np.random.default_rng((seed, index)) for index in indices)
    return [forest_within(sample, draw_pairs(sample.n_variables, n_pairs, rng)) for rng in streams]
