"""Drawing whole rows after the upward pass, in the reverse order of elimination.

After a pass that maximised, every draw takes the best option, which gives the most probable row.
"""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Array, Codes, Floats
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.models.discrete.collect import collect, collect_block, potential
from arbormix_worker.models.discrete.plan import Messages, Plan
from arbormix_worker.models.discrete.scaled import Scaled, larger, load, over, probability, store


class Draws(NamedTuple):
    """Rows that are being drawn together, and scratch space."""

    columns: Codes
    """(variables, draws), with one more line of zeros for the padding variable."""
    maximise: bool
    thresholds: Floats
    """The cumulative probabilities of one clique, or of one block's choices, line by line."""
    choices: Array
    """The current block's choice in each draw."""
    chosen: Array
    """The draws that made the current choice."""
    lines: Array
    """The line of `thresholds` for each of those."""


@lean
def draw(
    plan: Plan, messages: Messages, evidence: Codes, draws: Draws, rng: np.random.Generator
) -> None:
    """Fill `draws.columns`; `evidence` is a matrix of one row."""
    collect(plan, messages, evidence, draws.maximise)
    blocks, n_choices = plan.blocks, len(plan.weights)
    for block in range(len(blocks.anchors) - 1, -1, -1):
        anchor = blocks.anchors[block]
        for x in range(plan.cliques.n_states[anchor]):
            offers = messages.offers[(blocks.first_port[block] + x) * n_choices :]
            _set_thresholds(offers, n_choices, draws, x)
        for row, line in enumerate(draws.columns[anchor]):
            draws.choices[row] = _pick(draws.thresholds, line, n_choices, rng.random())
        for choice in range(n_choices):
            count = 0
            for row in range(len(draws.choices)):
                draws.chosen[count] = row
                count += draws.choices[row] == choice
            if count:
                collect_block(plan, messages, block, choice, draws.maximise)
                for step in range(blocks.bounds[block + 1] - 1, blocks.bounds[block] - 1, -1):
                    _draw_variable(plan, messages, plan.steps[choice, step], draws, count, rng)


@lean_inlined
def _draw_variable(
    plan: Plan, messages: Messages, clique: int, draws: Draws, count: int, rng: np.random.Generator
) -> None:
    n_states, scopes, start, values = plan.cliques
    _, by_state, by_cell, _, _, passing, _ = messages
    columns, _, thresholds, _, chosen, lines = draws
    variable = scopes[clique, -1]
    k, own, column = n_states[variable], plan.first[variable], columns[variable]
    for line in range((start[clique + 1] - start[clique]) // k):
        for x in range(k):
            cell = start[clique] + line * k + x
            store(passing, x, potential(values, by_cell, by_state, cell, own + x))
        _set_thresholds(passing, k, draws, line)
    for index in range(count):
        lines[index] = 0
    for neighbour in scopes[clique, :-1]:
        codes, radix = columns[neighbour], n_states[neighbour]
        for index in range(count):
            lines[index] = lines[index] * radix + codes[chosen[index]]
    for index in range(count):
        column[chosen[index]] = _pick(thresholds, lines[index], k, rng.random())


@lean
def _set_thresholds(odds: Scaled, k: int, draws: Draws, line: int) -> None:
    """Make a line that ends at exactly 1 from the first k `odds`, which are overwritten."""
    thresholds, best = draws.thresholds[line * k :], load(odds, 0)
    for x in range(1, k):
        best = larger(best, load(odds, x))
    total = 0.0
    for x in range(k):
        store(odds, x, over(load(odds, x), best))
        share = probability(odds, x, 0)
        total = max(total, np.floor(share)) if draws.maximise else total + share
        thresholds[x] = total
    for x in range(k):
        thresholds[x] /= total


@lean_inlined
def _pick(thresholds: Floats, line: int, k: int, uniform: float) -> int:
    option = 0
    for x in range(k - 1):
        option += thresholds[np.uint64(line * k + x)] <= uniform
    return option
