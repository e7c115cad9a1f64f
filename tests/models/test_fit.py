"""Fitted tables and edges equal plain counting, and are shared between components."""

from collections import defaultdict

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import entropy

from arbormix.errors import InvalidInputError, LimitError
from arbormix_worker.models import mixture
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.table import Table
from tests.models.reference import KINDS, count, forest, hide, joint_table, random_problem


def information(pair):
    if not pair.any():
        return 0
    return entropy(pair.sum(0)) + entropy(pair.sum(1)) - entropy(pair.ravel())


def random_table(n_variables, n_rows, k=2):
    values = np.random.default_rng(0).integers(k, size=(n_variables, n_rows), dtype=np.uint8)
    return Table(values, np.full(n_variables, k, np.int32))


def random_forests(n_variables, n_trees):
    rng = np.random.default_rng(0)
    parents = rng.integers(-1, np.arange(n_variables), (n_trees, n_variables))
    return Ensemble([forest(line) for line in parents], np.full(n_trees, 1 / n_trees))


@pytest.mark.parametrize("kind", KINDS)
def test_tables_and_edges(kind):
    for seed in range(25):
        table, ensemble = random_problem(np.random.default_rng(seed), kind)
        model = fit_distribution(table, ensemble, pseudocount=9).smoothed(0.25)
        support, weighted = defaultdict(float), defaultdict(float)
        for k, structure in enumerate(ensemble.structures):
            network, own = model.network(k), set()
            for child, padded in enumerate(structure.parents):
                parents = padded[padded >= 0].tolist()
                counts = count(table, [*parents, child], ensemble.row_factors[k])
                expected = (counts + 0.25) / (counts + 0.25).sum(axis=-1, keepdims=True)
                assert_allclose(network.table(child), expected)
                for axis, parent in enumerate(parents):
                    pair = np.einsum(counts, range(counts.ndim), [axis, len(parents)])
                    edge = (min(parent, child), max(parent, child))
                    own.add(edge)
                    support[edge] += ensemble.weights[k]
                    weighted[edge] += ensemble.weights[k] * information(pair)
            assert list(zip(*model.edges(k)[:2], strict=True)) == sorted(own)
        expected = [(*e, weighted[e] / support[e], support[e]) for e in sorted(support)]
        assert_allclose(np.transpose(model.edges()), np.reshape(expected, (-1, 4)), atol=1e-12)
        with pytest.raises(InvalidInputError, match="does not exist"):
            model.edges(len(ensemble.weights))


@pytest.mark.parametrize("n_shared", [0, 1, 3])
def test_a_variable_seldom_seen_with_its_parent_keeps_its_marginal(n_shared):
    parent = [0, 1] * 100 + [255] * (200 - n_shared)
    child = [255] * (200 - n_shared) + [1] * 190 + [0] * 10
    table = Table(np.array([parent, child], np.uint8), np.full(2, 2, np.int32))
    model = fit_distribution(table, Ensemble([forest([-1, 0])], np.ones(1)), pseudocount=1)
    assert_allclose(model.marginals(np.full(2, 255, np.uint8)), [0.5, 0.5, 0.05, 0.95], atol=0.04)


def test_each_distinct_family_is_stored_once():
    ensemble = random_forests(40, 300)
    model = fit_distribution(random_table(40, 5), ensemble, pseudocount=1)
    families = {(p, v) for tree in ensemble.structures for v, p in enumerate(tree.parents[:, 0])}
    assert sorted(map(tuple, model.counts.scopes)) == sorted(families)
    for k, tree in enumerate(ensemble.structures):
        assert (model.network(k).parents == tree.parents).all()


def test_a_forest_may_be_eliminated_in_any_order():
    table, tree = random_table(5, 20), forest([-1, 0, 1, 1, 3])
    ensemble = Ensemble([tree._replace(elimination=tree.elimination[::-1])], np.ones(1))
    model = fit_distribution(table, ensemble, pseudocount=1)
    expected = joint_table(table, ensemble, 1).sum(axis=(0, 1, 2, 3))
    assert_allclose(model.marginals(np.full(5, 255, np.uint8))[-2:], expected)


def test_tables_of_many_cells():
    table = random_table(3, 50, k=50)
    parents = np.array([[-1, -1], [0, -1], [1, 0]], np.int32)
    ensemble = Ensemble([Structure(parents, np.arange(3, dtype=np.int32))], np.ones(1))
    model = fit_distribution(table, ensemble, pseudocount=1)
    expected = np.log(joint_table(table, ensemble, 1)[tuple(table.values)])
    assert_allclose(model.log_likelihood(table.values.T), expected)
    with pytest.raises(LimitError, match="fewer states"):
        fit_distribution(random_table(3, 50, k=255), ensemble, pseudocount=1)


def test_answers_do_not_depend_on_pieces_lanes_or_threads(monkeypatch):
    table = random_table(300, 200, k=3)
    model = fit_distribution(table, random_forests(300, 40), pseudocount=1)
    rows = hide(np.random.default_rng(0), table.values.T, 0.2)

    def answers():
        return model.log_likelihood(rows), model.impute(rows[:9]).rows, model.anomalies(rows[:9])

    whole = answers()
    monkeypatch.setattr(mixture, "PIECE_VALUES", 1)
    for together, one_by_one in zip(whole, answers(), strict=True):
        assert_allclose(together, one_by_one, rtol=1e-9)
