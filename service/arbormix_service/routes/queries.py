"""One route for each query."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response

from arbormix.reading import ReaderOptions
from arbormix.wire import PACKED
from arbormix_service.dependencies import scratch_folder, spool
from arbormix_service.queries import replies
from arbormix_service.queries.base import OnRows, Query
from arbormix_service.queries.call import Call
from arbormix_service.queries.kinds import QUERIES, Edges
from arbormix_service.queries.walks import Diagnose

router = APIRouter(prefix="/models", tags=["queries"])

_BINARY = {"schema": {"type": "string", "format": "binary"}}
_IN_BODY_ONLY = ("rows", "evidence", "targets", "weights")
_SMALL_BODY_BYTES = 1 << 20


async def _rows_body(request: Request) -> AsyncIterator[bytes | Path]:
    """A file of rows is read from disk, and so is any body that may be large."""
    headers, settings = request.headers, request.app.state.settings
    size = float(headers.get("content-length", "inf"))
    is_message = headers.get("content-type", "").startswith((replies.JSON, PACKED))
    if is_message and size <= min(_SMALL_BODY_BYTES, settings.max_json_bytes):
        yield await request.body()
    else:
        async with asynccontextmanager(scratch_folder)(settings) as folder:
            yield await spool(request, folder)


async def _respond(kind: type[Query], id: str, request: Request, body: bytes | Path) -> Response:
    state, headers, url = request.app.state, request.headers, request.query_params
    parameters = {name: url.getlist(name) if url.getlist(name)[1:] else url[name] for name in url}
    reply_type = replies.media_type(kind, headers.get("accept", ""))
    call = Call(kind, parameters, body, headers.get("content-type", ""), reply_type, state.settings)
    response: Response = await state.lanes.respond(
        request, call.run(state.model_cache, id), reply_type
    )
    return response


def _add_route(kind: type[Query], method: str) -> None:
    async def in_memory(id: str, request: Request) -> Response:
        return await _respond(kind, id, request, await request.body())

    async def on_rows(
        id: str, request: Request, body: Annotated[bytes | Path, Depends(_rows_body)]
    ) -> Response:
        return await _respond(kind, id, request, body)

    others = {PACKED: _BINARY} | ({replies.CSV: _BINARY} if kind.table else {})
    router.add_api_route(
        f"/{{id}}/{kind.path}",
        on_rows if issubclass(kind, OnRows) else in_memory,
        methods=[method],
        name=kind.path.replace("-", "_"),
        description=kind.__doc__,
        responses={200: {"model": kind.reply, "content": others}},
        openapi_extra=_request_schema(kind, method),
    )


def _request_schema(kind: type[Query], method: str) -> dict[str, Any]:
    """Options may be in the URL, which is where they must be when the body is a file."""
    schema = kind.model_json_schema()
    content = {replies.JSON: {"schema": schema}, PACKED: _BINARY}
    options = {k: v for k, v in schema["properties"].items() if k not in _IN_BODY_ONLY}
    if issubclass(kind, OnRows):
        content["application/octet-stream"] = _BINARY
        options |= ReaderOptions.model_json_schema()["properties"]
    parameters = [{"name": name, "in": "query", "schema": each} for name, each in options.items()]
    body = {"requestBody": {"content": content}} if method == "POST" else {}
    return {"parameters": parameters, **body}


for _kind in QUERIES:
    _add_route(_kind, "POST")
_add_route(Edges, "GET")
_add_route(Diagnose, "GET")
