import threading

import numpy as np
import pytest
from scipy.stats import chi2

from arbormix.errors import JobCancelledError
from arbormix.methods import Bagged, ChowLiu, Skeleton
from arbormix_worker.pairs.sieve import Wanted
from arbormix_worker.table import Table
from arbormix_worker.tasks import dask_runner as dask_runner_module
from arbormix_worker.tasks import scanning
from arbormix_worker.tasks.runner import InlineRunner
from arbormix_worker.tasks.sample import Sample
from arbormix_worker.tasks.scanning import plan_tiles, scan_pairs
from tests.pairs.reference import awkward_table, dense_weights, heaviest_forest_weight
from tests.pairs.test_scan import as_set

from .tables import learned, stored


def tree_weight(distribution, tree, weights):
    source, target, *_ = distribution.edges(tree)
    return weights[source, target].sum()


def assert_same_model(one, other):
    np.testing.assert_equal(one.to_arrays(), other.to_arrays())


@pytest.mark.parametrize("gaps", [False, True])
def test_chow_liu_spans_every_variable_with_the_greatest_weight(tmp_path, gaps):
    table = awkward_table(5, 70, 90, gaps=gaps)
    distribution, _ = learned(stored(tmp_path, table), ChowLiu())
    weights = dense_weights(table)
    assert len(distribution.edges().source) == 69
    assert tree_weight(distribution, 0, weights) == pytest.approx(heaviest_forest_weight(weights))


def test_whole_weights_are_repeated_rows(tmp_path):
    table = awkward_table(6, 30, 50, weights="small")
    repeated = Table(np.repeat(table.values, table.weights.astype(int), axis=1), table.n_states)
    models = [learned(stored(tmp_path, version), ChowLiu())[0] for version in (table, repeated)]
    np.testing.assert_allclose(*(model.log_likelihood(table.values.T) for model in models))


@pytest.mark.parametrize(
    "options", [Bagged(trees=4, seed=3), Skeleton(trees=4, seed=3, alpha=1, neighbours=40)]
)
def test_each_bootstrap_tree_is_the_best_for_its_replicate(tmp_path, options):
    rng = np.random.default_rng(0)
    table = Table(rng.integers(0, 3, (40, 101), np.uint8), np.full(40, 3, np.int32))
    sample = stored(tmp_path, table)
    distribution, _ = learned(sample, options)
    for tree in range(1, 4):
        counts = sample.replicate(3, tree).weights
        assert counts.sum() == 101
        assert counts.max() > 1
        weights = dense_weights(table._replace(weights=counts))
        expected = heaviest_forest_weight(weights)
        assert tree_weight(distribution, tree, weights) == pytest.approx(expected)


def test_skeleton_forests_keep_to_the_pairs_that_pass_the_test(tmp_path):
    rng = np.random.default_rng(0)
    table = Table(rng.integers(0, 2, (40, 101), np.uint8), np.full(40, 2, np.int32))
    sample, passing = stored(tmp_path, table), 2 * dense_weights(table) > chi2.isf(0.01, 1)
    distribution, _ = learned(sample, Skeleton(trees=3, alpha=0.01))
    assert 0 < tree_weight(distribution, 0, passing) < 39
    for tree in (1, 2):
        weights = dense_weights(table._replace(weights=sample.replicate(0, tree).weights))
        expected = heaviest_forest_weight(weights * passing)
        assert tree_weight(distribution, tree, weights) == pytest.approx(expected)


def test_a_replicate_never_draws_a_hidden_row(tmp_path):
    sample = stored(tmp_path, awkward_table(0, 3, 100)).reweighted(np.arange(100) % 2)
    counts = sample.replicate(0, 1).weights
    assert (counts[::2].sum(), counts.sum()) == (0, 50)


@pytest.mark.parametrize(
    "options", [ChowLiu(), Bagged(trees=3, parameters="bootstrap"), Skeleton()]
)
def test_one_seed_gives_one_model_at_any_worker_count_and_block_size(
    tmp_path, dask_runner, monkeypatch, options
):
    sample = stored(tmp_path, awkward_table(7, 800, 77, gaps=True))
    alone, _ = learned(sample, options)
    monkeypatch.setattr(Sample, "pair_seconds", 3e-6)
    fractions = []
    runner = dask_runner(lambda fraction, _: fractions.append(fraction))
    assert_same_model(learned(sample, options, runner)[0], alone)
    assert fractions == sorted(fractions)
    assert len(set(fractions)) > 5
    assert fractions[-1] == pytest.approx(1)


def test_seeds_differ(tmp_path):
    sample = stored(tmp_path, awkward_table(7, 50, 77))
    one, other = (learned(sample, Skeleton(seed=seed))[0].edges(1) for seed in (0, 1))
    assert as_set(one[:2]) != as_set(other[:2])


@pytest.mark.parametrize(("n_variables", "n_blocks"), [(1, 1), (10, 3), (10, 10), (97, 12)])
def test_tiles_hold_each_pair_once(n_variables, n_blocks):
    tiles = plan_tiles(n_variables, n_blocks)
    pairs = [(i, j) for rows, columns in tiles for i in rows for j in columns if i < j]
    assert len(pairs) == len(set(pairs)) == n_variables * (n_variables - 1) // 2


def test_a_cancelled_scan_resumes_from_its_kept_stage(tmp_path, dask_runner, monkeypatch):
    sample, wanted = stored(tmp_path, awkward_table(8, 200, 64)), Wanted(neighbours=3)
    expected = InlineRunner().result(scan_pairs(InlineRunner(), sample, wanted))
    monkeypatch.setattr(dask_runner_module, "KEEP_EVERY_SECONDS", 0)
    cancelled = threading.Event()
    first = dask_runner(lambda fraction, _: fraction > 0.6 and cancelled.set(), cancelled)
    with pytest.raises(JobCancelledError):
        scan_pairs(first, sample, wanted, n_blocks=8)
    for stage in first._storing:
        stage.handle.result()

    second, submitted = dask_runner(), []
    submit, second.workers = second.submit, 12
    second.submit = lambda task, *rest: submitted.append(task) or submit(task, *rest)
    found = second.result(scan_pairs(second, sample, wanted, n_blocks=8))
    assert submitted.count(scanning._scan_tile) <= 36 - 8
    assert [as_set(edges) for edges in found] == [as_set(edges) for edges in expected]
