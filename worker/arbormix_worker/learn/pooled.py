"""Pooled trees: one loopy, walk-summable Gaussian from the average of bagged trees' precisions."""

from collections.abc import Sequence

from arbormix.methods import Pooled
from arbormix_worker.learn.bagged import bootstrap_trees
from arbormix_worker.learn.holdout import split
from arbormix_worker.learn.learned import Learned, evenly, first
from arbormix_worker.models.gaussian.fit import fit_gaussian
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from arbormix_worker.models.gaussian.sparse.pooling import pool
from arbormix_worker.models.structure import Structure
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.runner import Runner
from arbormix_worker.tasks.sample import Sample


def learn(runner: Runner, sample: Sample, options: Pooled) -> Learned:
    with runner.step(1, "scanning replicates"):
        structures = bootstrap_trees(runner, sample, options.trees, (options.seed,))
    trees, sides = runner.submit(_fit, sample, structures), split(sample, options.seed)
    rehearsed = sides and runner.submit(_fit, sides.training, structures)
    return Learned(
        runner.submit(pool, trees),
        runner.submit(first, structures),
        rehearsal=runner.submit(pool, rehearsed) if rehearsed else None,
        topology=runner.submit(GaussianMixture.topology, trees),
    )


def _fit(sample: Sample, structures: Sequence[Structure]) -> GaussianMixture:
    return fit_gaussian(load_table(sample), evenly(structures))
