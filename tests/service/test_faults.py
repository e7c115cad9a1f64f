"""What becomes of jobs and data when the processes of one real cluster fail."""

import signal
import socket
import sys
import time
from contextlib import ExitStack, contextmanager

import distributed
import httpx2
import numpy as np
import psutil
import pytest
from pandas.testing import assert_frame_equal

import arbormix
from arbormix_worker.tasks.cluster_keys import security_of
from arbormix_worker.tasks.dask_runner import KEEP_EVERY_SECONDS
from tests.service.processes import TOKEN, Cluster, health, listeners, wait_until
from tests.service.tables import chain, is_chain

SMALL = chain(400, 12)


@pytest.fixture(scope="module")
def bare_cluster(tmp_path_factory):
    limits = {"ARBORMIX_MAX_QUEUED_JOBS": 3, "ARBORMIX_MAX_UPLOAD_BYTES": "40MiB"}
    with ExitStack() as stack:
        cluster = Cluster(tmp_path_factory.mktemp("cluster"), stack, **limits)
        cluster.pool = None
        yield cluster


@pytest.fixture
def cluster(bare_cluster):
    bare_cluster.pool = bare_cluster.pool or bare_cluster.add_workers("workers", 2)
    bare_cluster.wait_for_workers(2)
    return bare_cluster


@pytest.fixture
def workerless(bare_cluster):
    if bare_cluster.pool:
        bare_cluster.pool.kill()
        bare_cluster.pool = None
    bare_cluster.wait_for_workers(0)
    return bare_cluster


@pytest.fixture(scope="module")
def wide(bare_cluster):
    """A dataset whose scan has several waves of tasks."""
    return bare_cluster.client.upload(chain(512, 50_000))


@pytest.fixture
def same_model(cluster, wide):
    """Asserts that a model of `wide` is the one that an undisturbed job gives."""
    if not hasattr(cluster, "edges"):
        cluster.edges = cluster.client.learn(wide, "chow_liu").edges()
    return lambda model: assert_frame_equal(model.edges(), cluster.edges, check_exact=True)


@contextmanager
def in_mid_job(cluster, dataset, method="chow_liu", **options):
    """A job that has made some progress, and whose workers are frozen."""
    job = cluster.client.submit(dataset, method, **options)
    wait_until(lambda: job.progress > 0, step=0.01)
    with cluster.pool.frozen():
        assert job.state == "running"
        yield job


def restart_coordinator(cluster):
    cluster.coordinator.start()
    wait_until(lambda: health(cluster.url))


def test_a_job_says_that_it_waits_for_a_worker_and_runs_when_one_joins(workerless):
    job = workerless.client.submit(SMALL, "chow_liu")
    with pytest.raises(TimeoutError, match=f"waiting for a worker to join {workerless.address}"):
        job.result(timeout=0.5)
    assert job.state == "queued"
    assert health(workerless.url)["status"] == "degraded"
    workerless.pool = workerless.add_workers("workers", 2)
    assert is_chain(job.result())
    assert workerless.coordinator.says(f"job {job.id}: succeeded")


def test_a_cluster_on_loopback_listens_nowhere_else(cluster):
    processes = [cluster.scheduler.process, cluster.coordinator.process, *cluster.pool.workers()]
    assert {address.ip for address in listeners(processes)} == {"127.0.0.1"}


def test_a_job_outlives_a_killed_worker(cluster, wide, same_model):
    with in_mid_job(cluster, wide) as job:
        cluster.pool.workers()[0].kill()
    same_model(job.result())


def test_a_job_outlives_a_restart_of_the_scheduler(cluster, wide, same_model):
    with in_mid_job(cluster, wide) as job:
        cluster.scheduler.kill()
    wait_until(lambda: job.stage == f"waiting for the scheduler at {cluster.address}")
    cluster.scheduler.start()
    same_model(job.result())


def test_a_killed_coordinator_keeps_what_it_acknowledged_and_resumes(cluster, wide, same_model):
    client, spool = cluster.client, cluster.folder / "data" / "requests.tmp"
    model = client.learn(SMALL, "chow_liu")
    datasets = {dataset.id for dataset in client.datasets()}
    with in_mid_job(cluster, wide) as job:
        time.sleep(KEEP_EVERY_SECONDS)  # So that the next stage is worth keeping.
    wait_until(lambda: list(cluster.store.glob(f"jobs/{job.id}/*.whole/zarr.json")), step=0.005)
    with cluster.pool.frozen(), socket.create_connection(("127.0.0.1", cluster.port)) as upload:
        upload.sendall(
            f"POST /v1/datasets HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {TOKEN}\r\n"
            "Content-Length: 1000\r\n\r\na,b\n0,1\n".encode()
        )
        wait_until(lambda: list(spool.glob("*/body")))
        assert job.state == "running"
        cluster.coordinator.kill()
    restart_coordinator(cluster)

    same_model(job.result())
    assert is_chain(model)
    assert {dataset.id for dataset in client.datasets()} == datasets
    assert not list(spool.glob("*/body"))
    assert not cluster.stored("jobs")
    security = security_of(cluster.key.read_text())
    with distributed.Client(cluster.address, security=security, set_as_default=False) as dask:
        assert "read_stage" in dask.run_on_scheduler(
            lambda dask_scheduler: list(dask_scheduler.task_prefixes)
        )


def test_a_model_that_was_half_written_is_removed_and_written_again(cluster, wide, same_model):
    before = cluster.stored("models")
    job = cluster.client.submit(wide, "chow_liu")
    (half_written,) = wait_until(lambda: cluster.stored("models") - before, step=0.002)
    with cluster.pool.frozen():
        cluster.coordinator.kill()
    restart_coordinator(cluster)
    model = job.result()
    same_model(model)
    assert model.id != half_written
    assert cluster.stored("models") == before | {model.id}


def test_cancelling_stops_the_work_and_frees_the_dataset(cluster):
    dataset, before = cluster.client.upload(chain(512, 20_000)), cluster.stored("models")
    with in_mid_job(cluster, dataset, "bagged", trees=500) as job:
        with pytest.raises(arbormix.ConflictError, match=f"job {job.id} uses"):
            dataset.delete()
        with pytest.raises(arbormix.ConflictError, match="cancel it first"):
            job.delete()
    job.cancel()
    assert job.state == "cancelled"
    with pytest.raises(arbormix.JobCancelledError):
        job.result()
    security = security_of(cluster.key.read_text())
    with distributed.Client(cluster.address, security=security, set_as_default=False) as dask:
        busy = lambda dask_worker: len(dask_worker.state.tasks)  # noqa: E731
        wait_until(lambda: not any(dask.run(busy).values()), seconds=60)
    dataset.delete()
    assert dataset.id not in cluster.stored("datasets")
    assert cluster.stored("models") == before


def test_a_job_too_large_for_memory_is_refused_with_the_estimate(cluster, wide):
    n_jobs = len(cluster.client.jobs())
    with pytest.raises(arbormix.LimitError, match=r"needs about [\d.]+ GiB .* has 1\.4 GiB"):
        cluster.client.submit(wide, "skeleton", trees=2000, neighbours=4096)
    assert len(cluster.client.jobs()) == n_jobs


@contextmanager
def files_limited(processes, size):
    """Writes past `size` fail, as they do on a full disk."""
    before = [process.rlimit(psutil.RLIMIT_FSIZE) for process in processes]
    for process, (_, hard) in zip(processes, before, strict=True):
        process.rlimit(psutil.RLIMIT_FSIZE, (size, hard))
    try:
        yield
    finally:
        for process, limits in zip(processes, before, strict=True):
            process.rlimit(psutil.RLIMIT_FSIZE, limits)


@pytest.mark.skipif(sys.platform != "linux", reason="sets the limits of another process")
def test_a_full_disk_is_a_clear_error_and_leaves_nothing(cluster):
    client, coordinator = cluster.client, [cluster.coordinator.process]
    dataset = client.upload(SMALL)
    client.learn(dataset, "chow_liu")
    before = cluster.stored("datasets"), cluster.stored("models")
    with files_limited(coordinator, 1 << 20), pytest.raises(arbormix.StorageError, match="full"):
        client.upload(np.zeros((2000, 1000), np.int8))
    with files_limited(coordinator, 1), pytest.raises(arbormix.StorageError, match="catalogue"):
        client.submit(dataset, "chow_liu")
    workers = cluster.pool.workers()
    with files_limited(workers, 100), pytest.raises(arbormix.StorageError, match="cannot write"):
        client.learn(dataset, "chow_liu")
    assert (cluster.stored("datasets"), cluster.stored("models")) == before
    assert is_chain(client.learn(dataset, "chow_liu"))


def test_an_upload_past_the_limit_is_refused_whether_or_not_it_declares_its_size(bare_cluster):
    with pytest.raises(arbormix.LimitError, match=r"40\.0 MiB \(ARBORMIX_MAX_UPLOAD_BYTES\)"):
        bare_cluster.client.upload(np.zeros((41, 1 << 20), np.int8))
    reply = httpx2.post(
        f"{bare_cluster.url}/v1/datasets",
        content=(bytes(1 << 20) for _ in range(41)),
        headers={"Authorization": f"Bearer {TOKEN}"},
        trust_env=False,
    )
    assert (reply.status_code, reply.json()["error"]) == (413, "LimitError")


def test_workers_stop_cleanly_on_a_signal(cluster):
    workers = cluster.pool.workers()
    cluster.pool.process.send_signal(signal.SIGTERM)
    assert cluster.pool.process.wait(60) == 0
    assert not any(worker.is_running() for worker in workers)
    cluster.pool = None


def test_the_queue_is_bounded_and_waiting_jobs_can_be_cancelled(workerless):
    dataset = workerless.client.upload(SMALL)
    jobs = [workerless.client.submit(dataset, "chow_liu") for _ in range(3)]
    with pytest.raises(arbormix.BusyError, match="ARBORMIX_MAX_QUEUED_JOBS"):
        workerless.client.submit(dataset, "chow_liu")
    assert jobs[2].stage == "waiting for earlier jobs"
    for job in reversed(jobs):
        job.cancel()
        assert job.state == "cancelled"


def test_a_worker_of_another_version_is_refused(workerless, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("import arbormix; arbormix.__version__ = '0.0.1'")
    job = workerless.client.submit(SMALL, "chow_liu")
    stranger = workerless.add_workers("stranger", 1, PYTHONPATH=tmp_path)
    assert stranger.process.wait(180) == 1
    assert stranger.says(f"it has Arbormix 0.0.1, and the coordinator {arbormix.__version__}")
    wait_until(lambda: "it has Arbormix 0.0.1" in job.stage)
    assert job.progress == 0
    job.cancel()


def test_no_secret_is_logged(bare_cluster):
    secret_line = bare_cluster.key.read_text().splitlines()[1]
    logs = "".join(log.read_text() for log in bare_cluster.folder.glob("*.log"))
    assert "serving" in logs
    assert TOKEN not in logs
    assert secret_line not in logs
