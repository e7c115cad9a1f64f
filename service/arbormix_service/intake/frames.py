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
from arbormix.frames import Block, blocks, label_table
from arbormix.sending import FRAME_MAGIC, LENGTH_BYTES
from arbormix.variables import State
from arbormix_service.intake.arrays import read_exactly
from arbormix_service.intake.cells import numbers
from arbormix_service.intake.sheet import Request, Sheet, Source, spans
from arbormix_worker.arrays import Offsets

_PARQUET_COLUMNS = 4096
_PARQUET_CELLS = 1 << 23
_THRIFT_LIMIT = 2**31 - 1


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
    limits = request.cells.limits
    file.seek(-8, 2)
    footer_bytes = int.from_bytes(file.read(4), "little")
    if file.read() == b"PAR1":
        limits.check("piece_bytes", footer_bytes, "the Parquet footer")
    parquet = pq.ParquetFile(
        file,
        thrift_string_size_limit=_THRIFT_LIMIT,
        thrift_container_size_limit=_THRIFT_LIMIT,
        pre_buffer=False,
    )
    n_rows, schema = parquet.metadata.num_rows, parquet.schema_arrow
    limits.check_shape(n_rows, len(schema))
    groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
    limits.check("unpacked_bytes", sum(group.total_byte_size for group in groups))
    if nested := [field.name for field in schema if pa.types.is_nested(field.type)]:
        raise InvalidInputError(f"column {listed(nested)} holds lists or records, not values")
    levels = _index_names(schema)
    is_level = pd.Index(schema.names).isin(levels)
    columns = np.flatnonzero(~is_level)
    sheet = _sheet("parquet", pd.Index(schema.names)[columns], n_rows, request)
    for name, level in _columns(parquet, np.flatnonzero(is_level)).items():
        sheet.index.append(pd.Index(level, name=re.sub(r"^__index_level_\d+__$", "index", name)))
    step = max(1, min(_PARQUET_COLUMNS, _PARQUET_CELLS // max(1, n_rows)))
    for start in range(0, len(columns), step):
        frame = _columns(parquet, columns[start : start + step])
        _add_labels(sheet, label_table(frame), start)
        for block in blocks(frame):
            _add_block(sheet, block._replace(positions=block.positions + start), request)
    return sheet


def _index_names(schema: pa.Schema) -> list[str]:
    """The columns in which pandas stored an index, without parsing its note on every column."""
    note = (schema.metadata or {}).get(b"pandas", b"").decode()
    if (key := re.search(r'"index_columns":\s*', note)) is None:
        return []
    return [name for name in json.JSONDecoder().raw_decode(note, key.end())[0] if type(name) is str]


def _columns(parquet: pq.ParquetFile, positions: Offsets) -> pd.DataFrame:
    table = parquet.reader.read_all(column_indices=positions.tolist(), use_threads=False)
    return table.replace_schema_metadata().to_pandas(date_as_object=False, use_threads=False)


def _sheet(format: str, names: list[str] | pd.Index, n_rows: int, request: Request) -> Sheet:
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
