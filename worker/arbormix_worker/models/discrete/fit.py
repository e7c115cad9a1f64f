"""Counting the rows for each distinct family (a variable and its parents) of an ensemble."""

import numpy as np

from arbormix.variables import MISSING
from arbormix_worker.arrays import Array, Codes, Floats, Indices, plain
from arbormix_worker.compiled import lean, lean_inlined
from arbormix_worker.models.discrete.mixture import DiscreteMixture
from arbormix_worker.models.discrete.tables import Tables, lay_out
from arbormix_worker.models.structure import Ensemble, Structure
from arbormix_worker.table import Table

_BANKS = 4
_HASH = np.uint64(0x9E3779B97F4A7C15)


def fit_discrete(table: Table, ensemble: Ensemble, pseudocount: float) -> DiscreteMixture:
    """Count each family on the rows where it has no gap, helped by others if those are few."""
    assert table.n_states is not None
    weights = np.asarray(ensemble.weights, np.float64)
    factors = [None] * len(weights) if ensemble.row_factors is None else list(ensemble.row_factors)
    weightings = {id(factor): factor for factor in factors}
    weighting_of = {key: index for index, key in enumerate(weightings)}

    families = _Families(table.n_variables)
    steps = np.empty((len(weights), table.n_variables), np.int32)
    for k, structure in enumerate(ensemble.structures):
        order = structure.elimination
        if ensemble.block_of is not None:
            order = order[np.argsort(-ensemble.block_of[order], kind="stable")]
        families.number(structure, weighting_of[id(factors[k])]).take(order, out=steps[k])

    weighting, scopes = families.keys[: families.count, 0], families.scopes()
    n_states = np.append(table.n_states, 1).astype(np.int32)
    start = lay_out(n_states, scopes)
    counts = Tables(n_states, scopes, start, np.empty(start[-1]))
    ends = np.cumsum(np.bincount(weighting))
    groups = np.split(np.argsort(weighting, kind="stable"), ends[:-1])
    cells = np.empty(table.n_rows, np.uint32)
    banks = np.empty((np.diff(start).max() + 1) * _BANKS)
    for group, factor in zip(groups, weightings.values(), strict=True):
        given = table.reweighted(factor).weights
        row_weights = np.ones(table.n_rows) if given is None else np.array(given, np.float64)
        _count(counts, group, plain(table.values), row_weights, cells, banks)
    return DiscreteMixture(counts, pseudocount, steps, weights, ensemble.block_of)


class _Families:
    """A hash set of the families seen so far. A key is (weighting, variable, parents...)."""

    def __init__(self, n_variables: int) -> None:
        self.count = 0
        self.keys = np.full((0, 3), -1, np.int32)
        self._slots = np.empty((n_variables, 0), np.int32)
        self._children_first = True

    def number(self, structure: Structure, weighting: int) -> Indices:
        """The number of each variable's family; new families get the next numbers."""
        n_variables, width = structure.parents.shape
        self._reserve(self.count + n_variables, width)
        keys = np.full((n_variables, self.keys.shape[1]), -1, np.int32)
        keys[:, 0], keys[:, 1] = weighting, np.arange(n_variables, dtype=np.int32)
        keys[:, 2 : 2 + width] = structure.parents
        position = np.full(n_variables + 1, n_variables, np.int32)
        position[structure.elimination] = keys[:, 1]
        self._children_first &= bool((position.take(keys[:, 2]) > position[:-1]).all())
        numbers = np.empty(n_variables, np.int32)
        self.count = _intern(keys, self.keys, self.count, self._slots, numbers)
        return numbers

    def scopes(self) -> Indices:
        """Two columns mean forests whose children come first, which need no triangulation."""
        keys = self.keys[: self.count]
        used = int((keys[:, 2:] >= 0).any(axis=0).sum())
        scopes = np.full((self.count, max(used, 1 if self._children_first else 2) + 1), -1, "i4")
        scopes[:, :used], scopes[:, -1] = keys[:, 2 : 2 + used], keys[:, 1]
        return scopes

    def _reserve(self, count: int, width: int) -> None:
        if count <= len(self.keys) and 2 + width <= self.keys.shape[1]:
            return
        n_variables = len(self._slots)
        room = 1 << ((count - 1) // n_variables).bit_length()
        known = self.keys[: self.count]
        self.keys = np.full((n_variables * room, max(2 + width, known.shape[1])), -1, np.int32)
        self.keys[: self.count, : known.shape[1]] = known
        self._slots = np.full((n_variables, 2 * room), -1, np.int32)
        _intern(self.keys[: self.count], self.keys, 0, self._slots, np.empty(self.count, np.int32))


@lean
def _intern(keys: Indices, known: Indices, count: int, slots: Indices, numbers: Indices) -> int:
    """Find or append each key in `known`, and give the new count.

    A key is first sought in its variable's line of `slots`, so memory is read in order. After a
    collision it moves to other lines, so a variable with many families slows no other.
    """
    n_lines, mask = np.uint64(len(slots)), np.uint64(slots.shape[1] - 1)
    for index in range(len(keys)):
        code = np.uint64(0)
        for column in range(keys.shape[1]):
            code = (code ^ np.uint64(keys[index, column] + 1)) * _HASH
        line, probes = np.uint64(keys[index, 1]), 0
        while True:
            slot = code >> np.uint64(40) & mask
            number = slots[line, slot]
            if number < 0:
                number = slots[line, slot] = count
                count += 1
                for column in range(keys.shape[1]):
                    known[number, column] = keys[index, column]
            if _same(keys, index, known, number):
                break
            code = code * _HASH + np.uint64(1)
            probes += 1
            if probes > 3:
                line = (code >> np.uint64(16)) % n_lines
        numbers[index] = number
    return count


@lean_inlined
def _same(keys: Indices, index: int, known: Indices, number: int) -> bool:
    difference = 0
    for column in range(keys.shape[1]):
        difference |= keys[index, column] ^ known[number, column]
    return difference == 0


@lean
def _count(
    counts: Tables, families: Array, columns: Codes, weights: Floats, cells: Array, banks: Floats
) -> None:
    """Consecutive rows add into different banks, so that no addition waits for the last."""
    n_states, scopes, start, values = counts
    whole = len(cells) - len(cells) % _BANKS
    for family in families:
        size = start[family + 1] - start[family]
        cells[:] = 0
        for variable in scopes[family]:
            if variable >= 0:
                _extend_cells(cells, columns[variable], n_states[variable], size)
        banks[: (size + 1) * _BANKS] = 0.0
        for first in range(whole // _BANKS):
            for bank in range(_BANKS):
                row = np.uint64(first * _BANKS + bank)
                banks[np.uint64(cells[row] * _BANKS + bank)] += weights[row]
        for rest in range(whole, len(cells)):
            banks[cells[rest] * _BANKS] += weights[rest]
        complete = gapped = 0.0
        for cell in range(size):
            total = 0.0
            for bank in range(_BANKS):
                total += banks[cell * _BANKS + bank]
            values[start[family] + cell] = total
            complete += total
        for bank in range(_BANKS):
            gapped += banks[size * _BANKS + bank]
        if gapped > complete:
            child, table = scopes[family, -1], values[start[family] : start[family + 1]]
            _adopt_orphans(table, n_states[child], complete, columns[child], weights, banks)


@lean_inlined
def _adopt_orphans(
    table: Floats, k: int, complete: float, codes: Codes, weights: Floats, scratch: Floats
) -> None:
    """Keep the marginal of a variable that is seldom seen together with its parents.

    Orphans are rows that show the variable but not all its parents. Those in excess of the
    complete rows are shared out by P(parents | variable), shrunk by one row towards P(parents).
    """
    paired, orphans, n_orphans = scratch[:k], scratch[k : 2 * k], -complete
    scratch[: 2 * k] = 0.0
    for cell in range(len(table)):
        paired[cell % k] += table[cell]
    for row in range(len(codes)):
        if codes[row] != MISSING:
            orphans[codes[row]] += weights[row]
            n_orphans += weights[row]
    if n_orphans <= complete:
        return
    for x in range(k):
        orphans[x] = max(orphans[x] - paired[x], 0.0) * (1 - complete / n_orphans)
    for line in range(0, len(table), k):
        parents = k / len(table)
        for x in range(k):
            parents += table[line + x]
        for x in range(k):
            share = (table[line + x] + parents / (complete + 1)) / (paired[x] + 1)
            table[line + x] += orphans[x] * share


@lean_inlined
def _extend_cells(cells: Array, codes: Codes, n_states: int, beyond: int) -> None:
    """Add an axis to the cell index of each row. A row with a gap stays at `beyond`."""
    radix, cap = np.uint32(n_states), np.uint32(beyond)
    for row in range(len(cells)):
        code = cap if codes[row] == MISSING else np.uint32(codes[row])
        cells[row] = min(np.uint32(cells[row] * radix + code), cap)
