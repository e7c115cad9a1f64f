"""Health and metrics."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import BaseModel, Field

import arbormix
from arbormix_service.dependencies import CatalogueDep, RunnerDep
from arbormix_service.metrics import Metrics
from arbormix_worker.tasks.cluster import Cluster

health_router = APIRouter(tags=["status"])
metrics_router = APIRouter(tags=["status"])


class Health(BaseModel):
    status: Literal["ok", "degraded"] = Field(description="When degraded, jobs wait")
    version: str
    scheduler: bool
    workers: int


@health_router.get("/health")
async def health(request: Request) -> Health:
    """Any answer means that uploads and queries are served. It needs no token."""
    cluster: Cluster = request.app.state.cluster
    status = cluster.status
    return Health(
        status="degraded" if status.missing else "ok",
        version=arbormix.__version__,
        scheduler=status.connected,
        workers=status.n_workers,
    )


@metrics_router.get("/metrics", response_class=Response)
def metrics(request: Request, catalogue: CatalogueDep, runner: RunnerDep) -> Response:
    """Metrics in Prometheus's text format."""
    gauges: Metrics = request.app.state.metrics
    states = [job.record.state for job in runner.live_jobs()]
    for state in ("queued", "running"):
        gauges.jobs.labels(state).set(states.count(state))
    gauges.stored.labels("datasets").set(len(catalogue.datasets))
    gauges.stored.labels("models").set(len(catalogue.models))
    gauges.cache_bytes.set(request.app.state.model_cache.nbytes)
    gauges.workers.set(request.app.state.cluster.status.n_workers)
    return Response(generate_latest(gauges.registry), media_type=CONTENT_TYPE_LATEST)
