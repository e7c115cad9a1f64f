"""A precision matrix, its potential and its names as the body of an upload."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from arbormix.coding import Array, as_names, listed
from arbormix.errors import InvalidInputError
from arbormix.sending import table_body
from arbormix.wire import Message


def gaussian_message(precision: Any, potential: Any, names: Iterable[Any] | None) -> Message:
    if names is None and isinstance(precision, pd.DataFrame):
        names = precision.columns
    known = None if names is None else as_names(names)
    if isinstance(precision, str | os.PathLike):
        matrix = {"precision": _file_bytes(precision)}
    else:
        matrix = _entries(precision)
    listing = None if known is None else known.tolist()
    return matrix | {"potential": _potential(potential, known), "names": listing}


def _entries(precision: Any) -> Message:
    matrix = coo_array(precision if hasattr(precision, "tocoo") else _real(precision, "precision"))
    if matrix.ndim != 2:
        raise InvalidInputError(f"the precision must be a matrix, and has the shape {matrix.shape}")
    row, column = (np.asarray(index, np.int64) for index in matrix.coords)
    value = _real(matrix.data, "precision")
    return {"shape": matrix.shape, "row": row, "column": column, "value": value}


def _potential(potential: Any, names: pd.Index | None) -> Array | None:
    """A mapping or Series goes by the names, whatever its order."""
    if potential is None:
        return None
    if isinstance(potential, str | os.PathLike):
        return _file_bytes(potential)
    if isinstance(potential, Mapping | pd.Series):
        potential = _by_name(pd.Series(potential), names)
    values = _real(potential.toarray() if hasattr(potential, "toarray") else potential, "potential")
    return values.ravel() if max(values.shape) == values.size else values


def _by_name(series: pd.Series, names: pd.Index | None) -> pd.Series:
    given = as_names(series.index)
    wanted = as_names(range(len(series))) if names is None else names
    if isinstance(series.index, pd.RangeIndex) and not given.isin(wanted).all():
        return series
    if len(strays := given.symmetric_difference(wanted).append(given[given.duplicated()])):
        raise InvalidInputError(f"the potential must name each variable once; see {listed(strays)}")
    return series.set_axis(given)[wanted]


def _real(values: Any, what: str) -> Array:
    try:
        array = np.atleast_1d(values)
        if array.dtype.kind != "c":
            return array.astype(np.float64)
    except (TypeError, ValueError):
        pass
    raise InvalidInputError(f"the {what} must hold real numbers, or be a Matrix Market file")


def _file_bytes(path: str | os.PathLike[str]) -> Array:
    return np.frombuffer(b"".join(table_body(Path(path))), np.uint8)
