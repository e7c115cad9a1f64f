"""One query from its request to the bytes of its reply."""

import io
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import numpy as np
from pydantic_core import from_json

from arbormix.answers import labelled
from arbormix.coding import Array, Coder
from arbormix.errors import InvalidInputError, LimitError
from arbormix.reading import ReaderOptions
from arbormix.schemas import validated
from arbormix.variables import Variables
from arbormix.wire import PACKED, FileArray, Message, open_packed
from arbormix_service import intake
from arbormix_service.model_cache import ModelCache
from arbormix_service.queries import replies
from arbormix_service.queries.base import OnRows, Query
from arbormix_service.queries.given import Given
from arbormix_service.queries.lanes import PAUSE
from arbormix_service.settings import Settings
from arbormix_worker.models.gaussian.sparse.views import is_sparse

_SHORT_BODY_BYTES = 1 << 21
_IN_MEMORY_BYTES = 1 << 22
_BEFORE_JSON = b"\xef\xbb\xbf \t\r\n"


@dataclass
class Call:
    """`parameters` come from the URL. `body` is a file only if the query takes rows."""

    kind: type[Query]
    parameters: dict[str, Any]
    body: bytes | Path
    content_type: str
    reply_type: str
    settings: Settings
    _files: ExitStack = field(default_factory=ExitStack)

    def run(self, cache: ModelCache, model_id: str) -> Iterator[bytes]:
        """The whole answer is worked out before its first byte, so no error can cut it short."""
        with self._files:
            if model_id not in cache or not self._is_quick_to_read():
                yield PAUSE
            model, coder, model_bytes = cache.get(model_id)
            query, given = self._read(coder)
            short = query.is_short(given, model_bytes) and not is_sparse(model.distribution)
            reply = {name: value for name, value in given.echo.items() if value is not None}
            if not short:
                yield PAUSE
            for piece in query.pieces(model, given):
                self._gather(reply, piece, spill=query.n_rows(given) > 1 and not short)
                if not short:
                    yield PAUSE
            yield from replies.write(query, coder, reply, self.reply_type)

    def _is_quick_to_read(self) -> bool:
        if isinstance(self.body, bytes):
            return len(self.body) <= _SHORT_BODY_BYTES
        # A small file may be compressed, and so unpack to any size.
        return self._is_packed or (self._is_json() and self._size() <= _SHORT_BODY_BYTES)

    def _read(self, coder: Coder) -> tuple[Query, Given]:
        if self._is_packed:
            return self._read_packed(coder)
        if isinstance(self.body, Path) and not self._is_json():
            return self._read_file(self.body, coder)
        query = validated(self.kind, self.parameters | self._json_fields())
        return query, query.encode(coder)

    def _read_packed(self, coder: Coder) -> tuple[Query, Given]:
        file = self._files.enter_context(self._open())
        fields = open_packed(file, longest_header=_SHORT_BODY_BYTES)
        arrays = {name: value for name, value in fields.items() if isinstance(value, FileArray)}
        query = validated(self.kind, self.parameters | fields | dict.fromkeys(arrays))
        return query, Given(coder, {**query.arrays(coder), **arrays})

    def _read_file(self, path: Path, coder: Coder) -> tuple[Query, Given]:
        own = {k: v for k, v in self.parameters.items() if k not in ReaderOptions.model_fields}
        query = validated(self.kind, own)
        assert isinstance(query, OnRows)
        reader = validated(
            ReaderOptions, {k: v for k, v in self.parameters.items() if k not in own}
        )
        limits = self.settings.limits
        rows, labels = intake.read_rows(path, coder.variables, reader, limits, query.unknown)
        echo = labelled(labels)
        if query.keeps_readings and len(coder.binned):
            as_numbers = Variables(coder.variables.names)
            numbers, _ = intake.read_rows(path, as_numbers, reader, limits, "missing")
            echo["readings"] = self._spilled(numbers[:, coder.binned])
        return query, Given(coder, {"rows": self._spilled(rows)}, echo)

    def _json_fields(self) -> dict[str, Any]:
        if self._size() > self.settings.max_json_bytes:
            raise LimitError(
                f"JSON may take {self.settings.max_json_bytes:,} bytes (ARBORMIX_MAX_JSON_BYTES); "
                "send the rows as a file instead"
            )
        with self._open() as file:
            text = file.read().lstrip(_BEFORE_JSON)
        try:
            fields = from_json(text or b"{}")
        except ValueError as error:
            raise InvalidInputError(f"the body is not valid JSON: {error}") from error
        if not isinstance(fields, dict):
            raise InvalidInputError(
                f"the body must be a JSON object with the fields {self._fields}"
            )
        return fields

    def _gather(self, reply: Message, piece: Message, *, spill: bool) -> None:
        for name, value in piece.items():
            if isinstance(reply.get(name), FileArray):
                reply[name].extend(value)
            elif value is not None:
                spills = spill and isinstance(value, np.ndarray)
                reply[name] = self._spilled(value) if spills else value

    def _spilled(self, array: Array) -> FileArray:
        """A copy that can grow, and that waits on disk once it is large."""
        folder = str(self.settings.folder.spool)
        file = SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=folder)  # noqa: SIM115
        copy = FileArray(self._files.enter_context(file), array.dtype, (0, *array.shape[1:]), 0)
        copy.extend(array)
        return copy

    @property
    def _fields(self) -> str:
        return ", ".join(self.kind.model_fields)

    @property
    def _is_packed(self) -> bool:
        return self.content_type.startswith(PACKED)

    def _is_json(self) -> bool:
        """curl calls every body a form unless told otherwise, so the first byte counts too."""
        with self._open() as file:
            start = file.read(64).lstrip(_BEFORE_JSON)[:1]
        return start in (b"{", b"") or self.content_type.startswith(replies.JSON)

    def _size(self) -> int:
        return len(self.body) if isinstance(self.body, bytes) else self.body.stat().st_size

    def _open(self) -> IO[bytes]:
        return io.BytesIO(self.body) if isinstance(self.body, bytes) else self.body.open("rb")
