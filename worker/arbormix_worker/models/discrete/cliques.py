"""Triangulation: from the families of a network to one clique table for each variable.

A variable's clique holds it and the neighbours that it has when it is eliminated, which are
listed in their own order of elimination. Each family is multiplied into the clique of its first
member to go. In a forest the families already are the cliques.
"""

import numpy as np

from arbormix.errors import LimitError
from arbormix_worker.arrays import Indices
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.models.discrete.tables import Tables, lay_out, project

MAX_WIDTH = 32
MAX_CLIQUE_CELLS = 1 << 28


def triangulate(families: Tables, steps: Indices, n_networks: int) -> tuple[Tables, Indices]:
    """The cliques of some of a model's `n_networks` networks, and their steps.

    The clique of variable v in the k-th of them is number k * variables + v.
    """
    scopes, homes = _clique_scopes(families, steps)
    start = lay_out(families.n_states, scopes, MAX_CLIQUE_CELLS * len(steps) // n_networks)
    cliques = Tables(families.n_states, scopes, start, np.ones(start[-1]))
    cells = np.empty(np.diff(start).max(), np.int32)
    _multiply_in(families, steps.ravel(), cliques, homes, cells)
    first_clique = np.arange(0, steps.size, steps.shape[1], dtype=np.int32)
    return cliques, families.scopes[steps, -1] + first_clique[:, None]


def _clique_scopes(families: Tables, steps: Indices) -> tuple[Indices, Indices]:
    """The scope of each clique, and the clique that takes the family of each step."""
    n_components, n_variables = steps.shape
    homes = np.empty(steps.shape, np.int32)
    position = np.full(n_variables + 1, n_variables, np.int32)
    for width in range(families.scopes.shape[1] - 1, MAX_WIDTH + 1):
        scopes = np.full((n_components, n_variables, width + 1), -1, np.int32)
        if all(
            _eliminate(families.scopes, steps[k], position, scopes[k], homes[k])
            for k in range(n_components)
        ):
            homes += np.arange(0, steps.size, n_variables, dtype=np.int32)[:, None]
            return scopes.reshape(-1, width + 1), homes.ravel()
    raise LimitError(f"the network's treewidth, in its order of elimination, is over {MAX_WIDTH}")


@lean
def _eliminate(
    families: Indices, steps: Indices, position: Indices, cliques: Indices, homes: Indices
) -> bool:
    """Fill `cliques` and `homes`, or give False if a clique needs more columns."""
    for step, family in enumerate(steps):
        position[families[family, -1]] = step
        cliques[families[family, -1], -1] = families[family, -1]
    fits = True
    for step, family in enumerate(steps):
        home = families[family, -1]
        for variable in families[family]:
            if position[variable] < position[home]:
                home = variable
        homes[step] = home
        fits &= _join(cliques[home], families[family], position)
    for family in steps:
        neighbours = cliques[families[family, -1], :-1]
        if neighbours[0] >= 0:
            fits &= _join(cliques[neighbours[0]], neighbours, position)
    return fits


@lean_inlined
def _join(clique: Indices, variables: Indices, position: Indices) -> bool:
    """Insert `variables` among a clique's neighbours, and say whether there was room."""
    fits = True
    for variable in variables:
        if variable == clique[-1]:
            continue
        for axis in range(len(clique) - 1):
            if clique[axis] == variable:
                variable = -1
            elif position[variable] < position[clique[axis]]:
                variable, clique[axis] = clique[axis], variable
        fits &= variable < 0
    return fits


@lean
def _multiply_in(
    families: Tables, steps: Indices, cliques: Tables, homes: Indices, cells: Indices
) -> None:
    for step, family in enumerate(steps):
        home = homes[step]
        project(cliques.n_states, cliques.scopes[home], families.scopes[family], cells)
        first, source = cliques.start[home], families.start[family]
        for cell in range(cliques.start[home + 1] - first):
            cliques.values[first + cell] *= families.values[source + cells[cell]]
