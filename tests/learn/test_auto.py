import numpy as np
import pytest

from arbormix.methods import Auto, ChowLiu, Committee, Treewidth
from arbormix.schemas import parse_method
from arbormix_worker.learn import latent_classes
from arbormix_worker.learn.auto import menu
from arbormix_worker.learn.committee import average
from arbormix_worker.learn.holdout import held_out_log_likelihood, split
from arbormix_worker.storage.datasets import DatasetHeader
from arbormix_worker.tasks import runner as runner_module
from arbormix_worker.tasks.sample import Sample
from benchmarks.networks import divergence, random_network, tree_mixture
from benchmarks.tables import random_tree
from tests.pairs.reference import awkward_table

from .tables import learned, stored
from .test_em import discrete


def latent_rows(n_rows, seed):
    """Rows in which three hidden traits tilt each of 30 variables."""
    loadings, rng = np.random.default_rng(0).normal(0, 1.5, (3, 30)), np.random.default_rng(seed)
    tilts = rng.normal(size=(n_rows, 3)) @ loadings
    return (rng.logistic(size=tilts.shape) < tilts).astype(np.uint8)


def named(candidate, **changes):
    return parse_method(
        {key: value for key, value in candidate.items() if key != "score"} | changes
    )


def test_independent_variables_get_no_mixture_and_few_edges(tmp_path):
    rows = np.random.default_rng(0).random((200, 900)) < 0.3
    model, info = learned(stored(tmp_path, discrete(rows)), Auto())
    assert {"skeleton", "patchwork"} <= {tried["method"] for tried in info["candidates"]}
    assert len(model.weights) == 1
    assert len(model.edges().source) < 450


def test_several_parents_get_a_wider_network(tmp_path):
    target = random_network(30, 0, parents=[2, 3])
    sample = stored(tmp_path, discrete(target.sample(800, 0)))
    model, info = learned(sample, Auto())
    tree, _ = learned(sample, ChowLiu())
    assert info["chosen"]["width"] > 1
    assert divergence(target, model.log_likelihood) < divergence(target, tree.log_likelihood) / 2


def test_a_mixture_of_trees_gets_its_number_of_components(tmp_path):
    rows = tree_mixture(200, 3, 0).sample(500, 0)
    _, info = learned(stored(tmp_path, discrete(rows)), Auto())
    assert (info["chosen"]["method"], info["chosen"]["components"]) == ("em", 3)
    assert info["converged"]


def test_hidden_traits_get_a_committee_that_can_be_asked_for_by_name(tmp_path):
    sample = stored(tmp_path, discrete(latent_rows(1200, 1)))
    model, info = learned(sample, Auto(seed=3))
    assert info["chosen"]["method"] == "committee"
    assert info["chosen"]["components"] > 4
    again, _ = learned(sample, named(info["chosen"], seed=3))
    np.testing.assert_equal(model.to_arrays(), again.to_arrays())


def test_each_score_is_that_of_the_method_on_the_training_rows_alone(tmp_path):
    rows = random_tree(40, 150, n_states=3, gaps=0.05)
    sample = stored(tmp_path, discrete(rows, 3, np.arange(150.0) % 3))
    _, info = learned(sample, Auto(seed=1, budget=9, pseudocount=0.7))
    training, held_out = split(sample, 1)
    without = np.where(training.weights[:, None] > 0, rows, 0)
    blind = stored(tmp_path, discrete(without, 3, training.weights))
    assert len(info["candidates"]) == 9
    for tried in info["candidates"]:
        model, _ = learned(blind, named(tried, seed=1))
        # A trial of EM has fewer starts.
        expected = pytest.approx(tried["score"], rel=0.05 if tried["method"] == "em" else 1e-9)
        assert held_out_log_likelihood(model, held_out) == expected, tried


def test_luck_on_a_dozen_held_out_rows_does_not_pick_a_mixture(tmp_path):
    rows = np.repeat(np.random.default_rng(0).integers(0, 2, (60, 1)), 10, axis=1)
    model, info = learned(stored(tmp_path, discrete(rows)), Auto())
    assert max(info["candidates"], key=lambda tried: tried["score"])["method"] == "em"
    assert len(model.weights) == 1


def test_the_pseudocount_follows_the_data_unless_it_is_given(tmp_path):
    rng = np.random.default_rng(0)
    copies = stored(tmp_path, discrete(np.repeat(rng.integers(0, 2, (60, 1)), 40, axis=1)))
    noise = stored(tmp_path, discrete(rng.integers(0, 2, (60, 200))))
    assert learned(copies, Auto())[0].pseudocount < 0.05
    assert learned(noise, Auto())[0].pseudocount > 1
    for given in (0, 1):
        model, info = learned(copies, Auto(pseudocount=given))
        assert model.pseudocount == info["pseudocount"] == given
        assert {tried["pseudocount"] for tried in info["candidates"]} == {given}


@pytest.mark.parametrize("n_variables", [1, 2, 5])
@pytest.mark.parametrize("n_rows", [1, 2, 3, 60])
def test_tiny_tables_give_proper_distributions(tmp_path, n_variables, n_rows):
    table = discrete(random_tree(n_variables, n_rows))
    model, info = learned(stored(tmp_path, table), Auto())
    every_row = np.indices((2,) * n_variables, np.uint8).reshape(n_variables, -1).T
    assert np.exp(model.log_likelihood(every_row)).sum() == pytest.approx(1)
    assert np.isfinite(model.log_likelihood(every_row)).all()
    assert bool(info["candidates"]) == (n_rows > 1)


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_awkward_tables_give_finite_scores(tmp_path, scale):
    table = awkward_table(3, 14, 120, gaps=True, weights="small")
    sample = stored(tmp_path, table._replace(weights=table.weights * scale))
    model, info = learned(sample, Auto())
    assert np.isfinite(model.log_likelihood(table.values.T)).all()
    _, unsmoothed = learned(sample, Auto(pseudocount=0))
    assert np.isfinite(
        [one["score"] for one in info["candidates"] + unsmoothed["candidates"]]
    ).all()


def test_a_million_variables_get_only_what_memory_can_hold():
    sample = Sample(DatasetHeader("", "discrete", 1_000_000, 512, 2, False, False), None, 2.0)
    assert menu.suits(Treewidth(), sample)
    assert not menu.suits(Committee(components=8, runs=2), sample)


def test_an_average_of_mixtures_has_the_mean_of_their_probabilities(tmp_path):
    rows = latent_rows(200, 2)
    sample = stored(tmp_path, discrete(rows))
    parts = [learned(sample, Committee(components=3, runs=1, width=w))[0] for w in (1, 3)]
    whole = average(parts)
    whole.check_arrays(whole.to_arrays(), 30, whole.n_states)
    rows[::2, :9] = 255
    expected = np.mean([np.exp(part.log_likelihood(rows)) for part in parts], axis=0)
    np.testing.assert_allclose(np.exp(whole.log_likelihood(rows)), expected)


def test_one_seed_gives_one_choice_and_model_on_any_cluster(tmp_path, dask_runner, monkeypatch):
    sample = stored(tmp_path, discrete(latent_rows(1100, 3)))
    alone, alone_info = learned(sample, Auto(budget=4))
    monkeypatch.setattr(runner_module, "TASK_SECONDS", 0.004)
    stages = []
    runner = dask_runner(lambda fraction, stage: stages.append(stage))
    shared, shared_info = learned(sample, Auto(budget=4), runner)
    assert alone_info == shared_info
    np.testing.assert_equal(alone.to_arrays(), shared.to_arrays())
    assert "trying committee" in stages


def test_the_client_gets_auto_by_default(client):
    rows = np.repeat(np.random.default_rng(0).integers(0, 2, (200, 1)), 10, axis=1)
    model = client.learn(rows)
    assert model.info["pseudocount"] == model.info["chosen"]["pseudocount"] < 0.5
    assert model.log_likelihood(rows).mean() == pytest.approx(np.log(0.5), abs=0.05)
    assert client.learn(rows, pseudocount=1.0).info["chosen"]["pseudocount"] == 1


def test_a_tall_table_finds_its_classes_on_a_draw_and_places_every_row(tmp_path, monkeypatch):
    monkeypatch.setattr(latent_classes, "_MOST_ROWS", 200)
    rng = np.random.default_rng(0)
    side = rng.integers(0, 2, 3000)
    rows = side[:, None] ^ (rng.random((3000, 30)) < 0.1)
    sample = stored(tmp_path, discrete(rows, weights=np.arange(3000.0) % 3))
    found = latent_classes.latent_classes(sample, 2, rng).argmax(axis=0)
    assert (found == side).mean() in (0, 1)


def test_many_states_get_no_committee_of_huge_tables(tmp_path):
    rows = random_tree(12, 1500, n_states=200)
    sample = stored(tmp_path, discrete(rows[:1000], 200))
    model, info = learned(sample, Auto())
    tree, _ = learned(sample, ChowLiu())
    assert "committee" not in {tried["method"] for tried in info["candidates"]}
    assert model.log_likelihood(rows[1000:]).mean() > tree.log_likelihood(rows[1000:]).mean() + 1
