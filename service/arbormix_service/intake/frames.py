"""Tables of named, typed columns: Parquet files, and DataFrames as the client sends them."""

import json
import re
from typing import IO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pydantic import BaseModel, NonNegativeInt

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix.frames import EXACT_BELOW, Block, blocks, label_table
from arbormix.sending import FRAME_MAGIC, LENGTH_BYTES
from arbormix.variables import State
from arbormix_service.intake.arrays import read_exactly
from arbormix_service.intake.cells import numbers
from arbormix_service.intake.limits import Limits
from arbormix_service.intake.sheet import Request, Sheet, Source, spans

_PARQUET_COLUMNS = 256
_PARQUET_CELLS = 1 << 23
_THRIFT_LIMIT = 2**31 - 1
_NUMBER_TYPES = {pa.from_numpy_dtype(np.dtype(code)).id for code in "bBhHiIqQfd"}


class _Manifest(BaseModel):
    """Each block is described by its width, its dtype, its words and whether they are declared."""

    names: list[str]
    n_rows: NonNegativeInt
    blocks: list[tuple[NonNegativeInt, str, list[State] | None, bool]]


def read_frame(file: IO[bytes], request: Request) -> Sheet:
    file.seek(len(FRAME_MAGIC))
    manifest = _Manifest.model_validate(json.loads(_section(file, request)))
    sheet = _sheet("DataFrame", manifest.names, manifest.n_rows, request)
    labels = pa.ipc.open_stream(_section(file, request)).read_all()
    labels.validate(full=True)
    _add_labels(sheet, labels, 0)
    seen = [np.arange(0)]
    for width, dtype, words, declared in manifest.blocks:
        request.cells.limits.check("piece_bytes", 8 * width * sheet.height, "a block of columns")
        seen.append(read_exactly(file, (width,), np.dtype("<i8")))
        values = read_exactly(file, (width, sheet.height), np.dtype(dtype))
        _add_block(sheet, Block(seen[-1], values, words, declared), request)
    ascending = all((np.diff(positions) > 0).all() for positions in seen)
    if not ascending or not np.array_equal(np.sort(np.concatenate(seen)), np.arange(sheet.width)):
        raise InvalidInputError("the DataFrame's blocks do not match its columns")
    return sheet


def _section(file: IO[bytes], request: Request) -> bytes:
    size = int.from_bytes(file.read(LENGTH_BYTES), "little")
    request.cells.limits.check("piece_bytes", size, "the DataFrame's names and labels")
    return file.read(size)


def read_parquet(file: IO[bytes], request: Request) -> Sheet:
    """A few columns at a time, so that only Arrow's parsed footer grows with the width."""
    reader = _open_parquet(file, request.cells.limits)
    n_rows, n_columns = reader.metadata.num_rows, reader.metadata.num_columns
    sheet, names = _sheet("parquet", [], n_rows, request), list[str]()
    levels = _index_names(reader.metadata)
    step = max(1, min(_PARQUET_COLUMNS, _PARQUET_CELLS // max(1, n_rows)))
    for start in range(0, n_columns, step):
        table = reader.read_all(range(start, min(start + step, n_columns)), use_threads=False)
        own = sorted(levels.intersection(table.schema.names), key=table.schema.get_field_index)
        for name in own:
            label = re.sub(r"^__index_level_\d+__$", "index", name)
            sheet.index.append(pd.Index(_frame(table.select([name]))[name], name=label))
        table = table.drop_columns(own)
        _add_columns(sheet, table, len(names), request)
        names += table.schema.names
    sheet.names, sheet.width = pd.Index(names, dtype=str), len(names)
    return sheet


def _open_parquet(file: IO[bytes], limits: Limits) -> pq.ParquetReader:
    file.seek(-8, 2)
    footer_bytes = int.from_bytes(file.read(4), "little")
    if file.read() == b"PAR1":
        limits.check("piece_bytes", footer_bytes, "the Parquet footer")
    reader = pq.ParquetReader()  # ParquetFile would add Python objects for every column.
    reader.open(
        file,
        thrift_string_size_limit=_THRIFT_LIMIT,
        thrift_container_size_limit=_THRIFT_LIMIT,
        pre_buffer=False,
    )
    limits.check_shape(reader.metadata.num_rows, reader.metadata.num_columns)
    groups = map(reader.metadata.row_group, range(reader.num_row_groups))
    limits.check("unpacked_bytes", sum(group.total_byte_size for group in groups))
    return reader


def _index_names(metadata: pq.FileMetaData) -> set[str]:
    """The columns in which pandas stored an index, without parsing its note on every column."""
    note = (metadata.metadata or {}).get(b"pandas", b"").decode()
    if (key := re.search(r'"index_columns":\s*', note)) is None:
        return set()
    return {name for name in json.JSONDecoder().raw_decode(note, key.end())[0] if type(name) is str}


def _add_columns(sheet: Sheet, table: pa.Table, first: int, request: Request) -> None:
    types = table.schema.types
    if types and sheet.height and {each.id for each in types} <= _NUMBER_TYPES:
        batch = table.combine_chunks().to_batches()[0]
        values = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
        if not (np.abs(values) >= EXACT_BELOW).any():
            _add_block(sheet, Block(first + np.arange(len(values)), values), request)
            return
    if nested := [field.name for field in table.schema if pa.types.is_nested(field.type)]:
        raise InvalidInputError(f"column {listed(nested)} holds lists or records, not values")
    frame = _frame(table)
    _add_labels(sheet, label_table(frame), first)
    for block in blocks(frame):
        _add_block(sheet, block._replace(positions=block.positions + first), request)


def _frame(table: pa.Table) -> pd.DataFrame:
    return table.replace_schema_metadata().to_pandas(date_as_object=False, use_threads=False)


def _sheet(format: str, names: list[str], n_rows: int, request: Request) -> Sheet:
    request.cells.limits.check_shape(n_rows, len(names))
    return Sheet(Source(format), request.cells, n_rows, len(names), pd.Index(names, dtype=str))


def _add_labels(sheet: Sheet, labels: pa.Table, first_column: int) -> None:
    for key, column in zip(labels.column_names, labels.columns, strict=True):
        if len(column) != sheet.height:
            raise InvalidInputError("the DataFrame's labels do not match its rows")
        if key.startswith("index:"):
            sheet.index.append(pd.Index(column.to_pandas(), name=key.removeprefix("index:")))
        else:
            sheet.exact[first_column + int(key)] = pd.Index(column.to_pandas())


def _add_block(sheet: Sheet, block: Block, request: Request) -> None:
    words = block.words
    if words is not None:
        # An empty string is a gap in any format. Index -1 marks the others.
        word_cells = request.word_cells(
            [*(np.nan if word == "" else word for word in words), np.nan]
        )
        if block.declared:
            kept = [word for word, cell in zip(words, word_cells, strict=False) if cell == cell]
            sheet.declared.append((block.positions, kept))
    for span in spans(len(block.positions), sheet.height):
        values = block.values[span]
        cells = numbers(values) if words is None else word_cells[values]
        sheet.cells.add_columns(block.positions[span], request.masked(cells))
