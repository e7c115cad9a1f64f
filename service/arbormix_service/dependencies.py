"""What routes can ask for, as annotated parameter types."""

import tempfile
from collections.abc import AsyncIterator, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import Depends, Header, Query, Request

from arbormix_service.catalogue import Catalogue
from arbormix_service.runner import JobRunner
from arbormix_service.settings import Settings

FILE_BODY = {
    "requestBody": {
        "required": True,
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
"""The `openapi_extra` of a route whose body is a file."""


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


async def _catalogue(request: Request) -> Catalogue:
    catalogue: Catalogue = request.app.state.catalogue
    return catalogue


async def _runner(request: Request) -> JobRunner:
    runner: JobRunner = request.app.state.runner
    return runner


SettingsDep = Annotated[Settings, Depends(_settings)]
CatalogueDep = Annotated[Catalogue, Depends(_catalogue)]
RunnerDep = Annotated[JobRunner, Depends(_runner)]
IdempotencyKey = Annotated[
    str | None,
    Header(
        alias="Idempotency-Key",
        max_length=200,
        description="A request that repeats a key gets what the first one made",
    ),
]


@dataclass
class _Paging:
    after: Annotated[int, Query(ge=0, le=2**53, description="`next` of the page before")] = 0
    limit: Annotated[int, Query(ge=1, le=1000)] = 100


Paging = Annotated[_Paging, Depends()]


def _scratch_folder(settings: SettingsDep) -> Iterator[Path]:
    with tempfile.TemporaryDirectory(dir=settings.folder.spool) as folder:
        yield Path(folder)


ScratchFolder = Annotated[Path, Depends(_scratch_folder)]
"""An empty folder, which is removed once the reply has been sent."""


async def spool(request: Request, folder: ScratchFolder) -> Path:
    """Stream the body to a file."""
    request.state.body_limit = "max_upload_bytes"
    path = folder / "body"
    async with await anyio.open_file(path, "wb") as file:
        async for piece in _gathered(request.stream()):
            await file.write(piece)
    return path


SpooledBody = Annotated[Path, Depends(spool)]


async def _gathered(pieces: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Pieces large enough to be worth a trip to a thread."""
    waiting: list[bytes] = []
    async for piece in pieces:
        waiting.append(piece)
        if len(waiting) == 16:
            yield b"".join(waiting)
            waiting.clear()
    yield b"".join(waiting)
