import numpy as np

from arbormix_worker.learn.learned import evenly
from arbormix_worker.models.gaussian.fit import fit_gaussian
from arbormix_worker.models.gaussian.sparse.pooling import pool
from arbormix_worker.models.structure import Structure
from arbormix_worker.table import Table
from tests.sparse.examples import absolute_radius


def random_tree(rng, n):
    order, parents = rng.permutation(n).astype(np.int32), np.full((n, 1), -1, np.int32)
    parents[order[1:], 0] = order[rng.integers(0, np.arange(1, n))]
    return Structure(parents, order[::-1].copy())


def tree_precision(covariance, parents):
    """That of a tree with these pairwise marginals: its edges' less its repeated nodes'."""
    precision = np.diag(1 / covariance.diagonal())
    for ends in enumerate(parents[:, 0]):
        if ends[1] >= 0:
            pair = covariance[np.ix_(ends, ends)]
            precision[np.ix_(ends, ends)] += np.linalg.inv(pair) - np.diag(1 / pair.diagonal())
    return precision


def test_the_average_of_trees_is_no_less_summable_than_its_worst(rng):
    values = rng.normal(size=(10, 3)) @ rng.normal(size=(3, 80)) + rng.normal(5, 0.3, (10, 80))
    trees = [random_tree(rng, 10) for _ in range(5)]
    pooled = pool(fit_gaussian(Table(values, None), evenly(trees)))
    precisions = [tree_precision(np.cov(values, bias=True), tree.parents) for tree in trees]
    np.testing.assert_allclose(pooled.precision.toarray(), np.mean(precisions, axis=0), atol=1e-9)
    assert pooled.diagnose().spectral_radius <= max(map(absolute_radius, precisions)) < 1
