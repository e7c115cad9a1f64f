"""The progress of one job, written by the thread that runs it and watched from the event loop."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from arbormix.schemas import JobRecord

_EVENT_SECONDS = 0.1
_QUIET_SECONDS = 1.0
_PACE_SECONDS = 60.0


class Pace:
    """The time left, at the pace of the last minute."""

    def __init__(self) -> None:
        self._marks: deque[tuple[float, float]] = deque()

    def seconds_left(self, clock: float, progress: float) -> float | None:
        self._marks.append((clock, progress))
        while len(self._marks) > 2 and self._marks[1][0] < clock - _PACE_SECONDS:
            self._marks.popleft()
        then, progress_then = self._marks[0]
        if clock - then < 1 or progress <= progress_then:
            return None
        return round((1 - progress) * (clock - then) / (progress - progress_then), 1)


class LiveJob:
    def __init__(self, record: JobRecord) -> None:
        self.cancelled = threading.Event()
        self.ended = threading.Event()
        self.turn: Future[None] | None = None
        self._record = record
        self._has_turn = False
        self._missing: str | None = None
        self._pace = Pace()
        self._watchers: set[Callable[[], object]] = set()
        if record.ended:
            self.ended.set()

    @property
    def record(self) -> JobRecord:
        record, missing = self._record, self._missing
        if missing is None or record.ended or not self._has_turn:
            return record
        return record.model_copy(update={"stage": f"waiting for {missing}", "seconds_left": None})

    def take_turn(self) -> None:
        self._has_turn = True
        self._update(stage="starting")

    def wait_for(self, missing: str | None) -> None:
        """Say what the cluster lacks, if anything."""
        self._missing = missing
        self._notify()

    def begin(self) -> None:
        self._missing, self._pace = None, Pace()
        self._update(state="running")

    def report(self, progress: float, stage: str) -> None:
        progress = min(1.0, max(progress, self._record.progress))
        seconds_left = self._pace.seconds_left(time.monotonic(), progress)
        self._update(progress=progress, stage=stage, seconds_left=seconds_left)

    def end(self, record: JobRecord) -> None:
        self._record = record
        self.ended.set()
        self._notify()

    async def watch(self, seconds: float) -> AsyncIterator[JobRecord]:
        """The record, one to ten times a second, and at once when the job ends."""
        changed, ended = asyncio.Event(), asyncio.Event()
        loop = asyncio.get_running_loop()

        def wake() -> None:
            loop.call_soon_threadsafe(changed.set)
            if self.ended.is_set():
                loop.call_soon_threadsafe(ended.set)

        self._watchers.add(wake)
        deadline = loop.time() + seconds
        try:
            while not (record := self.record).ended:
                yield record
                await _wait(ended, min(_EVENT_SECONDS, deadline - loop.time()))
                await _wait(changed, min(_QUIET_SECONDS, deadline - loop.time()))
                if loop.time() >= deadline:
                    return
                changed.clear()
            yield record
        finally:
            self._watchers.remove(wake)

    def _update(self, **changes: Any) -> None:
        self._record = self._record.model_copy(update=changes)
        self._notify()

    def _notify(self) -> None:
        for wake in list(self._watchers):
            wake()


async def _wait(event: asyncio.Event, seconds: float) -> None:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
