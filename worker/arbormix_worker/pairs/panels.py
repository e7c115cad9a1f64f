"""The sweep of discrete variables across panels of others: count, bound, and weigh the few left."""

from typing import Any, NamedTuple

import numpy as np

from arbormix_worker.arrays import Array, Bools, Indices, Offsets, Words
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.counted import Counted
from arbormix_worker.pairs.information import BOUND_ERROR, bound, bound_binary, weigh, weigh_binary
from arbormix_worker.pairs.planes import LANES, write_by_row
from arbormix_worker.pairs.sieve import Mesh, is_full, offer
from arbormix_worker.pairs.tallies import LANE_OF_BIT, RowLists, append_list, tally
from arbormix_worker.pairs.vectors import (
    VECTOR_WORDS,
    WIDTH,
    lanes_at_least,
    lesser,
    load,
    lowest_bit,
    spread,
    store,
    to_scores,
)


class Panels(NamedTuple):
    """`variables`, in panels of `LANES`.

    Panel q has a slot for each state, commonest first, from `first_slot[q]` on. A slot has a vector
    in `by_row` for each row and a blank one, and its lanes' counts in `totals`.
    """

    variables: Indices
    first_slot: Offsets
    has_gaps: Bools
    by_row: Words
    totals: Indices


class Scratch(NamedTuple):
    """`counts` holds a vector of `LANES` tables; `need` is the lanes' needs, in counts."""

    digits: Words
    counts: Indices
    margins: Array
    need: Array


def make_panels(data: Counted, variables: Indices) -> Panels:
    starts = np.arange(0, len(variables), LANES)
    widths = np.maximum.reduceat(data.n_seen[variables], starts)
    first_slot = np.concatenate([[0], np.cumsum(widths)])
    panels = Panels(
        variables,
        first_slot,
        np.logical_or.reduceat(data.has_gaps[variables], starts),
        np.zeros((first_slot[-1], data.bits.shape[1] * LANES + 2 * VECTOR_WORDS), np.uint64),
        np.zeros(first_slot[-1] * LANES, np.int32),
    )
    _fill_panels(data, panels, np.empty(LANES, np.int64))
    return panels


def make_scratch(most_states: int) -> Scratch:
    return Scratch(
        np.empty(8 * VECTOR_WORDS, np.uint64),
        np.empty((most_states + 1) * most_states * LANES, np.int32),
        np.empty(2 * most_states * WIDTH, np.float32),
        np.empty(LANES, np.float32),
    )


@lean
def _fill_panels(data: Counted, panels: Panels, plane_at: Offsets) -> None:
    for panel in range(len(panels.has_gaps)):
        for slot in range(panels.first_slot[panel], panels.first_slot[panel + 1]):
            rank = slot - panels.first_slot[panel]
            for bit in range(LANES):
                lane = LANE_OF_BIT[bit]
                plane_at[bit] = -1
                if panel * LANES + lane < len(panels.variables):
                    variable = panels.variables[panel * LANES + lane]
                    if rank < data.n_seen[variable]:
                        plane_at[bit] = data.ranked[data.first[variable] + rank]
                        panels.totals[slot * LANES + lane] = data.totals[
                            data.first[variable] + rank
                        ]
            if rank or panels.has_gaps[panel]:
                write_by_row(data.bits, plane_at, panels.by_row[slot], np.int64(0))


@lean
def fill_lists(
    data: Counted, variables: Indices, present: Words, gaps: Words, lists: RowLists
) -> None:
    """List the rows of each variable's states but the commonest, and then those of its gaps."""
    index = np.int64(0)
    for variable in variables:
        for word in range(len(gaps)):
            gaps[word] = present[word]
        for rank in range(data.n_seen[variable]):
            plane = data.bits[data.ranked[data.first[variable] + rank]]
            for word in range(len(gaps)):
                gaps[word] ^= plane[word]
            if rank:
                append_list(lists, index, plane, data.shifts)
                index += 1
        if data.has_gaps[variable]:
            append_list(lists, index, gaps, data.shifts)
            index += 1


@lean_inlined
def _need_in_counts(data: Counted, mesh: Mesh, variable: int) -> Any:
    per_nat = 1 / (data.logs.nats * data.logs.scale)
    return np.float32(mesh.need[np.uint64(variable)] * per_nat - BOUND_ERROR * data.total)


@lean_inlined
def _offer_lane(
    data: Counted, mesh: Mesh, one: int, other: int, weight: float, need: Array, lane: int
) -> None:
    if weight >= min(mesh.need[one], mesh.need[other]):
        offer(mesh, one, other, weight)
        need[lane] = _need_in_counts(data, mesh, other)


@lean_inlined
def _sift_binary(
    data: Counted, panels: Panels, panel: int, one: int, n_lanes: int, scratch: Scratch, mesh: Mesh
) -> None:
    """Sift 2 x 2 tables without gaps, of which one cell is counted."""
    counts, totals = (
        scratch.counts[3 * LANES :],
        panels.totals[(panels.first_slot[panel] + 1) * LANES :],
    )
    own = np.int64(data.totals[data.first[one] + 1])
    margin, total = spread(np.float32(own)), spread(np.float32(data.total))
    need = _need_in_counts(data, mesh, one)
    for start in range(0, n_lanes, WIDTH):
        both, others = to_scores(load(counts, start)), to_scores(load(totals, start))
        bounds = bound_binary(both, margin, others, total)
        hits = lanes_at_least(bounds, lesser(load(scratch.need, start), need))
        while hits:
            lane = start + lowest_bit(hits)
            if lane >= n_lanes:
                break
            hits &= hits - np.uint64(1)
            cell, other_total = np.int64(counts[lane]), np.int64(totals[lane])
            weight = weigh_binary(data.logs, cell, own, other_total, data.total)
            other = np.int64(panels.variables[panel * LANES + lane])
            _offer_lane(data, mesh, one, other, weight, scratch.need, lane)
            need = _need_in_counts(data, mesh, one)


@lean_inlined
def _complete_tables(
    data: Counted,
    panels: Panels,
    panel: int,
    one: int,
    start: int,
    counts: Indices,
    height: int,
    width: int,
) -> None:
    """Derive from the margins the cells of the commonest states, which were not counted."""
    first_column = 0 if panels.has_gaps[panel] else 1
    for t in range(first_column, width):
        rest = load(panels.totals, (panels.first_slot[panel] + t) * LANES + start)
        for s in range(1, height + data.has_gaps[one]):
            rest -= load(counts, (s * width + t) * LANES + start)
        store(counts, t * LANES + start, rest)
    for s in range(height if first_column else 0):
        rest = spread(data.totals[data.first[one] + s])
        for t in range(1, width):
            rest -= load(counts, (s * width + t) * LANES + start)
        store(counts, s * width * LANES + start, rest)


@lean_inlined
def _bound_two_by_two(counts: Indices, start: int) -> Any:
    both = load(counts, 3 * LANES + start)
    one, other = both + load(counts, 2 * LANES + start), both + load(counts, LANES + start)
    total = one + other - both + load(counts, start)
    return bound_binary(to_scores(both), to_scores(one), to_scores(other), to_scores(total))


@lean
def _sift(
    data: Counted, panels: Panels, panel: int, one: int, n_lanes: int, scratch: Scratch, mesh: Mesh
) -> None:
    height = np.int64(data.n_seen[one])
    width = panels.first_slot[panel + 1] - panels.first_slot[panel]
    counts, need = scratch.counts, _need_in_counts(data, mesh, one)
    for start in range(0, n_lanes, WIDTH):
        if height == width == 2:
            _complete_tables(data, panels, panel, one, start, counts, np.int64(2), np.int64(2))
            bounds = _bound_two_by_two(counts, start)
        else:
            _complete_tables(data, panels, panel, one, start, counts, height, width)
            bounds = bound(counts, start, LANES, height, width, scratch.margins)
        hits = lanes_at_least(bounds, lesser(load(scratch.need, start), need))
        while hits:
            lane = start + lowest_bit(hits)
            if lane >= n_lanes:
                break
            hits &= hits - np.uint64(1)
            weight = weigh(data.logs, counts, lane, np.int64(LANES), height, width)
            other = np.int64(panels.variables[panel * LANES + lane])
            _offer_lane(data, mesh, one, other, weight, scratch.need, lane)
            need = _need_in_counts(data, mesh, one)


@lean
def sweep_panels(
    data: Counted,
    panels: Panels,
    variables: Indices,
    stops: Offsets,
    first_list: Offsets,
    lists: RowLists,
    scratch: Scratch,
    mesh: Mesh,
    done: int,
) -> int:
    """Go on after `done` meetings of a variable and a panel. Give that count, or -1 at the end."""
    for panel in range(done // len(variables), len(panels.has_gaps)):
        slot = panels.first_slot[panel]
        width = panels.first_slot[panel + 1] - slot
        n_filled = min(LANES, len(panels.variables) - panel * LANES)
        for lane in range(n_filled):
            other = np.int64(panels.variables[panel * LANES + lane])
            scratch.need[lane] = _need_in_counts(data, mesh, other)
        for index in range(max(0, done - panel * len(variables)), len(variables)):
            n_lanes = min(n_filled, stops[index] - panel * LANES)
            if n_lanes <= 0:
                continue
            if is_full(mesh):
                return panel * len(variables) + index
            n_lists = first_list[index + 1] - first_list[index]
            for t in range(0 if panels.has_gaps[panel] else 1, width):
                for s in range(n_lists):
                    at = ((s + 1) * width + t) * LANES
                    by_row = panels.by_row[slot + t]
                    tally(lists, first_list[index] + s, by_row, scratch.digits, scratch.counts, at)
            one = np.int64(variables[index])
            if n_lists == 1 and width == 2 and not panels.has_gaps[panel]:
                _sift_binary(data, panels, panel, one, n_lanes, scratch, mesh)
            else:
                _sift(data, panels, panel, one, n_lanes, scratch, mesh)
    return -1
