"""The Prometheus metrics, and the middleware that times requests."""

import time
from http import HTTPMethod

from prometheus_client import CollectorRegistry, Gauge, Histogram, ProcessCollector
from starlette.types import ASGIApp, Message, Receive, Scope, Send


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.request_seconds = Histogram(
            "arbormix_request_seconds",
            "Time until a reply starts",
            ["method", "route", "status"],
            registry=registry,
        )
        self.job_seconds = Histogram(
            "arbormix_job_seconds",
            "Time from a job's submission to its end",
            ["method", "state"],
            buckets=(0.1, 1, 10, 60, 300, 1800, 7200),
            registry=registry,
        )
        self.jobs = Gauge("arbormix_jobs", "Unfinished jobs", ["state"], registry=registry)
        self.stored = Gauge("arbormix_stored", "Stored records", ["kind"], registry=registry)
        self.cache_bytes = Gauge("arbormix_model_cache_bytes", "Loaded models", registry=registry)
        self.workers = Gauge("arbormix_workers", "Workers in the cluster", registry=registry)


class RequestTimer:
    """ASGI middleware. Its labels come from fixed sets, so callers cannot grow the metrics."""

    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app = app
        self._histogram = metrics.request_seconds

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        async def timed_send(message: Message) -> None:
            if message["type"] == "http.response.start":
                method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
                route = getattr(scope.get("route"), "path", "none")
                seconds = time.perf_counter() - started
                self._histogram.labels(method, route, message["status"]).observe(seconds)
            await send(message)

        await self._app(scope, receive, timed_send)
