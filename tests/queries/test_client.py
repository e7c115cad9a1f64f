import numpy as np
import pandas as pd
import pytest

from arbormix.errors import InvalidInputError, LimitError, NotFoundError, UnanswerableError
from arbormix.variables import MISSING
from arbormix_service.queries.base import PIECE_CELLS
from tests.models.reference import KINDS, hide, margin, restrict
from tests.queries.examples import FAIR, WEATHER, alike, built, copy_of, random_model


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(3))
def test_queries_equal_enumeration(serve, kind, seed):
    rng = np.random.default_rng(seed)
    built_model, joint = random_model(rng, kind)
    model, everything = serve(built_model), range(joint.ndim)
    codes = hide(rng, rng.integers(joint.shape), 0.5)
    evidence = {f"v{v}": int(code) + 1 for v, code in enumerate(codes) if code != MISSING}
    agreeing = restrict(joint, codes)
    posterior = agreeing / agreeing.sum()
    margins = [margin(posterior, [v]) for v in everything]

    assert model.log_likelihood([evidence]) == pytest.approx([np.log(agreeing.sum())])
    assert model.marginals(evidence).probability.tolist() == pytest.approx(np.concatenate(margins))

    for *states, found in model.joint(model.variables[:3][::-1], evidence).itertuples(index=False):
        assert found == pytest.approx(margin(posterior, everything[:3])[*np.subtract(states, 1)])

    for each, state in zip(margins, model.impute([evidence]).iloc[0], strict=True):
        assert each[state - 1] == pytest.approx(each.max())

    best = model.most_probable(evidence)
    reached = agreeing[tuple(state - 1 for state in best.assignment.values())]
    assert best.log_probability == pytest.approx(np.log(reached))
    assert not best.exact or reached == pytest.approx(agreeing.max())

    without = [
        restrict(joint, np.where(np.equal(everything, v), MISSING, codes)) for v in everything
    ]
    surprise = np.where(
        codes == MISSING, np.nan, np.log([w.sum() / agreeing.sum() for w in without])
    )
    np.testing.assert_allclose(model.anomalies([evidence]).iloc[0], surprise, atol=1e-9)

    means = [each @ np.arange(1, len(each) + 1) for each in margins]
    assert model.sample(4000, evidence, seed).mean().tolist() == pytest.approx(means, abs=0.08)


def test_results_keep_the_labels_of_rows(weather):
    rows = pd.DataFrame({"wet": [True, None], "sky": [None, "clear"]}, ["mon", "tue"])
    filled = weather.impute(rows)
    assert filled.to_dict("index") == {
        "mon": {"sky": "cloudy", "wet": True, "cars": 20, "mm": 7.5},
        "tue": {"sky": "clear", "wet": False, "cars": 10, "mm": 0.5},
    }
    assert filled.attrs["bounded"] == []
    assert weather.anomalies(rows).isna().equals(rows.isna())


def test_impute_keeps_the_readings_of_a_binned_variable(weather, tmp_path):
    rows = pd.DataFrame({"mm": [31.25, None, 0.125], "sky": "cloudy"})
    rows.to_csv(tmp_path / "rows.csv", index=False)
    for given in (rows, rows.to_dict("records"), tmp_path / "rows.csv"):
        filled = weather.impute(given)
        assert filled.mm.tolist() == [31.25, 7.5, 0.125]
        assert filled.wet.tolist() == [True, True, False]


def test_a_column_of_times_is_set_aside_as_in_an_upload(weather, tmp_path):
    times = pd.date_range("2026-03-29", periods=2, tz="Europe/Paris")[::-1]
    rows = pd.DataFrame({"time": times, "wet": [True, False]}, [7, 3])
    assert weather.impute(rows).sky.to_dict() == {7: "cloudy", 3: "clear"}
    rows.to_parquet(tmp_path / "rows.parquet", index=False)
    assert weather.impute(tmp_path / "rows.parquet").index.tolist() == times.tolist()


def test_a_misspelled_column_is_refused(weather):
    for rows in ([{"wett": True}], pd.DataFrame({"wett": [True, False], "cars": 10})):
        with pytest.raises(InvalidInputError, match="wett"):
            weather.log_likelihood(rows)


def test_no_rows_give_no_answers(weather):
    assert weather.log_likelihood([]).shape == (0,)
    for frame in (weather.impute([]), weather.anomalies([]), weather.sample(0)):
        assert frame.shape == (0, 4)


def test_a_batch_of_several_pieces_equals_its_rows(serve):
    model = serve(built(alike(64), [FAIR, *(copy_of(above, 0.9) for above in range(63))]))
    n = PIECE_CELLS // 64 + 10
    rows = model.sample(n, seed=1).to_numpy(np.float32, copy=True)
    assert not np.array_equal(rows[:10], rows[-10:])
    assert np.array_equal(model.sample(n, seed=1), rows)
    changes = np.diff(rows).astype(bool).sum(axis=1)
    expected = np.log(0.5) + changes * np.log(0.1) + (63 - changes) * np.log(0.9)
    np.testing.assert_allclose(model.log_likelihood(rows), expected)
    rows[:, 0] = np.nan
    assert np.array_equal(model.impute(rows).X0, rows[:, 1])


def test_edges_carry_names_information_and_support(serve):
    chain, star = [FAIR, copy_of(0, 1), copy_of(1, 1)], [FAIR, copy_of(0, 1), copy_of(0, 1)]
    model = serve(built(alike(3), chain, star, weights=(0.75, 0.25)))
    edges = model.edges().set_index(["source", "target"])
    assert edges.support.to_dict() == {("X0", "X1"): 1, ("X1", "X2"): 0.75, ("X0", "X2"): 0.25}
    assert edges.weight.tolist() == pytest.approx([np.log(2)] * 3)
    assert set(model.edges(tree=1).source) == {"X0"}
    with pytest.raises(InvalidInputError, match="tree"):
        model.edges(tree=2)


def test_queries_past_a_limit_are_refused(serve):
    model = serve(built(alike(40), [FAIR] * 40))
    with pytest.raises(LimitError, match="at most 6,250,000 rows"):
        model.sample(10**12)
    with pytest.raises(LimitError, match="joint"):
        model.joint(model.variables)


def test_a_discrete_model_has_no_intervals_or_totals(weather):
    with pytest.raises(UnanswerableError, match="continuous"):
        weather.intervals([{}])
    with pytest.raises(UnanswerableError, match="continuous"):
        weather.total({"cars": 1})


def test_a_deleted_model_is_gone(serve, client):
    model = serve(WEATHER)
    assert model.states("sky") == ["clear", "cloudy"]
    assert model.id in [each.id for each in client.models()]
    model.delete()
    assert model.id not in [each.id for each in client.models()]
    with pytest.raises(NotFoundError):
        model.marginals()
