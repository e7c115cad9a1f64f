"""What a request must pass before a route sees it: its Host, Origin, token and size."""

import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from arbormix.transport import is_loopback
from arbormix.units import format_bytes
from arbormix_service.problems import problem_response
from arbormix_service.settings import Settings

PUBLIC_PATHS = frozenset({"/", "/health", "/openapi.json"})
PUBLIC_PREFIX = "/console/"
"""These show no data. Any other path needs the token, so a new route is closed by default."""


class Guard:
    """ASGI middleware. With no `token`, none is asked for."""

    def __init__(self, app: ASGIApp, settings: Settings, token: str | None) -> None:
        self._app = app
        self._settings = settings
        self._token = token
        self._any_host = not settings.allowed_hosts and not is_loopback(settings.host)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        try:
            self._check_site(headers)
            self._check_token(scope["path"], headers)
        except HTTPException as error:
            return await problem_response(error)(scope, receive, send)
        await self._app(scope, self._bounded(scope, headers, receive), send)

    def _check_site(self, headers: Headers) -> None:
        """Keep out the pages of other sites, which a browser on this host could be showing."""
        host = headers.get("host", "")
        name = _host_name(f"//{host}")
        if not (self._any_host or is_loopback(name) or name in self._settings.allowed_hosts):
            raise HTTPException(403, f"the host {name!r} is not in ARBORMIX_ALLOWED_HOSTS")
        origin = headers.get("origin")
        if origin is None or origin.partition("://")[2] == host:
            return
        if _host_name(origin) not in self._settings.allowed_hosts:
            raise HTTPException(403, f"requests from the origin {origin!r} are refused")

    def _check_token(self, path: str, headers: Headers) -> None:
        if self._token is None or path in PUBLIC_PATHS or path.startswith(PUBLIC_PREFIX):
            return
        scheme, _, given = headers.get("authorization", "").partition(" ")
        matches = secrets.compare_digest(given.strip().encode("latin-1"), self._token.encode())
        if scheme.lower() != "bearer" or not matches:
            raise HTTPException(
                401,
                f"the token is {'wrong' if given else 'missing'}; "
                "set ARBORMIX_TOKEN, or send the header 'Authorization: Bearer TOKEN'",
            )

    def _bounded(self, scope: Scope, headers: Headers, receive: Receive) -> Receive:
        """A body is held in memory unless its route names another setting as `body_limit`."""
        declared = int(headers.get("content-length", 0))
        received = 0

        def check(size: int) -> None:
            setting = scope.get("state", {}).get("body_limit", "max_json_bytes")
            if size > (limit := getattr(self._settings, setting)):
                detail = f"the body is over {format_bytes(limit)} (ARBORMIX_{setting.upper()})"
                raise HTTPException(413, detail)

        async def bounded_receive() -> Message:
            nonlocal received
            check(declared)
            message = await receive()
            received += len(message.get("body", b""))
            check(received)
            return message

        return bounded_receive


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
