"""The console's page, scripts and styles. They hold no data, and so need no token."""

from pathlib import Path

from fastapi import APIRouter, HTTPException
from fastapi.responses import FileResponse

router = APIRouter(include_in_schema=False)

_MEDIA_TYPES = {
    ".css": "text/css",
    ".html": "text/html",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_FILES = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}
_POLICY = (
    "default-src 'none'",
    *(f"{kind}-src 'self'" for kind in ("script", "style", "img", "connect")),
    *(f"{use} 'none'" for use in ("base-uri", "form-action", "frame-ancestors", "trusted-types")),
    "require-trusted-types-for 'script'",  # The browser then refuses to parse any text as HTML.
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",  # After an upgrade, old scripts must not meet new ones.
}


@router.get("/")
async def page() -> FileResponse:
    return await file("index.html")


@router.get("/console/{name}")
async def file(name: str) -> FileResponse:
    if (path := _FILES.get(name)) is None or path.suffix not in _MEDIA_TYPES:
        raise HTTPException(404, "the console has no such file")
    return FileResponse(path, headers=_HEADERS, media_type=_MEDIA_TYPES[path.suffix])
