"""Between the states of discrete variables and their codes, for many domains at once."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from arbormix.errors import InvalidInputError
from arbormix.variables import MISSING, Domain, State

AS_TEXT = "'"
"""Put before text that a spreadsheet would take for a formula, and ignored when it comes back."""

INTEGER, FLOAT, BOOLEAN, OBJECT = range(4)
_DTYPES = (np.int64, np.float64, np.bool_, np.object_)


class StateTable:
    """The states of all domains in flat arrays. `domains` says which one each column has."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        self._domains = domains
        self._counts = np.array([len(domain.states) for domain in domains])
        self._first = np.cumsum(self._counts) - self._counts
        self._states = {OBJECT: np.fromiter(chain(*(each.states for each in domains)), object)}
        self.types = np.array([_type_of(domain.states) for domain in domains])
        self.binned = np.array([domain.cuts is not None for domain in domains])
        own_codes = [tuple(each.states) == tuple(range(len(each.states))) for each in domains]
        self._states_are_codes = np.array(own_codes) & ~self.binned

    def codes(self, values: NDArray[Any], domains: NDArray[Any]) -> NDArray[np.uint8]:
        """The code of each value in a matrix, or `MISSING` if it has none."""
        if values.dtype.kind in "biuf" and self._states_are_codes[domains].all():
            with np.errstate(invalid="ignore"):
                codes = values.astype(np.uint8)
            return np.where((codes == values) & (codes < self._counts[domains]), codes, MISSING)
        binned = self.binned[domains]
        codes = np.empty(values.shape, np.uint8)
        if binned.any():
            codes[:, binned] = self._bin(as_numbers(values[:, binned]), domains[binned])
        if not binned.all():
            codes[:, ~binned] = self._look_up(values[:, ~binned], domains[~binned])
        return codes

    def states(self, codes: NDArray[Any], domains: NDArray[Any], type: int) -> NDArray[Any]:
        """The state of each code, as a `type` that can hold them. A gap gives any state."""
        if type != OBJECT and self._states_are_codes[domains].all():
            return codes.astype(_DTYPES[type])
        if type not in self._states:
            own = np.repeat(self.types, self._counts)
            fits = (own == type) | ((own == INTEGER) & (type == FLOAT))
            self._states[type] = np.where(fits, self._states[OBJECT], 0).astype(_DTYPES[type])
        return np.asarray(self._states[type].take(self._first[domains] + codes, mode="clip"))

    def _bin(self, numbers: NDArray[Any], domains: NDArray[Any]) -> NDArray[np.uint8]:
        codes = np.zeros(numbers.shape, np.uint8)
        for cut in self._cuts:
            codes += numbers >= cut[domains]
        return np.where(np.isnan(numbers), MISSING, codes)

    def _look_up(self, values: NDArray[Any], domains: NDArray[Any]) -> NDArray[np.uint8]:
        """Python sees each distinct value once; NumPy finds it in each domain."""
        try:
            which, distinct = pd.factorize(values.ravel())
        except TypeError as error:
            raise InvalidInputError(f"a value must be a single state ({error})") from error
        which, written = which.reshape(values.shape), distinct.tolist()
        codes = self._find(written, which, domains)
        if (again := (codes == MISSING) & (which >= 0)).any():
            domains = np.broadcast_to(domains, again.shape)[again]
            codes[again] = self._find(map(_other_reading, written), which[again], domains)
        return codes

    def _find(
        self, distinct: Iterable[Any], which: NDArray[Any], domains: NDArray[Any]
    ) -> NDArray[np.uint8]:
        ids, keys, codes = self._index
        state_ids = np.array([*(ids.get(value, -1) for value in distinct), -1])[which]
        wanted = state_ids * len(self._domains) + domains
        at = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        return np.where(keys[at] == wanted, codes[at], MISSING)

    @cached_property
    def _cuts(self) -> NDArray[np.float64]:
        """(most cuts, domains), padded with NaN, which no number reaches."""
        cuts = (domain.cuts or () for domain in self._domains)
        return np.array(list(zip_longest(*cuts, fillvalue=np.nan)))

    @cached_property
    def _index(self) -> tuple[dict[State, int], NDArray[np.int64], NDArray[np.uint8]]:
        """An id for each distinct state, the sorted keys of (id, domain), and their codes."""
        owners = np.repeat(np.arange(len(self._domains)), self._counts)
        positions = np.flatnonzero(~self.binned[owners])
        owners = owners[positions]
        ids: dict[State, int] = {}
        state_ids = np.array([ids.setdefault(s, len(ids)) for s in self._states[OBJECT][positions]])
        keys, first = np.unique(state_ids * len(self._domains) + owners, return_index=True)
        return ids, keys, (positions - self._first[owners])[first].astype(np.uint8)


def as_numbers(values: NDArray[Any]) -> NDArray[np.float64]:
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
    if not isinstance(value, str):
        return str(int(value) if isinstance(value, float) and value.is_integer() else value)
    if value.startswith(AS_TEXT):
        return value.removeprefix(AS_TEXT)
    return {"true": True, "false": False}.get(value.strip().lower(), _number(value))


def _type_of(states: Sequence[State]) -> int:
    types = set(map(type, states))
    if types == {int} and max(abs(int(state)) for state in states) < 2**53:
        return INTEGER
    return FLOAT if types == {float} else BOOLEAN if types == {bool} else OBJECT
