"""The layout of a dataset: `values` is (variables, rows), in chunks of whole variables."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import zarr

from arbormix.variables import Kind, Variables
from arbormix_worker.arrays import Array, Floats
from arbormix_worker.storage.groups import create_array, read_array, reading, write_arrays, writing
from arbormix_worker.storage.variables import read_variables, write_variables
from arbormix_worker.table import Table


class DatasetHeader(NamedTuple):
    """`timed` says that the rows carry times and are stored in time order."""

    url: str
    kind: Kind
    n_variables: int
    n_rows: int
    most_states: int
    weighted: bool
    timed: bool


def write_dataset(
    url: str,
    variables: Variables,
    n_rows: int,
    columns: Callable[[int, int], Array],
    *,
    weights: Floats | None = None,
    row_labels: pd.Index | None = None,
    timed: bool = False,
) -> DatasetHeader:
    """Store a table. `columns(start, stop)` gives those variables as (variables, rows)."""
    discrete = variables.kind == "discrete"
    most_states = int(variables.n_states.max()) if discrete else 0
    header = DatasetHeader(
        url, variables.kind, len(variables), n_rows, most_states, weights is not None, timed
    )
    with writing(url, {name: getattr(header, name) for name in header._fields[1:]}) as group:
        write_variables(group, variables)
        dtype = np.dtype(np.uint8 if discrete else np.float64)
        values = create_array(group, "values", (len(variables), n_rows), dtype)
        for start in range(0, len(variables), values.chunks[0]):
            stop = min(start + values.chunks[0], len(variables))
            values[start:stop] = columns(start, stop)
        extras = {
            "n_states": variables.n_states if discrete else None,
            "weights": weights,
        }
        write_arrays(group, {name: array for name, array in extras.items() if array is not None})
        if row_labels is not None:
            _write_labels(group, row_labels)
    return header


def _write_labels(group: zarr.Group, labels: pd.Index) -> None:
    values = labels.asi8 if isinstance(labels, pd.DatetimeIndex) else labels.to_numpy()
    write_arrays(group, {"row_labels": values})
    group["row_labels"].attrs.update({"name": labels.name, "dtype": str(labels.dtype)})


def read_header(url: str) -> DatasetHeader:
    with reading(url) as group:
        attributes: dict[str, Any] = dict(group.attrs)
        return DatasetHeader(url, *(attributes[name] for name in DatasetHeader._fields[1:]))


def read_dataset_variables(header: DatasetHeader) -> Variables:
    with reading(header.url) as group:
        return read_variables(group, header.kind)


def read_table(header: DatasetHeader, variables: slice = slice(None)) -> Table:
    """All rows of a range of variables."""
    with reading(header.url) as group:
        return Table(
            read_array(group, "values", variables),
            read_array(group, "n_states", variables) if header.kind == "discrete" else None,
            read_array(group, "weights") if header.weighted else None,
        )


def read_head(header: DatasetHeader, n_rows: int) -> tuple[Array, pd.Index | None]:
    """The first rows, as (rows, variables), and their labels if they have any."""
    with reading(header.url) as group:
        values: Any = group["values"]
        step = values.chunks[0]  # A chunk at a time, as Zarr would hold many at once.
        parts = [values[at : at + step, :n_rows].T for at in range(0, header.n_variables, step)]
        if "row_labels" not in group:
            return np.hstack(parts), None
        labels = read_array(group, "row_labels", slice(n_rows)).tolist()
        attributes = group["row_labels"].attrs
        return np.hstack(parts), pd.Index(labels, attributes["dtype"], name=attributes["name"])
