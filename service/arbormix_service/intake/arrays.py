"""Tables of one type and no names: .npy, sparse .npz and zipped Zarr."""

import math
from collections.abc import Iterable
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import scipy.sparse
import zarr
from zarr.storage import ZipStore

from arbormix.coding import listed
from arbormix.errors import InvalidInputError
from arbormix_service.intake.cells import numbers
from arbormix_service.intake.sheet import Request, Sheet, Source, spans
from arbormix_worker.arrays import Array, Floats


def read_exactly(file: IO[bytes], shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    size = math.prod(shape) * dtype.itemsize
    if len(data := file.read(size)) < size:
        raise InvalidInputError("the file is cut short")
    return np.frombuffer(data, dtype).reshape(shape)


def read_npy(file: IO[bytes], request: Request) -> Sheet:
    shape, by_columns, dtype = _npy_header(file)
    sheet = _sheet("npy", shape, dtype, request)
    length, breadth = shape[::-1] if by_columns else shape
    request.cells.limits.check("piece_bytes", breadth * dtype.itemsize, "a line of the array")
    pieces = (
        (span, read_exactly(file, (span.stop - span.start, breadth), dtype))
        for span in spans(length, breadth * max(1, dtype.itemsize // 8))
    )
    _store(pieces, by_columns, request)
    return sheet


def _npy_header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    if np.lib.format.read_magic(file) == (1, 0):
        return np.lib.format.read_array_header_1_0(file)
    return np.lib.format.read_array_header_2_0(file)


def read_sparse(file: IO[bytes], archive: ZipFile, request: Request) -> Sheet:
    """Entries that are not stored are zeros, not gaps."""
    size = sum(member.file_size for member in archive.infolist())
    request.cells.limits.check("piece_bytes", size, "the sparse matrix")
    file.seek(0)
    matrix = scipy.sparse.load_npz(file)
    sheet = _sheet("sparse", matrix.shape, matrix.dtype, request)
    if matrix.format in ("csr", "csc", "bsr"):
        matrix.check_format()
    matrix = matrix.tocsc()
    pieces = ((span, matrix[:, span].toarray().T) for span in spans(sheet.width, sheet.height))
    _store(pieces, True, request)
    return sheet


def read_zarr(path: str, folders: list[str], request: Request) -> Sheet:
    """The one array in a zip, or the one that `sheet` names. `folders` hold Zarr metadata."""
    with ZipStore(path, mode="r") as store:
        nodes = {folder: zarr.open(store, path=folder, mode="r") for folder in folders}
        arrays = {name: node for name, node in nodes.items() if isinstance(node, zarr.Array)}
        tables = {name: array for name, array in arrays.items() if array.ndim == 2} or arrays
        array = tables[choose_member(list(tables), request.options.sheet)]
        sheet = _sheet("zarr", array.shape, array.dtype, request)
        # Whole bands of chunks, along the axis on which a band is smaller.
        (tall, wide), (height, width) = array.shards or array.chunks, array.shape
        by_columns = wide * height < tall * width
        step, length, breadth = (wide, width, height) if by_columns else (tall, height, width)
        size = max(step * breadth, tall * wide) * array.dtype.itemsize
        request.cells.limits.check("piece_bytes", size, "a band of the array's chunks")
        step *= max(1, next(spans(length, breadth), slice(1)).stop // step)
        for start in range(0, length, step):
            part = slice(start, start + step)
            band = np.asarray(array[:, part]).T if by_columns else np.asarray(array[part])
            pieces = (
                (slice(start + span.start, start + span.stop), band[span])
                for span in spans(len(band), breadth)
            )
            _store(pieces, by_columns, request)
    return sheet


def choose_member(names: list[str], wanted: str | None) -> str:
    if wanted is None and len(names) == 1:
        return names[0]
    if wanted is None or wanted not in names:
        problem = f"holds {listed(names)}; choose one with sheet=" if names else "holds no table"
        raise InvalidInputError(f"the archive {problem}")
    return wanted


def _sheet(format: str, shape: tuple[int, ...], dtype: np.dtype[Any], request: Request) -> Sheet:
    if len(shape) != 2 or min(shape) < 0:
        raise InvalidInputError(f"the array has the shape {shape}, and a table needs two axes")
    if dtype.kind not in "biufUST":
        raise InvalidInputError(
            f"the array holds {dtype.name} values; save numbers, booleans or text, "
            "or upload a DataFrame"
        )
    request.cells.limits.check_shape(*shape)
    return Sheet(Source(format), request.cells, *shape)


def _store(pieces: Iterable[tuple[slice, Array]], by_columns: bool, request: Request) -> None:
    for span, piece in pieces:
        if by_columns:
            request.cells.add_columns(np.arange(span.start, span.stop), _cells(piece, request))
        else:
            request.cells.add_rows(_cells(piece, request))


def _cells(piece: Array, request: Request) -> Floats:
    if piece.dtype.kind in "iuf":
        return request.masked(numbers(piece))
    words, which = np.unique(piece, return_inverse=True)
    words = words.astype(str) if words.dtype.kind == "S" else words
    return request.word_cells(np.nan if word == "" else word for word in words.tolist())[which]
