"""Small inputs on which other tools go wrong, through the real service."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013

from arbormix.errors import ImpossibleEvidenceError, InvalidInputError
from arbormix.variables import Domain, Variables
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.model import Model
from arbormix_worker.models.structure import Ensemble
from arbormix_worker.table import Table
from tests.models.reference import forest
from tests.queries.examples import FAIR, alike, built, copy_of, probability


@pytest.fixture
def tree(client):
    def learn(columns, pseudocount=1.0, states=None):
        dataset = client.upload(pd.DataFrame(columns), states=states)
        return client.learn(dataset, "chow_liu", pseudocount=pseudocount)

    return learn


def pairs(model):
    edges = model.edges()
    return {"".join(sorted(ends)) for ends in zip(edges.source, edges.target, strict=True)}


def test_a_variable_with_no_information_stays(tree):
    model = tree({"A": [0, 0, 1, 1], "B": [0, 0, 1, 1], "C": [0, 1, 0, 1]}, pseudocount=0)
    assert model.variables == ["A", "B", "C"]
    assert np.exp(model.log_likelihood([[0, 0, 0]])) == approx([0.25])


@pytest.mark.parametrize(("value", "listing"), [(0, "constant_columns"), (None, "empty_columns")])
def test_a_constant_or_empty_column_keeps_its_place(client, value, listing):
    dataset = client.upload(pd.DataFrame({"A": [0, 0, 1, 1], "C": [value] * 4, "B": [0, 1, 1, 1]}))
    assert getattr(dataset.report, listing).first == ["C"]
    sums = client.learn(dataset, "chow_liu").marginals().groupby("variable", sort=False).sum()
    assert sums.probability.to_dict() == approx({"A": 1, "C": 1, "B": 1})
    assert sums.index.tolist() == ["A", "C", "B"]


def test_an_empty_cell_in_a_pair_table(tree):
    rows = [list(map(int, row)) for row in ["000", "000", "001", "011", "111", "111"]]
    assert pairs(tree(rows)) == {"01", "12"}


def test_a_declared_state_that_was_never_seen(tree):
    model = tree({"A": [0, 1], "B": [0, 1]}, states={"A": [0, 1, 2]})
    assert probability(model, "A", 2) == approx(0.2)
    assert model.marginals({"A": 2}, ["B"]).probability.tolist() == approx([0.5, 0.5])


def test_an_undeclared_state_is_refused(tree):
    model = tree({"A": [0, 1], "B": [0, 1]})
    with pytest.raises(InvalidInputError, match=r"'A' has the value 7"):
        model.marginals({"A": 7})
    assert model.marginals({"A": 7}, unknown="missing").equals(model.marginals())


def test_gaps_in_training_drop_no_row(tree):
    model = tree({"A": [0, 0, 1, 1, 1], "B": [0, 0, 1, 1, None]}, pseudocount=0)
    assert pairs(model) == {"AB"}
    assert probability(model, "A", 1) == approx(0.6)


def test_gaps_in_a_query_are_summed_out(serve):
    model = serve(built({"Z": [0, 1], "X": [0, 1]}, [FAIR, copy_of(0, 0.9)]))
    for rows in ([[None, 1]], np.array([[np.nan, 1]]), [{"X": 1}], pd.DataFrame({"X": [1]})):
        assert np.exp(model.log_likelihood(rows)) == approx([0.5])


def test_unlikely_evidence_does_not_underflow(serve):
    model = serve(built(alike(401), [FAIR, *[copy_of(0, 0.99)] * 400]))
    evidence = {f"X{child}": child % 2 for child in range(1, 401)}
    assert probability(model, "X0", 0, evidence) == approx(0.5)
    assert model.log_likelihood([evidence]) == approx([-923.04], abs=0.005)


def test_impossible_evidence_is_refused_and_scores_minus_infinity(tree, http):
    model = tree({"A": [0, 1], "B": [0, 1], "C": [0, 1]}, pseudocount=0)
    evidence = {"A": 0, "B": 1}
    for ask in (
        lambda: model.marginals(evidence),
        lambda: model.joint(["C"], evidence),
        lambda: model.most_probable(evidence),
        lambda: model.sample(1, evidence),
    ):
        with pytest.raises(ImpossibleEvidenceError, match="probability zero"):
            ask()
    with pytest.raises(ImpossibleEvidenceError, match="row 1"):
        model.impute([{"A": 0}, evidence])
    assert model.log_likelihood([evidence]).tolist() == [-np.inf]
    reply = http.post(f"/v1/models/{model.id}/log-likelihood", json={"rows": [evidence]})
    (score,) = json.loads(reply.text, parse_constant=pytest.fail)["log_likelihood"]
    assert float(score) == -np.inf


def test_a_long_chain(serve):
    model = serve(built(alike(700), [FAIR, *(copy_of(above, 0.999) for above in range(699))]))
    ones = model.marginals({"X0": 1}).query("state == 1").probability
    assert ones.tolist() == approx(0.5 + 0.5 * 0.998 ** np.arange(700))


def test_a_chain_of_a_million(serve):
    n = 1_000_000
    table = Table(np.tile(np.array([0, 1], np.uint8), (n, 1)), np.full(n, 2, np.int32))
    chain = fit_distribution(table, Ensemble([forest(np.arange(n) - 1)], np.ones(1)), pseudocount=0)
    variables = Variables(pd.RangeIndex(n).astype(str), (Domain((0, 1)),), np.zeros(n, np.int32))
    model = serve(Model(variables, chain))
    assert probability(model, n - 1, 1, {0: 1}) == approx(1)
    assert model.sample(1, {n - 1: 1}).to_numpy().all()
    model.delete()


def test_many_targets_need_no_joint_table(serve):
    families = [((), [0.2] * 5), *(copy_of(above, 0.9, 5) for above in range(21))]
    found = serve(built(alike(22, 5), families)).most_probable({"X0": 3})
    assert found.assignment == dict.fromkeys(alike(22), 3)
    assert (found.exact, found.log_probability) == (True, approx(np.log(0.2 * 0.9**21)))


def test_the_joint_mode_is_not_the_marginal_modes(serve):
    model = serve(built(alike(2), [((), [3 / 7, 4 / 7]), ((0,), [[0, 1], [0.5, 0.5]])]))
    assert model.most_probable().assignment == {"X0": 0, "X1": 1}
    assert model.impute([{}]).X0.tolist() == [1]


def test_labels_that_look_like_indices(tree):
    model = tree({"X": [1, 2], "Y": [1, 2]}, pseudocount=0, states=[1, 2])
    assert set(model.sample(50, {"X": 2}).Y) == {2}


def test_state_types_survive_the_store(tree, client, tmp_path):
    learned = tree({"n": [3, 3, 7, 7], "s": ["a", "a", "b", "b"], "b": [False, False, True, True]})
    model = client.import_model(learned.export(tmp_path / "model.zip"))
    for evidence in ({"n": 7}, {"s": "b"}, {"b": True}):
        for row in (model.most_probable(evidence).assignment, *model.impute([evidence]).iloc):
            assert dict(row) == {"n": 7, "s": "b", "b": True}
    assert list(map(type, model.marginals().state)) == [int, int, str, str, bool, bool]
    assert [dtype.kind for dtype in model.sample(2).dtypes] == ["i", "O", "b"]


def test_sampling_upwards(serve):
    rows = serve(built(alike(2), [FAIR, copy_of(0, 0.9)])).sample(20_000, {"X1": 1}, seed=0)
    assert rows.mean().tolist() == approx([0.9, 1], abs=0.01)


def test_evidence_reweights_the_components(serve):
    high, low = [((), [0.1, 0.9])] * 2, [((), [0.9, 0.1])] * 2
    model = serve(built(alike(2), high, low, weights=(0.5, 0.5)))
    assert probability(model, "X1", 1, {"X0": 1}) == approx(0.82)
