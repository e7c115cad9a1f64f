"""Clocks, a memory gauge and a throw-away service, for the benchmarks."""

import statistics
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

import psutil

import arbormix


def seconds_of(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def median_seconds(call, repeats):
    """The median time of a call, after one that is not timed."""
    call()
    return statistics.median(seconds_of(call) for _ in range(repeats))


@contextmanager
def fresh_service(workers=None):
    with tempfile.TemporaryDirectory() as folder, arbormix.local(folder, workers) as client:
        yield client


class PeakMemory:
    """The most resident `bytes` that this process and all its descendants hold within a block."""

    def __enter__(self):
        self.bytes, self._stop = 0, threading.Event()
        self._processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _watch(self):
        while not self._stop.wait(0.05):
            with suppress(psutil.NoSuchProcess):
                held = sum(process.memory_info().rss for process in self._processes)
                self.bytes = max(self.bytes, held)
