"""Choosing states: the best of each variable, and a climb to a more probable row."""

from collections.abc import Callable

import numpy as np

from arbormix.variables import MISSING
from arbormix_worker.arrays import Codes, Floats, Offsets
from arbormix_worker.compiled import lean
from arbormix_worker.models.distribution import Assignment

_ROUNDS = 10
_LEAST_ODDS = 1 + 1e-9


def climb(
    starts: Codes,
    evidence: Codes,
    first: Offsets,
    odds: Callable[[Codes], Floats],
    log_likelihood: Callable[[Codes], Floats],
) -> Assignment:
    """Change unobserved variables of the best of `starts` while that makes it more probable.

    `odds(row)` gives, for each state, the factor gained by changing only its variable to it.
    Changes interact, so each round tries the best 1, 4, 16... of them and keeps the best row.
    """
    found = _best(starts, log_likelihood(starts))
    for _ in range(_ROUNDS):
        by_state, wishes = odds(found.row), evidence[None].copy()
        fill_gaps(wishes, by_state[None], first)
        gains = by_state[first[:-1] + wishes[0]]
        (movers,) = np.nonzero(gains > _LEAST_ODDS)
        if not len(movers):
            break
        movers = movers[np.argsort(-gains[movers])]
        trials = np.tile(found.row, (len(movers).bit_length() // 2 + 2, 1))
        for index, trial in enumerate(trials):
            trial[movers[: 4**index]] = wishes[0, movers[: 4**index]]
        best = _best(trials, log_likelihood(trials))
        if best.log_probability <= found.log_probability:
            break
        found = best
    return found


def _best(rows: Codes, scores: Floats) -> Assignment:
    return Assignment(rows[scores.argmax()], float(scores.max()), exact=False)


@lean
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
