"""The states and bins of a discrete table's variables, and the codes of its cells."""

import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from arbormix.coding import listed
from arbormix.errors import InvalidInputError, LimitError
from arbormix.reading import UploadOptions
from arbormix.variables import MAX_STATES, MISSING, Domain, State, Variables
from arbormix_service.intake.survey import discrete_columns
from arbormix_service.intake.tidy import Tidy
from arbormix_worker.arrays import Array, Bools, Codes, Floats, Offsets
from arbormix_worker.compiled import kernel

DEFAULT_BINS = 4
_MOST_NOTES = 5


class Declared(NamedTuple):
    """Lists of states, and each variable's index into them, or -1."""

    lists: list[list[State]]
    list_of: Offsets


def declared_states(table: Tidy, options: UploadOptions) -> Declared:
    """The states of Categoricals, overruled by the option."""
    if isinstance(options.states, list):
        return Declared([options.states], np.zeros(len(table.names), np.int64))
    list_of = np.full(table.sheet.width, -1)
    for at, (columns, _) in enumerate(table.sheet.declared):
        list_of[columns] = at
    lists, list_of = [states for _, states in table.sheet.declared], list_of[table.columns]
    if not (named := options.states):
        return Declared(lists, list_of)
    if (unknown := (found := table.names.get_indexer(list(named))) < 0).any():
        name = list(named)[unknown.argmax()]
        raise InvalidInputError(f"states= names {listed([name])}, which is not a variable")
    shared: dict[str, int] = {}
    for variable, states in zip(found, named.values(), strict=True):
        list_of[variable] = shared.setdefault(repr(states), len(lists))
        if list_of[variable] == len(lists):
            lists.append(states)
    return Declared(lists, list_of)


class _Rule(NamedTuple):
    """A cell that reaches n of the ascending `steps` has the code `codes[n]`."""

    domain: Domain
    steps: Floats
    codes: Sequence[int]


class Codebook:
    """Gives each variable of a discrete table its domain, and codes its cells."""

    def __init__(self, table: Tidy, declared: Declared, bins: int | None) -> None:
        self.table, self.declared = table, declared
        facts, list_of = table.facts, declared.list_of
        self.binned: Bools = ~discrete_columns(facts) & (list_of < 0)
        # Variables with the same values and declared states follow the same rule.
        keys = facts["signature"] + (list_of + 1).astype(np.uint64)
        keys[self.binned] += np.flatnonzero(self.binned).astype(np.uint64)
        _, firsts, rule_of = np.unique(keys, return_index=True, return_inverse=True)
        self._rule_of = np.argsort(np.argsort(firsts))[rule_of]
        firsts, common = np.sort(firsts), _common_states(facts[list_of < 0])
        rules = [
            _bins(cells, bins or DEFAULT_BINS) if self.binned[at] else self._rule(at, cells, common)
            for at, cells in zip(firsts, table.sheet.each(table.columns[firsts]), strict=True)
        ]
        self.variables = _variables(table, [rule.domain for rule in rules], self._rule_of)
        self._starts = np.cumsum([0, *(len(rule.codes) for rule in rules)])
        self._steps = np.concatenate([part for rule in rules for part in ([0.0], rule.steps)])
        self._codes = np.concatenate([rule.codes for rule in rules]).astype(np.uint8)

    def codes(self, start: int, stop: int) -> Codes:
        """A range of variables, as (variables, rows)."""
        sheet, rule_of = self.table.sheet, self._rule_of[start:stop]
        codes = np.empty((stop - start, len(sheet.rows)), np.uint8)
        for span, block in sheet.blocks(self.table.columns[start:stop]):
            _encode(block, rule_of[span], self._starts, self._steps, self._codes, codes[span])
        return codes

    def _rule(self, variable: int, cells: Floats, common: list[State] | None) -> _Rule:
        sheet, name = self.table.sheet, listed([self.table.names[variable]])
        distinct = np.unique(cells[cells == cells])
        values = [sheet.cells.words.value(cell) for cell in distinct[: MAX_STATES + 1].tolist()]
        if (at := self.declared.list_of[variable]) >= 0:
            states = self.declared.lists[at] or [0]
        elif set(map(type, values)) == {bool}:
            states = [False, True]
        else:
            if sheet.textual and any(isinstance(value, str) for value in values):
                values = list(map(str, values))
            states = common or sorted(values, key=_sort_key) or [0]
            _note_lookalikes(states, name, sheet.source.notes)
        if len(states) > MAX_STATES:
            raise LimitError(
                f"column {name} passes the limit of {MAX_STATES} states; leave it out with "
                "drop=, or label the rows by it with index="
            )
        code_of = _code_table(states, name, lenient=sheet.textual)
        codes = [code_of.get(_key(value), MISSING) for value in values]
        if MISSING in codes:
            stranger = codes.index(MISSING)
            row = int((cells == distinct[stranger]).argmax())
            raise InvalidInputError(
                f"{sheet.where(row, self.table.columns[variable])} has {listed([values[stranger]])}"
                f", which is not among its declared states {listed(states)}; see states="
            )
        return _Rule(Domain(tuple(states)), distinct[1:], codes or [0])


def _common_states(facts: Array) -> list[State] | None:
    """0 and 1, or 0, 1 and 2, if the table holds nothing else."""
    if facts["n_words"].any() or not facts["whole"].all() or (facts["low"] < 0).any():
        return None
    high = facts["high"].max(initial=1)
    return list(range(int(high) + 1)) if high <= 2 else None


def _note_lookalikes(states: list[State], name: str, notes: list[str]) -> None:
    """Short words are left alone, as the case of a genotype such as Aa has a meaning."""
    spellings: dict[str, list[str]] = {}
    for state in states:
        if isinstance(state, str) and len(state) > 2:
            plain = unicodedata.normalize("NFKC", state).casefold().strip(" .")
            spellings.setdefault(plain, []).append(state)
    for alike in spellings.values():
        if len(alike) > 1 and len(notes) < _MOST_NOTES:
            notes.append(f"column {name} has the separate states {listed(alike)}")


def _sort_key(state: State) -> tuple[bool, State]:
    return isinstance(state, str), state


def _key(state: State) -> tuple[bool, State]:
    """Keeps True apart from 1."""
    return isinstance(state, bool), state


def _code_table(states: list[State], name: str, *, lenient: bool) -> dict[tuple[bool, State], int]:
    """A file of text cannot tell "1" from 1, so there `lenient` lets either match."""
    table = {_key(state): code for code, state in enumerate(states)}
    if len(table) < len(states) or not all(isinstance(s, str) or np.isfinite(s) for s in states):
        raise InvalidInputError(
            f"the states of {name} must be distinct and finite: {listed(states)}"
        )
    for code, state in enumerate(states):
        if not isinstance(state, str):
            table.setdefault((not isinstance(state, bool), state), code)
        elif lenient:
            with suppress(ValueError):
                table.setdefault(_key(float(state)), code)
    return table


def _bins(cells: Floats, n_bins: int) -> _Rule:
    """Bins of about equal counts that never split equal values. Each state is a bin's median."""
    ordered = np.sort(cells[cells == cells])
    edges = np.flatnonzero(ordered[1:] > ordered[:-1]) + 1
    if len(edges) >= n_bins:
        wanted = np.arange(1, n_bins) * len(ordered) / n_bins
        edges = np.unique(edges[np.searchsorted((edges[1:] + edges[:-1]) / 2, wanted)])
    below, above = ordered[edges - 1], ordered[edges]
    cuts = np.maximum(below / 2 + above / 2, np.nextafter(below, np.inf))
    bounds = np.concatenate([[0], edges, [len(ordered)]])
    states = ordered[(bounds[:-1] + bounds[1:] - 1) // 2]
    return _Rule(Domain(tuple(states.tolist()), tuple(cuts.tolist())), cuts, range(len(states)))


def _variables(table: Tidy, domains: list[Domain], rule_of: Offsets) -> Variables:
    ids: dict[str, int] = {}
    domain_ids = np.array([ids.setdefault(repr(domain), len(ids)) for domain in domains], np.int32)
    distinct = tuple(domains[at] for at in np.unique(domain_ids, return_index=True)[1])
    return Variables(table.names, distinct, domain_ids[rule_of])


@kernel
def _encode(
    block: Floats, rule_of: Offsets, starts: Offsets, steps: Floats, codes: Codes, out: Codes
) -> None:
    for column in range(len(block)):
        cells, reached = block[column], out[column]
        first, last = starts[rule_of[column]], starts[rule_of[column] + 1]
        for row in range(len(cells)):
            reached[row] = 0
        for step in steps[first + 1 : last]:
            for row in range(len(cells)):
                reached[row] += cells[row] >= step
        own = codes[first:last]
        for row in range(len(cells)):
            code = own[reached[row]]
            reached[row] = code if cells[row] == cells[row] else MISSING
