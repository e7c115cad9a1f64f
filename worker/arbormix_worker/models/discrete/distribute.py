"""The downward pass, which gives each variable's distribution given all other evidence.

It undoes the upward pass step by step. A clique divides its own message out of what its receiver
now believes, and replaces what it had received by its own beliefs: P(cell, evidence).
"""

from arbormix_worker.arrays import Codes, Floats, unsigned
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.models.discrete.collect import (
    SUM,
    collect,
    collect_block,
    eliminated,
    look_ahead,
    mixed,
    observe,
    potential,
)
from arbormix_worker.models.discrete.plan import Messages, Plan
from arbormix_worker.models.discrete.scaled import (
    EMPTY_SUM,
    constant,
    fill,
    load,
    logarithm,
    over,
    plus,
    probability,
    store,
    times,
)
from arbormix_worker.models.discrete.tables import project


@lean
def explain(
    plan: Plan, messages: Messages, rows: Codes, conditionals: Floats, left_out: Floats
) -> None:
    """For each row and variable, find P(state | the rest) and log P(the rest).

    An output with no rows is not computed.
    """
    beliefs, lanes = messages.beliefs, len(messages.given[0].mantissa)
    for top in range(0, len(rows), lanes):
        group = rows[top : top + lanes]
        collect(plan, messages, group, SUM)
        fill(beliefs, 0, len(beliefs), EMPTY_SUM)
        store(beliefs, plan.first[-1], load(messages.given, plan.first[-1]))
        last_block, last_choice = len(plan.blocks.anchors) - 1, len(plan.weights) - 1
        for block in range(last_block, -1, -1):
            for choice in range(last_choice, -1, -1):
                # Only the last choice's messages were kept, which bounds memory.
                if block < last_block or choice < last_choice:
                    collect_block(plan, messages, block, choice, SUM)
                _seed_block(plan, messages, block, choice)
                _distribute_block(plan, messages, block, choice)
        observe(plan.first, group, messages.given)
        _report(plan, messages, conditionals[top : top + lanes], left_out[top : top + lanes])


@lean_inlined
def _seed_block(plan: Plan, messages: Messages, block: int, choice: int) -> None:
    """Give the anchor and the padding variable their beliefs jointly with the choice."""
    _, by_state, _, beliefs, offers, _, _ = messages
    anchor, n_choices = plan.blocks.anchors[block], len(plan.weights)
    chosen = constant(by_state, EMPTY_SUM)
    for x in range(plan.cliques.n_states[anchor]):
        port, state = plan.blocks.first_port[block] + x, plan.first[anchor] + x
        share = over(load(offers, port * n_choices + choice), mixed(offers, port, n_choices, SUM))
        joint = times(load(beliefs, state), share)
        store(by_state, state, joint)
        chosen = plus(chosen, joint)
    store(by_state, plan.first[-1], chosen)


@lean
def _distribute_block(plan: Plan, messages: Messages, block: int, choice: int) -> None:
    (n_states, scopes, start, values), _, blocks, steps, _, first = plan
    _, by_state, by_cell, beliefs, _, passing, cells = messages
    for step in range(blocks.bounds[block + 1] - 1, blocks.bounds[block] - 1, -1):
        look_ahead(plan, by_state, choice, step, -1)
        clique = unsigned(steps[choice, unsigned(step)])
        variable, receiver = unsigned(scopes[clique, -1]), scopes[clique, 0]
        k, own, corner = n_states[variable], first[variable], start[clique]
        wide = len(by_cell) > 0 and scopes[clique, 1] >= 0
        n_contexts = (start[clique + 1] - corner) // k if wide else n_states[receiver]
        if wide:
            home = clique + receiver - variable
            project(n_states, scopes[home], scopes[clique, :-1], cells)
            fill(passing, 0, n_contexts, EMPTY_SUM)
            for cell in range(start[home], start[home + 1]):
                context = cells[cell - start[home]]
                store(passing, context, plus(load(passing, context), load(by_cell, cell)))
        for context in range(n_contexts):
            above = load(passing, context) if wide else load(by_state, first[receiver] + context)
            sent = eliminated(values, by_cell, by_state, corner + context * k, own, k, SUM)
            store(passing, context, over(above, sent))
        for x in range(k):
            belief = constant(by_state, EMPTY_SUM)
            for context in range(n_contexts):
                cell = corner + context * k + x
                below = potential(values, by_cell, by_state, cell, own + x)
                joint = times(load(passing, context), below)
                belief = plus(belief, joint)
                if len(by_cell):
                    store(by_cell, cell, joint)
            store(by_state, own + x, belief)
            store(beliefs, own + x, plus(load(beliefs, own + x), belief))


@lean
def _report(plan: Plan, messages: Messages, conditionals: Floats, left_out: Floats) -> None:
    """Divide each variable's own evidence, which is in `given`, out of its beliefs."""
    given, _, _, beliefs, _, passing, _ = messages
    for variable in range(len(plan.first) - 1):
        states = range(plan.first[variable], plan.first[variable + 1])
        rest = constant(beliefs, EMPTY_SUM)
        for state in states:
            store(beliefs, state, over(load(beliefs, state), load(given, state)))
            rest = plus(rest, load(beliefs, state))
        store(passing, 0, rest)
        for lane in range(len(left_out)):
            left_out[lane, variable] = logarithm(passing, 0, lane)
        if len(conditionals):
            for state in states:
                store(beliefs, state, over(load(beliefs, state), rest))
                for lane in range(len(conditionals)):
                    conditionals[lane, unsigned(state)] = probability(beliefs, state, lane)
