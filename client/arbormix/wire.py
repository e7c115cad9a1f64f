"""How variables and matrices travel between the client and the service.

A message is a mapping of JSON values and arrays. Packed, it is one line of JSON,
`{"values": {...}, "arrays": {name: [dtype, shape]}}`, then each array's bytes in C order.
"""

import io
import math
from collections.abc import Iterator, Mapping
from typing import IO, Annotated, Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import BaseModel, Field, ValidationError
from pydantic_core import to_json

from arbormix.coding import Array, slices
from arbormix.errors import InvalidInputError
from arbormix.variables import Domain, Variables

PACKED = "application/vnd.arbormix.arrays"
WARNING_HEADER = "Arbormix-Warning"

Message = dict[str, Any]

_CHUNK_BYTES = 1 << 20
_Shape = Annotated[list[Annotated[int, Field(ge=0, lt=2**40)]], Field(min_length=1, max_length=4)]


class VariablesDocument(BaseModel):
    """Discrete variable i has the states `domains[domain_of[i]]`; a code indexes them."""

    names: list[str]
    domains: tuple[Domain, ...] = ()
    domain_of: list[int] | None = None

    @classmethod
    def of(cls, variables: Variables) -> Self:
        return cls(
            names=variables.names.tolist(),
            domains=variables.domains,
            domain_of=None if variables.domain_of is None else variables.domain_of.tolist(),
        )

    def variables(self) -> Variables:
        return Variables(
            pd.Index(self.names, dtype=str),
            self.domains,
            None if self.domain_of is None else np.array(self.domain_of, np.int32),
        )


class FileArray:
    """An array that stays in a file, and is read or extended a few rows at a time."""

    def __init__(self, file: IO[bytes], dtype: Any, shape: tuple[int, ...], offset: int) -> None:
        self._file, self._offset = file, offset
        self.dtype: np.dtype[Any] = np.dtype(dtype)
        self.shape = shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(len(self))
        part = np.empty((stop - start, *self.shape[1:]), self.dtype)
        self._file.seek(self._offset + start * _row_bytes(self))
        self._file.readinto(part.reshape(-1).view(np.uint8))  # type: ignore[attr-defined]
        return part

    @property
    def nbytes(self) -> int:
        return len(self) * _row_bytes(self)

    def extend(self, rows: Array) -> None:
        self._file.seek(self._offset + self.nbytes)
        self._file.write(np.ascontiguousarray(rows, self.dtype).reshape(-1).view(np.uint8).data)
        self.shape = (len(self) + len(rows), *self.shape[1:])


class _Header(BaseModel):
    values: dict[str, Any]
    arrays: dict[str, tuple[Literal["|u1", "<i4", "<i8", "<f8"], _Shape]] = Field(max_length=16)


def pack(message: Mapping[str, Any]) -> Iterator[bytes]:
    """The message's bytes, in chunks of about a megabyte. Values of None are left out."""
    arrays = {k: v for k, v in message.items() if isinstance(v, np.ndarray | FileArray)}
    values = {k: v for k, v in message.items() if k not in arrays and v is not None}
    layouts = {name: (array.dtype.str, array.shape) for name, array in arrays.items()}
    yield to_json({"values": values, "arrays": layouts}, fallback=_plain) + b"\n"
    for array in arrays.values():
        for rows in slices(len(array), _row_bytes(array), _CHUNK_BYTES):
            yield array[rows].tobytes()


def open_packed(file: IO[bytes], longest_header: int = -1) -> Message:
    """The message in a file, whose arrays stay there as `FileArray`s."""
    try:
        header = _Header.model_validate_json(file.readline(longest_header))
    except ValidationError as error:
        raise InvalidInputError(f"the body is not {PACKED}: {error.errors()[0]['msg']}") from error
    message, offset = header.values, file.tell()
    for name, (dtype, shape) in header.arrays.items():
        message[name] = FileArray(file, dtype, tuple(shape), offset)
        offset += message[name].nbytes
    if (size := file.seek(0, io.SEEK_END)) != offset:
        raise InvalidInputError(f"the body has {size:,} bytes, but its header promises {offset:,}")
    return message


def unpack(data: bytes) -> Message:
    """The message in `data`, with its arrays in memory."""
    message = open_packed(io.BytesIO(data))
    return {k: v[:] if isinstance(v, FileArray) else v for k, v in message.items()}


def dumps(value: Any, indent: int | None = None) -> bytes:
    """JSON has no infinities; Python's `float` and JavaScript's `Number` both read these words."""
    return to_json(value, indent=indent, inf_nan_mode="strings", fallback=_plain)


def _row_bytes(array: Array | FileArray) -> int:
    return array.dtype.itemsize * math.prod(array.shape[1:])


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else str(value)
