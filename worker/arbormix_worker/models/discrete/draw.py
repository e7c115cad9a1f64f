"""Drawing whole rows after the upward pass, in the reverse order of elimination.

After a pass that maximised, every draw takes the best option, which gives the most probable row.
"""

import numpy as np

from arbormix.variables import MISSING
from arbormix_worker.arrays import Array, Codes, Floats, Offsets
from arbormix_worker.compiled import inlined, kernel
from arbormix_worker.models.discrete.collect import (
    Messages,
    Plan,
    collect,
    collect_block,
    potential,
)
from arbormix_worker.models.discrete.scaled import Scaled, exceeds, share


@kernel
def draw(
    plan: Plan,
    messages: Messages,
    evidence: Codes,
    maximise: bool,
    rng: np.random.Generator,
    thresholds: Floats,
    scratch: Array,
    columns: Codes,
) -> None:
    """Fill `columns`, which is (variables, draws) with one more line of zeros for the padding.

    `scratch` is (3, draws). `thresholds` has room for any clique and for any block's offers.
    """
    blocks, n_choices = plan.blocks, len(plan.weights)
    choices, chosen, contexts = scratch[0], scratch[1], scratch[2]
    collect(plan, messages, evidence, maximise)
    collected = True
    for block in range(len(blocks.anchors) - 1, -1, -1):
        anchor, port = blocks.anchors[block], blocks.first_port[block]
        for x in range(plan.cliques.n_states[anchor]):
            _set_thresholds(messages.offers[port + x], n_choices, maximise, thresholds, x)
        for row in range(len(choices)):
            choices[row] = _pick(thresholds, columns[anchor, row], n_choices, rng.random())
        for choice in range(n_choices - 1, -1, -1):
            count = 0
            for row in range(len(choices)):
                chosen[count] = row
                count += choices[row] == choice
            if count:
                if not collected:
                    collect_block(plan, messages, evidence, block, choice, maximise)
                for step in range(blocks.bounds[block + 1] - 1, blocks.bounds[block] - 1, -1):
                    clique = plan.steps[choice, step]
                    _draw_variable(
                        plan,
                        messages,
                        evidence,
                        maximise,
                        rng,
                        thresholds,
                        clique,
                        chosen[:count],
                        contexts,
                        columns,
                    )
            collected = False


@inlined
def _draw_variable(
    plan: Plan,
    messages: Messages,
    evidence: Codes,
    maximise: bool,
    rng: np.random.Generator,
    thresholds: Floats,
    clique: int,
    chosen: Array,
    contexts: Array,
    columns: Codes,
) -> None:
    n_states, scopes, start, values = plan.cliques
    by_state, by_cell, _, _, passing, _ = messages
    variable = scopes[clique, -1]
    k, own, column = n_states[variable], plan.first[variable], columns[variable]
    if evidence[variable] != MISSING:
        for row in chosen:
            column[row] = evidence[variable]
        return
    for context in range((start[clique + 1] - start[clique]) // k):
        for x in range(k):
            cell = start[clique] + context * k + x
            passing[x] = potential(values, by_cell, by_state, cell, own + x)
        _set_thresholds(passing, k, maximise, thresholds, context)
    contexts[: len(chosen)] = 0
    for neighbour in scopes[clique, :-1]:
        codes, radix = columns[neighbour], n_states[neighbour]
        for index, row in enumerate(chosen):
            contexts[index] = contexts[index] * radix + codes[row]
    for index, row in enumerate(chosen):
        column[row] = _pick(thresholds, contexts[index], k, rng.random())


@inlined
def _set_thresholds(odds: Scaled, k: int, maximise: bool, thresholds: Floats, line: int) -> None:
    """Write one line of cumulative probabilities, which ends at exactly 1."""
    best = 0
    for x in range(1, k):
        if exceeds(odds[x], odds[best]):
            best = x
    total = 0.0
    for x in range(k):
        total += (x == best) if maximise else share(odds[x], odds[best])
        thresholds[line * k + x] = total
    for x in range(k):
        thresholds[line * k + x] /= total


@inlined
def _pick(thresholds: Floats, line: int, k: int, uniform: float) -> int:
    option = 0
    for x in range(k - 1):
        option += thresholds[np.uint64(line * k + x)] <= uniform
    return option


@kernel
def fill_gaps(rows: Codes, probabilities: Floats, first: Offsets) -> None:
    """Give each gap its most probable state; `probabilities` is (rows, all states)."""
    for row in range(len(rows)):
        for variable in range(rows.shape[1]):
            if rows[row, variable] == MISSING:
                best = first[variable]
                for state in range(best + 1, first[variable + 1]):
                    if probabilities[row, state] > probabilities[row, best]:
                        best = state
                rows[row, variable] = best - first[variable]
