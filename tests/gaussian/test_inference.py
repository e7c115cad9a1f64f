"""Forests, factors and mixtures against dense linear algebra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm

from arbormix.errors import InvalidInputError
from arbormix_worker.models.gaussian.messages import Links
from arbormix_worker.models.gaussian.mixture import GaussianMixture
from tests.gaussian.reference import covariance_of, posterior, random_mixture, with_gaps

SHAPES = [(1, 1, 0), (2, 1, 1), (19, 1, 0), (9, 3, 0), (20, 1, 3), (7, 1, 7), (8, 2, 2)]


@pytest.fixture(params=SHAPES, ids=str)
def case(request):
    """A mixture, and rows that are complete, empty, alike in their gaps, and each their own."""
    rng = np.random.default_rng(request.param)
    mixture = random_mixture(rng, *request.param)
    rows = mixture.sample(8, np.full(request.param[0], np.nan), rng)
    rows[1], rows[2:4, ::2], rows[4:] = np.nan, np.nan, with_gaps(rng, rows[4:], 0.4)
    return mixture, rows


def test_likelihoods_and_moments(case):
    mixture, rows = case
    densities, means, covariances = zip(*(posterior(mixture, row) for row in rows), strict=True)
    assert_allclose(mixture.log_likelihood(rows), densities, atol=1e-9)
    assert_allclose(mixture.impute(rows).rows, means)
    assert_allclose(mixture.moments(rows)[1], [c.diagonal() for c in covariances], atol=1e-9)
    seen = ~np.isnan(rows)
    assert (mixture.impute(rows).rows[seen] == rows[seen]).all()
    assert not mixture.moments(rows)[1][seen].any()
    assert mixture.impute(rows[:0]).rows.shape == rows[:0].shape


def test_joints_and_totals(case):
    mixture, rows = case
    targets, weights = np.arange(0, rows.shape[1], 3, np.int32), np.cos(np.arange(rows.shape[1]))
    for row in rows:
        _, mean, covariance = posterior(mixture, row)
        joint = mixture.joint(targets, row)
        assert_allclose(joint.mean, mean[targets])
        assert_allclose(joint.covariance, covariance[np.ix_(targets, targets)], atol=1e-9)
        assert_allclose(mixture.marginals(row, targets).sd ** 2, joint.covariance.diagonal())
        centre, sd = weights @ mean, np.sqrt(max(0, weights @ covariance @ weights))
        expected = centre, sd, centre + sd * norm.ppf(0.1), centre + sd * norm.ppf(0.9)
        assert_allclose(mixture.total(weights, row, 0.8), expected, atol=1e-6)


def test_surprise_is_the_density_given_the_rest(case):
    mixture, rows = case
    expected = np.full(rows.shape, np.nan)
    for row, variable in np.argwhere(~np.isnan(rows)):
        rest = np.where(np.arange(rows.shape[1]) == variable, np.nan, rows[row])
        expected[row, variable] = posterior(mixture, rest)[0] - posterior(mixture, rows[row])[0]
    assert_allclose(mixture.anomalies(rows), expected, atol=1e-8)


def test_samples_have_the_posterior_moments(case):
    mixture, rows = case
    for row in rows[1:3]:
        _, mean, covariance = posterior(mixture, row)
        draws, sd = mixture.sample(20_000, row, np.random.default_rng(0)), mixture.marginals(row).sd
        assert (abs(draws.mean(axis=0) - mean) <= 0.04 * sd + 1e-9).all()
        assert (abs(np.cov(draws.T) - covariance) <= 0.06 * np.outer(sd, sd) + 1e-9).all()


def test_one_gaussian_has_its_mode_precision_and_information():
    mixture = random_mixture(np.random.default_rng(1), 8, 1, 0)
    covariance, evidence = covariance_of(mixture), np.array([3.0] + [np.nan] * 7)
    assert_allclose(mixture.components[0].precision @ covariance, np.eye(8), atol=1e-10)
    found = mixture.most_probable(evidence)
    assert found.exact
    assert_allclose(found.row, posterior(mixture, evidence)[1])
    source, target, weight, support = mixture.edges()
    squares = covariance[source, target] ** 2 / covariance[source, source]
    assert_allclose(weight, -np.log(1 - squares / covariance[target, target]) / 2)
    assert (support == 1).all()


def test_a_long_chain_of_near_copies_keeps_its_digits():
    n, noise = 20_000, 1e-10
    parents, order = np.arange(-1, n - 1, dtype=np.int32), np.arange(n, dtype=np.int32)[::-1].copy()
    parts = parents, order, (parents >= 0) * 1.0, np.where(parents >= 0, noise, 1)
    links, none = Links(*(part[None] for part in parts)), np.empty((1, n, 0), np.float32)
    chain = GaussianMixture(np.ones(1), np.zeros((1, n)), np.ones(n), links, none)
    evidence = np.full(n, np.nan)
    evidence[[0, -1]] = 1, 1.001
    steps = np.arange(n)
    assert_allclose(chain.marginals(evidence).sd ** 2, noise * steps * steps[::-1] / (n - 1))
    expected = norm.logpdf(1) + norm.logpdf(0.001, 0, np.sqrt((n - 1) * noise))
    assert_allclose(chain.log_likelihood(evidence[None]), expected)


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("parents", lambda array: array + 9),
        ("order", lambda array: array[:, ::-1]),
        ("order", lambda array: array * 0),
        ("noise", lambda array: -array),
        ("means", lambda array: array * np.nan),
        ("scale", lambda array: array[1:]),
        ("weights", lambda array: array / 2),
    ],
)
def test_damaged_arrays_are_refused(name, damage):
    arrays = random_mixture(np.random.default_rng(0), 6, 2, 1).to_arrays()
    GaussianMixture.check_arrays(arrays, 6, None)
    with pytest.raises(InvalidInputError, match="not valid"):
        GaussianMixture.check_arrays(arrays | {name: damage(arrays[name])}, 6, None)
