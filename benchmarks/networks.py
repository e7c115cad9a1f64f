"""Known distributions to learn from: Bayesian networks and their mixtures."""

import graphlib
import gzip
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import logsumexp


@dataclass(frozen=True)
class Network:
    """`families` maps each variable, parents first, to its parents and its table.

    A table has an axis for each parent, and then one for the variable.
    """

    families: dict

    @property
    def n_states(self):
        return np.array([self.families[v][1].shape[-1] for v in sorted(self.families)], np.int32)

    def sample(self, n_rows, seed):
        rng, values = np.random.default_rng(seed), np.zeros((len(self.families), n_rows), np.uint8)
        for variable, (parents, table) in self.families.items():
            cumulative = table.cumsum(axis=-1)[..., :-1][tuple(values[parents])]
            values[variable] = (cumulative <= rng.random((n_rows, 1))).sum(axis=1)
        return values.T

    def log_likelihood(self, rows):
        values = np.ascontiguousarray(rows.T)
        with np.errstate(divide="ignore"):
            return sum(
                np.log(table)[tuple(values[[*parents, variable]])]
                for variable, (parents, table) in self.families.items()
            )


@dataclass(frozen=True)
class Mixture:
    """Networks with equal weights."""

    networks: list

    @property
    def n_states(self):
        return self.networks[0].n_states

    def sample_with_labels(self, n_rows, seed):
        rng = np.random.default_rng(seed)
        labels = rng.integers(0, len(self.networks), n_rows)
        rows = np.empty((n_rows, len(self.n_states)), np.uint8)
        for label, network in enumerate(self.networks):
            rows[labels == label] = network.sample(np.count_nonzero(labels == label), rng)
        return rows, labels

    def sample(self, n_rows, seed):
        return self.sample_with_labels(n_rows, seed)[0]

    def log_likelihood(self, rows):
        each = [network.log_likelihood(rows) for network in self.networks]
        return logsumexp(each, axis=0) - np.log(len(each))


def random_network(n_variables, seed, parents=range(6)):
    """Schnitzler's kind: binary, with a uniform number of earlier parents and uniform tables."""
    rng, families = np.random.default_rng(seed), {}
    order = rng.permutation(n_variables)
    for place, variable in enumerate(order):
        own = order[rng.choice(place, min(place, rng.choice(parents)), replace=False)]
        table = rng.random((2,) * (len(own) + 1))
        families[int(variable)] = own.tolist(), table / table.sum(axis=-1, keepdims=True)
    return Network(families)


def tree_mixture(n_variables, n_trees, seed):
    return Mixture([random_network(n_variables, (seed, tree), [1]) for tree in range(n_trees)])


def read_bif(path):
    """A network from a BIF file, gzipped or not, that lists a table's rows by parent states."""
    raw = Path(path).read_bytes()
    text = (gzip.decompress(raw) if str(path).endswith(".gz") else raw).decode()
    declared = re.findall(r"variable\s+(\S+)\s*\{[^{}]*\{([^}]*)\}", text)
    states = {name: _words(listed) for name, listed in declared}
    index, families = {name: place for place, name in enumerate(states)}, {}
    for scope, body in re.findall(r"probability\s*\(([^)]*)\)\s*\{([^}]*)\}", text):
        child, *parents = _words(scope)
        table = np.zeros([len(states[name]) for name in (*parents, child)])
        for given, numbers in re.findall(r"(?:table|\(([^)]*)\))([^;]*);", body):
            row = (
                states[name].index(state)
                for name, state in zip(parents, _words(given), strict=True)
            )
            table[tuple(row)] = _words(numbers)
        table /= table.sum(axis=-1, keepdims=True)
        families[index[child]] = [index[name] for name in parents], table
    order = graphlib.TopologicalSorter({child: own[0] for child, own in families.items()})
    return Network({variable: families[variable] for variable in order.static_order()})


def divergence(target, log_likelihood, n_rows=5000):
    """KL(target ‖ model) in nats, estimated on fresh rows."""
    rows = target.sample(n_rows, seed=2**32)
    return float(np.mean(target.log_likelihood(rows) - log_likelihood(rows)))


def _words(text):
    return re.findall(r"[^\s,|]+", text)
