"""Progress bars, on standard error."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from arbormix.schemas import JobRecord

_QUIET_SECONDS = 0.5
"""Work that ends sooner shows no bar."""


def progress_bar(description: str, total: float | None, **style: Any) -> Any:
    return tqdm(desc=description, total=total, delay=_QUIET_SECONDS, dynamic_ncols=True, **style)


def with_progress(pieces: Iterable[bytes], description: str, size: int | None) -> Iterator[bytes]:
    with progress_bar(description, size, unit="B", unit_scale=True) as bar:
        for piece in pieces:
            yield piece
            bar.update(len(piece))


@contextmanager
def job_bar(description: str) -> Iterator[Callable[[JobRecord], None]]:
    """Gives a function that shows a job's record. The time left is the service's estimate."""
    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with progress_bar(description, 1.0, bar_format=layout, miniters=0, mininterval=0) as bar:

        def show(record: JobRecord) -> None:
            seconds = record.seconds_left
            left = "" if seconds is None else f"{tqdm.format_interval(seconds)} left, "
            bar.set_postfix_str(left + record.stage, refresh=False)
            bar.update(record.progress - bar.n)

        yield show
