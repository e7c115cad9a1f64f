"""Each variable's good sets of parents, by a beam search among its candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arbormix_worker.arrays import Floats, Indices, Offsets, signed
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.learn.wide.limits import Limits
from arbormix_worker.learn.wide.scoring import (
    Family,
    Rows,
    add_member,
    empty_family,
    list_rows,
    score_with,
    start_family,
)
from arbormix_worker.pairs.vectors import popcount
from arbormix_worker.table import Table

BEAM = 4
MOST_CHOICES = 48


class Choices(NamedTuple):
    """Variable v's choices run from `first[v]` to `first[v + 1]`, best first, to the empty set.

    A set is a mask over the variable's candidates. None scores less than a subset of itself.
    """

    first: Offsets
    masks: Indices
    scores: Floats


def list_choices(table: Table, candidates: Indices, variables: range, limits: Limits) -> Choices:
    """`candidates` is (all variables, K), best first and padded with -1."""
    own = candidates[variables.start : variables.stop]
    needed = np.zeros(table.n_variables, bool)
    needed[variables.start : variables.stop] = needed[own[own >= 0]] = True
    rows, n_candidates = list_rows(table, needed), candidates.shape[1]
    room = len(own) * (MOST_CHOICES + n_candidates + 1)
    choices = Choices(np.zeros(len(own) + 1, np.int64), np.empty(room, np.int32), np.empty(room))
    n_tried = 1 + limits.width * BEAM * n_candidates
    tried = Choices(np.full(1 << n_candidates, -1), np.empty(n_tried, np.int32), np.empty(n_tried))
    family = empty_family(rows, limits.most_cells)
    _search(rows, family, own, variables.start, limits, tried, choices)
    end = choices.first[-1]
    return Choices(choices.first, choices.masks[:end].copy(), choices.scores[:end].copy())


def join_choices(parts: Sequence[Choices]) -> Choices:
    lengths = np.concatenate([[0], *(np.diff(part.first) for part in parts)])
    masks = np.concatenate([part.masks for part in parts])
    return Choices(np.cumsum(lengths), masks, np.concatenate([part.scores for part in parts]))


@lean_inlined
def best_within(choices: Choices, variable: int, allowed: int) -> int:
    """The place of a variable's best choice among the candidates in a mask."""
    place = np.uint64(choices.first[np.uint64(variable)])
    while choices.masks[place] & ~allowed:
        place += np.uint64(1)
    return signed(place)


@lean_inlined
def _insert(tried: Choices, start: int, end: int, mask: int, score: float) -> None:
    """Keep the sets from `start` on sorted, best first."""
    while end > start and tried.scores[end - 1] < score:
        tried.masks[end], tried.scores[end] = tried.masks[end - 1], tried.scores[end - 1]
        end -= 1
    tried.masks[end], tried.scores[end] = mask, score


@lean
def _search(
    rows: Rows,
    family: Family,
    candidates: Indices,
    offset: int,
    limits: Limits,
    tried: Choices,
    choices: Choices,
) -> None:
    """`tried.first[mask]` is the last variable for which that set was scored."""
    for index in range(len(candidates)):
        tried.masks[0], tried.scores[0] = 0, 0.0
        start, end = signed(0), signed(1)
        for _ in range(limits.width):
            bases, start = range(start, min(start + BEAM, end)), end
            for base in bases:
                start_family(rows, family, offset + index)
                for bit, parent in enumerate(candidates[index]):
                    if tried.masks[base] >> bit & 1:
                        add_member(rows, family, signed(parent))
                for bit, parent in enumerate(candidates[index]):
                    mask = tried.masks[base] | 1 << bit
                    if parent >= 0 and mask != tried.masks[base] and tried.first[mask] != index:
                        tried.first[mask] = index
                        score = score_with(
                            rows, family, signed(parent), limits.most_cells, limits.penalty
                        )
                        if score > tried.scores[base]:
                            _insert(tried, start, end, mask, score)
                            end += 1
        for place in range(1, end):
            _insert(tried, signed(0), place, signed(tried.masks[place]), tried.scores[place])
        _keep_useful(tried, end, choices, index)


@lean_inlined
def _keep_useful(tried: Choices, n_tried: int, choices: Choices, index: int) -> None:
    start = end = choices.first[index]
    for place in range(n_tried):
        mask = tried.masks[place]
        useful = end - start < MOST_CHOICES or popcount(signed(mask)) <= 1
        for better in range(start, end):
            useful &= choices.masks[better] & ~mask != 0
        if useful:
            choices.masks[end], choices.scores[end] = mask, tried.scores[place]
            end += 1
    choices.first[index + 1] = end
