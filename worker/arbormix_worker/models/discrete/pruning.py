"""The part of a network that a query depends on.

A variable that is no ancestor of the evidence or of a target sums to 1, and can be left out.
"""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Bools, Indices, unsigned
from arbormix_worker.compiled import kernel
from arbormix_worker.models.discrete.blocks import Blocks
from arbormix_worker.models.discrete.tables import Tables, runs


class Part(NamedTuple):
    """Networks on some `variables` alone, which are renumbered in their ascending order."""

    variables: Indices
    counts: Tables
    steps: Indices


def network_steps(families: Tables, steps: Indices, wanted: Indices) -> Indices:
    """The steps of one network that belong to the wanted variables or to their ancestors."""
    return steps[_lead_to(families.scopes, steps, wanted)][None]


def patchwork_steps(blocks: Blocks, steps: Indices, wanted: Indices) -> Indices:
    """Each choice's steps in the blocks of the wanted variables, and in those above them."""
    numbers = np.arange(len(blocks.anchors), dtype=np.int32)
    home = np.full(steps.shape[1] + 1, -1, np.int32)
    home[blocks.members] = np.repeat(numbers, np.diff(blocks.bounds))
    needed = _lead_to(np.column_stack([home[blocks.anchors], numbers]), numbers, home[wanted])
    return steps.take(runs(blocks.bounds, numbers[needed])[0], axis=1)


def cut_out(counts: Tables, steps: Indices) -> Part:
    families, renumbered = np.unique(steps, return_inverse=True)
    variables, scopes = np.sort(counts.scopes[steps[0], -1]), counts.scopes[families]
    scopes = np.where(scopes < 0, -1, np.searchsorted(variables, scopes)).astype(np.int32)
    cells, start = runs(counts.start, families)
    tables = Tables(counts.n_states[np.append(variables, -1)], scopes, start, counts.values[cells])
    return Part(variables, tables, renumbered.astype(np.int32))


@kernel
def _lead_to(scopes: Indices, steps: Indices, wanted: Indices) -> Bools:
    """For each step, whether its variable is wanted or is an ancestor of one that is."""
    step_of = np.empty(len(steps), np.int32)
    for step in range(len(steps)):
        step_of[unsigned(scopes[unsigned(steps[step]), -1])] = step
    needed, waiting = np.zeros(len(steps), np.bool_), list(wanted)
    while waiting:
        variable = waiting.pop()
        if variable >= 0 and not needed[step_of[variable]]:
            needed[step_of[variable]] = True
            waiting.extend(scopes[steps[step_of[variable]], :-1])
    return needed
