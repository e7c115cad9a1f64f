"""The body of a request that carries a table: a file's bytes, or a table from memory.

An array travels as .npy and a sparse matrix as scipy's .npz. A DataFrame is `FRAME_MAGIC`, then
a JSON manifest and an Arrow stream of labels, each after its length, then the raw blocks.
Any body may end with JSON options, their length and `OPTIONS_MAGIC`.
"""

import io
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from arbormix.errors import InvalidInputError
from arbormix.frames import blocks, column_names, label_table
from arbormix.reading import ReaderOptions

FRAME_MAGIC = b"\x93ARBORMIX-FRAME1"
OPTIONS_MAGIC = b"\x93ARBORMIX-OPTIONS"
LENGTH_BYTES = 8
_PIECE_BYTES = 1 << 20

_Part = bytes | Path | NDArray[Any]


@dataclass(frozen=True)
class Body:
    """Pieces of bytes that can be iterated again, for a retry."""

    parts: list[_Part]

    @property
    def size(self) -> int:
        return sum(map(_size, self.parts))

    def __iter__(self) -> Iterator[bytes]:
        for part in self.parts:
            yield from _pieces(part)


def table_body(data: Any, options: ReaderOptions | None = None) -> Body:
    """A path, DataFrame, 2-D array or sparse matrix, and the options that `to_query` omits."""
    parts = _table_parts(data)
    if options is not None and (bulky := options.bulky()):
        text = json.dumps(bulky).encode()
        parts.append(text + _length(text) + OPTIONS_MAGIC)
    return Body(parts)


def _table_parts(data: Any) -> list[_Part]:
    if isinstance(data, str | os.PathLike):
        return [_readable(Path(data).expanduser())]
    if isinstance(data, pd.DataFrame):
        return _frame_parts(data)
    if hasattr(data, "tocsc"):
        return [_sparse_bytes(data)]
    if hasattr(data, "to_pandas"):
        return _table_parts(data.to_pandas())
    if np.ndim(data) == 2 and isinstance(data, np.ndarray):
        plain = data.dtype.kind in "biuf" and not np.ma.isMaskedArray(data)
        return _array_parts(np.asarray(data)) if plain else _frame_parts(pd.DataFrame(data))
    raise InvalidInputError(
        "a table is a path, a DataFrame, a 2-D array or a sparse matrix, "
        f"not a {np.ndim(data)}-D {type(data).__name__}"
    )


def _readable(path: Path) -> _Part:
    try:
        with path.open("rb") as file:
            return path if path.is_file() else file.read()  # A pipe can be read only once.
    except OSError as error:
        raise InvalidInputError(f"cannot read {path}: {error.strerror}") from error


def _array_parts(array: NDArray[Any]) -> list[_Part]:
    header = np.lib.format.header_data_from_array_1_0(array)
    prefix = io.BytesIO()
    np.lib.format.write_array_header_1_0(prefix, header)
    return [prefix.getvalue(), array.T if header["fortran_order"] else array]


def _sparse_bytes(matrix: Any) -> bytes:
    from scipy.sparse import save_npz  # Only users of sparse matrices pay for this import.

    buffer = io.BytesIO()
    save_npz(buffer, matrix.tocsc(), compressed=False)
    return buffer.getvalue()


def _frame_parts(frame: pd.DataFrame) -> list[_Part]:
    found = list(blocks(frame))
    described = [
        [len(block.positions), block.values.dtype.str, block.words, block.declared]
        for block in found
    ]
    manifest = {"names": column_names(frame), "n_rows": len(frame), "blocks": described}
    labels, sink = label_table(frame), io.BytesIO()
    with pa.ipc.new_stream(sink, labels.schema) as writer:
        writer.write_table(labels)
    parts: list[_Part] = [FRAME_MAGIC]
    for section in (json.dumps(manifest).encode(), sink.getvalue()):
        parts += [_length(section), section]
    for block in found:
        parts += [block.positions.astype("<i8")[None], block.values]
    return parts


def _length(section: bytes) -> bytes:
    return len(section).to_bytes(LENGTH_BYTES, "little")


def _size(part: _Part) -> int:
    if isinstance(part, Path):
        return part.stat().st_size
    return len(part) if isinstance(part, bytes) else part.nbytes


def _pieces(part: _Part) -> Iterator[bytes]:
    if isinstance(part, Path):
        with part.open("rb") as file:
            yield from iter(lambda: file.read(_PIECE_BYTES), b"")
    elif isinstance(part, bytes):
        yield from (part[at : at + _PIECE_BYTES] for at in range(0, len(part), _PIECE_BYTES))
    elif part.size:
        step = max(1, _PIECE_BYTES // part[0].nbytes)
        yield from (part[at : at + step].tobytes() for at in range(0, len(part), step))
