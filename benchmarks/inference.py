"""Queries and parameter fits in one process, beside deeprob-kit and pyAgrum.

Run `python -m benchmarks.inference`, after `pip install --no-deps deeprob-kit`.
"""

from functools import partial

import numpy as np
import pyagrum
from deeprob.spn.structure.cltree import BinaryCLT

from arbormix.variables import MISSING
from arbormix_worker.models.fit import fit_distribution
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.pairs.forests import Edges, orient
from arbormix_worker.table import Table
from benchmarks.measuring import median_seconds, seconds_of
from benchmarks.yardstick import yardstick


class Source:
    """Binary rows from a random tree, and structures around that tree, as bagging finds them."""

    def __init__(self, n_variables, n_rows=512):
        self.rng = rng = np.random.default_rng(0)
        self.label = rng.permutation(n_variables).astype(np.int32)
        self.candidates = (rng.random((16, n_variables)) * np.arange(n_variables)).astype(np.int32)
        values = rng.integers(0, 2, (n_variables, n_rows), dtype=np.uint8)
        for child, parent in enumerate(self.candidates[0, 1:], 1):
            flips = rng.integers(0, 8, n_rows, dtype=np.uint8) == 0
            values[self.label[child]] = values[self.label[parent]] ^ flips
        self.table = Table(values, np.full(n_variables, 2, np.int32))
        self.evidence = np.where(rng.random(n_variables) < 0.5, values[:, 0], np.uint8(MISSING))

    def tree(self, rewired=0.0, width=1):
        """A share of variables take another parent; further parents are further ancestors."""
        n = self.table.n_variables
        other = self.rng.integers(16, size=n) * (self.rng.random(n) < rewired)
        parent = self.candidates[other, np.arange(n)]
        tree = orient(Edges(self.label[parent[1:]], self.label[1:], np.ones(n - 1)), n)
        columns = [tree.parents[:, 0]]
        while len(columns) < width:
            columns.append(np.append(columns[0], np.int32(-1))[columns[-1]])
        return Structure(np.column_stack(columns), tree.elimination)

    def fit(self, structures, row_factors=None):
        weights = np.full(len(structures), 1 / len(structures))
        ensemble = Ensemble(structures, weights, row_factors)
        return fit_distribution(self.table, ensemble, pseudocount=1.0)


def agrum_network(network):
    peer = pyagrum.BayesNet()
    for variable in range(len(network.parents)):
        peer.add(f"v{variable}", 2)
    for variable, (parent,) in enumerate(network.parents.tolist()):
        if parent >= 0:
            peer.addArc(parent, variable)
        peer.cpt(variable).fillWith(network.table(variable).ravel().tolist())
    return peer


def agrum_marginals(peer, evidence):
    engine = pyagrum.LazyPropagation(peer)
    engine.setNumberOfThreads(1)
    engine.setEvidence({v: x for v, x in enumerate(evidence.tolist()) if x != MISSING})
    return [engine.posterior(variable) for variable in range(len(evidence))]


def beside_peers():
    source = Source(1000, 1000)
    model, evidence = source.fit([source.tree()]), source.evidence
    network = model.network(0)
    tables = [np.broadcast_to(network.table(variable), (2, 2)) for variable in range(1000)]
    deeprob = BinaryCLT(
        list(range(1000)), tree=network.parents[:, 0], params=np.log(tables, dtype=np.float32)
    )
    agrum = agrum_network(network)
    rows, nothing = source.table.values.T.copy(), np.full(1000, MISSING, np.uint8)
    float_rows, blank = rows.astype(np.float32), np.full((1000, 1000), np.nan, np.float32)
    float_evidence = np.where(evidence == MISSING, np.float32("nan"), evidence)[None]

    assert np.allclose(model.log_likelihood(rows), deeprob.log_likelihood(float_rows)[:, 0])
    theirs = [posterior.toarray() for posterior in agrum_marginals(agrum, evidence)]
    assert np.allclose(model.marginals(evidence), np.ravel(theirs))

    races = {
        "log-likelihood of 1,000 rows": (
            lambda: model.log_likelihood(rows),
            {"deeprob-kit": lambda: deeprob.log_likelihood(float_rows)},
        ),
        "all marginals, half observed": (
            lambda: model.marginals(evidence),
            {"pyAgrum": lambda: agrum_marginals(agrum, evidence)},
        ),
        "most probable assignment": (
            lambda: model.most_probable(evidence),
            {"deeprob-kit": lambda: deeprob.mpe(float_evidence)},
        ),
        "1,000 samples": (
            lambda: model.sample(1000, nothing, source.rng),
            {
                "deeprob-kit": lambda: deeprob.sample(blank),
                "pyAgrum": lambda: pyagrum.BNDatabaseGenerator(agrum).drawSamples(1000),
            },
        ),
    }
    print("One binary tree of 1,000 variables (target: 10 times the best peer)")
    for name, (ours, peers) in races.items():
        best, peer = min((median_seconds(work, 3), peer) for peer, work in peers.items())
        own = median_seconds(ours, 31)
        print(f"  {name}: {own * 1e3:.2f} ms; {peer} {best * 1e3:.1f} ms; {best / own:.0f} times")


def at_width():
    g = yardstick(100_000)
    source = Source(100_000)
    trees = [source.tree(rewired=0.3) for _ in range(100)]
    print(f"100,000 binary variables x 512 rows; G = {g:.1f} s")
    print(f"  fit 100 trees: {seconds_of(partial(source.fit, trees)):.2f} s")
    for name, structures in {"100 trees": trees, "width 3": [source.tree(width=3)]}.items():
        query = partial(source.fit(structures).marginals, source.evidence)
        first, later = seconds_of(query), median_seconds(query, 3)
        print(
            f"  all marginals, {name}: {later:.3f} s = {later / g:.4f} G, the first time "
            f"{first:.3f} s (target with the client: 0.04 G)"
        )


def with_soft_weights():
    source = Source(900, 15_000)
    trees = [source.tree(rewired=0.3) for _ in range(10)]
    factors = list(source.rng.random((10, 15_000)))
    model = source.fit(trees, factors)
    fit = median_seconds(lambda: source.fit(trees, factors), 3)
    score = median_seconds(lambda: model.component_log_likelihoods(source.table.values.T), 3)
    print("One step of EM on 900 variables x 15,000 rows, for each component")
    print(f"  fit {fit * 100:.1f} ms; log-probabilities {score * 100:.1f} ms")


def warm_up():
    source = Source(10)
    source.fit([source.tree(width=2)]).marginals(source.evidence)


if __name__ == "__main__":
    warm_up()
    beside_peers()
    at_width()
    with_soft_weights()
