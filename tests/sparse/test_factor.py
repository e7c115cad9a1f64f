"""The predicted fill, the factor and its selected inverse."""

import networkx as nx
import numpy as np
import pytest
import scipy.sparse
from scipy.linalg import block_diag
from scipy.sparse.linalg import splu

from arbormix.errors import InvalidInputError
from arbormix_worker.models.gaussian.sparse.factor import factorise
from arbormix_worker.models.gaussian.sparse.fill import MOST_WORK, predict_fill
from arbormix_worker.models.gaussian.sparse.graph import normalised
from arbormix_worker.models.gaussian.sparse.inversion import inverse_diagonal
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian
from arbormix_worker.models.gaussian.sparse.system import is_well_conditioned
from tests.sparse.examples import graph_of, lattice, named, random_model


def check_factor(precision):
    graph = graph_of(precision)
    fill = predict_fill(graph, MOST_WORK)
    pattern = np.tril(precision[np.ix_(fill.order, fill.order)] != 0, -1)
    for column in range(len(pattern)):
        rows = np.flatnonzero(pattern[:, column])
        pattern[rows[1:], rows[:1]] = True
    np.testing.assert_array_equal(fill.height, pattern.sum(axis=0))
    factor, covariance = factorise(graph, fill), np.linalg.inv(precision)
    np.testing.assert_allclose(inverse_diagonal(graph, factor), covariance.diagonal())
    np.testing.assert_allclose(factor.solve(np.eye(len(precision))), covariance, atol=1e-10)
    assert factor.log_pivots().sum() == pytest.approx(np.linalg.slogdet(precision)[1])


@pytest.mark.parametrize("extra_edges", [0, 10, 150, 1500])
def test_random_graphs(rng, extra_edges):
    check_factor(random_model(rng, 130, extra_edges, 0.95))


def test_hubs_islands_and_entries_that_underflow():
    wheel = np.eye(200) - 0.06 * nx.to_numpy_array(nx.wheel_graph(200))
    check_factor(block_diag(wheel, np.eye(2), lattice(9, 1e-120), lattice(12, 0.24)))


def test_the_order_is_about_as_good_as_superlus():
    precision = scipy.sparse.csc_array(lattice(45, 0.2))
    theirs = splu(precision, "MMD_AT_PLUS_A", diag_pivot_thresh=0).L.nnz
    assert predict_fill(graph_of(precision), MOST_WORK).entries < 1.1 * theirs


def test_a_large_random_graph_is_given_up():
    ends = np.random.default_rng(0).integers(0, 50_000, (2, 200_000))
    links = scipy.sparse.coo_array((np.full(200_000, 0.01), ends), (50_000, 50_000))
    graph, _ = normalised((scipy.sparse.eye_array(50_000) + links + links.T).tocsr())
    assert predict_fill(graph, MOST_WORK) is None


def test_a_laplacian_is_singular_whichever_way_its_last_pivot_rounds(rng):
    weights = np.abs(np.tril(random_model(rng, 60, 40, 1), -1)) * np.exp(rng.normal(0, 2, (60, 60)))
    weights += weights.T
    with pytest.raises(InvalidInputError, match=r"singular.*reference node"):
        SparseGaussian.checked(np.diag(weights.sum(axis=0)) - weights)


@pytest.mark.usefixtures("no_room")
def test_definiteness_is_checked_without_a_factor(rng):
    assert SparseGaussian.checked(random_model(rng, 50, 50, 0.9)).well_conditioned
    assert not SparseGaussian.checked(
        random_model(rng, 50, 50, 0.99999, "positive")
    ).well_conditioned
    with pytest.raises(InvalidInputError, match="not positive definite"):
        SparseGaussian.checked(random_model(rng, 50, 50, 1.001, "positive"))


def test_one_tiny_eigenvalue_is_bad_conditioning():
    assert not is_well_conditioned(graph_of(block_diag(lattice(5, 0.1), named("C+", 0.3903882))))
