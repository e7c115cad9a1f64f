"""The layout of a dataset: `values` is (variables, rows), in chunks of whole variables."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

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
    row_labels: Array | None = None,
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
            "row_labels": row_labels,
        }
        write_arrays(group, {name: array for name, array in extras.items() if array is not None})
    return header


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
