"""Small inputs that break other tools, and sizes at which floats and recursion give out."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from arbormix.errors import ImpossibleEvidenceError, InvalidInputError, LimitError
from arbormix.variables import MISSING
from arbormix_worker.models.discrete.mixture import DiscreteMixture
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.structure import Ensemble
from arbormix_worker.table import Table
from tests.models.reference import codes, forest, mixture_of

FAIR = ((), [0.5, 0.5])


def copying(fidelity, k=2):
    return np.where(np.eye(k), fidelity, (1 - fidelity) / (k - 1))


def learn(columns, n_states, parents, pseudocount):
    table = Table(np.array([codes(*column) for column in columns]), np.array(n_states, np.int32))
    ensemble = Ensemble([forest(parents)], np.ones(1))
    return fit_distribution(table, ensemble, pseudocount=pseudocount)


def chain(n, fidelity, k=2):
    children = np.arange(n, dtype=np.int32)
    return DiscreteMixture.from_arrays(
        {
            "n_states": np.full(n, k, np.int32),
            "scopes": np.column_stack([children - 1, children]),
            "counts": np.append(np.ones(k), np.tile(copying(fidelity, k).ravel(), n - 1)),
            "pseudocount": np.zeros(1),
            "steps": children[None, ::-1],
            "weights": np.ones(1),
        }
    )


def unobserved(n):
    return np.full(n, MISSING, np.uint8)


def test_zero_information():
    model = learn([[0, 0, 1, 1], [0, 0, 1, 1], [0, 1, 0, 1]], [2, 2, 2], [-1, 0, 0], 0)
    assert_allclose(model.log_likelihood(codes(0, 0, 0)[None]), np.log(0.25))
    assert_allclose(model.edges().weight, [np.log(2), 0])


@pytest.mark.parametrize("pseudocount", [0, 1])
def test_constant_and_empty_columns_keep_their_place(pseudocount):
    model = learn([[0, 1], [0, 0], [None, None]], [2, 1, 2], [-1, 0, 1], pseudocount)
    assert_allclose(model.marginals(codes(1, None, None)), [0, 1, 1, 0.5, 0.5])
    assert_array_equal(model.edges().weight, [0, 0])


def test_a_declared_state_that_is_never_seen():
    model = learn([[0, 1], [0, 1]], [3, 2], [-1, 0], 1)
    assert_allclose(model.marginals(unobserved(2))[2], 0.2)
    for smoothed in (model, model.smoothed(0)):
        assert_allclose(smoothed.network(0).table(1)[2], [0.5, 0.5])


def test_a_gap_in_training_drops_no_row():
    network = learn([[0, 0, 1, 1, 1], [0, 0, 1, 1, None]], [2, 2], [-1, 0], 0).network(0)
    assert_allclose(network.table(0), [0.4, 0.6])
    assert_allclose(network.table(1), np.eye(2))


def test_a_gap_in_a_query_is_summed_out():
    assert_allclose(chain(2, 0.9).log_likelihood(codes(None, 1)[None]), np.log(0.5))


@pytest.mark.parametrize("n_rows", [1, 9])
def test_evidence_that_underflows_one_state_and_then_restores_it(n_rows):
    model = mixture_of([2] * 401, [{0: FAIR} | {v: ((0,), copying(0.99)) for v in range(1, 401)}])
    evidence = codes(None, *[0] * 200, *[1] * 200)
    assert_allclose(model.marginals(evidence)[:2], [0.5, 0.5])
    assert_allclose(model.log_likelihood(np.tile(evidence, (n_rows, 1))), -923.04, atol=0.005)


def test_opposed_hubs_joined_by_a_certain_edge():
    network = {0: FAIR, 1: ((0,), np.eye(2))}
    network |= {v: ((v % 2,), copying(0.99)) for v in range(2, 1002)}
    model, evidence = mixture_of([2] * 1002, [network]), codes(None, None, *[0, 1] * 500)
    assert_allclose(model.joint(np.array([0, 1], np.int32), evidence), np.eye(2) / 2)
    assert model.sample(2000, evidence, np.random.default_rng(0))[:, 1].mean() == pytest.approx(
        0.5, abs=0.05
    )


def test_a_surprise_beyond_the_range_of_floats():
    model = mixture_of([2] * 401, [{0: FAIR} | {v: ((0,), copying(0.99)) for v in range(1, 401)}])
    assert_allclose(model.anomalies(codes(1, *[0] * 400)[None])[0, 0], 400 * np.log(99))


def test_impossible_rows_are_named():
    model = learn([[0, 1]] * 3, [2, 2, 2], [-1, 0, 1], 0)
    rows = np.array([codes(0, None, 0), codes(0, 1, None), codes(0, 1, 1)])
    assert_array_equal(model.log_likelihood(rows), [np.log(0.5), -np.inf, -np.inf])
    with pytest.raises(ImpossibleEvidenceError, match="row 1 is impossible"):
        model.impute(rows)


def test_a_chain_of_a_million():
    n = 1_000_000
    model, evidence = chain(n, 0.999), unobserved(n)
    evidence[0] = 1
    assert_allclose(model.marginals(evidence)[1::2], 0.5 + 0.5 * 0.998 ** np.arange(n))
    assert model.most_probable(evidence).row.all()
    evidence[::2] = np.arange(n // 2) % 2
    expected = np.log(0.5) + (n // 2 - 1) * np.log(2 * 0.999 * 0.001)
    assert_allclose(model.log_likelihood(evidence[None]), expected, rtol=1e-12)
    with pytest.raises(LimitError, match="take fewer targets"):
        model.joint(np.arange(12, dtype=np.int32), evidence)


def test_many_targets_need_no_joint_table():
    model, evidence = chain(22, 0.9, k=5), codes(3, *[None] * 21)
    assert_array_equal(model.most_probable(evidence).row, 3)
    with pytest.raises(LimitError, match="1,048,576 cells"):
        model.joint(np.arange(9, dtype=np.int32), evidence)
    with pytest.raises(InvalidInputError, match="must all differ"):
        model.joint(np.zeros(2, np.int32), evidence)


def test_the_most_probable_row_is_not_the_most_probable_states():
    model = mixture_of([2, 2], [{0: ((), [3, 4]), 1: ((0,), [[0, 3], [2, 2]])}])
    row, log_probability, exact = model.most_probable(unobserved(2))
    assert (row.tolist(), log_probability, exact) == ([0, 1], pytest.approx(np.log(3 / 7)), True)
    assert model.impute(unobserved(2)[None]).rows[0, 0] == 1


def test_the_search_reaches_a_row_that_is_no_component_s_mode():
    model = mixture_of([3], [{0: ((), [6, 4, 0])}, {0: ((), [0, 4, 6])}], [0.5, 0.5])
    row, log_probability, exact = model.most_probable(unobserved(1))
    assert (row.tolist(), log_probability, exact) == ([1], pytest.approx(np.log(0.4)), False)


def test_sampling_upwards():
    rows = chain(2, 0.9).sample(20_000, codes(None, 1), np.random.default_rng(0))
    assert_allclose(rows.mean(axis=0), [0.9, 1], atol=0.01)


def test_evidence_reweights_the_components():
    networks = [dict.fromkeys([0, 1], ((), [1 - p, p])) for p in (0.9, 0.1)]
    assert_allclose(mixture_of([2, 2], networks, [0.5, 0.5]).marginals(codes(1, None))[3], 0.82)


def test_no_rows():
    model, rows = chain(3, 0.9), np.empty((0, 3), np.uint8)
    assert model.log_likelihood(rows).shape == (0,)
    assert model.impute(rows).rows.shape == model.anomalies(rows).shape == (0, 3)
    assert model.sample(0, unobserved(3), np.random.default_rng(0)).shape == (0, 3)
