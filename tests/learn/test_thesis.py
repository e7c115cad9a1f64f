"""The measures of benchmarks/thesis, against enumeration."""

import itertools

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

from arbormix.methods import Bagged, ChowLiu, Clustered, RandomEdges, Skeleton
from benchmarks.networks import divergence, random_network
from benchmarks.thesis.errors import (
    Contender,
    Experiment,
    first_trees_log_likelihoods,
    measure,
    summarise,
)
from benchmarks.thesis.learning import learn, learning_set

TARGET = random_network(5, seed=1, parents=[3])
EVERY_ROW = np.array(list(itertools.product([0, 1], repeat=5)), np.uint8)
JOINT = np.exp(TARGET.log_likelihood(EVERY_ROW))


def exact_divergence(model):
    return entropy(JOINT, np.exp(model.log_likelihood(EVERY_ROW)))


def least_divergence_of_any_tree():
    def marginal(*variables):
        others = tuple(set(range(5)) - set(variables))
        return JOINT.reshape((2,) * 5).sum(axis=others, keepdims=True)

    divergences = []
    for code in itertools.product(range(5), repeat=3):
        tree, projection = nx.from_prufer_sequence(code), marginal(0)
        for parent, child in nx.bfs_edges(tree, 0):
            projection = projection * marginal(parent, child) / marginal(parent)
        divergences.append(entropy(JOINT, projection.ravel()))
    return min(divergences)


def test_the_estimate_of_kl_is_near_the_sum_over_all_rows():
    with learning_set(TARGET, 30, seed=0) as sample:
        model = learn(sample, Bagged(trees=3), seed=0)
    estimate = divergence(TARGET, model.log_likelihood, n_rows=100_000)
    assert estimate == pytest.approx(exact_divergence(model), abs=0.01)


def test_bias_is_the_kl_of_the_best_tree_and_variance_is_the_rest(monkeypatch):
    models = []

    def learn_and_keep(*arguments, seed):
        models.append(learn(*arguments, seed))
        return models[-1]

    monkeypatch.setattr("benchmarks.thesis.errors.learn", learn_and_keep)
    contenders = [Contender("tree", ChowLiu())]
    experiment = Experiment({"five": TARGET}, contenders, rows=(20,), repeats=4, test_rows=50_000)
    (found,) = summarise(measure(experiment), "tree").itertuples()
    bias, total = least_divergence_of_any_tree(), np.mean([*map(exact_divergence, models[1:])])
    assert min(bias, total - bias) > 0.05
    assert (found.kl, found.bias, found.variance) == pytest.approx(
        (total, bias, total - bias), abs=0.005
    )


@pytest.mark.parametrize("method", [Bagged, Skeleton, RandomEdges, Clustered])
def test_the_first_trees_of_a_mixture_are_the_smaller_mixture(method):
    target = random_network(30, seed=0)
    rows = target.sample(20, seed=1)
    with learning_set(target, 60, seed=0) as sample:
        small, large = (learn(sample, method(trees=trees), seed=3) for trees in (2, 5))
    expected = [small.log_likelihood(rows), large.log_likelihood(rows)]
    np.testing.assert_allclose(first_trees_log_likelihoods(large, rows, (2, 0)), expected)


def test_errors_are_within_networks_and_gaps_are_paired():
    runs = pd.DataFrame({"network": list("aabb"), "repeat": [0, 1, 0, 1], "kl": [1, 7, 100, 108]})
    runs = runs.assign(rows=9, components=1, trees=0, bias=0.0)
    records = pd.concat([runs.assign(method="old"), runs.assign(method="new", kl=runs.kl - 1)])
    new = summarise(records.reset_index(drop=True), "old").set_index("method").loc["new"]
    assert new[["kl", "kl_error", "gap", "gap_error"]].tolist() == pytest.approx([53, 2.5, -1, 0])
