"""Parameters from rows with weights, gaps, constants, copies and outliers."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import Ridge

from arbormix.errors import InvalidInputError
from arbormix_worker.learn.learned import evenly
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.gaussian.factors import Settings, Spectrum
from arbormix_worker.models.structure import Structure
from arbormix_worker.pairs.forests import NO_EDGES, orient
from arbormix_worker.table import Table
from tests.gaussian.reference import covariance_of, random_forest, with_gaps


def fit_chain(rows, weights=None):
    n = rows.shape[1]
    order = np.arange(n, dtype=np.int32)
    chain = Structure(order[:, None] - 1, order[::-1].copy())
    return fit_distribution(Table(rows.T.copy(), None, weights), evenly([chain]), pseudocount=1)


def test_a_forest_matches_the_weighted_moments_of_its_edges():
    rng = np.random.default_rng(0)
    rows, counts = rng.normal(size=(40, 9)) @ rng.normal(size=(9, 9)) + 1e4, rng.integers(0, 4, 40)
    forest = random_forest(rng, 9)
    table = Table(rows.T.copy(), None, counts * 1.0)
    fitted = fit_distribution(table, evenly([forest]), pseudocount=1)
    repeated = np.repeat(rows, counts, axis=0)
    found, expected = covariance_of(fitted), np.cov(repeated.T, bias=True)
    child, _ = arcs = np.nonzero(forest.parents >= 0)
    assert_allclose(fitted.means[0], repeated.mean(axis=0))
    assert_allclose(found.diagonal(), expected.diagonal())
    assert_allclose(found[child, forest.parents[arcs]], expected[child, forest.parents[arcs]])


def test_a_copy_with_gaps_is_imputed_exactly():
    rng = np.random.default_rng(1)
    rows = rng.normal(size=(200, 1)) * [1, -3] + [0, 7]
    filled = fit_chain(with_gaps(rng, rows, 0.3)).impute(np.array([[2, np.nan]])).rows
    assert_allclose(filled, [[2, 1]], atol=1e-6)


def test_a_rarely_seen_parent_does_not_bias_its_child():
    rng = np.random.default_rng(2)
    rows = rng.normal(size=(500, 1)) + 0.3 * rng.normal(size=(500, 2))
    rows[np.argsort(rows[:, 0])[:-8], 0] = np.nan
    mean, sd, _ = fit_chain(rows).marginals(np.full(2, np.nan))
    assert_allclose([mean[1], sd[1]], [rows[:, 1].mean(), rows[:, 1].std()])


@pytest.mark.parametrize("n_rows", [1, 2, 30])
def test_degenerate_columns_give_finite_answers(n_rows):
    x = np.random.default_rng(3).normal(size=n_rows)
    spiked = np.append(x[1:], 1e120)
    rows = np.column_stack([x, x, 0 * x, x * np.nan, 0 * x + 5, spiked, x * 1e-120, -x])
    fitted = fit_chain(rows)
    queries = np.vstack([rows, np.full(8, 1e300), np.full(8, np.nan)])
    assert np.isfinite(fitted.log_likelihood(queries)).all()
    assert np.isfinite(fitted.moments(queries)).all()
    assert fitted.marginals(queries[-1]).mean[[2, 4]].tolist() == [0, 5]


def test_a_component_does_not_collapse_onto_its_rows():
    rows = np.random.default_rng(4).normal(size=(100, 2))
    rows[:3] = 0
    forest = random_forest(np.random.default_rng(0), 2)
    ensemble = evenly([forest])._replace(row_factors=[(np.arange(100) < 3) * 1.0])
    fitted = fit_distribution(Table(rows.T.copy(), None), ensemble, pseudocount=1)
    assert_allclose(covariance_of(fitted).diagonal(), rows.var(axis=0) / 4, rtol=0.05)


@pytest.mark.parametrize("rank", [8, 40])
def test_cross_validated_variances_are_those_of_refitting_ridge(rank):
    rng, penalty = np.random.default_rng(0), 0.05
    rows = rng.normal(size=(23, rank)) @ rng.normal(size=(rank, 40))
    rows, hidden = (rows - rows.mean(axis=0)) / rows.std(axis=0), np.arange(40) >= 30
    spectrum = Spectrum.of(Table(rows.T.copy(), None), 23, None, np.inf)
    settings = Settings(23, 1.0, penalty, forest=False)
    model = spectrum.fit(settings, spectrum.residuals(settings), orient(NO_EDGES, 40))
    errors = []
    for run in np.array_split(np.arange(23), 5):
        rest = np.delete(rows, run, axis=0)
        ridge = Ridge(alpha=23 * penalty).fit(rest[:, ~hidden], rest[:, hidden])
        errors.append(ridge.predict(rows[run][:, ~hidden]) - rows[run][:, hidden])
    _, variance = model.cross_validated.moments(np.where(hidden, np.nan, rows[:1]))
    expected = (np.mean(np.vstack(errors) ** 2, axis=0) + penalty) / (1 + penalty)
    np.testing.assert_allclose(variance[0, hidden], expected, rtol=1e-4)

    arrays = model.to_arrays()
    model.check_arrays(arrays, 40, None)
    np.testing.assert_array_equal(model.from_arrays(arrays).folds, model.folds)
    with pytest.raises(InvalidInputError, match="fold"):
        model.check_arrays(arrays | {"folds": 9 * model.folds}, 40, None)
