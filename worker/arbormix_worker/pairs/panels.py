"""The sweep of discrete variables across panels of others: count, bound, and weigh the few left."""

from typing import Any, NamedTuple

import numpy as np

from arbormix_worker.arrays import (
    Array,
    Bools,
    Indices,
    Offsets,
    Words,
    aligned_zeros,
    signed,
    unsigned,
)
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.bounds import (
    BOUND_ERROR,
    bound_binary,
    bound_tables,
    bound_two_by_two,
    mark_hits,
    set_margin,
    sum_columns,
)
from arbormix_worker.pairs.counted import Counted
from arbormix_worker.pairs.information import weigh, weigh_binary
from arbormix_worker.pairs.planes import LANES, write_by_row
from arbormix_worker.pairs.sieve import Mesh, is_full, offer
from arbormix_worker.pairs.tallies import LANE_OF_BIT, RowLists, append_list, tally
from arbormix_worker.pairs.vectors import (
    VECTOR_WORDS,
    WIDTH,
    load,
    lowest_bit,
    spread,
    store,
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
    gappy_margins: Array
    shares: Array
    bounds: Array
    need: Array
    hits: Words


def make_panels(data: Counted, variables: Indices) -> Panels:
    starts = np.arange(0, len(variables), LANES)
    widths = np.maximum.reduceat(data.n_seen[variables], starts)
    first_slot = np.concatenate([[0], np.cumsum(widths)])
    slot_words = data.bits.shape[1] * LANES + 2 * VECTOR_WORDS
    panels = Panels(
        variables,
        first_slot,
        np.logical_or.reduceat(data.has_gaps[variables], starts),
        aligned_zeros(first_slot[-1] * slot_words, np.uint64).reshape(-1, slot_words),
        aligned_zeros(first_slot[-1] * LANES, np.int32),
    )
    _fill_panels(data, panels, np.empty(LANES, np.int64))
    return panels


def make_scratch(most_states: int) -> Scratch:
    margins, gappy_margins, shares, bounds, need = (
        aligned_zeros(size * LANES, np.float32)
        for size in (2 * most_states, 2 * most_states, 4, 1, 1)
    )
    digits, hits = aligned_zeros(8 * VECTOR_WORDS, np.uint64), np.empty(LANES // 64, np.uint64)
    counts = aligned_zeros((most_states + 1) * most_states * LANES, np.int32)
    return Scratch(digits, counts, margins, gappy_margins, shares, bounds, need, hits)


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
                write_by_row(data.bits, plane_at, panels.by_row[slot], signed(0))


@lean
def fill_lists(
    data: Counted, variables: Indices, present: Words, gaps: Words, lists: RowLists
) -> None:
    """List the rows of each variable's states but the commonest, and then those of its gaps."""
    index = signed(0)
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
def _complete_tables(data: Counted, panels: Panels, panel: int, one: int, counts: Indices) -> None:
    """Derive from the margins the cells of the commonest states, which were not counted."""
    height, slot = data.n_seen[one], panels.first_slot[panel]
    width = panels.first_slot[panel + 1] - slot
    first_column = 0 if panels.has_gaps[panel] else 1
    n_counted = height + data.has_gaps[one]
    for t in range(first_column, width):
        for lane in range(0, LANES, WIDTH):
            rest = load(panels.totals, (slot + t) * LANES + lane)
            for s in range(1, n_counted):
                rest -= load(counts, (s * width + t) * LANES + lane)
            store(counts, t * LANES + lane, rest)
    for s in range(height if first_column else 0):
        total = spread(data.totals[data.first[one] + s])
        for lane in range(0, LANES, WIDTH):
            rest = total
            for t in range(1, width):
                rest -= load(counts, (s * width + t) * LANES + lane)
            store(counts, s * width * LANES + lane, rest)


@lean_inlined
def _enter_panel(data: Counted, panels: Panels, panel: int, scratch: Scratch, mesh: Mesh) -> None:
    first = panels.first_slot[panel]
    for slot in range(first, panels.first_slot[panel + 1]):
        for lane in range(0, LANES, WIDTH):
            set_margin(
                scratch.margins, slot - first, lane, load(panels.totals, slot * LANES + lane)
            )
    for lane in range(min(LANES, len(panels.variables) - panel * LANES)):
        scratch.need[lane] = _need_in_counts(
            data, mesh, signed(panels.variables[panel * LANES + lane])
        )


@lean_inlined
def _bound_completed(scratch: Scratch, height: int, width: int, has_gaps: bool) -> None:
    if height == width == 2:
        bound_two_by_two(scratch.counts, scratch.bounds)
        return
    margins = scratch.gappy_margins if has_gaps else scratch.margins
    if has_gaps:
        sum_columns(scratch.counts, height, width, margins)
    bound_tables(scratch.counts, height, width, margins, scratch.shares, scratch.bounds)


@lean_inlined
def _weigh_hits(
    data: Counted,
    panels: Panels,
    panel: int,
    one: int,
    n_lanes: int,
    plain: bool,
    scratch: Scratch,
    mesh: Mesh,
) -> None:
    height, slot = signed(data.n_seen[one]), panels.first_slot[panel]
    width, rare = panels.first_slot[panel + 1] - slot, signed(data.totals[data.first[one] + 1])
    for word in range(LANES // 64):
        hits = scratch.hits[word]
        while hits:
            lane = 64 * word + lowest_bit(hits)
            hits &= hits - np.uint64(1)
            if lane >= n_lanes:
                return
            if plain:
                both = signed(scratch.counts[np.uint64(3 * LANES + lane)])
                other_rare = signed(panels.totals[np.uint64((slot + 1) * LANES + lane)])
                weight = weigh_binary(data.logs, both, rare, other_rare, data.total)
            else:
                weight = weigh(data.logs, scratch.counts, lane, signed(LANES), height, width)
            other = signed(panels.variables[np.uint64(panel * LANES + lane)])
            if weight >= min(mesh.need[np.uint64(one)], mesh.need[np.uint64(other)]):
                offer(mesh, one, other, weight)
                scratch.need[lane] = _need_in_counts(data, mesh, other)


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
        slot, panel_gaps = panels.first_slot[panel], panels.has_gaps[panel]
        width = panels.first_slot[panel + 1] - slot
        _enter_panel(data, panels, panel, scratch, mesh)
        for index in range(max(0, done - panel * len(variables)), len(variables)):
            n_lanes = min(stops[index], len(panels.variables)) - panel * LANES
            if n_lanes <= 0:
                continue
            n_lists = first_list[index + 1] - first_list[index]
            for t in range(0 if panel_gaps else 1, width):
                by_row = panels.by_row[np.uint64(slot + t)]
                for s in range(n_lists):
                    at = ((s + 1) * width + t) * LANES
                    tally(lists, first_list[index] + s, by_row, scratch.digits, scratch.counts, at)
            one = signed(unsigned(variables[index]))
            plain = n_lists == 1 and width == 2 and not panel_gaps
            if plain:
                rare = signed(data.totals[data.first[one] + 1])
                bound_binary(scratch.counts, scratch.margins, rare, data.total, scratch.bounds)
            else:
                _complete_tables(data, panels, panel, one, scratch.counts)
                height = signed(data.n_seen[one])
                _bound_completed(scratch, height, width, panel_gaps or data.has_gaps[one])
            need = _need_in_counts(data, mesh, one)
            if mark_hits(scratch.bounds, scratch.need, need, scratch.hits):
                _weigh_hits(data, panels, panel, one, n_lanes, plain, scratch, mesh)
                if is_full(mesh):
                    return panel * len(variables) + index + 1
    return -1
