"""Every query on every kind of model equals enumeration of the joint table."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import binom

from arbormix.errors import ImpossibleEvidenceError
from arbormix.variables import MISSING
from arbormix_worker.models.discrete import mixture
from arbormix_worker.models.fit import fit_distribution
from tests.models.reference import KINDS, hide, joint_table, margin, random_problem, restrict


@pytest.fixture(scope="module", params=KINDS)
def cases(request):
    """(model, joint table, possible rows), half of them unsmoothed."""
    found = []
    for seed in range(40):
        rng = np.random.default_rng(seed)
        table, ensemble = random_problem(rng, request.param)
        pseudocount = 0.5 * (seed % 2)
        joint = joint_table(table, ensemble, pseudocount)
        rows = np.transpose(
            np.unravel_index(rng.choice(joint.size, 4, p=joint.ravel()), joint.shape)
        )
        rows = hide(rng, rows, np.array([[0], [0.3], [0.6], [1]]))
        found.append((fit_distribution(table, ensemble, pseudocount=pseudocount), joint, rows))
    return found


@pytest.fixture(params=["whole", "pruned"])
def pruning(request, monkeypatch):
    if request.param == "pruned":
        monkeypatch.setattr(mixture, "FEWEST_TO_PRUNE", 0)
        monkeypatch.setattr(mixture, "MOST_KEPT", 1)


def posteriors(cases):
    for model, joint, rows in cases:
        for row in rows:
            restricted = restrict(joint, row)
            yield model, row, restricted / restricted.sum()


def arbitrary_rows(joint):
    rng = np.random.default_rng(0)
    return hide(rng, rng.integers(joint.shape, size=(12, joint.ndim)), 0.2)


def test_log_likelihood(cases):
    for model, joint, possible in cases:
        rows = np.concatenate([possible, arbitrary_rows(joint)])
        expected = [restrict(joint, row).sum() for row in rows]
        assert_allclose(np.exp(model.log_likelihood(rows)), expected, rtol=1e-10)


def test_log_likelihood_of_many_complete_rows(cases):
    for model, joint, _ in cases:
        rows = np.tile(np.indices(joint.shape, np.uint8).reshape(joint.ndim, -1).T, (9, 1))
        for layout in (np.ascontiguousarray, np.asfortranarray):
            found = np.exp(model.log_likelihood(layout(rows)))
            assert_allclose(found, np.tile(joint.ravel(), 9), rtol=1e-10)


@pytest.mark.usefixtures("pruning")
def test_marginals(cases):
    for model, evidence, posterior in posteriors(cases):
        expected = [margin(posterior, [variable]) for variable in range(posterior.ndim)]
        assert_allclose(model.marginals(evidence), np.concatenate(expected), atol=1e-12)
        targets = np.array([posterior.ndim - 1, 0], np.int32)
        assert_allclose(
            model.marginals(evidence, targets), [*expected[-1], *expected[0]], atol=1e-12
        )


@pytest.mark.usefixtures("pruning")
def test_joint(cases):
    rng = np.random.default_rng(0)
    for model, evidence, posterior in posteriors(cases):
        targets = rng.permutation(posterior.ndim)[: rng.integers(1, 4)].astype(np.int32)
        assert_allclose(model.joint(targets, evidence), margin(posterior, targets), atol=1e-12)


def test_impute(cases):
    for model, joint, rows in cases:
        for row, filled in zip(rows, model.impute(rows).rows, strict=True):
            for variable, state in enumerate(filled):
                marginal = margin(restrict(joint, row), [variable])
                assert marginal[state] == pytest.approx(marginal.max(), rel=1e-10)


def test_anomalies(cases):
    for model, joint, rows in cases:
        expected = np.full(rows.shape, np.nan)
        for index, variable in np.argwhere(rows != MISSING):
            rest = rows[index].copy()
            rest[variable] = MISSING
            ratio = restrict(joint, rest).sum() / restrict(joint, rows[index]).sum()
            expected[index, variable] = np.log(ratio)
        assert_allclose(model.anomalies(rows), expected, atol=1e-10)


def test_most_probable(cases):
    optimal = []
    for model, joint, rows in cases:
        for evidence in rows:
            restricted = restrict(joint, evidence)
            row, log_probability, exact = model.most_probable(evidence)
            assert log_probability == pytest.approx(np.log(restricted[tuple(row)]))
            optimal.append(np.isclose(restricted[tuple(row)], restricted.max(), atol=0))
            assert optimal[-1] or not exact
            assert exact or len(model.weights) > 1
    assert np.mean(optimal) > 0.95


def test_sample(cases):
    rng, n = np.random.default_rng(0), 4000
    for model, evidence, posterior in posteriors(cases):
        counts = np.zeros(posterior.shape)
        np.add.at(counts, tuple(model.sample(n, evidence, rng).T), 1)
        low, high = binom.interval(1 - 1e-9, n, posterior)
        assert ((low <= counts) & (counts <= high)).all()


def test_impossible_evidence_is_refused(cases):
    refused = 0
    for model, joint, _ in cases:
        for row in arbitrary_rows(joint):
            if restrict(joint, row).sum() > 0:
                continue
            refused += 1
            for query, arguments in [
                (model.marginals, [row]),
                (model.joint, [np.zeros(1, np.int32), row]),
                (model.impute, [row[None]]),
                (model.anomalies, [row[None]]),
                (model.most_probable, [row]),
                (model.sample, [1, row, np.random.default_rng(0)]),
            ]:
                with pytest.raises(ImpossibleEvidenceError, match="probability zero"):
                    query(*arguments)
    assert refused


def test_fitted_models_pass_the_check_for_untrusted_arrays(cases):
    for model, joint, rows in cases:
        arrays = model.to_arrays()
        model.check_arrays(arrays, joint.ndim, np.array(joint.shape, np.int32))
        assert_allclose(model.from_arrays(arrays).log_likelihood(rows), model.log_likelihood(rows))
