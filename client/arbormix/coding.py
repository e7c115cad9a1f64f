"""Between the names and values that users write and the indices and codes that models read."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain, repeat
from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arbormix.errors import InvalidInputError, LimitError
from arbormix.states import AS_TEXT, BOOLEAN, FLOAT, INTEGER, OBJECT, StateTable, as_numbers
from arbormix.variables import MISSING, Variables

Array = NDArray[Any]
Unknown = Literal["error", "missing"]
"""What becomes of a value that is none of its variable's states."""

MAX_CELLS = 2_000_000_000
"""The most rows times variables that one query may hold."""

_SHORT = reprlib.Repr()
_SHORT.maxstring = 80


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
            if self.discrete:
                coded: Array = self._table.codes(piece, self._domains_of(columns))
            else:
                coded = as_numbers(piece)
            if unknown == "error" and (gaps := self.gaps(coded)).any():
                self._refuse_unread(piece, columns, gaps)
            matrix[rows] = coded
        return matrix

    def encode_rows(self, rows: Any, unknown: Unknown = "error") -> Array:
        """(rows, variables) from a DataFrame, a matrix in variable order, or mappings."""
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
        dense[self.indices(weights.keys())] = as_numbers(objects(w for _, w in weights.items()))
        return dense

    @cached_property
    def binned(self) -> Array:
        """The indices of the variables whose states are bins of numbers."""
        return np.flatnonzero(self._table.binned[self._domains_of(None)] if self.discrete else [])

    def readings(self, rows: Any) -> Array | None:
        """The numbers that `rows` give the binned variables, if the model has any."""
        if not len(self.binned):
            return None
        if isinstance(rows := as_table(rows), pd.DataFrame):
            named = rows.set_axis(as_names(rows.columns), axis=1)
            return as_numbers(named.reindex(columns=self.variables.names[self.binned]).to_numpy())
        return as_numbers(rows[:, self.binned])

    def values(self, matrix: Array) -> Array:
        """The states that codes stand for, as Python objects, with None in the gaps."""
        gaps = self.gaps(matrix)
        if self.discrete:
            matrix = self._table.states(matrix, self._domains_of(None), OBJECT)
        return np.where(gaps, np.array(None), matrix)

    def decode(self, matrix: Array, index: Any = None) -> pd.DataFrame:
        """A DataFrame of all variables. As in pandas, integers with gaps become floats."""
        names = self.variables.names
        if not self.discrete:
            return pd.DataFrame(matrix, index=index, columns=names)
        types = self._table.types[self._domains_of(None)]
        gapped = self.gaps(matrix).any(axis=0)
        types[gapped & (types == INTEGER)] = FLOAT
        types[gapped & (types == BOOLEAN)] = OBJECT
        blocks = [self._block(matrix, np.flatnonzero(types == t), t) for t in np.unique(types)]
        frame = blocks[0] if len(blocks) == 1 else pd.concat(blocks, axis=1).sort_index(axis=1)
        frame.columns = names
        return frame if index is None else frame.set_axis(index)

    def states_of(self, targets: Array) -> tuple[Array, Array]:
        """The variable index and the value of each state of each target, one after another."""
        counts = self.variables.n_states[targets]
        owners = np.repeat(targets, counts)
        codes = np.arange(len(owners)) - np.repeat(np.cumsum(counts) - counts, counts)
        domains = self._domains_of(owners)
        types = self._table.types[domains]
        type = types[0] if (types == types[0]).all() else OBJECT
        return owners, self._table.states(codes, domains, type)

    def _find(self, names: pd.Index) -> NDArray[np.int32]:
        if names.dtype == self.variables.names.dtype and names.equals(self.variables.names):
            return np.arange(len(names), dtype=np.int32)
        wanted, place = names.tolist(), self._places.get
        found = np.fromiter(map(place, wanted, repeat(-1)), np.int32, len(wanted))
        for absent in np.flatnonzero(found < 0).tolist():
            found[absent] = place(str(wanted[absent]).removeprefix(AS_TEXT), -1)
        return found

    def _encode_named(self, values: Array, names: Iterable[Any], unknown: Unknown) -> Array:
        columns = self.indices(names)
        if np.array_equal(columns, np.arange(len(self.variables))):
            return self.encode(values, None, unknown)
        matrix = self.blank(len(values))
        matrix[:, columns] = self.encode(values, columns, unknown)
        return matrix

    def _refuse_unread(self, values: Array, columns: Array, gaps: Array) -> None:
        unread = gaps & ~pd.isna(values)
        if not unread.any():
            return
        row, column = np.argwhere(unread)[0]
        variable = columns[column]
        name, value = self.variables.names[variable], values.item(row, column)
        expected, remedy = "a finite number", ""
        if self.discrete and not self._table.binned[domain := self._domains_of(variable)]:
            expected = f"one of its states {listed(self.variables.domains[domain].states)}"
            remedy = "declare it with states= when uploading, or "
        raise InvalidInputError(
            f"variable {listed([name])} has the value {listed([value])}, which is not {expected}; "
            f'{remedy}pass unknown="missing" to treat it as unobserved'
        )

    def _block(self, matrix: Array, columns: Array, type: int) -> pd.DataFrame:
        codes = matrix if len(columns) == matrix.shape[1] else matrix[:, columns]
        block = self._table.states(codes, self._domains_of(columns), type)
        if (gaps := codes == MISSING).any():
            block[gaps] = np.nan
        return pd.DataFrame(block, columns=columns, dtype=block.dtype, copy=False)

    def _domains_of(self, columns: Array | None) -> Array:
        assert self.variables.domain_of is not None
        return self.variables.domain_of[slice(None) if columns is None else columns]

    @cached_property
    def _places(self) -> dict[str, int]:
        # A look-up in a pandas index costs a tenth of a millisecond before its first name.
        return {name: place for place, name in enumerate(self.variables.names.tolist())}

    @cached_property
    def _table(self) -> StateTable:
        return StateTable(self.variables.domains)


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
    if hasattr(rows, "to_pandas"):
        return as_table(rows.to_pandas())
    if np.ma.isMaskedArray(rows):
        return pd.DataFrame(np.ma.atleast_2d(rows)).to_numpy()
    if not isinstance(rows, list | tuple):
        return np.atleast_2d(np.asarray(rows.toarray() if hasattr(rows, "toarray") else rows))
    if all(isinstance(row, Mapping) for row in rows):
        named = [dict(zip(map(str, row), row.values(), strict=True)) for row in rows]
        # From mappings pandas would build each column on its own, which is slow for wide rows.
        names = dict.fromkeys(chain.from_iterable(named))
        cells = objects(chain.from_iterable(map(row.get, names, repeat(np.nan)) for row in named))
        matrix = cells.reshape(len(named), len(names))
        return pd.DataFrame(matrix, columns=as_names(names), dtype=object, copy=False)
    return np.atleast_2d(np.array(rows, object))


def as_names(keys: Iterable[Any]) -> pd.Index:
    """Keys of any type as variable names. A lone key is one name."""
    if isinstance(keys, pd.Index) and keys.dtype == "str":
        return keys
    lone = isinstance(keys, str | int | np.integer)
    return pd.Index(objects([str(keys)] if lone else map(str, keys)), dtype=object, copy=False)


def objects(values: Iterable[Any]) -> Array:
    """A 1-D array in which each value keeps its Python type."""
    return np.fromiter(values, object)


def listed(values: Sequence[Any], most: int = 8) -> str:
    """The first few values, each cut short, for a message."""
    shown = ", ".join(_SHORT.repr(value) for value in values[:most])
    return shown if len(values) <= most else f"{shown} and {len(values) - most:,} more"
