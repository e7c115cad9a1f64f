"""The score of a family: how much better some parents predict a variable than none.

It is a ratio of marginal likelihoods under Dirichlet(½) priors, on the rows where the family has
no gap, less a penalty for each parent. Counting visits only the rows in which a variable is not in
its commonest state, so sparse tables are quick.
"""

from math import lgamma, log, pi
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arbormix.variables import MISSING
from arbormix_worker.arrays import Bools, Codes, Floats, Indices, Offsets, signed, unsigned
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.pairs.vectors import stay_out_of_line
from arbormix_worker.pairs.weighting import whole_counts
from arbormix_worker.table import Table

PRIOR = 0.5

_GAP = 1 << 30
_STEPS = 8
_LOG_GAMMA = np.array([lgamma(max(step, 1) / _STEPS) for step in range(1024 * _STEPS + 1)])


class Rows(NamedTuple):
    """Variable v's entries run from `first[v]` to `first[v + 1]`: a `row` and its `level` each.

    Levels number the states that occur. The commonest is 0, and has no entries; a gap is
    `n_levels[v]`. A row counts `counts[row]` times `rows_per_count`.
    """

    first: Offsets
    row: NDArray[np.uint32]
    level: Codes
    n_levels: Indices
    n_states: Indices
    counts: Indices
    total: int
    rows_per_count: float
    log_gamma: Floats


class Family(NamedTuple):
    """A variable and the parents so far, whose `table` has `shape` = (cells, members, full cells).

    Each row is in cell `cell_of[row]`. Full cells count declared states, seen or not.
    """

    members: Indices
    shape: Offsets
    cell_of: Indices
    table: Offsets
    trial: Offsets
    margin: Offsets


def list_rows(table: Table, needed: Bools) -> Rows:
    """The entries of the needed variables; the others have none."""
    assert table.n_states is not None
    counts, unit = whole_counts(np.ones(table.n_rows) if table.weights is None else table.weights)
    (kept,) = np.nonzero(counts)
    first, n_levels = np.zeros(len(needed) + 1, np.int64), np.ones(len(needed), np.int32)
    # Pages that no entry reaches are never touched, and so cost no memory.
    room = np.count_nonzero(needed) * len(kept) + 1
    entries = np.empty(room, np.uint32), np.empty(room, np.uint8)
    own, total = counts[kept].astype(np.int32), int(counts.sum())
    rows = Rows(first, *entries, n_levels, table.n_states, own, total, unit, _LOG_GAMMA)
    _list_rows(table.values, kept, needed, np.empty(256, np.int64), rows)
    return rows


def empty_family(rows: Rows, most_cells: int) -> Family:
    """Room for families of `most_cells`, and for any variable with one parent."""
    room = 2 * max(most_cells, int(rows.n_levels.max()) ** 2) + 2 * MISSING
    tables = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(MISSING, np.int64)
    cell_of = np.zeros(len(rows.counts), np.int32)
    return Family(np.empty(32, np.int32), np.zeros(3, np.int64), cell_of, *tables)


@lean
def _list_rows(values: Codes, kept: Offsets, needed: Bools, level_of: Offsets, rows: Rows) -> None:
    end = 0
    for variable in range(len(values)):
        if needed[variable]:
            column, n_states = values[variable], rows.n_states[variable]
            for state in range(n_states):
                level_of[state] = 0
            for row in kept:
                level_of[column[np.uint64(row)]] += 1
            commonest, n_levels = 0, 1
            for state in range(n_states):
                commonest = state if level_of[state] > level_of[commonest] else commonest
            for state in range(n_states):
                is_level = level_of[state] > 0 and state != commonest
                level_of[state] = n_levels * is_level
                n_levels += is_level
            level_of[MISSING] = rows.n_levels[variable] = n_levels
            for row in range(len(kept)):
                level = level_of[column[np.uint64(kept[row])]]
                rows.row[np.uint64(end)], rows.level[np.uint64(end)] = row, level
                end += level > 0
        rows.first[variable + 1] = end


@lean_inlined
def _split(rows: Rows, family: Family, variable: int, result: Offsets) -> None:
    """The family's table with one more axis in front, and past it the rows with gaps."""
    n_cells, n_levels = family.shape[0], rows.n_levels[variable]
    spare = n_cells * n_levels
    for cell in range(spare + n_cells + 1):
        result[cell] = family.table[cell] if cell < n_cells else 0
    for entry in range(np.uint64(rows.first[variable]), np.uint64(rows.first[variable + 1])):
        row = rows.row[entry]
        cell = min(family.cell_of[row] + rows.level[entry] * n_cells, spare + n_cells)
        result[np.uint64(cell)] += rows.counts[row]
    for start in range(n_cells, spare + 1, n_cells):
        for cell in range(n_cells):
            result[cell] -= result[start + cell]


@lean
def add_member(rows: Rows, family: Family, variable: int) -> None:
    n_cells, n_levels = family.shape[0], rows.n_levels[variable]
    _split(rows, family, variable, family.table)
    for entry in range(np.uint64(rows.first[variable]), np.uint64(rows.first[variable + 1])):
        row, level = rows.row[entry], rows.level[entry]
        family.cell_of[row] = _GAP if level == n_levels else family.cell_of[row] + level * n_cells
    family.members[family.shape[1]] = variable
    family.shape[0] *= n_levels
    family.shape[1] += 1
    family.shape[2] *= rows.n_states[variable]


@lean
def start_family(rows: Rows, family: Family, variable: int) -> None:
    """Forget the last family, and begin one with no parents."""
    for member in family.members[: family.shape[1]]:
        for entry in range(np.uint64(rows.first[member]), np.uint64(rows.first[member + 1])):
            family.cell_of[rows.row[entry]] = 0
    family.shape[0], family.shape[1], family.shape[2], family.table[0] = 1, 0, 1, rows.total
    add_member(rows, family, variable)


@lean
def _stirling(x: float) -> float:
    stay_out_of_line()
    return (x - 0.5) * log(x) - x + log(2 * pi) / 2 + 1 / (12 * x)


@lean_inlined
def _log_gamma(table: Floats, x: float) -> float:
    if x * _STEPS >= len(table) - 1:
        return _stirling(x)
    step = unsigned(x * _STEPS)
    return float(table[step] + (x * _STEPS - step) * (table[step + 1] - table[step]))


@lean_inlined
def _log_evidence(rows: Rows, counts: Offsets, start: int, variable: int) -> float:
    """The log marginal likelihood of one count for each level of a variable."""
    table, unit, prior = rows.log_gamma, rows.rows_per_count, PRIOR * rows.n_states[variable]
    result, total = 0.0, 0
    for cell in range(start, start + rows.n_levels[variable]):
        if counts[cell]:
            result += _log_gamma(table, counts[cell] * unit + PRIOR) - _log_gamma(table, PRIOR)
            total += counts[cell]
    return result + _log_gamma(table, prior) - _log_gamma(table, total * unit + prior)


@lean
def score_with(rows: Rows, family: Family, parent: int, most_cells: int, penalty: float) -> float:
    """The family's score with one more parent; -inf if that is not its first and does not fit."""
    if family.shape[1] > 1 and family.shape[2] * rows.n_states[parent] > most_cells:
        return -np.inf
    _split(rows, family, parent, family.trial)
    child = signed(family.members[0])
    n_levels, score = rows.n_levels[child], -penalty * family.shape[1]
    for level in range(n_levels):
        family.margin[level] = 0
    for start in range(0, family.shape[0] * rows.n_levels[parent], n_levels):
        score += _log_evidence(rows, family.trial, start, child)
        for level in range(n_levels):
            family.margin[level] += family.trial[start + level]
    return float(score - _log_evidence(rows, family.margin, signed(0), child))
