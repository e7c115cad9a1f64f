"""Tables as JSON records, and as CSV in which text stays text when a spreadsheet opens it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import repeat
from typing import Any

import numpy as np
import pandas as pd

from arbormix.coding import AS_TEXT, slices

WRITTEN_CELLS = 1 << 15
"""How much of a table is turned into Python values at once."""

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@].", re.DOTALL)
_NUMBER = re.compile(r"[+-]?[\d.]+(e[+-]?\d+)?", re.IGNORECASE)


def records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row as a mapping, with None in the gaps."""
    return list(map(dict, map(zip, repeat(frame.columns.tolist()), _cells(frame))))


def csv_chunks(frame: pd.DataFrame, *, header: bool = True) -> Iterator[bytes]:
    """The table, after its row labels if it has any. A formula gets a leading apostrophe."""
    labelled = not isinstance(frame.index, pd.RangeIndex)
    if header:
        yield _csv([list(map(_inert, [frame.index.name] * labelled + frame.columns.tolist()))])
    has_text = any(dtype.kind == "O" for dtype in set(frame.dtypes.tolist()))
    for part in slices(*frame.shape, WRITTEN_CELLS):
        rows = _cells(frame.iloc[part])
        if has_text:
            rows = [list(map(_inert, row)) for row in rows]
        if labelled:
            rows = [[_inert(at), *row] for at, row in zip(frame.index[part], rows, strict=True)]
        yield _csv(rows)


def _cells(frame: pd.DataFrame) -> list[list[Any]]:
    values = frame.to_numpy(dtype=object)
    return list(np.where(pd.isna(values), np.array(None), values).tolist())


def _csv(rows: list[list[Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue().encode()


def _inert(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell):
        return AS_TEXT + cell
    return cell
