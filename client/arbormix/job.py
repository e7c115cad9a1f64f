"""A job that learns a model."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress

import httpx2

from arbormix.errors import JobTimeoutError
from arbormix.model import Model
from arbormix.progress import job_bar
from arbormix.schemas import JobRecord, JobState, ModelRecord
from arbormix.transport import ReplyCutError, Transport, error_from

_SILENCE_SECONDS = 45
"""The service sends an event every second, so this silence is a broken connection."""


class Job:
    """`state` and `progress` are read afresh each time; `record` is the last that was read."""

    def __init__(self, transport: Transport, record: JobRecord) -> None:
        self._transport = transport
        self._path = f"/v1/jobs/{record.id}"
        self.record = record
        self.id = record.id

    def __repr__(self) -> str:
        return f"<Job {self.id}: {self.record.method} on dataset {self.record.dataset}>"

    @property
    def state(self) -> JobState:
        return self.refresh().state

    @property
    def progress(self) -> float:
        """From 0 to 1."""
        return self.refresh().progress

    @property
    def stage(self) -> str:
        """What the job is doing, or waiting for."""
        return self.refresh().stage

    def refresh(self) -> JobRecord:
        self.record = self._transport.record(JobRecord, "GET", self._path)
        return self.record

    def cancel(self) -> None:
        """Stop the job, unless it has ended."""
        self.record = self._transport.record(JobRecord, "POST", f"{self._path}/cancel")

    def delete(self) -> None:
        """Forget a job that has ended. Its model stays."""
        self._transport.request("DELETE", self._path)

    def result(self, timeout: float | None = None) -> Model:
        """Wait for the model, showing progress. A job that failed raises its error.

        After `timeout` seconds this raises `JobTimeoutError`, and the job goes on.
        """
        with job_bar(self.record.method) as show:
            for record in self.watch(timeout):
                show(record)
        if self.record.problem is not None:
            raise error_from(self.record.problem)
        path = f"/v1/models/{self.record.model}"
        return Model(self._transport, self._transport.record(ModelRecord, "GET", path))

    def watch(self, timeout: float | None = None) -> Iterator[JobRecord]:
        """The job's record whenever it changes, until the job ends. It outlasts a restart."""
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        while not self.record.ended:
            if time.monotonic() >= deadline and not self.refresh().ended:
                raise JobTimeoutError(
                    f"job {self.id} has not ended after {timeout:g} s: {self.record.stage}"
                )
            with suppress(ReplyCutError):
                yield from self._events(deadline)

    def _events(self, deadline: float) -> Iterator[JobRecord]:
        """One stream of events, which the service closes at the deadline."""
        left = max(0.0, deadline - time.monotonic())
        params = {"seconds": left if math.isfinite(left) else None}
        path = f"{self._path}/events"
        with self._transport.stream("GET", path, params=params, silence=_SILENCE_SECONDS) as reply:
            for event in httpx2.EventSource(reply):
                self.record = JobRecord.model_validate_json(event.data)
                yield self.record
