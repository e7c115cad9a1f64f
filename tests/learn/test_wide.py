import itertools

import networkx as nx
import numpy as np
import pytest
from scipy.special import gammaln

from arbormix.methods import Bagged, ChowLiu, Patchwork, Treewidth
from arbormix.variables import MISSING
from arbormix_worker.learn.wide.limits import MOST_CELLS
from arbormix_worker.learn.wide.scoring import (
    add_member,
    empty_family,
    list_rows,
    score_with,
    start_family,
)
from arbormix_worker.table import Table
from arbormix_worker.tasks.sample import Sample
from tests.pairs.reference import awkward_table

from .tables import learned, stored
from .test_trees import assert_same_model


def noisy_majorities(n_variables, n_rows, seed=0):
    """Each variable follows the majority of three earlier ones: far wider than any tree."""
    shape, rng = np.random.default_rng(0), np.random.default_rng(seed)
    values = rng.integers(0, 2, (n_variables, n_rows), np.uint8)
    for variable in range(n_variables // 3, n_variables):
        majority = values[shape.choice(variable, 3, replace=False)].sum(axis=0) >= 2
        values[variable] = majority ^ (rng.random(n_rows) < 0.05)
    return Table(values, np.full(n_variables, 2, np.int32))


def cliques_of(mixture, component):
    """Eliminate the moral graph in the model's own order, and check that the arcs have no cycle."""
    parents = mixture.network(component).parents
    arcs = nx.DiGraph((int(p), child) for child, own in enumerate(parents) for p in own if p >= 0)
    arcs.add_nodes_from(range(len(parents)))
    assert nx.is_directed_acyclic_graph(arcs)
    graph = nx.moral_graph(arcs)
    for variable in mixture.counts.scopes[mixture.steps[component], -1]:
        near = list(graph[variable])
        yield [variable, *near]
        graph.add_edges_from(itertools.combinations(near, 2))
        graph.remove_node(variable)


@pytest.mark.parametrize("weights", [None, "large"])
def test_a_family_scores_its_dirichlet_evidence_on_its_complete_rows(weights):
    table = awkward_table(3, 12, 300, gaps=True, weights=weights)
    rows = list_rows(table, np.ones(12, bool))
    family, rng = empty_family(rows, 4096), np.random.default_rng(0)

    def evidence(counts):
        prior = counts.shape[-1] / 2
        cells = (gammaln(counts + 0.5) - gammaln(0.5)).sum()
        return cells + (gammaln(prior) - gammaln(counts.sum(axis=-1) + prior)).sum()

    for size in [1, 2, 3] * 10:
        *parents, child = members = rng.choice(12, size + 1, replace=False)
        complete = (table.values[members] != MISSING).all(axis=0)
        counts = np.zeros(table.n_states[members])
        given = 1 if weights is None else table.weights[complete]
        np.add.at(counts, tuple(table.values[members][:, complete]), given)
        expected = evidence(counts) - evidence(counts.sum(axis=tuple(range(size)))) - 2 * size
        start_family(rows, family, child)
        for parent in parents[:-1]:
            add_member(rows, family, parent)
        assert score_with(rows, family, parents[-1], 4096, 2.0) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("width", [1, 2, 3, 5])
@pytest.mark.parametrize("method", [Treewidth, Patchwork])
def test_the_width_is_kept_and_used(tmp_path, method, width):
    options = method(width=width, trees=2, **({"block_size": 40} if method is Patchwork else {}))
    mixture, _ = learned(stored(tmp_path, noisy_majorities(120, 1500)), options)
    widths = [max(map(len, cliques_of(mixture, k))) - 1 for k in range(2)]
    assert min(width, 3) <= max(widths) <= width


def test_many_states_keep_cliques_small(tmp_path):
    rng = np.random.default_rng(0)
    values = rng.integers(0, 10, (16, 20_000), np.uint8)
    for variable in range(4, 16):
        values[variable] = values[rng.choice(variable, 2, replace=False)].max(axis=0)
    mixture, _ = learned(stored(tmp_path, Table(values, np.full(16, 10, np.int32))), Treewidth())
    assert 100 < max(10 ** len(clique) for clique in cliques_of(mixture, 0)) <= MOST_CELLS


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    "options",
    [
        Treewidth(width=2, trees=2),
        Treewidth(components=2, trees=2),
        Patchwork(block_size=2, trees=3),
        Patchwork(block_size=3, trees=3, width=2),
    ],
)
def test_awkward_tables_give_distributions_that_agree_with_enumeration(tmp_path, options, seed):
    weights = [None, "real"][seed // 4]
    table = awkward_table(seed, [7, 7, 2, 1][seed % 4], [150, 2][seed == 5], 3, seed % 2, weights)
    mixture, _ = learned(stored(tmp_path, table), options)
    type(mixture).check_arrays(mixture.to_arrays(), table.n_variables, table.n_states)
    rows = np.array(list(itertools.product(*map(range, table.n_states))), np.uint8)
    joint = np.exp(mixture.log_likelihood(rows))
    assert joint.sum() == pytest.approx(1)
    evidence = np.full(table.n_variables, MISSING, np.uint8)
    evidence[-1] = 0
    given = joint * (rows[:, -1] == 0) / joint[rows[:, -1] == 0].sum()
    expected = [np.bincount(column, given) for column in rows.T]
    np.testing.assert_allclose(mixture.marginals(evidence), np.concatenate(expected), atol=1e-12)


def test_more_parents_and_local_mixing_predict_better(tmp_path):
    sample, fresh = stored(tmp_path, noisy_majorities(300, 300)), noisy_majorities(300, 500, 1)
    tree, bagged, patched, wide = (
        learned(sample, options)[0].log_likelihood(fresh.values.T).mean()
        for options in (ChowLiu(), Bagged(), Patchwork(block_size=60), Treewidth())
    )
    assert tree < patched
    assert max(bagged, patched) + 5 < wide


@pytest.mark.parametrize("options", [Treewidth(trees=2), Patchwork(block_size=30, trees=4)])
def test_a_cluster_learns_the_same_model(tmp_path, dask_runner, monkeypatch, options):
    sample = stored(tmp_path, awkward_table(1, 600, 80, gaps=True))
    alone, _ = learned(sample, options)
    monkeypatch.setattr(Sample, "pair_seconds", 3e-6)
    monkeypatch.setattr("arbormix_worker.tasks.runner.TASK_SECONDS", 0.005)
    assert_same_model(learned(sample, options, dask_runner())[0], alone)
