"""Between the names and values that users write and the indices and codes that models read."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arbormix.errors import InvalidInputError, LimitError
from arbormix.variables import MISSING, State, Variables

Array = NDArray[Any]
Unknown = Literal["error", "missing"]
"""What becomes of a value that is none of its variable's states."""

MAX_CELLS = 2_000_000_000
"""The most rows times variables that one query may hold."""

AS_TEXT = "'"
"""Put before text that a spreadsheet would take for a formula, and ignored when it comes back."""

_DTYPES = (np.int64, np.float64, np.bool_, np.object_)
_INTEGER, _FLOAT, _BOOLEAN, _OBJECT = range(4)


class Coder:
    """Translates for one set of variables. Keep it: its look-up tables are built on first use.

    Wherever `columns` is given, it holds the variable index of each column of a matrix.
    """

    def __init__(self, variables: Variables) -> None:
        self.variables = variables
        self.discrete = variables.kind == "discrete"
        self.dtype = np.dtype(np.uint8 if self.discrete else np.float64)

    def blank(self, n_rows: int) -> Array:
        """Rows in which nothing is observed."""
        check_cells(n_rows, len(self.variables), MAX_CELLS, "a query")
        gap = MISSING if self.discrete else np.nan
        return np.full((n_rows, len(self.variables)), gap, self.dtype)

    def gaps(self, matrix: Array) -> NDArray[np.bool_]:
        return np.asarray(matrix == MISSING if self.discrete else np.isnan(matrix))

    def knows(self, names: Iterable[Any]) -> bool:
        return bool((self._find(as_names(names)) >= 0).all())

    def indices(self, names: Iterable[Any]) -> NDArray[np.int32]:
        """The index of each name. Unknown and repeated names are refused."""
        found = self._find(wanted := as_names(names))
        if (found < 0).any():
            raise InvalidInputError(
                f"the model has no variable {listed(wanted[found < 0])}; "
                f"its variables are {listed(self.variables.names)}"
            )
        if (repeated := np.bincount(found)[found] > 1).any():
            shown = listed(wanted[repeated].unique())
            raise InvalidInputError(f"variable {shown} is given more than once")
        return found

    def encode(
        self, values: Array, columns: Array | None = None, unknown: Unknown = "error"
    ) -> Array:
        """Codes or floats for a 2-D array of any dtype. None and NaN become gaps.

        Text may spell a number or a boolean, and a binned variable takes any finite number.
        """
        if unknown not in ("error", "missing"):
            raise InvalidInputError(f'unknown must be "error" or "missing", not {unknown!r}')
        columns = np.arange(len(self.variables)) if columns is None else columns
        matrix = np.empty(values.shape, self.dtype)
        for rows in slices(len(values), len(columns), cells=1 << 20):
            piece = values[rows]
            coded = self._codes(piece, columns) if self.discrete else _numbers(piece)
            if unknown == "error" and (gaps := self.gaps(coded)).any():
                self._refuse_unread(piece, columns, gaps)
            matrix[rows] = coded
        return matrix

    def encode_rows(self, rows: Any, unknown: Unknown = "error") -> Array:
        """(rows, variables) from a DataFrame, an array in variable order, or mappings."""
        if isinstance(rows := as_table(rows), pd.DataFrame):
            return self._encode_named(rows.to_numpy(), rows.columns, unknown)
        if rows.ndim != 2 or rows.shape[1] != len(self.variables):
            raise InvalidInputError(
                f"rows must have the shape (rows, {len(self.variables)}), with one column for "
                f"each variable, not {rows.shape}; a DataFrame or mappings may hold fewer"
            )
        return self.encode(rows, None, unknown)

    def encode_evidence(self, evidence: Any, unknown: Unknown = "error") -> Array:
        """One row, from None, a Series, or a mapping of names to values."""
        if evidence is None:
            row: Array = self.blank(1)[0]
        elif isinstance(evidence, pd.Series):
            row = self._encode_named(evidence.to_numpy()[None], evidence.index, unknown)[0]
        elif isinstance(evidence, Mapping):
            row = self._encode_named(objects(evidence.values())[None], evidence, unknown)[0]
        else:
            raise InvalidInputError(
                f"evidence must map variables to values; got a {type(evidence).__name__}"
            )
        return row

    def weights(self, weights: Any) -> Array:
        """A weight for every variable, from a mapping, or from names that weigh 1 each."""
        if not isinstance(weights, Mapping | pd.Series):
            weights = pd.Series(1.0, as_names(weights))
        dense = np.zeros(len(self.variables))
        dense[self.indices(weights.keys())] = _numbers(objects(w for _, w in weights.items()))
        return dense

    @cached_property
    def binned(self) -> Array:
        """The indices of the variables whose states are bins of numbers."""
        return np.flatnonzero(self._binned[self._domains_of(None)] if self.discrete else [])

    def readings(self, rows: Any) -> Array | None:
        """The numbers that `rows` give the binned variables, if the model has any."""
        if not len(self.binned):
            return None
        if isinstance(rows := as_table(rows), pd.DataFrame):
            named = rows.set_axis(as_names(rows.columns), axis=1)
            return _numbers(named.reindex(columns=self._names[self.binned]).to_numpy())
        return _numbers(rows[:, self.binned])

    def values(self, matrix: Array, columns: Array | None = None) -> Array:
        """The states that codes stand for, as Python objects, with None in the gaps."""
        gaps = self.gaps(matrix)
        if self.discrete:
            matrix = self._states[self._positions(np.where(gaps, 0, matrix), columns)]
        return np.where(gaps, np.array(None), matrix)

    def decode(self, matrix: Array, index: Any = None) -> pd.DataFrame:
        """A DataFrame of all variables. As in pandas, integers with gaps become floats."""
        names = self.variables.names
        if not self.discrete:
            return pd.DataFrame(matrix, index=index, columns=names)
        types = self._types[self._domains_of(None)]
        gapped = self.gaps(matrix).any(axis=0)
        types[gapped & (types == _INTEGER)] = _FLOAT
        types[gapped & (types == _BOOLEAN)] = _OBJECT
        blocks = [self._block(matrix, np.flatnonzero(types == t), t) for t in np.unique(types)]
        frame = blocks[0] if len(blocks) == 1 else pd.concat(blocks, axis=1).sort_index(axis=1)
        frame.columns = names
        return frame if index is None else frame.set_axis(index)

    def states_of(self, targets: Array) -> tuple[Array, Array]:
        """The variable index and the value of each state of each target, one after another."""
        counts = self.variables.n_states[targets]
        owners = np.repeat(targets, counts)
        codes = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
        kinds = np.unique(self._types[self._domains_of(targets)])
        states = self._typed_states(kinds[0] if len(kinds) == 1 else _OBJECT)
        return owners, states[self._positions(codes, owners)]

    def _find(self, names: pd.Index) -> NDArray[np.int32]:
        if names.dtype == self.variables.names.dtype and names.equals(self.variables.names):
            return np.arange(len(names), dtype=np.int32)
        found = np.asarray(self._names.get_indexer(names.astype(object)), np.int32)
        if (absent := found < 0).any():
            found[absent] = self._names.get_indexer(names[absent].str.removeprefix(AS_TEXT))
        return found

    def _encode_named(self, values: Array, names: Iterable[Any], unknown: Unknown) -> Array:
        columns = self.indices(names)
        if np.array_equal(columns, np.arange(len(self.variables))):
            return self.encode(values, None, unknown)
        matrix = self.blank(len(values))
        matrix[:, columns] = self.encode(values, columns, unknown)
        return matrix

    def _codes(self, values: Array, columns: Array) -> Array:
        domains = self._domains_of(columns)
        if values.dtype.kind in "biuf" and self._counts_from_zero[domains].all():
            with np.errstate(invalid="ignore"):
                codes = values.astype(np.uint8)
            known = (codes == values) & (codes < self.variables.n_states[columns])
            return np.where(known, codes, MISSING)
        binned = self._binned[domains]
        codes = np.empty(values.shape, np.uint8)
        if binned.any():
            codes[:, binned] = self._bin(_numbers(values[:, binned]), domains[binned])
        if not binned.all():
            codes[:, ~binned] = self._look_up(values[:, ~binned], domains[~binned])
        return codes

    def _bin(self, numbers: Array, domains: Array) -> Array:
        codes = np.zeros(numbers.shape, np.uint8)
        for cut in self._cuts:
            codes += numbers >= cut[domains]
        return np.where(np.isnan(numbers), MISSING, codes)

    def _look_up(self, values: Array, domains: Array) -> Array:
        """Python sees each distinct value once; NumPy finds it in each domain."""
        try:
            which, distinct = pd.factorize(values.ravel())
        except TypeError as error:
            raise InvalidInputError(f"a value must be a single state ({error})") from error
        ids, keys, key_codes = self._state_keys
        which, written = which.reshape(values.shape), distinct.tolist()

        def find(readings: Iterable[Any], cells: Array, domains: Array) -> Array:
            state_ids = np.array([*(ids.get(reading, -1) for reading in readings), -1])[cells]
            wanted = state_ids * len(self.variables.domains) + domains
            at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
            return np.where(keys[at] == wanted, key_codes[at], MISSING)

        codes = find(written, which, domains)
        if (again := (codes == MISSING) & (which >= 0)).any():
            domains = np.broadcast_to(domains, again.shape)[again]
            codes[again] = find(map(_other_reading, written), which[again], domains)
        return codes

    def _refuse_unread(self, values: Array, columns: Array, gaps: Array) -> None:
        unread = gaps & ~pd.isna(values)
        if not unread.any():
            return
        row, column = np.argwhere(unread)[0]
        variable = columns[column]
        name, value = self.variables.names[variable], values.item(row, column)
        expected, remedy = "a finite number", ""
        if self.discrete and not self._binned[domain := self._domains_of(variable)]:
            expected = f"one of its states {listed(self.variables.domains[domain].states)}"
            remedy = "declare it with states= when uploading, or "
        raise InvalidInputError(
            f"variable {listed([name])} has the value {listed([value])}, which is not {expected}; "
            f'{remedy}pass unknown="missing" to treat it as unobserved'
        )

    def _block(self, matrix: Array, columns: Array, kind: int) -> pd.DataFrame:
        codes = matrix if len(columns) == matrix.shape[1] else matrix[:, columns]
        gaps = codes == MISSING
        if self._counts_from_zero[self._domains_of(columns)].all() and kind in (_INTEGER, _FLOAT):
            block: Array = codes.astype(_DTYPES[kind])
        else:
            block = self._typed_states(kind)[self._positions(np.where(gaps, 0, codes), columns)]
        if gaps.any():
            block[gaps] = np.nan
        return pd.DataFrame(block, columns=columns, dtype=block.dtype, copy=False)

    def _domains_of(self, columns: Array | None) -> Array:
        assert self.variables.domain_of is not None
        return self.variables.domain_of[slice(None) if columns is None else columns]

    def _positions(self, codes: Array, columns: Array | None) -> Array:
        """Where each code's state is in `_states`."""
        return np.asarray(self._first_state[self._domains_of(columns)] + codes)

    def _typed_states(self, kind: int) -> Array:
        """`_states` in one dtype, with zeros for the states that it cannot hold."""
        if kind == _OBJECT:
            return self._states
        types = np.repeat(self._types, np.diff(self._first_state))
        fits = (types == kind) | ((types == _INTEGER) & (kind == _FLOAT))
        return np.where(fits, self._states, 0).astype(_DTYPES[kind])

    @cached_property
    def _names(self) -> pd.Index:
        # An index of Arrow strings converts all its names at each look-up.
        return self.variables.names.astype(object)

    @cached_property
    def _states(self) -> Array:
        return objects(chain.from_iterable(domain.states for domain in self.variables.domains))

    @cached_property
    def _first_state(self) -> Array:
        return np.cumsum([0, *(len(domain.states) for domain in self.variables.domains)])

    @cached_property
    def _types(self) -> Array:
        return np.array([_type_of(domain.states) for domain in self.variables.domains])

    @cached_property
    def _binned(self) -> Array:
        return np.array([domain.cuts is not None for domain in self.variables.domains])

    @cached_property
    def _counts_from_zero(self) -> Array:
        """The domains in which each state equals its code."""
        states = (domain.states for domain in self.variables.domains)
        return np.array([tuple(each) == tuple(range(len(each))) for each in states]) & ~self._binned

    @cached_property
    def _cuts(self) -> Array:
        """(most cuts, domains), padded with NaN, which no number reaches."""
        cuts = (domain.cuts or () for domain in self.variables.domains)
        return np.array(list(zip_longest(*cuts, fillvalue=np.nan)))

    @cached_property
    def _state_keys(self) -> tuple[dict[State, int], Array, Array]:
        """An id for each distinct state, the sorted keys of (id, domain), and their codes."""
        domains = np.repeat(np.arange(len(self._binned)), np.diff(self._first_state))
        positions = np.flatnonzero(~self._binned[domains])
        domains = domains[positions]
        ids: dict[State, int] = {}
        state_ids = np.array([ids.setdefault(state, len(ids)) for state in self._states[positions]])
        keys, first = np.unique(state_ids * len(self._binned) + domains, return_index=True)
        return ids, keys, (positions - self._first_state[domains])[first].astype(np.uint8)


def slices(n_rows: int, n_columns: int, cells: int) -> Iterator[slice]:
    """Runs of whole rows with about `cells` cells. No rows make one empty run."""
    step = max(1, cells // max(1, n_columns))
    return (slice(start, min(start + step, n_rows)) for start in range(0, max(1, n_rows), step))


def check_cells(n_rows: int, n_variables: int, most: int, what: str) -> None:
    if n_rows * n_variables > most:
        raise LimitError(
            f"{n_rows:,} rows of {n_variables:,} variables are past the limit of {most:,} cells "
            f"for {what}; ask for at most {most // n_variables:,} rows at a time"
        )


def as_table(rows: Any) -> Any:
    """Rows in any form that queries take, as a DataFrame or an array."""
    if isinstance(rows, pd.DataFrame):
        return rows
    if isinstance(rows, Mapping | pd.Series):
        rows = [dict(rows.items())]
    if not isinstance(rows, list | tuple):
        return np.atleast_2d(np.asarray(rows))
    if all(isinstance(row, Mapping) for row in rows):
        named = [dict(zip(map(str, row), row.values(), strict=True)) for row in rows]
        return pd.DataFrame(named, dtype=object)
    return np.atleast_2d(np.array(rows, object))


def as_names(keys: Iterable[Any]) -> pd.Index:
    """Keys of any type as variable names. A lone string is one name."""
    if isinstance(keys, pd.Index) and keys.dtype == "str":
        return keys
    return pd.Index([keys] if isinstance(keys, str) else list(map(str, keys)), dtype=object)


def objects(values: Iterable[Any]) -> Array:
    """A 1-D array in which each value keeps its Python type."""
    return np.fromiter(values, object)


def listed(values: Sequence[Any], most: int = 8) -> str:
    """The first few values, each cut short, for a message."""
    shown = ", ".join(_SHORT.repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"


_SHORT = reprlib.Repr()
_SHORT.maxstring = 80


def _numbers(values: Array) -> Array:
    """Floats, with NaN for whatever is not a finite number."""
    if values.dtype.kind not in "biuf":
        cells = np.where(pd.isna(values), np.nan, values.astype(object))
        try:
            values = cells.astype(np.float64)
        except (TypeError, ValueError, OverflowError):
            values = np.vectorize(_number, [np.float64])(cells)
    return np.where(np.isfinite(values), values, np.nan).astype(np.float64, copy=False)


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def _other_reading(value: Any) -> Any:
    """The number or boolean that a text spells, or the text that spells any other value."""
    if isinstance(value, str) and value.startswith(AS_TEXT):
        return value.removeprefix(AS_TEXT)
    if isinstance(value, str):
        return {"true": True, "false": False}.get(value.strip().lower(), _number(value))
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _type_of(states: Sequence[State]) -> int:
    types = set(map(type, states))
    if types == {int} and max(abs(int(state)) for state in states) < 2**53:
        return _INTEGER
    return _FLOAT if types == {float} else _BOOLEAN if types == {bool} else _OBJECT
