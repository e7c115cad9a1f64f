from dataclasses import replace

import numpy as np
import pytest

from arbormix.errors import InvalidInputError
from tests.queries.examples import FAIR, alike, built, copy_of

STAR = built(alike(20), [FAIR, *[copy_of(0, 0.9)] * 19])
FLAT = built(alike(20), [FAIR] * 20)


def test_the_true_model_beats_independent_columns(serve):
    baselines = {"independent": FLAT.distribution, "tree": STAR.distribution}
    model = serve(replace(STAR, baselines=baselines))
    rows = model.sample(2000, seed=0)
    result = model.evaluate(rows)
    own = model.log_likelihood(rows).mean()
    assert result.scores.log_likelihood.tolist() == pytest.approx([own, 20 * np.log(0.5), own])
    assert result.scores.imputation_accuracy.tolist() == pytest.approx(
        [0.905, 0.5, 0.905], abs=0.03
    )
    assert "at least as good as independent columns and a single tree" in str(result)
    assert not model.evaluate(rows, seed=1).scores.equals(result.scores)


def test_a_baseline_that_wins_is_named(serve):
    model = serve(replace(STAR, baselines={"independent": FLAT.distribution}))
    noise = np.random.default_rng(0).integers(2, size=(200, 20))
    assert "A baseline wins on these rows: independent columns" in model.evaluate(noise).summary


def test_impossible_rows_score_minus_infinity(serve):
    exact = built(alike(20), [FAIR, *[copy_of(0, 1.0)] * 19])
    model = serve(replace(exact, baselines={"independent": FLAT.distribution}))
    result = model.evaluate([[0, 1] * 10] * 20)
    assert result.scores.loc["model"].tolist() == [-np.inf, 0]
    assert "wins" in result.summary


def test_one_observed_cell_is_enough_and_none_is_not(weather):
    assert weather.evaluate([{"sky": "clear"}]).scores.imputation_accuracy.tolist() == [1]
    with pytest.raises(InvalidInputError, match="observed value"):
        weather.evaluate([{}])


def test_a_learned_model_has_both_baselines(client, serve):
    rows = serve(STAR).sample(400, seed=0)
    scores = client.learn(rows[:200], "bagged", trees=3).evaluate(rows[200:]).scores
    assert set(scores.index) == {"model", "independent", "tree"}
    assert (scores.loc["model"] > scores.loc["independent"]).all()
