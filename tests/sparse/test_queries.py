"""Every query of a sparse model, against the dense normal distribution."""

import numpy as np
import pytest
from scipy.stats import multivariate_normal, norm

from arbormix.errors import InvalidInputError, UnanswerableError
from arbormix.solvers import SolverOptions
from arbormix_worker.models.gaussian.sparse import gaps, system
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian
from tests.sparse.examples import in_units, lattice, named, random_model, solved

N = 16


class Case:
    def __init__(self, rng, precision):
        potential = rng.normal(size=len(precision)) * np.sqrt(precision.diagonal())
        self.model = SparseGaussian.checked(precision, potential)
        self.covariance = np.linalg.inv(precision)
        self.mean = self.covariance @ potential
        noise = rng.normal(size=(20, len(precision))) @ np.linalg.cholesky(self.covariance).T
        hidden = rng.random(noise.shape) < 0.5
        hidden[:6], hidden[6], hidden[7] = hidden[0], False, True
        self.rows = np.where(hidden, np.nan, self.mean + noise)

    def posterior(self, row):
        seen = ~np.isnan(row)
        gain = self.covariance[:, seen] @ np.linalg.inv(self.covariance[np.ix_(seen, seen)])
        covariance = (self.covariance - gain @ self.covariance[seen]) * np.outer(~seen, ~seen)
        return self.mean + gain @ (row - self.mean)[seen], covariance

    def log_density(self, row):
        seen = ~np.isnan(row)
        if not seen.any():
            return 0
        sd = np.sqrt(self.covariance.diagonal())[seen]
        correlation = self.covariance[np.ix_(seen, seen)] / np.outer(sd, sd)
        scores = (row - self.mean)[seen] / sd
        return multivariate_normal.logpdf(scores, cov=correlation) - np.log(sd).sum()


@pytest.fixture
def case(rng):
    return Case(rng, in_units(rng, random_model(rng, N, 20, 0.97)))


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-8)


@pytest.mark.parametrize("way", ["one stack", "many stacks", "iterating"])
def test_rows_with_gaps(case, way, monkeypatch):
    if way == "many stacks":
        monkeypatch.setattr(gaps, "_STACKED_NODES", 20)
    if way == "iterating":
        monkeypatch.setattr(system, "_SMALL_ENTRIES", 0)
    means, covariances = zip(*map(case.posterior, case.rows), strict=True)
    sds = np.sqrt([covariance.diagonal() for covariance in covariances])
    assert_close(case.model.impute(case.rows).rows, means)
    assert_close(case.model.intervals(case.rows, 0.8).upper, means + norm.ppf(0.9) * sds)
    assert_close(case.model.log_likelihood(case.rows), list(map(case.log_density, case.rows)))


def test_anomalies_leave_each_reading_out(case):
    rows = case.rows[4:11]
    expected = [
        [case.log_density(np.where(out, np.nan, row)) - case.log_density(row) for out in np.eye(N)]
        for row in rows
    ]
    assert_close(case.model.anomalies(rows), np.where(np.isnan(rows), np.nan, expected))


@pytest.mark.parametrize("row", [0, 6, 7])
def test_queries_on_evidence(case, rng, row):
    evidence, model, targets = case.rows[row], case.model, np.array([1, 4, 5, 11], np.int32)
    mean, covariance = case.posterior(evidence)
    for solver in ("auto", "direct", "feedback", "walk_sum", "probing"):
        options = SolverOptions(solver=solver, length=800 if solver == "walk_sum" else None)
        found = model.marginals(evidence, targets, options)
        assert_close(found[:2], [mean[targets], np.sqrt(covariance.diagonal()[targets])])
    assert_close(model.joint(targets, evidence).covariance, covariance[np.ix_(targets, targets)])
    weights = rng.normal(size=N)
    total = model.total(weights, evidence, 0.9)
    assert_close([total.mean, total.sd**2], [weights @ mean, weights @ covariance @ weights])
    best = model.most_probable(evidence)
    assert_close([*best.row, best.log_probability], [*mean, case.log_density(mean)])


def test_no_rows(case):
    none = case.rows[:0]
    assert case.model.log_likelihood(none).shape == (0,)
    assert case.model.anomalies(none).shape == case.model.impute(none).rows.shape == (0, N)
    assert case.model.sample(0, case.rows[0], np.random.default_rng(0)).shape == (0, N)


@pytest.mark.parametrize("factorised", [True, False])
def test_samples_have_the_posterior_moments(factorised, request):
    rng = np.random.default_rng(0)
    case = Case(rng, in_units(rng, random_model(rng, N, 60, 0.9)))
    if not factorised:
        request.getfixturevalue("no_room")
    hidden = np.isnan(evidence := case.rows[0])
    mean, covariance = case.posterior(evidence)
    rows = case.model.sample(5000, evidence, rng)
    root = np.linalg.cholesky(covariance[np.ix_(hidden, hidden)])
    white = np.linalg.solve(root, (rows - mean)[:, hidden].T)
    np.testing.assert_allclose(white @ white.T / 5000, np.eye(hidden.sum()), atol=0.07)
    assert (rows[:, ~hidden] == evidence[~hidden]).all()


def test_walks_by_length_close_in_on_a_covariance(case):
    evidence = case.rows[0]
    source, *_, target = np.flatnonzero(np.isnan(evidence))
    sums, bounds, exact = case.model.walk_sums(source, target, 30, evidence)
    assert_close(exact, case.posterior(evidence)[1][source, target])
    assert (np.abs(sums.cumsum() - exact) <= bounds + 1e-15).all()


@pytest.mark.usefixtures("no_room")
class TestWithoutAFactor:
    def test_belief_propagation_serves_a_random_graph_with_its_error(self):
        precision = random_model(np.random.default_rng(0), 400, 800, 0.9)
        _, variance, report = solved(precision)
        error = np.abs(variance / np.linalg.inv(precision).diagonal() - 1).mean()
        assert (report["solver"], report["exact"]) == ("gabp", False)
        assert error / 3 < report["variance_error"] < 3 * error < 0.01

    @pytest.mark.parametrize(
        "precision", [lattice(20, 0.24), np.kron(np.eye(30), named("C", 0.45))]
    )
    def test_probing_takes_over_where_that_is_poor_or_ill_posed(self, precision):
        _, variance, report = solved(precision)
        assert report["solver"] == "probing"
        assert np.abs(variance / np.linalg.inv(precision).diagonal() - 1).mean() < 0.02

    def test_few_targets_are_exact(self):
        case = Case(np.random.default_rng(0), lattice(10, 0.24))
        evidence, targets = case.rows[7], np.array([3, 55], np.int32)
        mean, sd, report = case.model.marginals(evidence, targets)
        assert_close([mean, sd**2], [case.mean[targets], case.covariance[targets, targets]])
        assert report["exact"]
        joint = case.model.joint(targets, evidence)
        assert_close(joint.covariance, case.covariance[np.ix_(targets, targets)])

    def test_refusals_give_the_reason(self):
        model, blank = SparseGaussian.checked(lattice(20, 0.2525)), np.full(400, np.nan)
        with pytest.raises(UnanswerableError, match=r"determinant.*would fill in"):
            model.log_likelihood(np.zeros((1, 400)))
        with pytest.raises(UnanswerableError, match="direct solver needs a factorisation"):
            model.marginals(blank, None, SolverOptions(solver="direct"))
        with pytest.raises(UnanswerableError, match=r"an estimate is .*% off"):
            model.intervals(blank[None], 0.9)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("neighbour", lambda a: a + 1),
        ("neighbour", lambda a: a[::-1].copy()),
        ("start", lambda a: a[::-1].copy()),
        ("start", lambda a: np.int32([0, 2**31 - 1, -2, 5, 14])),
        ("weight", lambda a: np.where(a == 1, a, 2 * a)),
        ("weight", lambda a: a * np.nan),
        ("weight", lambda a: a + np.arange(len(a)) * 1e-9),
        ("units", lambda a: -a),
        ("centre", lambda a: a[1:]),
    ],
)
def test_damaged_arrays_are_refused(name, change):
    arrays = SparseGaussian.checked(named("C", 0.3)).to_arrays()
    SparseGaussian.check_arrays(arrays, 4, None)
    with pytest.raises(InvalidInputError, match="not valid"):
        SparseGaussian.check_arrays(arrays | {name: change(arrays[name])}, 4, None)
