"""The downward pass, which gives each variable's distribution given all other evidence.

It undoes the upward pass step by step. A clique divides its own message out of what its receiver
now believes, and replaces what it had received by its own beliefs: P(cell, evidence).
"""

from arbormix_worker.arrays import Codes, Floats
from arbormix_worker.compiled import kernel
from arbormix_worker.models.discrete.collect import (
    SUM,
    Messages,
    Plan,
    allowed,
    collect,
    collect_block,
    potential,
)
from arbormix_worker.models.discrete.scaled import (
    NOTHING,
    Scaled,
    logarithm,
    over,
    plus,
    share,
    times,
)
from arbormix_worker.models.discrete.tables import project


@kernel
def explain(
    plan: Plan,
    messages: Messages,
    rows: Codes,
    beliefs: Scaled,
    conditionals: Floats,
    left_out: Floats,
) -> None:
    """For each row and variable, find P(state | the rest) and log P(the rest).

    An output with no rows is not computed. `beliefs` is scratch space, by state.
    """
    first = plan.first
    for row in range(len(rows)):
        _distribute(plan, messages, rows[row], beliefs)
        for variable in range(len(first) - 1):
            rest = beliefs[first[variable]]
            for state in range(first[variable] + 1, first[variable + 1]):
                rest = plus(rest, beliefs[state])
            if len(left_out):
                left_out[row, variable] = logarithm(rest)
            if len(conditionals):
                for state in range(first[variable], first[variable + 1]):
                    conditionals[row, state] = share(beliefs[state], rest)


@kernel
def _distribute(plan: Plan, messages: Messages, evidence: Codes, beliefs: Scaled) -> None:
    """Set `beliefs` to P(state, the evidence on all other variables)."""
    by_state, offers, blocks = messages.by_state, messages.offers, plan.blocks
    beliefs[:] = NOTHING
    beliefs[-1] = collect(plan, messages, evidence, SUM)
    n_choices, collected = len(plan.weights), True
    for block in range(len(blocks.anchors) - 1, -1, -1):
        anchor, port = blocks.anchors[block], blocks.first_port[block]
        k, own = plan.cliques.n_states[anchor], plan.first[anchor]
        low, high = allowed(evidence[anchor], k) if anchor >= 0 else (0, 1)
        for choice in range(n_choices - 1, -1, -1):
            if not collected:
                collect_block(plan, messages, evidence, block, choice, SUM)
            collected = False
            chosen = NOTHING
            for x in range(k):
                sent = NOTHING
                for other in range(n_choices):
                    sent = plus(sent, offers[port + x, other])
                joint = times(beliefs[own + x], over(offers[port + x, choice], sent))
                by_state[own + x] = joint if low <= x < high else NOTHING
                chosen = plus(chosen, by_state[own + x])
            by_state[-1] = chosen
            _distribute_block(plan, messages, evidence, block, choice, beliefs)


@kernel
def _distribute_block(
    plan: Plan, messages: Messages, evidence: Codes, block: int, choice: int, beliefs: Scaled
) -> None:
    (n_states, scopes, start, values), blocks, steps, _, first = plan
    by_state, by_cell, _, _, passing, cells = messages
    for step in range(blocks.bounds[block + 1] - 1, blocks.bounds[block] - 1, -1):
        clique = steps[choice, step]
        variable, receiver = scopes[clique, -1], scopes[clique, 0]
        k, own, corner = n_states[variable], first[variable], start[clique]
        low, high = allowed(evidence[variable], k)
        if len(by_cell) > 0 and scopes[clique, 1] >= 0:
            n_contexts = (start[clique + 1] - corner) // k
            home = clique - variable + receiver
            project(n_states, scopes[home], scopes[clique, :-1], cells)
            for context in range(n_contexts):
                passing[context] = NOTHING
            for cell in range(start[home], start[home + 1]):
                context = cells[cell - start[home]]
                passing[context] = plus(passing[context], by_cell[cell])
        else:
            n_contexts = n_states[receiver]
            for context in range(n_contexts):
                passing[context] = by_state[first[receiver] + context]

        for context in range(n_contexts):
            if passing[context] != NOTHING:
                line = corner + context * k
                sent = potential(values, by_cell, by_state, line + low, own + low)
                for x in range(low + 1, high):
                    sent = plus(sent, potential(values, by_cell, by_state, line + x, own + x))
                passing[context] = over(passing[context], sent)
        for x in range(k):
            belief = NOTHING
            for context in range(n_contexts):
                cell, joint = corner + context * k + x, passing[context]
                if joint != NOTHING:
                    joint = times(joint, potential(values, by_cell, by_state, cell, own + x))
                    belief = plus(belief, joint)
                if len(by_cell):
                    by_cell[cell] = joint if low <= x < high else NOTHING
            beliefs[own + x] = plus(beliefs[own + x], belief)
            by_state[own + x] = belief if low <= x < high else NOTHING
