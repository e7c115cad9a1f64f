"""Continuous tables as a grid analyst meets them, through the client and with default options."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import arbormix
from arbormix.simulation import simulate_grid

TREES = "chow_liu forest bagged skeleton random_edges clustered em two_level pooled"


def meters(n_rows=700, n_variables=16, seed=0):
    """Three common causes, and noise of standard deviation 0.3."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_rows, 3)) @ rng.normal(size=(3, n_variables))
    return pd.DataFrame(values + rng.normal(0, 0.3, values.shape)).add_prefix("m")


def hide(rows, share=0.2):
    return rows.mask(np.random.default_rng(1).random(rows.shape) < share)


def error(filled, truth, shown):
    return np.sqrt(np.nanmean((filled - truth).where(shown.isna()) ** 2))


@pytest.fixture(scope="module")
def table():
    return meters()


@pytest.fixture(scope="module")
def model(client, table):
    return client.learn(table[:300])


def test_flows_given_injections_keep_up_with_ridge(client):
    grid = simulate_grid(150, 160).astype(float)
    past, future = grid[:120], grid[120:]
    shown = future.drop(columns=grid.filter(like="flow")).reindex(columns=grid.columns)
    known, mean = shown.dropna(axis=1).columns, past.mean()
    causes, new = (past - mean)[known].to_numpy(), (future - mean)[known].to_numpy()
    ridge = min(
        error(mean.to_numpy() + new @ slopes, future, shown)
        for penalty in 10.0 ** np.arange(-2, 5)
        for square in [causes.T @ causes + penalty * np.eye(len(known))]
        for slopes in [np.linalg.solve(square, causes.T @ (past - mean).to_numpy())]
    )
    assert error(client.learn(past).impute(shown), future, shown) < 1.15 * ridge
    assert error(client.learn(past, "chow_liu").impute(shown), future, shown) > 3 * ridge


@pytest.fixture(scope="module")
def wide(client):
    """200 injections, of which a tenth are large, and 400 flows. The model sees 100 rows."""
    rng = np.random.default_rng(0)
    injections = rng.normal(size=(130, 200)) * np.where(np.arange(200) % 10, 1, 100)
    grid = pd.DataFrame(np.hstack([injections, injections @ rng.normal(size=(200, 400))]))
    grid = grid.rename(columns=str)
    return grid, client.learn(grid[:100])


def test_large_injections_count_for_more_when_rows_are_few(wide):
    grid, model = wide
    shown = grid[100:].iloc[:, :200].reindex(columns=grid.columns)
    found = error(model.impute(shown), grid[100:], shown)
    # Ridge on standard scores leaves over half of the flows' spread.
    assert found < 0.2 * grid.iloc[:, 200:].std().mean()


def test_many_readings_that_say_little_leave_intervals_wide(wide):
    grid, model = wide
    small, flows = (
        grid[100:].iloc[:, :200].loc[:, np.arange(200) % 10 > 0],
        grid[100:].iloc[:, 200:],
    )

    def held(**options):
        lower, upper = (end[flows.columns] for end in model.intervals(small, **options))
        return ((lower <= flows) & (flows <= upper)).mean(axis=None)

    assert held(calibrated=False) < 0.6
    assert 0.75 < held() < 0.98


@pytest.mark.parametrize("share", [0.2, 0.7])
def test_intervals_cover_their_level(model, table, share):
    future = table[300:]
    shown = hide(future, share)
    lower, upper = model.intervals(shown)
    held = ((lower <= future) & (future <= upper)).to_numpy()[shown.isna()]
    assert 0.85 < held.mean() < 0.95


def share_of_totals_held(model, weights, rows, **options):
    totals = [
        model.total(weights, row, **options)
        for _, row in rows.drop(columns=weights.index).iterrows()
    ]
    sums = rows[weights.index] @ weights
    return np.mean(
        [total.lower <= true <= total.upper for total, true in zip(totals, sums, strict=True)]
    )


def test_totals_with_signs_cover_their_level(model, table):
    signs = np.sign(table.iloc[:, :12].corrwith(table.m0))
    assert 0.8 <= share_of_totals_held(model, signs, table[300:400]) <= 0.98


def test_calibration_mends_a_trees_sum_of_households(client):
    rng = np.random.default_rng(0)
    homes = pd.DataFrame(rng.normal(size=(400, 1)) + rng.normal(size=(400, 60))).add_prefix("h")
    tree, street = client.learn(homes[:300], "chow_liu"), pd.Series(1.0, homes.columns[:45])
    assert share_of_totals_held(tree, street, homes[300:], calibrated=False) < 0.75
    assert 0.8 <= share_of_totals_held(tree, street, homes[300:]) <= 0.98


def test_a_wild_reading_is_bounded_and_reported(model, http, table):
    row = table[300:301].assign(m0=np.nan, m1=3000.0)
    reported = [(300, "m1")]
    filled = model.impute(row)
    assert filled.attrs["bounded"] == model.intervals(row)[0].attrs["bounded"] == reported
    assert filled.m1.item() == 3000
    assert abs(filled.m0.item()) < 10 < abs(model.impute(row, robust=False).m0.item())

    assert model.anomalies(row).attrs["bounded"] == reported
    surprise = model.anomalies(row).iloc[0]
    assert surprise.drop("m1").max() < 10 < surprise["m1"]
    reply = http.post(f"/v1/models/{model.id}/anomalies", json={"rows": [{"m1": 3000}]})
    assert reply.json()["bounded"] == [[0, "m1"]]

    evidence = row.iloc[0].dropna()
    total, exact = (model.total(["m0", "m1"], evidence, calibrated=on) for on in (True, False))
    assert (total.bounded, exact.bounded) == (["m1"], [])
    assert total.mean == pytest.approx(3000 + filled.m0.item())
    assert exact.mean == pytest.approx(model.marginals(evidence, ["m0", "m1"])["mean"].sum())


def test_a_gross_error_in_training_does_not_spoil_its_variable(client, model, table):
    past, future = table[:300].copy(), table[300:]
    past.loc[7, "m3"], past.loc[250, "m5"] = 1e12, -9999
    spoiled, shown = client.learn(past), hide(future)
    assert spoiled.info["ignored"] == [[7, "m3"], [250, "m5"]]
    clean = error(model.impute(shown), future, shown)
    assert error(spoiled.impute(shown), future, shown) < 1.1 * clean


def test_the_back_test_says_who_wins(client, model, table):
    result = model.evaluate(table[300:])
    assert set(result.scores.index) == {"model", "independent", "tree", "ridge", "interpolation"}
    assert result.scores.rmse["model"] < 0.4 * result.scores.rmse["independent"]
    assert "interpolation in time in" not in result.summary

    flipped = model.evaluate(table[300:].assign(m0=-table.m0, m1=-table.m1))
    assert "log-likelihood is below" in flipped.summary
    assert "log-likelihood" not in result.summary

    hours = np.arange(400)[:, None]
    noise = np.random.default_rng(0).normal(0, 0.01, (400, 6))
    waves = pd.DataFrame(np.sin(hours / np.array([5, 6.1, 7.3, 8.9, 10.7, 13])) + noise)
    summary = client.learn(waves[:200], "chow_liu").evaluate(waves[200:]).summary
    assert summary.startswith("A baseline wins")
    assert "interpolation in time in rmse" in summary


def test_the_back_test_names_a_row_in_which_exact_copies_part(client):
    table = meters(300, 6).assign(twin=lambda table: table.m0)
    model, future = client.learn(table[:200], "chow_liu"), table[200:].copy()
    assert "median" not in model.evaluate(future).summary
    future.loc[237, "twin"] += 1
    median = np.median(model.log_likelihood(future))
    assert f"the median is {median:.6g}, and row 37," in model.evaluate(future).summary


def test_ranks_keep_solar_output_within_its_bounds(client):
    rng = np.random.default_rng(0)
    sun = rng.normal(size=(400, 1)) + rng.normal(0, 0.2, (400, 4))
    solar = pd.DataFrame(np.clip(sun - 0.25, 0, 1.5) * 40)
    draws = client.learn(solar, "chow_liu", transform="rank").sample(2000, seed=0).to_numpy()
    assert (draws.min(), draws.max()) == (0, 60)
    assert (draws == 0).mean() == pytest.approx((solar == 0).mean(axis=None), abs=0.05)


def test_voltages_in_float32_give_the_feeders_lines(client):
    rng = np.random.default_rng(0)
    parents, drops = [0, 0, 1, 1, 2, 4, 4, 6], rng.normal(0, 1e-4, (400, 8))
    for bus in range(1, 8):
        drops[:, bus] += drops[:, parents[bus]]
    edges = client.learn((1.02 + drops).astype(np.float32)).edges()
    sure = edges[edges.support > 0.8]
    found = {frozenset(map(int, ends)) for ends in zip(sure.source, sure.target, strict=True)}
    assert found == {frozenset((bus, parents[bus])) for bus in range(1, 8)}


@pytest.fixture(scope="module")
def awkward(client):
    """No row or column is complete."""
    rows = meters(150, 6).assign(constant=5.0, copy=lambda rows: -2 * rows.m0, empty=np.nan)
    rows = hide(rows, 0.15)
    return client.upload(rows[:120]), rows[120:]


@pytest.mark.parametrize(
    ("method", "transform"),
    [*((name, None) for name in [*TREES.split(), "factor_tree", "auto"]), ("auto", "rank")],
)
def test_every_learner_answers_on_constants_copies_and_gaps(awkward, client, method, transform):
    dataset, rows = awkward
    model = client.learn(dataset, method, transform=transform)
    evidence, filled = rows.iloc[0].dropna(), model.impute(rows)
    for answer in (
        filled,
        model.log_likelihood(rows),
        model.intervals(rows),
        model.anomalies(rows).where(rows.notna(), 0),
        model.marginals(evidence)[["mean", "sd"]],
        model.sample(3, evidence),
        model.total(rows.columns).sd,
        model.edges().weight,
    ):
        assert np.isfinite(answer).all(axis=None)
    assert_allclose(filled.constant, 5, atol=1e-6)
    scores = model.evaluate(rows).scores
    assert scores.rmse["model"] < scores.rmse["independent"]


def test_an_infinite_value_is_refused_with_its_place(client, table):
    rows = table[:20].copy()
    rows.loc[4, "m2"] = np.inf
    with pytest.raises(arbormix.InvalidInputError, match="row 4, column 'm2'"):
        client.upload(rows)
