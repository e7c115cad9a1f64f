"""A reply as packed arrays, JSON or CSV, written a part at a time."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from arbormix.coding import Coder, slices
from arbormix.errors import InvalidInputError
from arbormix.spreadsheet import WRITTEN_CELLS, csv_chunks, json_records
from arbormix.wire import PACKED, Message, dumps, pack
from arbormix_service.queries.base import Document, Query

JSON, CSV = "application/json", "text/csv"


def media_type(kind: type[Query], accept: str) -> str:
    if CSV in accept and kind.table is None:
        raise InvalidInputError(f"the reply to {kind.path} is not one table; accept JSON instead")
    return next((offered for offered in (PACKED, CSV) if offered in accept), JSON)


def write(query: Query, coder: Coder, reply: Message, media_type: str) -> Iterator[bytes]:
    if media_type == PACKED:
        return pack(reply)
    document = query.present(coder, reply)
    if media_type == CSV:
        return _csv(document[str(query.table)])
    return _json(document | {"labels": reply.get("labels")})


def _csv(table: Any) -> Iterator[bytes]:
    for number, part in enumerate(_parts(table)):
        yield from csv_chunks(pd.DataFrame(part), header=number == 0)


def _json(document: Document) -> Iterator[bytes]:
    present = ((name, value) for name, value in document.items() if value is not None)
    for number, (name, value) in enumerate(present):
        yield (b"," if number else b"{") + dumps(name) + b":"
        yield from (
            _json_list(value) if isinstance(value, pd.DataFrame | Iterator) else [dumps(value)]
        )
    yield b"}\n"


def _json_list(table: Any) -> Iterator[bytes]:
    for number, part in enumerate(_parts(table)):
        items = dumps(part.tolist()) if isinstance(part, pd.Series) else json_records(part)
        yield (b"," if number else b"[") + items[1:-1]
    yield b"]"


def _parts(table: Any) -> Iterator[Any]:
    if isinstance(table, Iterator):
        return table
    n_rows, n_columns = table.shape
    return (table.iloc[rows] for rows in slices(n_rows, n_columns, WRITTEN_CELLS))
