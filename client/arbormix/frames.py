"""A DataFrame as a few plain arrays, however many columns it has."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from arbormix.variables import State

BLOCK_CELLS = 1 << 22
EXACT_BELOW = 2**53
"""Cells are floats, which hold whole numbers exactly up to here."""

_MOST_LABELS = 16


class Block(NamedTuple):
    """Columns of one type, as (columns, rows).

    `values` holds numbers or, if there are `words`, indices into them with -1 in the gaps.
    `declared` says that the words are the states of a Categorical.
    """

    positions: NDArray[np.int64]
    values: NDArray[Any]
    words: list[State] | None = None
    declared: bool = False


def blocks(frame: pd.DataFrame) -> Iterator[Block]:
    """Every column of `frame` once, in blocks of bounded size."""
    step = max(1, BLOCK_CELLS // max(1, len(frame)))
    for dtype, positions in _by_type(frame):
        for start in range(0, len(positions), step):
            some = positions[start : start + step]
            adjacent = some[-1] - some[0] < len(some)
            part = frame.iloc[:, slice(some[0], some[-1] + 1) if adjacent else some]
            yield _block(part, some, dtype)


def _by_type(frame: pd.DataFrame) -> Iterator[tuple[Any, NDArray[np.int64]]]:
    dtypes = frame.dtypes.to_numpy()
    # Categorical types compare equal whatever the order of their states, so go by identity.
    groups, _ = pd.factorize(np.fromiter(map(id, dtypes), np.int64, len(dtypes)))
    merged: dict[Any, list[NDArray[np.int64]]] = {}
    order = np.argsort(groups, kind="stable")
    for positions in np.split(order, np.cumsum(np.bincount(groups)))[:-1]:
        dtype = dtypes[positions[0]]
        categorical = isinstance(dtype, pd.CategoricalDtype)
        key = repr(dtype.categories.tolist()) if categorical else dtype
        merged.setdefault(key, []).append(positions)
    for parts in merged.values():
        yield dtypes[parts[0][0]], np.sort(np.concatenate(parts))


def _block(part: pd.DataFrame, positions: NDArray[np.int64], dtype: Any) -> Block:
    if isinstance(dtype, pd.CategoricalDtype):
        codes = np.stack([column.array.codes for _, column in part.items()])
        return Block(positions, codes, [_state(word) for word in dtype.categories], declared=True)
    if dtype.kind in "iuf":
        plain = isinstance(dtype, np.dtype)
        values = part.to_numpy() if plain else part.to_numpy(np.float64, na_value=np.nan)
        return Block(positions, values.T)
    if dtype == np.bool_:
        return Block(positions, part.to_numpy().T.view(np.int8), [False, True])
    if dtype.kind == "M":  # Times travel beside the blocks: see `label_table`.
        return Block(positions, np.where(part.isna().to_numpy(bool).T, np.nan, 0))
    return Block(positions, *_factorized(part.to_numpy(object).T))


def _factorized(cells: NDArray[np.object_]) -> tuple[NDArray[Any], list[State]]:
    flat = cells.flatten()
    codes, distinct = pd.factorize(flat)
    words = [_state(word) for word in distinct]
    if not all(isinstance(word, str) for word in words):  # Hashing takes True for 1.
        truths = np.fromiter((isinstance(cell, bool | np.bool_) for cell in flat), bool, len(flat))
        words = [int(word) if isinstance(word, bool) else word for word in words]
        codes[truths] = len(words) + flat[truths].astype(bool)
        words += [False, True]
    return codes.reshape(cells.shape).astype(np.min_scalar_type(-len(words) - 1)), words


def _state(value: Any) -> State:
    value = value.item() if isinstance(value, np.number | np.bool_) else value
    if isinstance(value, bool | int | float):
        return value
    if isinstance(value, Decimal):
        return float(value)
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def label_table(frame: pd.DataFrame) -> pa.Table:
    """What may label the rows: index levels as "index:NAME", times and long ids as "POSITION"."""
    index = frame.index
    levels = [index.get_level_values(level) for level in range(index.nlevels)]
    if index.name is None and index.equals(pd.RangeIndex(len(index))):
        levels = []
    names = [f"index:{'index' if level.name is None else level.name}" for level in levels]
    for dtype, positions in _by_type(frame):
        if dtype.kind in "iu" and dtype.itemsize == 8:
            chosen = list(_inexact(frame, positions[:_MOST_LABELS]))
        else:
            chosen = list(positions) if dtype.kind == "M" else []
        levels += [pd.Index(frame.iloc[:, position]) for position in chosen]
        names += map(str, chosen)
    return pa.table([pa.array(_portable(level)) for level in levels], names=names)


def _inexact(frame: pd.DataFrame, positions: NDArray[np.int64]) -> NDArray[np.int64]:
    sizes = np.abs(frame.iloc[:, positions].to_numpy(np.float64, na_value=np.nan))
    return positions.compress(sizes.max(axis=0, initial=0) >= EXACT_BELOW)


def _portable(labels: pd.Index) -> pd.Index:
    if isinstance(labels, pd.PeriodIndex):
        return labels.to_timestamp()
    return labels if labels.dtype.kind in "iufM" else labels.astype(str)


def column_names(frame: pd.DataFrame) -> list[str]:
    return list(map(str, frame.columns.tolist()))
