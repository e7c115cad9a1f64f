import threading
from contextlib import ExitStack

import distributed
import pytest

from arbormix_worker.tasks.dask_runner import DaskRunner


@pytest.fixture(scope="package")
def dask_client():
    """Three real workers on loopback, as threads, so that they share compiled kernels."""
    with (
        distributed.LocalCluster(
            n_workers=3,
            threads_per_worker=1,
            processes=False,
            memory_limit=0,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def dask_runner(dask_client, tmp_path):
    """Makes runners of one job on the cluster."""

    def make(report=lambda fraction, stage: None, cancelled=None):
        runner = DaskRunner(
            dask_client,
            scratch_url=str(tmp_path / "stages"),
            report=report,
            cancelled=cancelled or threading.Event(),
        )
        return stack.enter_context(runner)

    with ExitStack() as stack:
        yield make
