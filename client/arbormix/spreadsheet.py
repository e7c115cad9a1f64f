"""Tables as JSON records, and as CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from arbormix.coding import Array, slices
from arbormix.states import AS_TEXT

WRITTEN_CELLS = 1 << 17
"""How much of a table is turned into Python values at once."""

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"[+-]?[\d.]+(e[+-]?\d+)?", re.IGNORECASE)


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row as a mapping, with None in the gaps."""
    names, cells = frame.columns.tolist(), _cells(frame)
    if len(frame) <= len(names):
        return [dict(zip(names, row, strict=True)) for row in cells.tolist()]
    # Short rows fill three times faster by columns, which marginals in JSON depend on.
    rows: list[dict[str, Any]] = [{} for _ in range(len(frame))]
    for name, column in zip(names, cells.T.tolist(), strict=True):
        for row, value in zip(rows, column, strict=True):
            row[name] = value
    return rows


def csv_chunks(frame: pd.DataFrame, *, header: bool = True) -> Iterator[bytes]:
    """The table, after its row labels if it has any. A formula gets a leading apostrophe."""
    labelled = not isinstance(frame.index, pd.RangeIndex)
    if header:
        yield _csv([list(map(_inert, [frame.index.name] * labelled + frame.columns.tolist()))])
    has_text = any(dtype.kind == "O" for dtype in set(frame.dtypes.tolist()))
    for part in slices(len(frame), frame.shape[1], WRITTEN_CELLS):
        rows = _cells(frame.iloc[part]).tolist()
        if has_text:
            rows = [list(map(_inert, row)) for row in rows]
        if labelled:
            rows = [[_inert(at), *row] for at, row in zip(frame.index[part], rows, strict=True)]
        yield _csv(rows)


def _cells(frame: pd.DataFrame) -> Array:
    values = frame.to_numpy(dtype=object)
    return np.where(pd.isna(values), np.array(None), values)


def _csv(rows: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _inert(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return AS_TEXT + cell
    return cell
