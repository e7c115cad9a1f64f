import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from scipy.special import softmax

from arbormix.methods import ChowLiu, Em
from arbormix.variables import MISSING
from arbormix_worker.learn import em, latent_classes
from arbormix_worker.learn.duplicates import fold_duplicates
from arbormix_worker.learn.responsibilities import expect, soft_start
from arbormix_worker.pairs.forests import NO_EDGES, orient
from arbormix_worker.table import Table
from arbormix_worker.tasks.loading import load_table
from arbormix_worker.tasks.runner import InlineRunner
from arbormix_worker.tasks.sample import Sample
from benchmarks.tables import gaussian_tree, random_tree
from tests.pairs.reference import awkward_table

from .tables import learned, stored


def discrete(rows, n_states=2, weights=None):
    codes = np.nan_to_num(rows.T, nan=MISSING).astype(np.uint8, order="C")
    return Table(codes, np.full(len(codes), n_states, np.int32), weights)


def three_trees(kind, n_variables=60):
    """120, 80 and 100 rows of trees that differ in their edges alone."""
    sizes = (120, 80, 100)
    if kind == "continuous":
        rows = np.vstack([gaussian_tree(n_variables, n, seed) for seed, n in enumerate(sizes)])
        table = Table(np.ascontiguousarray(rows.T, np.float64), None)
    else:
        gaps = 0.1 * (kind == "gaps")
        parts = [random_tree(n_variables, n, 3, seed, gaps) for seed, n in enumerate(sizes)]
        table = discrete(np.vstack(parts), 3)
    return table, np.repeat(range(3), sizes)


def agreement(shares, truth):
    confusion = np.zeros((len(shares),) * 2)
    np.add.at(confusion, (truth, shares.argmax(axis=0)), 1)
    return confusion[linear_sum_assignment(-confusion)].sum() / len(truth)


@pytest.mark.parametrize("kind", ["discrete", "gaps", "continuous"])
def test_em_recovers_the_partition_and_its_weights(tmp_path, kind):
    table, truth = three_trees(kind)
    mixture, info = learned(stored(tmp_path, table), Em())
    assert agreement(mixture.responsibilities(table.values.T), truth) >= 0.99
    np.testing.assert_allclose(np.sort(mixture.weights), [80 / 300, 100 / 300, 0.4], atol=0.01)
    assert info["converged"]


def test_one_component_is_the_chow_liu_tree(tmp_path):
    table = awkward_table(1, 20, 60, gaps=True, weights="small")
    sample = stored(tmp_path, table)
    models = [learned(sample, options)[0] for options in (Em(components=1), ChowLiu())]
    np.testing.assert_allclose(*(model.log_likelihood(table.values.T) for model in models))


def test_a_run_that_is_cut_short_says_so(tmp_path, monkeypatch):
    monkeypatch.setattr(em, "TRIAL_ITERATIONS", 1)
    monkeypatch.setattr(em, "MOST_ITERATIONS", 2)
    _, info = learned(stored(tmp_path, discrete(random_tree(8, 400))), Em())
    assert info == {"converged": False, "iterations": 2, "iterations_of_all_starts": 5}


def test_the_likelihood_rises_and_is_that_of_the_mixture(tmp_path):
    table = discrete(random_tree(8, 300), weights=np.arange(300.0) % 4)
    sample = stored(tmp_path, table)

    def no_edges(runner, sample):
        return runner.submit(orient, NO_EDGES, sample.n_variables)

    loop = em.Loop(sample, 3, Em(pseudocount=0), no_edges, 0.0)
    run = em.Run(soft_start(3, 300, np.random.default_rng(0)))
    for _ in range(10):
        held = run.shares * table.weights
        ones = (held @ table.values.T / held.sum(axis=1, keepdims=True))[:, :, None]
        rows = held.sum(axis=1) / held.sum() @ np.where(table.values, ones, 1 - ones).prod(axis=1)
        before, run = run.log_likelihood, loop.step(InlineRunner(), run)
        assert run.log_likelihood == pytest.approx(np.average(np.log(rows), weights=table.weights))
        assert run.log_likelihood > before


@pytest.mark.parametrize("pseudocount", [0, 1])
@pytest.mark.parametrize("rows", [np.zeros((1200, 3)), np.eye(6), random_tree(300, 7)])
def test_no_component_is_empty(tmp_path, rows, pseudocount):
    table = discrete(rows)
    mixture, _ = learned(stored(tmp_path, table), Em(components=6, pseudocount=pseudocount))
    assert len(mixture.weights) == 6
    assert mixture.weights.min() > 0.005
    assert np.isfinite(mixture.log_likelihood(table.values.T)).all()


def test_an_empty_component_takes_the_rows_that_fit_worst():
    log_likelihoods = np.array([[-1.0, -9, -2, -8], [-np.inf] * 4])
    shares, _ = expect(log_likelihoods, np.full((2, 4), 0.5), np.ones(4))
    assert shares.argmax(axis=0).tolist() == [0, 1, 0, 1]
    np.testing.assert_allclose(shares.sum(axis=0), 1)


@pytest.mark.parametrize("n_rows", [200, 1500])
def test_hidden_rows_change_nothing(tmp_path, n_rows):
    rows, seen = random_tree(9, n_rows), np.arange(n_rows) % 3 > 0
    models = [
        learned(stored(tmp_path, discrete(version, weights=seen * 1.0)), Em(pseudocount=0))[0]
        for version in (rows, np.where(seen[:, None], rows, 1))
    ]
    np.testing.assert_allclose(*(model.log_likelihood(rows[seen]) for model in models))


def test_folding_keeps_the_weight_of_each_distinct_row(tmp_path):
    table = discrete(random_tree(4, 2000, gaps=0.1), weights=np.arange(2000) % 3 / 2)
    folded, place = fold_duplicates(InlineRunner(), stored(tmp_path, table))
    distinct, seen = load_table(folded), table.weights > 0
    assert distinct.n_rows == np.unique(table.values[:, seen], axis=1).shape[1]
    np.testing.assert_equal(distinct.values[:, place[seen]], table.values[:, seen])
    for row, weight in zip(distinct.values.T, distinct.weights, strict=True):
        assert weight == table.weights[(row == table.values.T).all(axis=1)].sum()


def test_latent_classes_agree_with_a_dense_reference(tmp_path, monkeypatch):
    monkeypatch.setattr(latent_classes, "_iterations", lambda sample: 3)
    table = awkward_table(2, 12, 80, gaps=True, weights="small")
    found = latent_classes.latent_classes(stored(tmp_path, table), 4, np.random.default_rng(0))
    rng = np.random.default_rng(0)
    rng.choice(12, 12, replace=False)
    shares = soft_start(4, 80, rng)
    for _ in range(3):
        held = shares * table.weights
        joint = np.log1p(held.sum(axis=1))[:, None]
        for column, n_states in zip(table.values, table.n_states, strict=True):
            is_state = column[:, None] == np.arange(n_states)
            overall = table.weights @ is_state + 0.5
            counts = held @ is_state + latent_classes.PRIOR_ROWS * overall / overall.sum()
            joint = joint + np.log(counts / counts.sum(axis=1, keepdims=True)) @ is_state.T
        shares = softmax(joint, axis=0)
    np.testing.assert_allclose(found, shares, atol=1e-9)


def test_one_seed_gives_one_mixture_on_any_cluster(tmp_path, dask_runner, monkeypatch):
    sample = stored(tmp_path, three_trees("gaps", 200)[0])
    alone, _ = learned(sample, Em(seed=4))
    monkeypatch.setattr(Sample, "pair_seconds", 1e-6)
    fractions = []
    runner = dask_runner(lambda fraction, stage: fractions.append(fraction))
    shared, _ = learned(sample, Em(seed=4), runner)
    np.testing.assert_equal(alone.to_arrays(), shared.to_arrays())
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 4
