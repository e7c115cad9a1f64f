"""The upward pass, which eliminates the variables one by one and gives P(evidence).

Each variable sums itself out of its clique, and sends the result to the clique of its next
neighbour to go. A block does that once for each of its choices, and sends their weighted sum to
its anchor. Evidence on a variable is applied in its own clique alone.
"""

from typing import NamedTuple

import numpy as np

from arbormix.variables import MISSING
from arbormix_worker.arrays import Codes, Floats, Indices, Offsets
from arbormix_worker.compiled import inlined, kernel
from arbormix_worker.models.discrete.blocks import Blocks
from arbormix_worker.models.discrete.scaled import (
    ONE,
    Scaled,
    exceeds,
    logarithm,
    plus,
    scaled,
    times,
)
from arbormix_worker.models.discrete.tables import Tables, project

SUM = np.False_
"""The usual value of `maximise`. A literal False would have the kernels compiled twice."""


class Plan(NamedTuple):
    """`steps[k]` lists the cliques of choice k in order, and `weights[k]` is its probability.

    The states of all variables are numbered in a row, from `first[v]` for variable v. The last
    number, `first[-1]`, is the one state of the padding variable, to which all roots send.
    """

    cliques: Tables
    blocks: Blocks
    steps: Indices
    weights: Floats
    first: Offsets


class Messages(NamedTuple):
    """The working memory of one query, which keeps products of the messages received."""

    by_state: Scaled
    """Those on a single variable, in the choice being worked."""
    by_cell: Scaled
    """Those on several variables, shaped like the cliques. Empty for forests."""
    from_blocks: Scaled
    """Those that whole blocks sent to their anchors, by state."""
    offers: Scaled
    """(ports, choices): what each choice of a block has for each state of its anchor."""
    passing: Scaled
    """One message on several variables."""
    cells: Indices
    """The result of `project`."""


def allocate(plan: Plan, largest_clique: int) -> Messages:
    n_states = plan.first[-1] + 1
    n_cells = len(plan.cliques.values) if plan.cliques.scopes.shape[1] > 2 else 0
    offers = (plan.blocks.first_port[-1], len(plan.weights))
    shapes = (n_states, n_cells, n_states, offers, largest_clique)
    by_state, by_cell, from_blocks, offered, passing = (np.empty(s, complex) for s in shapes)
    cells = np.empty(largest_clique, np.int32)
    return Messages(by_state, by_cell, from_blocks, offered, passing, cells)


@inlined
def allowed(code: int, n_states: int) -> tuple[int, int]:
    """The range of a variable's states that agree with its evidence."""
    state = np.int64(code)
    return (0, np.int64(n_states)) if code == MISSING else (state, state + 1)  # type: ignore[return-value]


@inlined
def potential(values: Floats, by_cell: Scaled, by_state: Scaled, cell: int, state: int) -> complex:
    """One cell of a clique, times all that the clique has received."""
    product = times(scaled(values[np.uint64(cell)]), by_state[np.uint64(state)])
    return times(product, by_cell[np.uint64(cell)]) if len(by_cell) else product


@inlined
def combine(a: complex, b: complex, maximise: bool) -> complex:
    if maximise:
        return b if exceeds(b, a) else a
    return plus(a, b)


@kernel
def collect(plan: Plan, messages: Messages, evidence: Codes, maximise: bool) -> complex:
    """The sum, or the greatest, of the probabilities of all that agrees with the evidence."""
    from_blocks, offers = messages.from_blocks, messages.offers
    first_port = plan.blocks.first_port
    from_blocks[:] = ONE
    for block, anchor in enumerate(plan.blocks.anchors):
        for choice in range(len(plan.weights)):
            collect_block(plan, messages, evidence, block, choice, maximise)
        for port in range(first_port[block], first_port[block + 1]):
            message = offers[port, 0]
            for choice in range(1, len(plan.weights)):
                message = combine(message, offers[port, choice], maximise)
            state = plan.first[anchor] + port - first_port[block]
            from_blocks[state] = times(from_blocks[state], message)
    return from_blocks[-1]  # type: ignore[no-any-return]


@kernel
def collect_block(
    plan: Plan, messages: Messages, evidence: Codes, block: int, choice: int, maximise: bool
) -> None:
    """Eliminate one block's variables under one choice, and record what that choice offers."""
    (n_states, scopes, start, values), blocks, steps, weights, first = plan
    by_state, by_cell, from_blocks, offers, passing, cells = messages
    begin, end, anchor = blocks.bounds[block], blocks.bounds[block + 1], blocks.anchors[block]
    for step in range(begin, end):
        member = blocks.members[step]
        for state in range(first[member], first[member + 1]):
            by_state[state] = from_blocks[state]
        if len(by_cell):
            for cell in range(start[steps[choice, step]], start[steps[choice, step] + 1]):
                by_cell[cell] = ONE
    for state in range(n_states[anchor]):
        by_state[first[anchor] + state] = ONE
    by_state[-1] = ONE

    for step in range(begin, end):
        clique = steps[choice, step]
        variable, receiver = scopes[clique, -1], scopes[clique, 0]
        k, own = n_states[variable], first[variable]
        low, high = allowed(evidence[variable], k)
        wide = len(by_cell) > 0 and scopes[clique, 1] >= 0
        line, context = start[clique], 0
        while line < start[clique + 1]:
            message = potential(values, by_cell, by_state, line + low, own + low)
            for x in range(low + 1, high):
                term = potential(values, by_cell, by_state, line + x, own + x)
                message = combine(message, term, maximise)
            if wide:
                passing[context] = message
            else:
                target = np.uint64(first[receiver] + context)
                by_state[target] = times(by_state[target], message)
            line, context = line + k, context + 1
        if wide:
            home = clique - variable + receiver
            project(n_states, scopes[home], scopes[clique, :-1], cells)
            for cell in range(start[home], start[home + 1]):
                by_cell[cell] = times(by_cell[cell], passing[cells[cell - start[home]]])

    common = scaled(weights[choice])
    if anchor >= 0:
        common = times(common, by_state[-1])
    for state in range(n_states[anchor]):
        offer = times(common, by_state[first[anchor] + state])
        offers[blocks.first_port[block] + state, choice] = offer


@kernel
def log_evidence(plan: Plan, messages: Messages, rows: Codes, result: Floats) -> None:
    for row in range(len(rows)):
        result[row] = logarithm(collect(plan, messages, rows[row], SUM))
