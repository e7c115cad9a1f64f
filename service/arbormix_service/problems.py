"""Every failure as an RFC 9457 problem document of bounded size."""

import errno
import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from arbormix import errors
from arbormix.schemas import Problem, explain

logger = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
RESPONSES: dict[int | str, dict[str, Any]] = {
    "default": {"description": "A problem", "content": {MEDIA_TYPE: {}}, "model": Problem}
}

_MOST_CHARACTERS = 2000
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_ERROR_OF_STATUS: Mapping[int, type[errors.ArbormixError]] = {
    400: errors.InvalidInputError,
    401: errors.AuthenticationError,
    403: errors.AuthenticationError,
    404: errors.NotFoundError,
    413: errors.LimitError,
}
_HEADERS_OF_STATUS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "10"}}


def problem_of(error: BaseException) -> Problem:
    """What a caller may know of an error. The text of an unforeseen one stays in the log."""
    match error:
        case errors.ArbormixError():
            return _problem(type(error), str(error))
        case RequestValidationError():
            return _problem(errors.InvalidInputError, explain(_without_source(error.errors())))
        case HTTPException(status_code=status):
            return _problem(
                _ERROR_OF_STATUS.get(status, errors.ArbormixError), error.detail, status
            )
        case ClientDisconnect():
            return _problem(errors.InvalidInputError, "the body was cut short", 400)
        case OSError() if error.errno in _NO_ROOM:
            return _problem(errors.StorageError, f"the service's disk is full: {error.strerror}")
        case MemoryError():
            return _problem(errors.LimitError, "the service ran out of memory")
    detail = f"an internal error ({type(error).__name__}); the service's log has the details"
    return _problem(errors.ArbormixError, detail)


def problem_response(error: Exception) -> Response:
    problem = problem_of(error)
    if problem.status >= 500:
        logger.error("%s", problem.detail, exc_info=error if problem.status == 500 else None)
    headers = error.headers if isinstance(error, HTTPException) else None
    return Response(
        problem.model_dump_json(),
        problem.status,
        headers or _HEADERS_OF_STATUS.get(problem.status),
        MEDIA_TYPE,
    )


def handle_errors(app: FastAPI) -> None:
    async def respond(request: Request, error: Exception) -> Response:
        return problem_response(error)

    foreseen = (errors.ArbormixError, RequestValidationError, HTTPException, ClientDisconnect)
    for kind in (*foreseen, OSError, MemoryError, Exception):
        app.add_exception_handler(kind, respond)


def _problem(kind: type[errors.ArbormixError], detail: str, status: int | None = None) -> Problem:
    status = status or kind.status
    public = next(base for base in kind.__mro__ if base.__module__ == errors.__name__)
    # Messages quote their input, and JSON input can hold lone surrogates.
    detail = detail[:_MOST_CHARACTERS].encode(errors="replace").decode()
    title = HTTPStatus(status).phrase
    return Problem(title=title, status=status, detail=detail, error=public.__name__)


def _without_source(faults: Sequence[Any]) -> list[Any]:
    """Drop the leading "body" or "query" from where each fault is."""
    return [{**fault, "loc": fault["loc"][1:] or fault["loc"]} for fault in faults]
