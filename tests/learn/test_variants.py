"""The learners that prune the tree, or score only some of the pairs."""

import collections
import itertools

import numpy as np
import pytest

from arbormix.errors import InvalidInputError
from arbormix.methods import ChowLiu, Clustered, Em, Forest, RandomEdges, TwoLevel
from arbormix.schemas import parse_method
from arbormix_worker.learn.clustered import draw_clusters
from arbormix_worker.learn.holdout import FOLDS, split
from arbormix_worker.learn.random_edges import draw_pairs
from arbormix_worker.pairs.discrete import DiscreteScorer
from arbormix_worker.table import Table
from benchmarks.networks import divergence, tree_mixture
from tests.pairs.reference import (
    awkward_floats,
    awkward_table,
    dense_weights,
    heaviest_forest_weight,
)

from .tables import learned, stored
from .test_trees import assert_same_model, tree_weight


def binary(values):
    return Table(np.ascontiguousarray(values, np.uint8), np.full(len(values), 2, np.int32))


def test_a_forest_gives_an_unrelated_variable_no_edge(tmp_path):
    table = binary([[0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 0, 1]])
    source, target, *_ = learned(stored(tmp_path, table), Forest())[0].edges()
    assert sorted([*source, *target]) == [0, 1]


@pytest.mark.parametrize("penalty", [0.0, 0.05, "bic"])
def test_a_forest_maximises_its_penalised_weight(tmp_path, penalty):
    table = awkward_table(1, 60, 120)
    freedom = np.array([len(set(column)) - 1 for column in table.values])
    cost = np.log(120) / 2 * np.outer(freedom, freedom) if penalty == "bic" else 120 * penalty
    gains = dense_weights(table) - cost
    forest, _ = learned(stored(tmp_path, table), Forest(penalty=penalty))
    assert tree_weight(forest, 0, gains) == pytest.approx(heaviest_forest_weight(gains))


def test_held_out_rows_keep_real_edges_and_drop_chance_ones(tmp_path):
    values = np.random.default_rng(0).integers(0, 2, (300, 200))
    values[1:40:2] = values[0:40:2]
    forest, info = learned(stored(tmp_path, binary(values)), Forest())
    edges = set(map(frozenset, zip(*forest.edges()[:2], strict=True)))
    assert {frozenset([v, v + 1]) for v in range(0, 40, 2)} <= edges
    assert len(edges) < 45
    assert info["penalty"] > 0


@pytest.mark.parametrize("n_variables", [1, 2, 5, 6])
def test_random_pairs_are_distinct_and_equally_likely(n_variables):
    rng, every = np.random.default_rng(0), list(itertools.combinations(range(n_variables), 2))
    assert list(zip(*draw_pairs(n_variables, len(every), rng), strict=True)) == every
    draws = (draw_pairs(n_variables, len(every) // 3, rng) for _ in range(600))
    seen = collections.Counter(pair for pairs in draws for pair in zip(*pairs, strict=True))
    assert all(130 < count < 250 for count in seen.values())


def test_random_edges_scores_its_own_pairs_and_no_others(tmp_path, monkeypatch):
    table, scored, score = awkward_table(2, 50, 90, gaps=True), [], DiscreteScorer.score
    monkeypatch.setattr(DiscreteScorer, "columns", None)
    monkeypatch.setattr(
        DiscreteScorer, "score", lambda *call: scored.append(call[1:]) or score(*call)
    )
    mixture, _ = learned(stored(tmp_path, table), RandomEdges(trees=3, edges=120))
    assert [len(first) for first, _ in scored] == [120] * 3
    for tree, pairs in enumerate(scored):
        own = np.zeros((50, 50))
        own[pairs] = own[pairs[::-1]] = dense_weights(table)[pairs]
        assert tree_weight(mixture, tree, own) == pytest.approx(heaviest_forest_weight(own))


@pytest.mark.parametrize("make", [awkward_table, awkward_floats])
def test_a_clustered_tree_is_the_best_within_and_between_neighbouring_clusters(tmp_path, make):
    table, options = make(3, 130, 60, gaps=True, weights="small"), Clustered(trees=2)
    sample, weights = stored(tmp_path, table), dense_weights(table)
    mixture, _ = learned(sample, options)
    for tree in range(2):
        cluster_of, neighbouring = draw_clusters(sample, options, tree)
        near = np.eye(len(neighbouring) + 1, dtype=bool)
        for cluster, others in enumerate(neighbouring):
            near[cluster, others] = near[others, cluster] = True
        own = weights * near[np.ix_(cluster_of, cluster_of)]
        assert 0 < own.sum() < weights.sum()
        assert tree_weight(mixture, tree, own) == pytest.approx(
            heaviest_forest_weight(own), rel=1e-5
        )


def test_clusters_are_the_groups_of_copies(tmp_path):
    groups = np.arange(60) % 3
    values = np.array(list(itertools.product([0, 1], repeat=3)) * 10).T[groups]
    cluster_of, neighbouring = draw_clusters(stored(tmp_path, binary(values)), Clustered(), 0)
    assert len(set(zip(groups, cluster_of, strict=True))) == len(neighbouring) == 3
    assert not any(map(len, neighbouring))


def test_two_levels_beat_one_on_a_mixture_of_trees(tmp_path):
    target = tree_mixture(60, 3, seed=0)
    sample = stored(tmp_path, binary(target.sample(400, seed=1).T))
    tree, em, two_level = (
        divergence(target, learned(sample, options)[0].log_likelihood)
        for options in (ChowLiu(), Em(), TwoLevel())
    )
    assert two_level < em < tree


@pytest.mark.parametrize(
    "options", [Forest(), RandomEdges(trees=6), Clustered(trees=2), TwoLevel(components=2, trees=2)]
)
def test_a_cluster_learns_the_same_model(tmp_path, dask_runner, monkeypatch, options):
    sample = stored(tmp_path, awkward_table(4, 90, 70, gaps=True, weights="small"))
    alone, _ = learned(sample, options)
    monkeypatch.setattr("arbormix_worker.tasks.runner.TASK_SECONDS", 0.002)
    assert_same_model(learned(sample, options, dask_runner())[0], alone)


@pytest.mark.parametrize("kind", ["discrete", "continuous"])
@pytest.mark.parametrize("method", ["forest", "random_edges", "clustered", "two_level", "bagged"])
def test_a_tiny_weighted_table_with_gaps_gives_one_model_a_seed(client, method, kind):
    table = np.array([[0, 0, 1], [1, 1, np.nan], [0, np.nan, 0], [1, 1, 0], [1, 0, 1]])
    dataset = client.upload(table, kind=kind, weights=[2, 0.5, 1, 3, 0])
    options = {"seed": 5} if method == "forest" else {"seed": 5, "trees": 2}
    one, again = (client.learn(dataset, method, **options).log_likelihood(table) for _ in range(2))
    assert np.isfinite(one).all()
    np.testing.assert_array_equal(one, again)


def test_cluster_levels_must_be_in_order():
    with pytest.raises(InvalidInputError, match=r"cluster_alpha must be in \(0, 0.05\]"):
        parse_method({"method": "clustered", "cluster_alpha": 0.5})


@pytest.mark.parametrize(
    ("method", "options", "allowed"),
    [
        ("skeleton", {"alpha": 0}, "alpha must be above 0 and at most 1"),
        ("clustered", {"neighbour_alpha": 1.5}, "neighbour_alpha must be above 0 and at most 1"),
        ("auto", {"budget": 0}, "budget must be at least 1 and at most 1,000"),
        ("two_level", {"components": 6}, "must be from 1 to 5"),
        ("forest", {"penalty": -1}, "greater than or equal to 0.*'bic' or 'held_out'"),
    ],
)
def test_an_impossible_option_is_refused_with_its_range(client, method, options, allowed):
    with pytest.raises(InvalidInputError, match=allowed):
        client.submit(np.eye(5, dtype=int), method, **options)


def test_folds_hold_out_each_row_once_in_runs_or_the_last_rows(tmp_path):
    table = awkward_table(0, 2, 200)
    folds = [split(stored(tmp_path, table), 7, fold) for fold in range(FOLDS)]
    assert (sum(rows.held_out.weights for rows in folds) == 1).all()
    assert all((rows.training.weights + rows.held_out.weights == 1).all() for rows in folds)
    assert np.count_nonzero(np.diff(folds[0].held_out.weights)) <= 8
    timed = split(stored(tmp_path, table, timed=True))
    assert timed.held_out.weights.tolist() == [0] * 160 + [1] * 40
    assert split(stored(tmp_path, awkward_table(0, 2, 1))) is None
