"""The theorems on seeded random models, against dense linear algebra."""

import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.linalg import block_diag

from arbormix.errors import UnanswerableError
from arbormix_worker.models.gaussian.sparse.noise import pairwise_root
from arbormix_worker.models.gaussian.sparse.probing import probed_variances
from arbormix_worker.models.gaussian.sparse.propagation import Propagation
from arbormix_worker.models.gaussian.sparse.radius import spectral_radius
from arbormix_worker.models.gaussian.sparse.system import System
from tests.sparse.examples import (
    absolute_radius,
    graph_of,
    in_units,
    lattice,
    named,
    random_model,
    solved,
    unchecked,
)


def true_variances(precision):
    return np.linalg.inv(precision).diagonal()


def computation_tree(precision, root, depth):
    """The precision matrix of the walks from `root` that never reverse their last step."""
    walks, edges = [(None, root, 0)], []
    for at, (before, node, length) in enumerate(walks):
        for other in np.flatnonzero(precision[node]):
            if length < depth and other not in (node, before):
                edges.append((at, len(walks), precision[node, other]))
                walks.append((node, other, length + 1))
    tree = np.eye(len(walks))
    for i, j, value in edges:
        tree[i, j] = tree[j, i] = value
    return tree


@pytest.mark.parametrize("schedule", ["sequential", "parallel"])
def test_belief_propagation_is_exact_on_trees(rng, schedule):
    precision, potential = in_units(rng, random_model(rng, 40, 0, 0.999)), rng.normal(size=40)
    mean, variance, report = solved(precision, potential, solver="gabp", schedule=schedule)
    np.testing.assert_allclose(mean, np.linalg.solve(precision, potential), rtol=1e-6)
    np.testing.assert_allclose(variance, true_variances(precision), rtol=1e-6)
    assert report["exact"]
    assert report["sweeps"] == 1 or schedule == "parallel"


@pytest.mark.parametrize("schedule", ["sequential", "parallel"])
def test_walk_summable_means_are_exact_and_variances_bounded(rng, schedule):
    precision, potential = random_model(rng, 20, 25, 0.95), rng.normal(size=20)
    mean, variance, report = solved(precision, potential, solver="gabp", schedule=schedule)
    np.testing.assert_allclose(mean, np.linalg.solve(precision, potential), atol=1e-8)
    error = np.abs(true_variances(precision) - variance)
    omitted = true_variances(2 * np.eye(20) - np.abs(precision)) - variance
    girth = nx.girth(nx.Graph(np.triu(precision, 1)))
    assert (error <= omitted + 1e-9).all()
    assert omitted.max() <= 0.95**girth / 0.05
    assert report["variance_error"] == pytest.approx((error / true_variances(precision)).mean())


def test_variances_rise_through_the_sums_of_backtracking_walks(rng):
    precision = random_model(rng, 7, 4, 0.9)
    propagation, before = Propagation(graph_of(precision), "parallel"), 0
    for depth in range(6):
        variance = propagation.run(np.zeros(7), 1e-15, 1).variance
        at_roots = [true_variances(computation_tree(precision, i, depth))[0] for i in range(7)]
        np.testing.assert_allclose(variance, at_roots)
        assert (variance >= before).all()
        before = variance


def test_variances_equal_the_backtracking_walk_sum_by_enumeration():
    precision, total = named("K4", 0.05), 0.0
    for length in (0, 2, 4, 6, 8):
        for walk in itertools.product(range(4), repeat=length):
            path = [0]
            for node in walk:
                path = path[:-1] if path[-2:-1] == [node] else [*path, node]
            moves = all(a != b for a, b in itertools.pairwise((0, *walk)))
            total += 0.05**length if moves and path == [0] else 0
    assert solved(precision, solver="gabp", tolerance=1e-15)[1][0] == pytest.approx(total, abs=1e-9)


def test_without_frustration_feedback_lies_between_loopy_and_true_variances(rng):
    precision, potential = random_model(rng, 30, 30, 0.97, "balanced"), rng.normal(size=30)
    _, loopy, _ = solved(precision, solver="gabp")
    mean, better, report = solved(precision, potential, solver="feedback", feedback_nodes=2)
    steps = np.diff([np.ones(30), loopy, better, true_variances(precision)], axis=0)
    assert (steps > -1e-8).all()
    assert not report["exact"]
    np.testing.assert_allclose(mean, np.linalg.solve(precision, potential), atol=1e-7)


def test_feedback_is_exact_once_every_cycle_is_cut(rng):
    precision, potential = random_model(rng, 30, 25, 1.02), rng.normal(size=30)
    precision += np.eye(30) * max(0, 0.01 - np.linalg.eigvalsh(precision)[0])
    mean, variance, report = solved(precision, potential, solver="feedback")
    np.testing.assert_allclose(mean, np.linalg.solve(precision, potential), atol=1e-9)
    np.testing.assert_allclose(variance, true_variances(precision))
    assert report["exact"]
    assert report["feedback_nodes"] <= 10


@pytest.mark.parametrize("length", [0, 1, 4, 9, None])
def test_truncated_walk_sums_keep_within_their_bounds(rng, length):
    unit = random_model(rng, 15, 12, 0.8)
    precision, potential = in_units(rng, unit), rng.normal(size=15)
    mean, variance, report = solved(precision, potential, solver="walk_sum", length=length)
    powers = (np.linalg.matrix_power(np.eye(15) - unit, k) for k in range(report["length"] + 1))
    np.testing.assert_allclose(variance * precision.diagonal(), sum(powers).diagonal())
    assert np.abs(mean - np.linalg.solve(precision, potential)).max() <= report["mean_error_bound"]
    assert np.abs(variance / true_variances(precision) - 1).max() <= report["variance_error_bound"]
    assert length is not None or report["variance_error_bound"] <= 1e-10


def test_walk_sums_refuse_without_a_bound_or_an_end():
    with pytest.raises(UnanswerableError, match="is not walk-summable"):
        solved(named("C", 0.395), solver="walk_sum")
    with pytest.raises(UnanswerableError, match="too long to sum"):
        solved(named("5-cycle", 0.5 - 1e-9), solver="walk_sum")


def test_loading_converges_on_any_valid_model(rng):
    root, potential = rng.normal(size=(12, 30)), rng.normal(size=12)
    precision = root @ root.T
    mean, _, report = solved(precision, potential, solver="gabp", loading="auto")
    assert report["loading"] > absolute_radius(precision) - 1 > 0
    np.testing.assert_allclose(mean, np.linalg.solve(precision, potential), atol=1e-9)


def test_probing_is_unbiased():
    precision = lattice(6, 0.2)
    system = System(graph_of(precision))
    estimates = np.array([probed_variances(system, 8, seed) for seed in range(300)])
    np.testing.assert_allclose(estimates.mean(axis=0), true_variances(precision), rtol=0.03)
    assert estimates.std(axis=0).min() > 0


@pytest.mark.parametrize("radius", [0.5, 0.9999999, 1.0000001, 1.3])
@pytest.mark.parametrize("iterative", [False, True])
def test_the_radius_lies_within_narrow_bounds(rng, radius, iterative, request):
    if iterative:
        request.getfixturevalue("no_room")
    parts = random_model(rng, 30, 20, radius), random_model(rng, 9, 3, 0.4), np.eye(1)
    found = unchecked(in_units(rng, block_diag(*parts))).diagnose()
    lower, upper = found.spectral_radius_bounds
    assert lower - 1e-14 <= radius <= upper + 1e-14
    assert upper - lower < 1e-7
    assert found.walk_summable is found.pairwise_normalizable is (radius < 1)


def test_the_witness_splits_a_model_into_pairwise_terms(rng):
    graph = graph_of(precision := random_model(rng, 20, 30, 0.99))
    root = pairwise_root(graph, spectral_radius(graph, np.ones(20)).witness).toarray()
    np.testing.assert_allclose(root @ root.T, precision, atol=1e-12)
    assert np.count_nonzero(root, axis=0).max() == 2


@pytest.mark.parametrize("signs", ["positive", "balanced", "mixed"])
@pytest.mark.parametrize("extra_edges", [0, 4])
def test_classes_agree_with_their_definitions(rng, signs, extra_edges):
    precision = random_model(rng, 8, extra_edges, rng.uniform(0.4, 1.2), signs)
    found, graph = unchecked(precision).diagnose(), nx.Graph(np.triu(-precision, 1))
    products = [np.prod(-precision[cycle, np.roll(cycle, 1)]) for cycle in nx.simple_cycles(graph)]
    assert found.forest == nx.is_forest(graph)
    assert found.attractive == (np.triu(precision, 1) <= 0).all()
    assert found.non_frustrated == all(product > 0 for product in products)
    assert found.diagonally_dominant == (np.abs(precision).sum(axis=1) < 2).all()
    assert found.valid == (np.linalg.eigvalsh(precision)[0] > 0)
    assert found.walk_summable == (absolute_radius(precision) < 1)


def test_one_strict_row_in_each_component_is_dominance():
    laplacian = nx.laplacian_matrix(nx.cycle_graph(5)).toarray() * 0.1
    grounded = laplacian + np.diag([1, 0, 0, 0, 0])
    assert unchecked(grounded).diagnose().diagonally_dominant
    assert not unchecked(block_diag(grounded, laplacian)).diagnose().diagonally_dominant


def test_what_cannot_be_decided_is_undecided(request):
    found = unchecked(named("frustrated 3-cycle", 0.5)).diagnose()
    assert (found.valid, found.walk_summable) == (True, None)
    assert "undecided" in found.summary
    request.getfixturevalue("no_room")
    found = unchecked(named("K4", 0.5)).diagnose(with_limit=True)
    assert (found.valid, found.walk_summable) == (None, False)
    assert found.limit_radius == pytest.approx(2 * 0.5 * np.sqrt(2))
    assert "breaks down" in found.summary
