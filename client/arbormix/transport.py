"""HTTP to the service: the token, retries, and problem documents raised as errors."""

import ipaddress
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from arbormix import errors
from arbormix.schemas import Problem

Schema = TypeVar("Schema", bound=BaseModel)
Content = bytes | Callable[[], Iterable[bytes]]

RETRY_DELAYS = (0.0, 0.2, 0.5, 1.0, 2.0, 4.0, 8.0)
"""Seconds before each retry: together, enough for the service to restart."""

_GATEWAY_STATUSES = (502, 503, 504)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def error_from(problem: Problem) -> errors.ArbormixError:
    """The error that the service raised."""
    error: errors.ArbormixError = vars(errors).get(problem.error, errors.ArbormixError)(
        problem.detail
    )
    return error


class Transport:
    """A pool of connections to one service. Threads may share it."""

    def __init__(self, url: str, token: str | None) -> None:
        if not url.startswith(("http://", "https://")):
            raise errors.InvalidInputError(f"the URL {url!r} must start with http:// or https://")
        try:
            host = httpx2.URL(url).host
        except httpx2.InvalidURL as error:
            raise errors.InvalidInputError(f"cannot use the URL {url!r}: {error}") from error
        self.url = url.rstrip("/")
        self._answered = False
        self._http = httpx2.Client(
            verify=url.startswith("https"),  # Loading certificates is slow.
            base_url=self.url,
            headers={"Authorization": f"Bearer {token.strip()}"} if token else {},
            trust_env=not is_loopback(host),  # A proxy must not see a local token.
        )

    def close(self) -> None:
        self._http.close()

    def request(self, method: str, path: str, **arguments: Any) -> httpx2.Response:
        """A whole reply. Takes `params`, `json`, `content`, `headers` and `silence`, a time-out."""
        return self._send(method, path, stream=False, **arguments)

    @contextmanager
    def stream(self, method: str, path: str, **arguments: Any) -> Iterator[httpx2.Response]:
        """A reply whose body is still to be read."""
        with closing(self._send(method, path, stream=True, **arguments)) as response:
            try:
                yield response
            except httpx2.TransportError as error:
                raise ReplyCutError(f"lost the connection to {self.url}: {error}") from error

    def record(self, schema: type[Schema], method: str, path: str, **arguments: Any) -> Schema:
        return schema.model_validate_json(self.request(method, path, **arguments).content)

    def pages(self, schema: type[Schema], path: str) -> list[Schema]:
        """All the records of a paged list."""
        records: list[Schema] = []
        after = 0
        while after is not None:
            page = self.request("GET", path, params={"after": after}).json()
            records += map(schema.model_validate, page["items"])
            after = page["next"]
        return records

    def _send(
        self,
        method: str,
        path: str,
        *,
        stream: bool,
        params: Mapping[str, Any] | None = None,
        json: Any = None,
        content: Content | None = None,
        headers: Mapping[str, str] | None = None,
        silence: float | None = None,
    ) -> httpx2.Response:
        if self._http.is_closed:
            raise errors.UnreachableError("the client is closed; use it inside its `with` block")
        # All tries share a key, so the service acts once even if only its reply was lost.
        headers = {"Idempotency-Key": uuid.uuid4().hex, **(headers or {})}
        params = {name: value for name, value in (params or {}).items() if value is not None}
        timeout = httpx2.Timeout(silence, connect=10)  # Reading a large table takes minutes.
        # A service that has never answered is more likely mistyped than restarting.
        delays = RETRY_DELAYS if self._answered else RETRY_DELAYS[:3]
        for attempt, delay in enumerate((0.0, *delays)):
            time.sleep(delay)
            body = content() if callable(content) else content
            request = self._http.build_request(
                method,
                path,
                params=params,
                json=json,
                content=body,
                headers=headers,
                timeout=timeout,
            )
            try:
                response = self._exchange(request, stream)
            except httpx2.TransportError as error:
                cause = str(error)
                continue
            if response.is_success or (attempt and _is_already_deleted(response)):
                return response
            if response.status_code not in _GATEWAY_STATUSES:
                raise _refusal(response)
            cause = str(_refusal(response))
        raise errors.UnreachableError(f"cannot reach {self.url}: {cause}")

    def _exchange(self, request: httpx2.Request, stream: bool) -> httpx2.Response:
        response = self._http.send(request, stream=stream)
        self._answered = True
        if not response.is_success:
            response.read()
        return response


class ReplyCutError(errors.UnreachableError):
    """The connection broke within a streamed reply."""


def _is_already_deleted(response: httpx2.Response) -> bool:
    return response.request.method == "DELETE" and response.status_code == 404


def _refusal(response: httpx2.Response) -> errors.ArbormixError:
    try:
        return error_from(Problem.model_validate_json(response.content))
    except ValidationError:  # A proxy's own page, say.
        return errors.ArbormixError(
            f"{response.url} answered {response.status_code}: {response.text[:200]}"
        )
