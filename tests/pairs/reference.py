"""Slow, obvious versions of the pair scan, and awkward tables to try it on."""

import itertools

import networkx as nx
import numpy as np

from arbormix.variables import MISSING
from arbormix_worker.table import Table


def awkward_table(seed, n_variables, n_rows, most_states=5, gaps=False, weights=None):
    """Duplicates, tight clusters, constants, rare states and mixed state counts."""
    rng = np.random.default_rng(seed)
    n_states = rng.choice([2, 2, 2, min(3, most_states), most_states], n_variables).astype(np.int32)
    values = np.zeros((n_variables, n_rows), np.uint8)
    for variable, k in enumerate(n_states):
        fresh = rng.choice(k, n_rows, p=rng.dirichlet(np.full(k, rng.choice([0.1, 1, 10]))))
        source = values[rng.integers(variable + 1) if rng.random() < 0.7 else 1 % n_variables] % k
        fidelity = rng.choice([0, 0, 0.5, 0.95, 1])
        values[variable] = np.where(rng.random(n_rows) < fidelity, source, fresh)
        if gaps:
            values[variable, rng.random(n_rows) < rng.choice([0, 0, 0.1, 0.6, 1])] = MISSING
    return Table(values, n_states, row_weights(weights, n_rows, rng))


def awkward_floats(seed, n_variables, n_rows, gaps=False, weights=None):
    """Near copies on a large offset, exact copies, constants and wild units."""
    rng = np.random.default_rng(seed)
    values = rng.standard_normal((n_variables, n_rows))
    for variable in range(1, n_variables):
        noise = rng.choice([1e-4, 1e-3, 0.3, 1, 10, 10])
        values[variable] = values[rng.integers(variable)] / 2 + noise * values[variable]
    values = (values + rng.choice([0, 100], (n_variables, 1))) * 10.0 ** rng.integers(
        -9, 9, (n_variables, 1)
    )
    values[rng.random(n_variables) < 0.05] = 0.1
    if gaps:
        values[rng.random(values.shape) < rng.choice([0, 0.1, 0.8], (n_variables, 1))] = np.nan
    return Table(values, None, row_weights(weights, n_rows, rng))


def row_weights(kind, n_rows, rng):
    if kind == "real":
        return rng.gamma(1, size=n_rows)
    most = {None: 0, "small": 3, "large": 5000}[kind]
    return np.append(1.0, rng.integers(0, most, n_rows - 1)) if most else None


def dense_weights(table):
    """Every pair's rows times mutual information."""
    weights = np.ones(table.n_rows) if table.weights is None else table.weights
    if table.n_states is None:
        return _dense_gaussian(table.values[:, weights > 0], weights[weights > 0])
    hot = (table.values[:, None, :] == np.arange(table.n_states.max())[:, None]).astype(float)
    joint = np.einsum("isr,jtr->ijst", hot * weights, hot, optimize=True)
    product = joint.sum(3, keepdims=True) * joint.sum(2, keepdims=True)
    with np.errstate(all="ignore"):
        terms = joint * np.log(joint * joint.sum((2, 3), keepdims=True) / product)
    return np.nansum(terms, axis=(2, 3)) * (1 - np.eye(table.n_variables))


def _dense_gaussian(values, weights):
    result = np.zeros((len(values), len(values)))
    for i, j in itertools.combinations(range(len(values)), 2):
        both = ~np.isnan(values[i] + values[j])
        pair = values[[i, j]][:, both]
        if both.sum() >= 5 and np.ptp(pair, axis=1).all():
            covariance = np.cov(pair, aweights=weights[both])
            squared = covariance[0, 1] ** 2 / covariance[0, 0] / covariance[1, 1]
            rows = weights[both].sum() * (1 - 3 / both.sum() + 3 / len(both))
            result[i, j] = result[j, i] = -rows / 2 * np.log(max(1 - squared, 1e-14))
    return result


def heaviest_forest_weight(weights):
    graph = nx.from_numpy_array(np.maximum(weights, 0))
    return nx.maximum_spanning_tree(graph).size("weight")
