"""The job queue: takes jobs in, runs a few at a time on the cluster, and records their ends."""

import logging
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from arbormix.errors import (
    ArbormixError,
    BusyError,
    ConflictError,
    JobCancelledError,
    LimitError,
    StorageError,
)
from arbormix.methods import Method
from arbormix.schemas import JobRecord, ModelRecord, now, parse_method
from arbormix.units import format_bytes
from arbormix_service.catalogue import Catalogue, fresh_id
from arbormix_service.live_job import LiveJob
from arbormix_service.metrics import Metrics
from arbormix_service.problems import problem_of
from arbormix_service.settings import Settings
from arbormix_worker.jobs import check_job, estimate_memory, run_job
from arbormix_worker.storage.datasets import DatasetHeader, read_header
from arbormix_worker.tasks.cluster import Cluster
from arbormix_worker.tasks.dask_runner import ClusterLostError, DaskRunner

logger = logging.getLogger(__name__)


class JobRunner:
    """The catalogue shows a job as queued until it ends, so a restart finds it and resumes it."""

    def __init__(
        self, settings: Settings, catalogue: Catalogue, cluster: Cluster, metrics: Metrics
    ) -> None:
        self._settings = settings
        self._catalogue = catalogue
        self._cluster = cluster
        self._metrics = metrics
        self._lock = threading.Lock()
        self._live: dict[str, LiveJob] = {}
        self._threads = ThreadPoolExecutor(settings.concurrent_jobs, "job")
        self._stopping = False
        cluster.on_change = self._show_cluster

    def start(self) -> None:
        for record in self._catalogue.jobs.having("state", "queued"):
            logger.info("job %s: resumed", record.id)
            self._enqueue(record)

    def stop(self) -> None:
        """Drop the work in hand, leaving its jobs to the next start."""
        self._stopping = True
        self._threads.shutdown(wait=False, cancel_futures=True)
        for job in self.live_jobs():
            job.cancelled.set()

    def live_jobs(self) -> list[LiveJob]:
        return list(self._live.values())

    def find(self, id: str) -> LiveJob:
        return self._live.get(id) or LiveJob(self._catalogue.jobs.get(id))

    def submit(self, dataset: str, method: Method, key: str | None) -> JobRecord:
        options = method.model_dump(mode="json", exclude={"method"})
        record = JobRecord(id=fresh_id(), dataset=dataset, method=method.method, options=options)
        with self._lock:
            if earlier := self._catalogue.jobs.made_with(key):
                if (earlier.dataset, _method_of(earlier)) != (dataset, method):
                    raise ConflictError(
                        f"job {earlier.id}, which differs, has that Idempotency-Key"
                    )
                return self.find(earlier.id).record
            header = self._header(dataset)
            check_job(header, method)
            self._check_memory(header, method)
            if (waiting := len(self._live)) >= self._settings.max_queued_jobs:
                raise BusyError(f"{waiting} jobs are unfinished (ARBORMIX_MAX_QUEUED_JOBS)")
            self._catalogue.jobs.add(record, key)
            logger.info("job %s: queued, %s on dataset %s", record.id, record.method, dataset)
            self._enqueue(record)
        return record

    def cancel(self, id: str) -> JobRecord:
        """Cancelling a job that has ended changes nothing."""
        job = self.find(id)
        job.cancelled.set()
        if job.turn is not None and job.turn.cancel():
            self._fail(job, JobCancelledError("the job was cancelled"))
        job.ended.wait(timeout=10)
        return job.record

    def delete_job(self, id: str) -> None:
        if not self.find(id).record.ended:
            raise ConflictError(f"job {id} has not ended; cancel it first")
        self._catalogue.jobs.delete(id)
        self._live.pop(id, None)

    def delete_dataset(self, id: str) -> None:
        with self._lock:
            for job in self.live_jobs():
                if job.record.dataset == id and not job.record.ended:
                    raise ConflictError(
                        f"job {job.record.id} uses dataset {id}; wait for it or cancel it"
                    )
            self._catalogue.datasets.delete(id)

    def _enqueue(self, record: JobRecord) -> None:
        job = self._live[record.id] = LiveJob(record)
        job.turn = self._threads.submit(self._run, job)

    def _run(self, job: LiveJob) -> None:
        try:
            # The key finds the model of a run that was killed just before it could say so.
            model = self._catalogue.models.made_with(f"job {job.record.id}") or self._learn(job)
        except Exception as error:
            if not self._stopping:
                self._fail(job, error)
        else:
            self._end(job, state="succeeded", stage="done", progress=1.0, model=model.id)

    def _learn(self, job: LiveJob) -> ModelRecord:
        record, method = job.record, _method_of(job.record)
        header = self._header(record.dataset)

        def write(id: str, url: str) -> ModelRecord:
            info = self._attempt(job, header, method, url)
            return ModelRecord(
                id=id,
                name=self._catalogue.datasets.get(record.dataset).name,
                kind=header.kind,
                n_variables=header.n_variables,
                method=record.method,
                dataset=record.dataset,
                job=record.id,
                info=info,
            )

        while True:
            try:
                return self._catalogue.models.create(write, f"job {record.id}")
            except ClusterLostError:
                logger.warning("job %s: lost the scheduler; it will resume", record.id)
                job.cancelled.wait(0.5)

    def _attempt(
        self, job: LiveJob, header: DatasetHeader, method: Method, model_url: str
    ) -> dict[str, Any]:
        scratch = self._catalogue.jobs.url(job.record.id)
        job.take_turn()
        job.wait_for(self._cluster.status.missing)
        with self._cluster.when_ready(job.cancelled) as client:
            self._check_memory(header, method)
            job.begin()
            logger.info("job %s: running", job.record.id)
            with DaskRunner(
                client, scratch_url=scratch, report=job.report, cancelled=job.cancelled
            ) as tasks:
                return run_job(tasks, header, method, model_url)

    def _fail(self, job: LiveJob, error: Exception) -> None:
        if not isinstance(error, ArbormixError):
            logger.error("job %s: unforeseen error", job.record.id, exc_info=error)
        state = "cancelled" if isinstance(error, JobCancelledError) else "failed"
        self._end(job, state=state, stage=state, problem=problem_of(error))

    def _end(self, job: LiveJob, **outcome: Any) -> None:
        record = job.record.model_copy(update={**outcome, "finished": now(), "seconds_left": None})
        seconds = (now() - record.created).total_seconds()
        cause = f": {record.problem.detail}" if record.state == "failed" and record.problem else ""
        logger.info("job %s: %s after %.2f s%s", record.id, record.state, seconds, cause)
        self._metrics.job_seconds.labels(record.method, record.state).observe(seconds)
        try:
            self._catalogue.jobs.retire(record)
            self._live.pop(record.id, None)
        except StorageError as error:  # Callers still learn of the end, from memory.
            logger.error("job %s: its end is not recorded: %s", record.id, error)
        job.end(record)

    def _header(self, dataset: str) -> DatasetHeader:
        datasets = self._catalogue.datasets
        return read_header(datasets.url(datasets.get(dataset).id))

    def _check_memory(self, header: DatasetHeader, method: Method) -> None:
        needed, limit = estimate_memory(header, method), self._cluster.worker_memory
        if limit and needed > limit:
            raise LimitError(
                f"this job needs about {format_bytes(needed)} on a worker, and a worker has "
                f"{format_bytes(limit)}; run fewer workers on each host, or ask for fewer trees"
            )

    def _show_cluster(self) -> None:
        for job in self.live_jobs():
            job.wait_for(self._cluster.status.missing)


def _method_of(record: JobRecord) -> Method:
    return parse_method({"method": record.method, **record.options})
