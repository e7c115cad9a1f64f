"""The upward pass, which eliminates the variables one by one and gives P(evidence).

Each variable sums itself out of its clique, and sends the result to the clique of its next
neighbour to go. A block does that once for each of its choices, and sends their weighted sum to
its anchor. Evidence is a factor on single variables, so all rows take the same steps.
"""

from typing import cast

import numpy as np

from arbormix.variables import MISSING
from arbormix_worker.arrays import Codes, Floats, Offsets, signed, unsigned
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.intrinsics import prefetch
from arbormix_worker.models.discrete.plan import Messages, Plan
from arbormix_worker.models.discrete.scaled import (
    INFINITESIMAL,
    ONE,
    Number,
    Scaled,
    fill,
    larger,
    load,
    logarithm,
    plus,
    store,
    times,
    weigh,
)
from arbormix_worker.models.discrete.tables import project

SUM = cast(bool, np.False_)
"""The usual value of `maximise`. A literal False would have the kernels compiled twice."""

_LEAD = 8


@lean
def log_evidence(plan: Plan, messages: Messages, rows: Codes, result: Floats) -> None:
    lanes = len(messages.given[0].mantissa)
    for top in range(0, len(rows), lanes):
        group = rows[top : top + lanes]
        collect(plan, messages, group, SUM)
        for lane in range(len(group)):
            result[top + lane] = logarithm(messages.given, plan.first[-1], lane)


@lean
def observe(first: Offsets, rows: Codes, factors: Scaled) -> None:
    """Give each row a lane, with 1 for the states that it allows. Spare lanes allow all."""
    for variable in range(rows.shape[1]):
        own = first[variable]
        for x in range(first[variable + 1] - own):
            factor = factors[unsigned(own + x)]
            for lane in range(len(factor.mantissa)):
                code = rows[lane, variable] if lane < len(rows) else MISSING
                factor.mantissa[lane] = 1.0
                factor.exponent[lane] = INFINITESIMAL * ((code != MISSING) & (code != x))
    fill(factors, first[-1], first[-1] + 1, ONE)


@lean
def collect(plan: Plan, messages: Messages, rows: Codes, maximise: bool) -> None:
    """Leave in the last of `given` the total, or the greatest, probability that agrees."""
    given, blocks = messages.given, plan.blocks
    observe(plan.first, rows, given)
    for block, anchor in enumerate(blocks.anchors):
        for choice in range(len(plan.weights)):
            collect_block(plan, messages, block, choice, maximise)
        for x in range(plan.cliques.n_states[anchor]):
            sent = mixed(messages.offers, blocks.first_port[block] + x, len(plan.weights), maximise)
            state = plan.first[anchor] + x
            store(given, state, times(load(given, state), sent))


@lean
def collect_block(plan: Plan, messages: Messages, block: int, choice: int, maximise: bool) -> None:
    """Eliminate one block's variables under one choice, and record what that choice offers."""
    (n_states, scopes, start, values), _, blocks, steps, weights, first = plan
    _, by_state, by_cell, _, offers, passing, cells = messages
    _begin_block(plan, messages, block, choice)
    for step in range(blocks.bounds[block], blocks.bounds[block + 1]):
        look_ahead(plan, by_state, choice, step, 1)
        clique = unsigned(steps[choice, unsigned(step)])
        variable, receiver = unsigned(scopes[clique, -1]), scopes[clique, 0]
        k, own = n_states[variable], first[variable]
        wide = len(by_cell) > 0 and scopes[clique, 1] >= 0
        line, end, target = start[clique], start[clique + 1], 0 if wide else first[receiver]
        while line < end:
            sent = eliminated(values, by_cell, by_state, line, own, k, maximise)
            if wide:
                store(passing, target, sent)
            else:
                store(by_state, target, times(load(by_state, target), sent))
            line, target = line + k, target + 1
        if wide:
            home = clique + receiver - variable
            project(n_states, scopes[home], scopes[clique, :-1], cells)
            for cell in range(start[home], start[home + 1]):
                sent = load(passing, cells[cell - start[home]])
                store(by_cell, cell, times(load(by_cell, cell), sent))

    anchor = blocks.anchors[block]
    for x in range(n_states[anchor]):
        offer = weigh(load(by_state, first[anchor] + x), weights[choice])
        if anchor >= 0:
            offer = times(offer, load(by_state, first[-1]))
        store(offers, (blocks.first_port[block] + x) * len(weights) + choice, offer)


@lean_inlined
def _begin_block(plan: Plan, messages: Messages, block: int, choice: int) -> None:
    (n_states, _, start, _), _, blocks, steps, _, first = plan
    for step in range(blocks.bounds[block], blocks.bounds[block + 1]):
        member = unsigned(blocks.members[unsigned(step)])
        for state in range(first[member], first[member + 1]):
            store(messages.by_state, state, load(messages.given, state))
        if len(messages.by_cell):
            clique = steps[choice, step]
            fill(messages.by_cell, start[clique], start[clique + 1], ONE)
    for outside in (signed(blocks.anchors[block]), -1):
        fill(messages.by_state, first[outside], first[outside] + n_states[outside], ONE)


@lean_inlined
def look_ahead(plan: Plan, by_state: Scaled, choice: int, step: int, direction: int) -> None:
    """Components share tables, so their steps jump about in memory. Overlap the waits."""
    (n_states, scopes, start, values), _, _, steps, _, first = plan
    if 3 * _LEAD <= step < steps.shape[1] - 3 * _LEAD:
        # Each stage asks for what the next will read.
        clique = unsigned(steps[choice, unsigned(step + 3 * _LEAD * direction)])
        prefetch(scopes, clique * scopes.shape[1])
        prefetch(start, clique)
        clique = unsigned(steps[choice, unsigned(step + 2 * _LEAD * direction)])
        prefetch(values, start[clique])
        prefetch(values, start[clique] + 3)
        prefetch(n_states, scopes[clique, -1])
        prefetch(first, scopes[clique, -1])
        prefetch(first, scopes[clique, 0])
        clique = unsigned(steps[choice, unsigned(step + _LEAD * direction)])
        prefetch(by_state, first[scopes[clique, -1]])
        prefetch(by_state, first[scopes[clique, 0]])


@lean_inlined
def potential(values: Floats, by_cell: Scaled, by_state: Scaled, cell: int, state: int) -> Number:
    """One cell of a clique, times all that the clique has received."""
    product = weigh(load(by_state, state), values[unsigned(cell)])
    return times(product, load(by_cell, cell)) if len(by_cell) else product


@lean_inlined
def eliminated(
    values: Floats, by_cell: Scaled, by_state: Scaled, line: int, own: int, k: int, maximise: bool
) -> Number:
    """The sum, or the greatest, of the k potentials from cell `line` and state `own`."""
    result = potential(values, by_cell, by_state, line, own)
    for x in range(1, k):
        term = potential(values, by_cell, by_state, line + x, own + x)
        result = larger(result, term) if maximise else plus(result, term)
    return result


@lean_inlined
def mixed(offers: Scaled, port: int, n_choices: int, maximise: bool) -> Number:
    """The sum, or the greatest, of the offers at one port."""
    result = load(offers, port * n_choices)
    for choice in range(1, n_choices):
        offer = load(offers, port * n_choices + choice)
        result = larger(result, offer) if maximise else plus(result, offer)
    return result
