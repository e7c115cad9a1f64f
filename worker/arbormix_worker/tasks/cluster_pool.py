"""Worker processes: one thread each, forked from a warm template, and replaced when they die.

This module imports nothing slow, so that the template can be started first of all.
"""

import logging
import multiprocessing
import os
import threading
from multiprocessing import forkserver
from multiprocessing.process import BaseProcess
from typing import NamedTuple, Self

logger = logging.getLogger(__name__)

REFUSED = 78
"""The exit status of a worker that the coordinator turned away."""

_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL")


class WorkerSpec(NamedTuple):
    """`key` is the text of a cluster key, and `host` is the address at which to listen."""

    scheduler: str
    key: str | None
    memory: int
    host: str | None = None


def start_template() -> None:
    """Start the process that imports the workers' code once, for all of them to share."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS})
    os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
    forkserver.set_forkserver_preload([f"{__package__}.cluster_nodes"])
    forkserver.ensure_running()


def configure_logging(level: str = "info") -> None:
    logging.basicConfig(format="%(asctime)s %(levelname)s %(name)s %(message)s")
    for name in ("arbormix_service", "arbormix_worker", "uvicorn.access"):
        logging.getLogger(name).setLevel(level.upper())


class WorkerPool:
    """A context manager. A worker that loses its scheduler exits, so its successor rejoins."""

    def __init__(self, spec: WorkerSpec, n_workers: int) -> None:
        self.refused = threading.Event()
        self._spec = spec
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        self._processes: set[BaseProcess] = set()
        self._keepers = [threading.Thread(target=self._keep, daemon=True) for _ in range(n_workers)]

    def __enter__(self) -> Self:
        for keeper in self._keepers:
            keeper.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        with self._lock:
            for process in list(self._processes):
                process.kill()  # A worker holds nothing that cannot be computed again.
        for keeper in self._keepers:
            keeper.join()

    def _keep(self) -> None:
        context = multiprocessing.get_context("forkserver")
        while True:
            with self._lock:
                if self._stopped.is_set():
                    return
                process = context.Process(target=_work, args=(self._spec,))
                process.start()
                self._processes.add(process)
            process.join()
            self._processes.remove(process)
            if process.exitcode == REFUSED:
                return self.refused.set()
            if not self._stopped.wait(0.2):
                logger.warning("a worker ended with status %s; replacing it", process.exitcode)


def _work(spec: WorkerSpec) -> None:
    from arbormix_worker.tasks.cluster_nodes import run_worker

    run_worker(spec)
