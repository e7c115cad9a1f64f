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
from arbormix.wire import dumps

WRITTEN_CELLS = 1 << 17
"""How much of a table is turned into Python values at once."""

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"[+-]?[\d.]+(e[+-]?\d+)?", re.IGNORECASE)


def json_records(frame: pd.DataFrame) -> bytes:
    """A JSON list with an object for each row, and null in the gaps.

    Names and cells are written as two flat lists and then interleaved, which spares a dict a row.
    """
    if frame.empty:
        return dumps([{}] * len(frame))
    keys = [b",%s:" % name for name in _json_items(list(map(str, frame.columns.tolist())))]
    keys[0] = b"},{" + keys[0][1:]
    parts = [b""] * (2 * frame.size)
    parts[::2], parts[1::2] = keys * len(frame), _json_items(_cells(frame).ravel().tolist())
    parts[0] = b"[" + parts[0][2:]
    return b"".join(parts) + b"}]"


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


def _json_items(scalars: list[Any]) -> list[bytes]:
    """A line break within JSON text is escaped, so indented items can be cut at the breaks."""
    return dumps(scalars, indent=0)[2:-2].split(b",\n")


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
