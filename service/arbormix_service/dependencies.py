"""What routes can ask for, as annotated parameter types."""

import shutil
import tempfile
from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from anyio import to_thread
from fastapi import Depends, Header, Query, Request

from arbormix_service.catalogue import Catalogue
from arbormix_service.runner import JobRunner
from arbormix_service.settings import Settings

_BATCH_BYTES = 1 << 21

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


async def scratch_folder(settings: SettingsDep) -> AsyncIterator[Path]:
    folder = tempfile.mkdtemp(dir=settings.folder.spool)
    try:
        yield Path(folder)
    finally:
        await to_thread.run_sync(shutil.rmtree, folder)


ScratchFolder = Annotated[Path, Depends(scratch_folder)]
"""An empty folder, which is removed once the reply has been sent."""


async def spool(request: Request, folder: ScratchFolder) -> Path:
    """Stream the body to a file. Only a large batch is worth the trip to a thread."""
    request.state.body_limit = "max_upload_bytes"
    path, batch = folder / "body", bytearray()
    with path.open("wb") as file:
        async for piece in request.stream():
            batch += piece
            if len(batch) >= _BATCH_BYTES:
                await to_thread.run_sync(file.write, batch)
                batch.clear()
        file.write(batch)
    return path


SpooledBody = Annotated[Path, Depends(spool)]
