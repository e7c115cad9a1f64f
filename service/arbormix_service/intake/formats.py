"""Tells a file's format from its bytes, unpacks it, and hands it to that format's reader."""

import errno
import gzip
import json
import os
import posixpath
import re
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

import pyarrow as pa
from python_calamine import CalamineError

from arbormix.errors import ArbormixError, InvalidInputError, StorageError
from arbormix.reading import UploadOptions
from arbormix.sending import FRAME_MAGIC, LENGTH_BYTES, OPTIONS_MAGIC
from arbormix_service.intake.arrays import choose_member, read_npy, read_sparse, read_zarr
from arbormix_service.intake.cells import Cells
from arbormix_service.intake.delimited import read_delimited
from arbormix_service.intake.frames import read_frame, read_parquet
from arbormix_service.intake.limits import Limits
from arbormix_service.intake.sheet import Request, Sheet
from arbormix_service.intake.workbooks import check_workbook, read_workbook

GZIP, _ZIP, _XLS, _PARQUET, _NPY = (
    b"\x1f\x8b",
    b"PK\x03\x04",
    b"\xd0\xcf\x11\xe0",
    b"PAR1\x15",
    b"\x93NUMPY",
)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_ZARR_PARTS = ("zarr.json", ".zarray")
_TEXT_OPTIONS = ("delimiter", "decimal", "thousands", "encoding", "header", "skip_rows")
_CLUTTER = r"(?i)/$|^__MACOSX/|(^|/)(\.|readme|licen[sc]e|thumbs\.db)"
_MOST_WRAPPINGS = 2
_FEWEST_PACKED_BYTES = 1 << 19
_DAMAGE = (
    *(BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, CalamineError, pa.ArrowException),
    *(ValueError, LookupError, TypeError, RuntimeError),
)


def detach_options(path: Path, options: UploadOptions, limits: Limits) -> UploadOptions:
    """Cut off the options that the client put at the end of the file, and add them in."""
    with path.open("rb") as file:
        end = file.seek(max(0, path.stat().st_size - len(OPTIONS_MAGIC) - LENGTH_BYTES))
        size = int.from_bytes(file.read(LENGTH_BYTES), "little")
        if file.read() != OPTIONS_MAGIC or size > end:
            return options
        limits.check("piece_bytes", size, "the states and weights")
        file.seek(end - size)
        with refusing_damage():
            options = UploadOptions.model_validate(dict(options) | json.loads(file.read(size)))
    os.truncate(path, end - size)
    return options


@contextmanager
def scratch_cells(path: Path, limits: Limits) -> Iterator[Cells]:
    """Cells in a nameless file beside `path`, so that nothing can be left behind."""
    try:
        with tempfile.TemporaryFile(dir=path.parent) as file:
            yield Cells(file, limits)
    except OSError as error:
        raise StorageError(f"cannot use the scratch folder: {error.strerror}") from error


def read_sheet(path: Path, request: Request) -> Sheet:
    with ExitStack() as stack, refusing_damage():
        file = stack.enter_context(path.open("rb"))
        sheet = _Opener(request, stack, path.parent, file).read(file, 0)
    if not sheet.textual:
        given = [name for name in _TEXT_OPTIONS if getattr(request.options, name) is not None]
        if given:
            sheet.source.notes.append(f"{', '.join(given)}: not used, as the file is not text")
    if not sheet.height:
        raise InvalidInputError("the file has no data rows")
    return sheet


@contextmanager
def refusing_damage() -> Iterator[None]:
    try:
        yield
    except ArbormixError:
        raise
    except (OSError, *_DAMAGE) as error:
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise
        raise InvalidInputError(f"the file is damaged or cut short: {error!s:.200}") from error


class _Opener:
    def __init__(self, request: Request, stack: ExitStack, folder: Path, packed: IO[bytes]) -> None:
        self.request, self.stack, self.folder, self.packed = request, stack, folder, packed
        self.limits = request.cells.limits

    def read(self, file: IO[bytes], depth: int) -> Sheet:
        """`depth` counts the wrappings already taken off."""
        if depth > _MOST_WRAPPINGS:
            raise InvalidInputError("the file is packed too many times; unpack it first")
        magic = file.read(len(FRAME_MAGIC))
        file.seek(0)
        if magic.startswith(GZIP):
            inner = cast(IO[bytes], gzip.GzipFile(fileobj=file))
            return self.read(self.stack.enter_context(inner), depth + 1)
        if magic.startswith(_NPY):
            return read_npy(file, self.request)
        if magic == FRAME_MAGIC:
            return read_frame(file, self.request)
        if not magic.startswith((_ZIP, _XLS, _PARQUET)):
            return read_delimited(file, replace(self.request, check_unpacked=self._check_expansion))
        file = self._unpacked(file) if depth else file
        if magic.startswith(_XLS):
            self.limits.check("piece_bytes", os.fstat(file.fileno()).st_size, "the workbook")
            return read_workbook(file, self.request)
        if magic.startswith(_PARQUET):
            return read_parquet(file, self.request)
        return self._read_zip(file, depth)

    def _check_expansion(self, n_bytes: int) -> None:
        """Stops text that unpacks without end long before it reaches the other limits."""
        packed = max(self.packed.tell(), _FEWEST_PACKED_BYTES)
        self.limits.check("fold_expansion", n_bytes // packed, "the packed file")

    def _unpacked(self, packed: IO[bytes]) -> IO[bytes]:
        """A copy on disk, for the formats that are not read from front to back."""
        file = self.stack.enter_context(tempfile.NamedTemporaryFile(dir=self.folder))  # noqa: SIM115
        while piece := packed.read(1 << 20):
            self.limits.check("unpacked_bytes", file.tell() + len(piece))
            file.write(piece)
        file.seek(0)
        return file

    def _read_zip(self, file: IO[bytes], depth: int) -> Sheet:
        archive = self.stack.enter_context(ZipFile(file))
        self.limits.check("unpacked_bytes", sum(each.file_size for each in archive.infolist()))
        names = archive.namelist()
        if _WORKBOOK_PARTS.intersection(names):
            check_workbook(archive, self.limits)
            file.seek(0)
            return read_workbook(file, self.request)
        if {"format.npy", "shape.npy"} <= set(names):
            return read_sparse(file, archive, self.request)
        parts = map(posixpath.split, names)
        if folders := [folder for folder, name in parts if name in _ZARR_PARTS]:
            return read_zarr(file.name, folders, self.request)
        tables = [name for name in names if not re.search(_CLUTTER, name)]
        name = choose_member(tables, self.request.options.sheet if len(tables) > 1 else None)
        if len(tables) > 1:
            self.request.options = self.request.options.model_copy(update={"sheet": None})
        return self.read(self.stack.enter_context(archive.open(name)), depth + 1)
