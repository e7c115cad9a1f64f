"""Small models, built by hand or at random, and their joint tables by enumeration."""

import itertools

import numpy as np

from arbormix.variables import MISSING
from arbormix_worker.models.discrete.mixture import DiscreteMixture
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.table import Table

KINDS = ["tree", "forests", "wide", "patchwork", "wide patchwork"]


def mixture_of(n_states, networks, weights=(1.0,)):
    """A network maps each variable to (parents, table), with parents before their children."""
    families = [(v, *family) for network in networks for v, family in reversed(network.items())]
    width = max(1, *(len(parents) for _, parents, _ in families))
    scopes = [[*parents, *[-1] * (width - len(parents)), v] for v, parents, _ in families]
    return DiscreteMixture.from_arrays(
        {
            "n_states": np.array(n_states, np.int32),
            "scopes": np.array(scopes, np.int32),
            "counts": np.concatenate([np.ravel(table) for *_, table in families], dtype=float),
            "pseudocount": np.zeros(1),
            "steps": np.arange(len(families), dtype=np.int32).reshape(len(networks), -1),
            "weights": np.array(weights, float),
        }
    )


def codes(*values):
    return np.array([MISSING if value is None else value for value in values], np.uint8)


def forest(parents):
    """The structure in which variable v has the parent `parents[v]`, which is below v."""
    parents = np.array(parents, np.int32)
    return Structure(parents[:, None], np.arange(len(parents), dtype=np.int32)[::-1])


def hide(rng, values, share):
    return np.where(rng.random(values.shape) < share, MISSING, values).astype(np.uint8)


def random_problem(rng, kind):
    """A small table with gaps and perhaps weights, and an ensemble to fit to it."""
    n_variables, n_rows = rng.integers(1, 8), rng.integers(1, 30)
    n_states = rng.choice([1, 2, 2, 3, 4], n_variables).astype(np.int32)
    values = hide(rng, rng.integers(n_states[:, None], size=(n_variables, n_rows)), 0.1)
    table = Table(values, n_states, rng.random(n_rows) if rng.random() < 0.5 else None)

    n_blocks = rng.integers(1, n_variables + 1) if "patchwork" in kind else 1
    blocks = np.array_split(rng.permutation(n_variables), n_blocks)
    block_of = np.empty(n_variables, np.int32)
    anchors = []
    for index, block in enumerate(blocks):
        block_of[block] = index
        anchors.append(rng.choice([-1, *itertools.chain(*blocks[:index])]))
    n_components = 1 if kind == "tree" else rng.integers(1, 4)
    structures = [
        _random_structure(rng, blocks, anchors, rng.integers(1, 4) if "wide" in kind else 1)
        for _ in range(n_components)
    ]
    options = [None, rng.poisson(1.0, n_rows), rng.random(n_rows)]
    factors = [options[index] for index in rng.integers(3, size=n_components)]
    weights = rng.dirichlet(np.ones(n_components))
    return table, Ensemble(structures, weights, factors, block_of if "patchwork" in kind else None)


def _random_structure(rng, blocks, anchors, width):
    parents = np.full((sum(map(len, blocks)), width), -1, np.int32)
    order = []
    for block, anchor in zip(blocks, anchors, strict=True):
        members = [block[0], *rng.permutation(block[1:])]
        parents[block[0], 0] = anchor
        for index, variable in enumerate(members[1:], 1):
            chosen = rng.permutation(members[:index])[: width - (rng.random() < 0.2)]
            parents[variable, : len(chosen)] = chosen
        order += members
    elimination = order[::-1] if width == 1 else rng.permutation(order)
    return Structure(parents, np.array(elimination, np.int32))


def count(table, scope, factors=None):
    """The weight of the rows in each cell of the scope's table, with any excess of orphans."""
    weights = table.reweighted(factors).weights
    counts, orphans = np.zeros(table.n_states[scope]), np.zeros(table.n_states[scope[-1]])
    for row, cell in enumerate(table.values[scope].T):
        weight = 1 if weights is None else weights[row]
        if MISSING not in cell:
            counts[tuple(cell)] += weight
        elif cell[-1] != MISSING:
            orphans[cell[-1]] += weight
    if orphans.sum() <= counts.sum():
        return counts
    parents = counts.sum(axis=-1, keepdims=True) + len(orphans) / counts.size
    shrunk = counts + parents / parents.sum()
    given_child = shrunk / shrunk.reshape(-1, len(orphans)).sum(axis=0)
    return counts + given_child * orphans * (1 - counts.sum() / orphans.sum())


def joint_table(table, ensemble, pseudocount):
    """The probability of every row, straight from the definitions."""
    states = np.indices(table.n_states)
    factors = ensemble.row_factors or [None] * len(ensemble.weights)
    block_of = np.zeros(table.n_variables, int) if ensemble.block_of is None else ensemble.block_of
    terms = np.ones((block_of.max() + 1, len(factors), *table.n_states))
    for k, structure in enumerate(ensemble.structures):
        for variable, parents in enumerate(structure.parents):
            scope = [*parents[parents >= 0], variable]
            counts = count(table, scope, factors[k]) + pseudocount
            counts[counts.sum(axis=-1) == 0] = 1
            conditional = counts / counts.sum(axis=-1, keepdims=True)
            terms[block_of[variable], k] *= conditional[tuple(states[scope])]
    return np.tensordot(ensemble.weights, terms, (0, 1)).prod(axis=0)


def restrict(joint, evidence):
    """The joint table with zeros in the cells that contradict the evidence."""
    agrees = [
        (axis == code) | (code == MISSING)
        for axis, code in zip(np.indices(joint.shape), evidence, strict=True)
    ]
    return joint * np.all(agrees, axis=0)


def margin(joint, targets):
    return np.einsum(joint, range(joint.ndim), [int(target) for target in targets])
