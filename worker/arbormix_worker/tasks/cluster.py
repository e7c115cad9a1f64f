"""The coordinator's connection to a cluster, which is renewed whenever it breaks."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

from distributed import Client

import arbormix
from arbormix.errors import ArbormixError, JobCancelledError
from arbormix_worker.tasks.cluster_keys import key_for, make_key, security_of
from arbormix_worker.tasks.cluster_nodes import (
    REFUSALS,
    Admission,
    configure_dask,
    run_scheduler,
    share_of_host,
)
from arbormix_worker.tasks.cluster_pool import WorkerPool, WorkerSpec
from arbormix_worker.tasks.dask_runner import ClusterLostError

logger = logging.getLogger(__name__)

_LOOPBACK = "127.0.0.1"
_FIRST_LOOK_SECONDS, _LAST_LOOK_SECONDS = 0.01, 1.0
_GATHERING_SECONDS = 10
_SILENCE_SECONDS = 60


class ClusterStatus(NamedTuple):
    """`missing` names what keeps jobs from running, if anything does."""

    connected: bool
    n_workers: int
    missing: str | None


class Cluster:
    """A context manager. `worker_memory` is the limit of the smallest worker, once one is known."""

    def __init__(self, store: str, address: str, key: str | None, expected: int = 1) -> None:
        self.on_change: Callable[[], None] = lambda: None
        self.worker_memory: int | None = None
        self.status = self._no_scheduler = ClusterStatus(False, 0, f"the scheduler at {address}")
        self._store = store
        self._address = address
        self._key = key
        self._expected = expected
        self._client: Client | None = None
        self._refusal = ""
        self._changed = threading.Condition()
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        configure_dask()
        threading.Thread(target=self._stay_connected, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    @contextmanager
    def when_ready(self, cancelled: threading.Event) -> Iterator[Client]:
        """Wait for a scheduler that has a worker. Losing it raises `ClusterLostError`."""
        client = self._ready_client(cancelled)
        try:
            yield client
        except Exception as error:  # A client that is closing fails in many ways.
            if client.status == "running" or isinstance(error, ArbormixError):
                raise
            raise ClusterLostError(f"lost the scheduler at {self._address}") from error

    def _ready_client(self, cancelled: threading.Event) -> Client:
        with self._changed:
            while not cancelled.is_set():
                if self._client is not None and not self.status.missing:
                    return self._client
                self._changed.wait(0.2)
        raise JobCancelledError("the job was cancelled")

    def _stay_connected(self) -> None:
        last_cause = None
        while not self._closed.is_set():
            try:
                security = security_of(self._key)
                with Client(
                    self._address, timeout=5, security=security, set_as_default=False
                ) as client:
                    self._follow(client)
            except Exception as error:  # Dask reports a lost scheduler in many ways.
                if (cause := repr(error.__cause__ or error)) != last_cause:
                    logger.warning("no connection to %s: %s", self._address, last_cause := cause)
            self._publish(None, self._no_scheduler)
            self._closed.wait(0.2)

    def _follow(self, client: Client) -> None:
        """Publish the workers that there are, for as long as this scheduler lives."""
        scheduler_id = _identity(client)["id"]
        client.subscribe_topic(REFUSALS, self._note_refusal)
        client.register_plugin(Admission(arbormix.__version__, self._store))
        connected = time.monotonic()
        while client.status == "running" and (identity := _identity(client))["id"] == scheduler_id:
            limits = [worker["memory_limit"] for worker in identity["workers"].values()]
            self.worker_memory = min(filter(None, limits), default=self.worker_memory)
            self._refusal = "" if limits else self._refusal
            age = time.monotonic() - connected
            # A job cuts its work to suit the workers that it finds, so let them all arrive first.
            enough = len(limits) >= (self._expected if age < _GATHERING_SECONDS else 1)
            missing = None if enough else f"a worker to join {self._address}{self._refusal}"
            self._publish(client, ClusterStatus(True, len(limits), missing))
            # Look often at first, when workers are about to join.
            pause = _FIRST_LOOK_SECONDS + age / 20
            if self._closed.wait(min(pause, _LAST_LOOK_SECONDS)):
                return

    def _note_refusal(self, event: tuple[float, str]) -> None:
        logger.error("%s", event[1])
        self._refusal = f" ({event[1]})"

    def _publish(self, client: Client | None, status: ClusterStatus) -> None:
        with self._changed:
            before, self.status, self._client = self.status, status, client
            self._changed.notify_all()
        if status != before and not self._closed.is_set():
            logger.info("workers: %d, missing: %s", status.n_workers, status.missing or "nothing")
            self.on_change()


def _identity(client: Client) -> Any:
    # `Client.scheduler_info` gives its last answer when the scheduler has gone.
    scheduler: Any = client.scheduler
    return client.sync(scheduler.identity, n_workers=-1, callback_timeout=_SILENCE_SECONDS)


def outside_cluster(store: str, address: str, key_path: Path) -> Cluster:
    return Cluster(store, address, key_for(address, key_path))


@contextmanager
def embedded_cluster(store: str, n_workers: int | None, memory: int | None) -> Iterator[Cluster]:
    """A scheduler in this process and workers beside it: on loopback, with a throw-away key."""
    key = make_key()
    started: Future[str] = Future()
    arguments = (_LOOPBACK, 0, key, started.set_result)
    threading.Thread(target=run_scheduler, args=arguments, daemon=True).start()
    address = started.result(_SILENCE_SECONDS)
    n_workers, memory = share_of_host(n_workers, memory)
    spec = WorkerSpec(address, key, memory, _LOOPBACK)
    with WorkerPool(spec, n_workers), Cluster(store, address, key, n_workers) as cluster:
        cluster.worker_memory = memory
        yield cluster
