"""Progress bars, on standard error."""

from collections.abc import Iterable, Iterator
from typing import Any

from tqdm.auto import tqdm

_QUIET_SECONDS = 0.5
"""Work that ends sooner shows no bar."""


def progress_bar(description: str, total: float | None, **style: Any) -> Any:
    return tqdm(desc=description, total=total, delay=_QUIET_SECONDS, dynamic_ncols=True, **style)


def with_progress(pieces: Iterable[bytes], description: str, size: int | None) -> Iterator[bytes]:
    with progress_bar(description, size, unit="B", unit_scale=True) as bar:
        for piece in pieces:
            yield piece
            bar.update(len(piece))
