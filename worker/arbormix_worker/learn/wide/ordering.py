"""An order of the variables in which each finds good parents before it, by simulated annealing.

Parents that come earlier can close no cycle, so no cycle is ever looked for.
"""

from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices, Offsets, signed
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.learn.wide.choices import Choices, best_within

_HEAT = 0.2
"""The first temperature, as a share of the mean score of the best choices."""

_MOVES = 2_000_000

_MOST_RELATED = 256
"""A hub with more related variables than this stays in place, while they move around it."""


class _Relations(NamedTuple):
    """For each variable, rows of: another, its bit among our candidates, and ours among its."""

    first: Offsets
    related: Indices


def anneal(choices: Choices, candidates: Indices, place: Floats) -> tuple[Floats, Indices]:
    """Improve each variable's `place` in the order. Also give its best choice under that order."""
    relations, rng = _relate(choices, candidates), np.random.default_rng(0)
    allowed, odds = earlier_candidates(candidates, place), np.empty(_MOST_RELATED + 1)
    hottest = max(_HEAT * choices.scores[choices.first[:-1]].mean(), 1e-6)
    n_sweeps = int(np.clip(_MOVES // len(place), 10, 60))
    for temperature in hottest * np.linspace(1, 0.03, n_sweeps) ** 2:
        draws = rng.random((len(place), 2))
        place = _ranks(place)  # Leaves room again between places that many moves have crowded.
        _sweep(choices, relations, place, allowed, temperature, draws, odds)
    (fitting,) = np.nonzero(choices.masks & ~np.repeat(allowed, np.diff(choices.first)) == 0)
    return _ranks(place), choices.masks[fitting[np.searchsorted(fitting, choices.first[:-1])]]


def earlier_candidates(candidates: Indices, place: Floats) -> Indices:
    """For each variable, the mask of its candidates that come before it."""
    earlier = (place[candidates] < place[:, None]) & (candidates >= 0)
    masks: Indices = earlier @ (1 << np.arange(candidates.shape[1], dtype=np.int32))
    return masks


def _ranks(place: Floats) -> Floats:
    ranks = np.empty_like(place)
    ranks[np.argsort(place)] = np.arange(len(place))
    return ranks


def _relate(choices: Choices, candidates: Indices) -> _Relations:
    used = np.bitwise_or.reduceat(choices.masks, choices.first[:-1])
    child, bit = np.nonzero(used[:, None] >> np.arange(candidates.shape[1]) & 1)
    parent = candidates[child, bit].astype(np.int64)
    keys, row = np.unique(
        np.append(child << 32 | parent, parent << 32 | child), return_inverse=True
    )
    related = np.zeros((len(keys), 3), np.int32)
    related[:, 0] = keys & 0xFFFFFFFF
    related[row[: len(child)], 1] = related[row[len(child) :], 2] = 1 << bit
    return _Relations(np.searchsorted(keys, np.arange(len(candidates) + 1) << 32), related)


@lean_inlined
def _sort_by_place(related: Indices, place: Floats) -> None:
    for row in range(1, len(related)):
        other, ours, theirs = related[row, 0], related[row, 1], related[row, 2]
        while row and place[related[row - 1, 0]] > place[other]:
            for column in range(3):
                related[row, column] = related[row - 1, column]
            row -= 1
        related[row, 0], related[row, 1], related[row, 2] = other, ours, theirs


@lean_inlined
def _score_slots(
    choices: Choices, variable: int, related: Indices, allowed: Indices, totals: Floats
) -> float:
    """The change in total score with the variable after 0, 1, ... of its related; and the most."""
    own_mask, others, totals[0], best = signed(0), 0.0, 0.0, 0.0
    for row in range(len(related)):
        other, theirs = signed(related[row, 0]), related[row, 2]
        own_mask |= related[row, 1]
        with_us = best_within(choices, other, signed(allowed[other] | theirs))
        if choices.masks[with_us] & theirs:
            without = best_within(choices, other, signed(allowed[other] & ~theirs))
            others += choices.scores[without] - choices.scores[with_us]
        totals[row + 1] = others + choices.scores[best_within(choices, variable, own_mask)]
        best = max(best, totals[row + 1])
    return best


@lean
def _sweep(
    choices: Choices,
    relations: _Relations,
    place: Floats,
    allowed: Indices,
    temperature: float,
    draws: Floats,
    odds: Floats,
) -> None:
    """Move each variable to a slot among its related, drawn by the score that it would give."""
    for variable in range(len(place)):
        related = relations.related[relations.first[variable] : relations.first[variable + 1]]
        if not 0 < len(related) <= _MOST_RELATED:
            continue
        _sort_by_place(related, place)
        best, total = _score_slots(choices, variable, related, allowed, odds), 0.0
        for slot in range(len(related) + 1):
            loss = (best - odds[slot]) / temperature
            total += np.exp(-loss) if loss < 12 else 0.0
            odds[slot] = total
        slot = 0
        while odds[slot] <= draws[variable, 0] * total and slot < len(related):
            slot += 1
        low = place[related[slot - 1, 0]] if slot else min(place[related[0, 0]], 0.0) - 1
        high = place[related[slot, 0]] if slot < len(related) else max(low, len(place)) + 1
        place[variable] = low + (0.01 + 0.98 * draws[variable, 1]) * (high - low)
        allowed[variable] = 0
        for row in range(len(related)):
            other, ours, theirs = related[row, 0], related[row, 1], related[row, 2]
            allowed[variable] |= ours if row < slot else 0
            allowed[other] = allowed[other] & ~theirs if row < slot else allowed[other] | theirs
