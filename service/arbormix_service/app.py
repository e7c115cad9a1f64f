"""The FastAPI application."""

from functools import partial

from fastapi import APIRouter, FastAPI, Security
from fastapi.security import HTTPBearer

import arbormix
from arbormix_service import problems
from arbormix_service.catalogue import Catalogue
from arbormix_service.console import files
from arbormix_service.guard import Guard
from arbormix_service.metrics import Metrics, RequestTimer
from arbormix_service.model_cache import ModelCache
from arbormix_service.queries.lanes import Lanes
from arbormix_service.routes import browsing, datasets, jobs, models, queries, status
from arbormix_service.runner import JobRunner
from arbormix_service.settings import Settings
from arbormix_worker.tasks.cluster import Cluster

ROUTERS: list[APIRouter] = [
    datasets.router,
    jobs.router,
    models.router,
    queries.router,
    browsing.router,
]


def build_app(
    settings: Settings, catalogue: Catalogue, cluster: Cluster, token: str | None
) -> FastAPI:
    """The caller starts and stops `app.state.runner`."""
    app = FastAPI(
        title="Arbormix",
        summary=arbormix.__doc__,
        version=arbormix.__version__,
        responses=problems.RESPONSES,
        docs_url=None,  # Those pages load scripts from another site; the console has its own.
        redoc_url=None,
    )
    app.state.settings = settings
    app.state.catalogue = catalogue
    app.state.cluster = cluster
    app.state.model_cache = ModelCache(partial(models.read, catalogue), settings.model_cache_bytes)
    app.state.lanes = Lanes()
    app.state.metrics = metrics = Metrics()
    app.state.runner = JobRunner(settings, catalogue, cluster, metrics)

    bearer = [Security(HTTPBearer(auto_error=False))]  # For the schema: `Guard` does the checking.
    for router in ROUTERS:
        app.include_router(router, prefix="/v1", dependencies=bearer)
    app.include_router(status.metrics_router, dependencies=bearer)
    app.include_router(status.health_router)
    app.include_router(files.router)

    problems.handle_errors(app)
    app.add_middleware(Guard, settings=settings, token=token)
    app.add_middleware(RequestTimer, metrics=metrics)
    return app
