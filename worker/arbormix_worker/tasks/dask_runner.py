"""Runs a job's tasks on a Dask cluster, with progress, cancellation and kept stages."""

import queue
import threading
import time
import uuid
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

import distributed
from distributed.client import ClosedClientError
from distributed.comm.core import CommClosedError

from arbormix.errors import JobCancelledError, JobFailedError
from arbormix_worker.arrays import Array
from arbormix_worker.storage.stages import read_stage, whole_stages, write_stage
from arbormix_worker.tasks.runner import Pending, Runner, T, is_pending, resolve

KEEP_EVERY_SECONDS = 3.0
"""A stage is stored when at least this much work, and a tenth of the job so far, is at stake."""


class ClusterLostError(ConnectionError):
    """The scheduler went away. The job can run again on a new connection."""


@dataclass(frozen=True)
class _Call:
    """Hides plain arguments from Dask, which would look into tuples and strings for tasks."""

    function: Callable[..., Any]
    arguments: list[object]
    places: list[int]

    def __call__(self, *values: object) -> Any:
        filled = dict(zip(self.places, values, strict=True))
        return self.function(*(filled.get(*argument) for argument in enumerate(self.arguments)))


class DaskRunner(Runner):
    def __init__(
        self,
        client: distributed.Client,
        *,
        scratch_url: str,
        report: Callable[[float, str], None],
        cancelled: threading.Event,
    ) -> None:
        super().__init__()
        self._client, self._scratch_url = client, scratch_url
        self._report, self._cancelled = report, cancelled
        self._futures: weakref.WeakSet[Any] = weakref.WeakSet()
        self._stages = whole_stages(scratch_url)
        self._storing: list[Pending[None]] = []
        self._started = self._kept = time.monotonic()
        self._n_submitted = 0
        with _connected():
            self.workers = max(1, sum(client.nthreads().values()))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for future in list(self._futures):
            future.release()

    def submit(self, function: Callable[..., T], *arguments: object) -> Pending[T]:
        self._check_cancelled()
        places = [place for place, argument in enumerate(arguments) if is_pending(argument)]
        plain = [None if is_pending(argument) else argument for argument in arguments]
        self._n_submitted += 1
        with _connected():
            future = self._client.submit(
                _Call(function, plain, places),
                *(resolve(arguments[place]) for place in places),
                key=f"{function.__name__.strip('_')}-{uuid.uuid4().hex}",
                # In the order submitted, which also lets a small job pass a large one.
                priority=-self._n_submitted,
            )
        self._futures.add(future)
        return Pending(future)

    def result(self, pending: Pending[T]) -> T:
        for _ in self._finishing([pending]):
            pass
        with _connected():
            value: T = pending.handle.result()
        return value

    def wait(self, pendings: Sequence[Pending[object]]) -> None:
        for n_finished, _ in enumerate(self._finishing(pendings), 1):
            self.advance(n_finished / len(pendings))

    def recall(self, name: str) -> Pending[Mapping[str, Array]] | None:
        return self.submit(read_stage, self._stages[name]) if name in self._stages else None

    def keep(self, name: str, as_arrays: Callable[..., Mapping[str, Array]], stage: object) -> None:
        now = time.monotonic()
        if now - self._kept > max(KEEP_EVERY_SECONDS, (now - self._started) / 10):
            self._kept = now
            self._storing.append(self.submit(_store, self._scratch_url, name, as_arrays, stage))

    def report(self, fraction: float, stage: str) -> None:
        self._report(fraction, stage)

    def _check_cancelled(self) -> None:
        if self._cancelled.is_set():
            raise JobCancelledError("the job was cancelled")

    def _finishing(self, pendings: Sequence[Pending[object]]) -> Iterator[None]:
        """Yield as each task ends, and raise the error of one that fails."""
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for pending in pendings:
            pending.handle.add_done_callback(finished.put)
        n_left = len(pendings)
        while n_left:
            self._check_cancelled()
            if self._client.status != "running":
                raise ClusterLostError("the connection to the scheduler was lost")
            try:
                future = finished.get(timeout=0.1)
            except queue.Empty:
                continue
            if future.status in ("error", "cancelled"):
                with _connected():
                    future.result()
            n_left -= 1
            yield


@contextmanager
def _connected() -> Iterator[None]:
    try:
        yield
    except (CancelledError, ClosedClientError, CommClosedError) as error:
        raise ClusterLostError("the connection to the scheduler was lost") from error
    except distributed.KilledWorker as error:
        raise JobFailedError(
            "workers died again and again on one task, most likely for lack of memory"
        ) from error


def _store(url: str, name: str, as_arrays: Callable[[T], Mapping[str, Array]], value: T) -> None:
    write_stage(url, name, as_arrays(value))
