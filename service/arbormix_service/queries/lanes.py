"""Runs queries off the event loop, so that long ones hold up neither short ones nor each other.

A query's work is a generator of the bytes of its reply. It starts in the short lane. Before each
slow step it yields `PAUSE`, and then waits for a turn in the long lane.
"""

import os
from collections.abc import AsyncIterator, Iterator

from anyio import CapacityLimiter, to_thread
from fastapi import Request, Response
from fastapi.responses import StreamingResponse

PAUSE = b""

_SHORT_TURNS = 2
"""About half of a short query holds the GIL, so more threads would only contend for it."""

_CHUNK_BYTES = 1 << 20
_CLIENT_LEFT = 499


class Lanes:
    """The number of turns at once also bounds the memory that queries work in."""

    def __init__(self) -> None:
        self._short = CapacityLimiter(_SHORT_TURNS)
        self._long = CapacityLimiter(max(4, os.cpu_count() or 1))

    async def respond(self, request: Request, work: Iterator[bytes], media_type: str) -> Response:
        """An error that `work` raises before its first megabyte becomes a problem document."""
        chunk, done = await to_thread.run_sync(_advance, work, limiter=self._short)
        while not (chunk or done):
            if await request.is_disconnected():
                return Response(status_code=_CLIENT_LEFT)
            chunk, done = await to_thread.run_sync(_advance, work, limiter=self._long)
        if done:
            return Response(chunk, media_type=media_type)
        return StreamingResponse(self._rest(chunk, work), media_type=media_type)

    async def _rest(self, chunk: bytes, work: Iterator[bytes]) -> AsyncIterator[bytes]:
        yield chunk
        done = False
        while not done:
            chunk, done = await to_thread.run_sync(_advance, work, limiter=self._short)
            yield chunk


def _advance(work: Iterator[bytes]) -> tuple[bytes, bool]:
    """The bytes up to the next pause or megabyte, and whether they are the last."""
    chunks, size = [], 0
    for chunk in work:
        chunks.append(chunk)
        size += len(chunk)
        if not size or size >= _CHUNK_BYTES:
            return b"".join(chunks), False
    return b"".join(chunks), True
