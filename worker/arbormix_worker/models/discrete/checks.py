"""The proof that arrays from outside are a discrete mixture which the kernels can follow."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from arbormix.errors import InvalidInputError, LimitError
from arbormix.variables import MAX_STATES
from arbormix_worker.arrays import Array, Indices, plain
from arbormix_worker.models.discrete.cliques import MAX_WIDTH, triangulate
from arbormix_worker.models.discrete.tables import Tables, lay_out

_FORMS: dict[str, tuple[object, int]] = {
    "n_states": (np.int32, 1),
    "scopes": (np.int32, 2),
    "counts": (np.float64, 1),
    "pseudocount": (np.float64, 1),
    "steps": (np.int32, 2),
    "weights": (np.float64, 1),
    "block_of": (np.int32, 1),
}


def check_mixture(arrays: Mapping[str, Array], n_states: Indices | None) -> None:
    _require({*arrays, "block_of"} == set(_FORMS), f"its arrays must be {', '.join(_FORMS)}")
    for name, array in arrays.items():
        well_formed = (array.dtype, array.ndim) == _FORMS[name] and array.size > 0
        _require(well_formed, f"{name} is empty, or has the wrong type or axes")
    same_states = n_states is not None and np.array_equal(arrays["n_states"], n_states)
    _require(same_states, "n_states disagrees with the variables")
    _require(_within(arrays["n_states"], 1, MAX_STATES), "a state count is out of range")
    try:
        _check_networks(_checked_families(arrays), arrays)
    except LimitError as error:
        raise InvalidInputError(f"the model is not valid: {error}") from error


def _checked_families(arrays: Mapping[str, Array]) -> Tables:
    scopes, counts = plain(arrays["scopes"]), arrays["counts"]
    n_states = np.append(arrays["n_states"], 1).astype(np.int32)
    _require(2 <= scopes.shape[1] <= MAX_WIDTH + 1, "scopes has too few or too many columns")
    in_range = _within(scopes, -1, len(n_states) - 2) and scopes[:, -1].min() >= 0
    _require(in_range, "a scope names no variable")
    padding = scopes[:, :-1] < 0
    _require((padding[:, :-1] <= padding[:, 1:]).all(), "a scope has padding before a parent")
    ordered = np.sort(scopes)
    repeats = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)
    _require(not repeats.any(), "a scope repeats a variable")
    start = lay_out(n_states, scopes)
    _require(len(counts) == start[-1], "counts does not fill the tables")
    _require(_within(counts, 0, 1e300), "a count is negative or not finite")
    pseudocount = arrays["pseudocount"]
    _require(len(pseudocount) == 1 and _within(pseudocount, 0, 1e300), "the pseudocount is bad")
    return Tables(n_states, scopes, start, plain(counts))


def _check_networks(families: Tables, arrays: Mapping[str, Array]) -> None:
    steps, weights = plain(arrays["steps"]), arrays["weights"]
    n_variables = len(arrays["n_states"])
    _require(steps.shape == (len(weights), n_variables), "steps has the wrong shape")
    _require(_within(steps, 0, len(families.scopes) - 1), "a step names no table")
    _require(_within(weights, 0, 1) and abs(weights.sum() - 1) < 1e-9, "weights must sum to 1")
    used = np.zeros(len(families.scopes), bool)
    for network in steps:
        used[network] = True
        _check_graph(families.scopes[network])
        if not families.narrow:
            triangulate(families, network[None], len(steps))
    _require(used.all(), "a table belongs to no component")
    if "block_of" in arrays:
        _check_blocks(families.scopes, steps, arrays["block_of"])


def _check_graph(scopes: Indices) -> None:
    """`scopes` are those of one network, in the order of elimination."""
    n_variables, children = len(scopes), scopes[:, -1]
    _require(np.bincount(children).max() == 1, "a component has two tables for one variable")
    if scopes.shape[1] == 2:
        position = np.full(n_variables + 1, n_variables)
        position[children] = np.arange(n_variables)
        in_order = (position[scopes[:, 0]] > position[children]).all()
        _require(in_order, "a tree has a cycle, or a parent before its child")
    else:
        step, _ = arcs = np.nonzero(scopes[:, :-1] >= 0)
        graph = coo_array((np.ones(len(step)), (scopes[arcs], children[step])), (n_variables,) * 2)
        n_parts, _ = connected_components(graph, connection="strong")
        _require(n_parts == n_variables, "a network has a cycle")


def _check_blocks(scopes: Indices, steps: Indices, block_of: Indices) -> None:
    well_formed = len(block_of) == steps.shape[1] and block_of.min() >= 0
    _require(well_formed, "block_of must give each variable a block")
    first_links = None
    for network in steps:
        parents, block = scopes[network, :-1], block_of[scopes[network, -1]]
        _require((np.diff(block) <= 0).all(), "steps are not in the order of their blocks")
        step, _ = arcs = np.nonzero((parents >= 0) & (block_of[parents] != block[:, None]))
        links = np.array([block[step], parents[arcs]])
        first_links = links if first_links is None else first_links
        _require(
            np.array_equal(links, first_links)
            and (np.diff(links[0]) < 0).all()
            and (block_of[links[1]] < links[0]).all()
            and (parents[step, 1:] < 0).all(),
            "a block must hang from one variable of a lower block, the same in all components",
        )


def _within(array: Array, low: float, high: float) -> bool:
    return bool(low <= array.min() and array.max() <= high)


def _require(holds: bool | np.bool_, reason: str) -> None:
    if not holds:
        raise InvalidInputError(f"the model is not valid: {reason}")
