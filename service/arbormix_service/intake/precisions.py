"""A sparse Gaussian model from an upload: a Matrix Market file, JSON, or packed arrays."""

import gzip
import io
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Annotated, Any, cast

import numpy as np
import pandas as pd
from pydantic import BaseModel, ConfigDict, Field
from pydantic_core import from_json
from scipy.sparse import coo_array

from arbormix.coding import listed
from arbormix.errors import InvalidInputError, LimitError
from arbormix.schemas import validated
from arbormix.variables import Variables
from arbormix.wire import PACKED, FileArray, open_packed
from arbormix_service.intake.delimited import find_encoding
from arbormix_service.intake.formats import GZIP, refusing_damage
from arbormix_service.intake.limits import Limits
from arbormix_worker.arrays import Floats
from arbormix_worker.exchange.matrix_market import SizeCheck, read_matrix
from arbormix_worker.models.gaussian.sparse.graph import Sparse
from arbormix_worker.models.gaussian.sparse.precision import SparseGaussian
from arbormix_worker.models.model import Model

_BYTES_AN_ENTRY = 160
"""At the peak, while an entry and its mirror image are checked."""

_MOST_ENTRIES = 1 << 29


class GaussianUpload(BaseModel):
    """A packed body has the same fields, and may hold arrays in their place.

    Bytes stand for a file. The matrix may also be `row`, `column` and `value`, with `shape`.
    """

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    precision: str | None = Field(None, description="The text of a Matrix Market file")
    potential: Annotated[list[float], Field(fail_fast=True)] | str | None = Field(
        None, description="Precision times mean, as numbers or Matrix Market text; else zero"
    )
    names: Annotated[list[str], Field(fail_fast=True)] | None = Field(
        None, description='Of the variables; else "0", "1", ...'
    )


class _Entries(GaussianUpload):
    shape: tuple[Annotated[int, Field(ge=0)], Annotated[int, Field(ge=0)]] = (0, 0)


@dataclass(frozen=True)
class GaussianReader:
    """Sizes are checked against `limits` and `most_bytes` of memory before that is taken."""

    limits: Limits
    most_bytes: int
    most_json_bytes: int

    def read(self, path: Path, content_type: str) -> Model:
        with path.open("rb") as file, refusing_damage():
            upload, arrays = self._fields(file, content_type)
            precision = self._precision(upload, arrays)
            potential = _potential(arrays.get("potential", upload.potential), precision.shape[0])
        variables = _variables(upload.names, precision.shape[0])
        gaussian = SparseGaussian.checked(precision, potential)
        n_edges = (int(gaussian.matrix.nnz) - len(variables)) // 2
        return Model(variables, gaussian, {"method": "uploaded", "n_edges": n_edges})

    def _fields(self, file: IO[bytes], content_type: str) -> tuple[_Entries, dict[str, Any]]:
        if content_type.startswith(PACKED):
            fields = open_packed(file, self.most_json_bytes)
            arrays = {name: value for name, value in fields.items() if isinstance(value, FileArray)}
            self._check_bytes(sum(array.nbytes for array in arrays.values()))
            return validated(_Entries, {k: v for k, v in fields.items() if k not in arrays}), arrays
        is_json = file.read(64).lstrip().startswith(b"{")
        file.seek(0)
        if not is_json:
            return _Entries(), {"precision": file}
        if len(text := file.read(self.most_json_bytes + 1)) > self.most_json_bytes:
            raise LimitError(
                f"JSON may take {self.most_json_bytes:,} bytes (ARBORMIX_MAX_JSON_BYTES)"
            )
        return validated(_Entries, from_json(text)), {}

    def _precision(self, upload: _Entries, arrays: dict[str, Any]) -> Sparse:
        if (source := arrays.get("precision", upload.precision)) is not None:
            return _read(source, self._check_size)
        if not {"row", "column", "value"} <= set(arrays):
            raise InvalidInputError("the request needs precision")
        self._check_size(*upload.shape, len(arrays["value"]))
        return coo_array(
            (arrays["value"][:], (arrays["row"][:], arrays["column"][:])), upload.shape
        )

    def _check_size(self, n_rows: int, n_columns: int, n_entries: int) -> None:
        if n_rows != n_columns or not n_rows:
            raise InvalidInputError(
                f"the precision matrix must be square and not empty; it is {n_rows:,} by "
                f"{n_columns:,}"
            )
        self.limits.check("variables", n_rows, "the matrix")
        self._check_bytes(_BYTES_AN_ENTRY * n_entries)
        if n_entries < n_rows:
            raise InvalidInputError(
                f"the precision matrix is not positive definite: its {n_entries:,} entries cannot "
                f"fill a diagonal of {n_rows:,}"
            )

    def _check_bytes(self, size: int) -> None:
        if size > (most := min(self.most_bytes, _BYTES_AN_ENTRY * _MOST_ENTRIES)):
            raise LimitError(
                f"the matrix would take {size:,} bytes of memory, and the limit is {most:,} "
                "(ARBORMIX_MODEL_CACHE_BYTES)"
            )


def _read(source: Any, check_size: SizeCheck) -> Sparse:
    """`source` is text, a file, or an array of a file's bytes. The file may be gzipped."""
    if isinstance(source, str):
        return read_matrix(io.StringIO(source, newline=None), check_size)
    file: IO[bytes] = io.BytesIO(source[:].data) if isinstance(source, FileArray) else source
    packed = file.read(len(GZIP)) == GZIP
    file.seek(0)
    file = cast(IO[bytes], gzip.GzipFile(fileobj=file)) if packed else file
    with io.TextIOWrapper(file, find_encoding(file)) as text:
        return read_matrix(text, check_size)


def _potential(source: Any, n: int) -> Floats | None:
    def check_size(n_rows: int, n_columns: int, n_entries: int) -> None:
        if sorted((n_rows, n_columns)) != [1, n] or n_entries > n:
            raise InvalidInputError(f"the potential must be one column of {n:,} numbers")

    if isinstance(source, str) or (isinstance(source, FileArray) and source.dtype == np.uint8):
        return np.ravel(_read(source, check_size).toarray())
    return None if source is None else np.asarray(source[:], np.float64)


def _variables(names: list[str] | None, n: int) -> Variables:
    index = pd.Index(map(str, range(n)) if names is None else names, dtype=str)
    if len(index) != n:
        raise InvalidInputError(f"there are {len(index):,} names for {n:,} variables")
    if index.has_duplicates:
        raise InvalidInputError(f"the name {listed(index[index.duplicated()])} is given twice")
    return Variables(index)
