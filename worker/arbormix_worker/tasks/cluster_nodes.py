"""The Dask scheduler and workers as Arbormix runs them, embedded or on hosts of their own."""

import asyncio
import gc
import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable

import dask.config
from dask.system import CPU_COUNT
from distributed import Scheduler, Worker, WorkerPlugin
from distributed.comm.addressing import get_address_host
from distributed.system import MEMORY_LIMIT
from distributed.utils import get_ip

import arbormix
from arbormix_worker.jobs import warm_up
from arbormix_worker.storage.groups import is_marked
from arbormix_worker.tasks.cluster_keys import security_of
from arbormix_worker.tasks.cluster_pool import REFUSED, WorkerSpec, configure_logging

logger = logging.getLogger(__name__)

REFUSALS = "arbormix-refusals"
"""The topic of the events in which workers say why they were turned away."""

# Dask always opens an HTTP port, on every interface unless told otherwise. This one serves nothing.
_NO_DASHBOARD = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
_SETTINGS = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.scheduler.worker-ttl": "60s",
    "distributed.worker.memory.pause": False,  # With one thread, pausing frees nothing.
    "distributed.worker.memory.monitor-interval": "500ms",
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    "distributed.admin.tick.limit": "30s",
    "distributed.admin.system-monitor.interval": "2s",
}


def configure_dask() -> None:
    dask.config.set(_SETTINGS)
    dask_log = logging.getLogger("distributed")
    dask_log.handlers.clear()
    dask_log.setLevel(logging.WARNING)
    dask_log.propagate = True


def share_of_host(n_workers: int | None, memory: int | None) -> tuple[int, int]:
    """The number of workers and the memory of each: by default, one a core and an even share."""
    n_workers = n_workers or CPU_COUNT
    return n_workers, memory or MEMORY_LIMIT // n_workers


def run_scheduler(host: str, port: int, key: str, started: Callable[[str], None]) -> None:
    """Run a scheduler until the process ends. `started` is given its address."""

    async def run() -> None:
        security = security_of(key)
        options = {"host": host, "port": port, "protocol": "tls", **_NO_DASHBOARD}
        async with Scheduler(security=security, **options) as scheduler:  # type: ignore[arg-type]
            started(scheduler.address)
            await scheduler.finished()

    configure_dask()
    asyncio.run(run())


def run_worker(spec: WorkerSpec) -> None:
    """Be a worker until the scheduler or the parent process has gone."""

    async def run() -> None:
        # Left to itself, Dask would listen on every interface.
        host = spec.host or get_ip(get_address_host(spec.scheduler))
        options = {"host": host, "memory_limit": spec.memory, **_NO_DASHBOARD}
        security = security_of(spec.key)
        worker = await Worker(spec.scheduler, nthreads=1, security=security, **options)  # type: ignore[arg-type]
        await worker.finished()
        os._exit(0)  # A task that is still running has nobody to give its result to.

    os.nice(10)  # Queries on this host come first.
    gc.freeze()  # Collections would otherwise copy the pages shared with the template.
    # Under any other method, Blosc's lock is a named semaphore that a killed worker would leak.
    multiprocessing.set_start_method("fork", force=True)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    configure_logging()
    configure_dask()
    asyncio.run(run())


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(0)


class Admission(WorkerPlugin):
    """Runs on each worker before it takes a task. Every version must be able to load it."""

    name = "arbormix-admission"

    def __init__(self, version: str, store: str) -> None:
        self.version = version
        self.store = store

    async def setup(self, worker: Worker) -> None:
        if fault := await asyncio.to_thread(self._fault):
            refusal = f"worker {worker.address} is refused: {fault}"
            logger.error("%s", refusal)
            await worker.scheduler.log_event(topic=REFUSALS, msg=refusal)
            os._exit(REFUSED)
        threading.Thread(target=warm_up, daemon=True).start()

    def _fault(self) -> str | None:
        if arbormix.__version__ != self.version:
            return f"it has Arbormix {arbormix.__version__}, and the coordinator {self.version}"
        if not is_marked(self.store):
            return f"it cannot read the store {self.store}; check its mounts or credentials"
        return None
