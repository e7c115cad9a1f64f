"""Clocks, a memory gauge and a throw-away service, for the benchmarks."""

import statistics
import tempfile
import threading
import time
from contextlib import contextmanager, suppress

import httpx2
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


def warm_auto(client, table):
    """Let every worker load the kernels that `auto` needs for such a table."""
    for _ in range(2):
        client.learn(table)


def plain_http(client):
    """HTTP to a client's service, as curl would speak it. A refusal raises."""
    return httpx2.Client(
        base_url=client.url,
        headers={"Authorization": f"Bearer {client.token}"},
        timeout=None,
        trust_env=False,
        event_hooks={"response": [httpx2.Response.raise_for_status]},
    )


class PeakMemory:
    """The most `bytes` that this process and all its descendants hold within a block.

    `added` is that less what they held before. Both are sums of PSS, which counts once the pages
    that forked workers share. PSS is slow to read, so it is read only when RSS reaches a new peak.
    """

    def __enter__(self):
        self._stop = threading.Event()
        self._processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        self.bytes = self._before = self._proportional()
        self._thread = threading.Thread(target=self._watch)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()
        self.added = self.bytes - self._before

    def _watch(self):
        most_resident = 0
        while not self._stop.wait(0.02):
            with suppress(psutil.NoSuchProcess):
                resident = sum(process.memory_info().rss for process in self._processes)
                if resident > 1.01 * most_resident:
                    most_resident = resident
                    self.bytes = max(self.bytes, self._proportional())

    def _proportional(self):
        """Where the system has no PSS, RSS stands in for it."""
        sizes = (process.memory_full_info() for process in self._processes)
        return sum(getattr(size, "pss", size.rss) for size in sizes)
