"""The life of the service: claim the data folder, start the parts, serve, and stop them."""

import logging
import os
import shlex
import shutil
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager

import uvicorn
from fastapi import FastAPI

from arbormix.schemas import validated
from arbormix_service import intake
from arbormix_service.app import build_app
from arbormix_service.catalogue import Catalogue
from arbormix_service.settings import Settings
from arbormix_worker.storage.groups import mark_store
from arbormix_worker.tasks.cluster import Cluster, embedded_cluster, outside_cluster
from arbormix_worker.tasks.cluster_pool import configure_logging

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 600


def serve(ready_fd: int | None) -> None:
    """Serve until a signal comes or, with `ready_fd`, until the last local client has gone."""
    settings = validated(Settings, {})
    configure_logging(settings.log_level)
    with ExitStack() as stack:
        listener, url, token = stack.enter_context(_claim(settings))
        server = _http_server(stack.enter_context(_running_app(settings, token)), settings)
        if ready_fd is None:
            print(_instructions(settings, url), flush=True)
        else:
            os.close(ready_fd)
            _in_background(lambda: _stop_when_unused(server, settings))
        logger.info("serving %s at %s", settings.folder.path, url)
        server.run([listener])


@contextmanager
def _claim(settings: Settings) -> Iterator[tuple[socket.socket, str, str | None]]:
    """Own the data folder, and tell clients there how to connect: (listener, URL, token)."""
    ipv6 = ":" in settings.host
    family = socket.AF_INET6 if ipv6 else socket.AF_INET
    with socket.create_server((settings.host, settings.port), family=family) as listener:
        # asyncio leaves Nagle's 40 ms delay on for a socket that it did not make.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        url = f"http://{f'[{host}]' if ipv6 else host}:{listener.getsockname()[1]}"
        given = settings.token.get_secret_value() if settings.token else None
        with settings.folder.owned(url, own_token=given is None) as made:
            yield listener, url, (given or made) if settings.require_token else None


@contextmanager
def _running_app(settings: Settings, token: str | None) -> Iterator[FastAPI]:
    folder = settings.folder
    shutil.rmtree(folder.spool, ignore_errors=True)
    folder.spool.mkdir(0o700)
    if settings.store is None:
        folder.store.mkdir(0o700, exist_ok=True)
    store = settings.store or str(folder.store)
    with closing(Catalogue(folder.catalogue, store)) as catalogue:
        mark_store(store)
        starting: AbstractContextManager[Cluster]
        if settings.scheduler is None:
            starting = embedded_cluster(store, settings.workers, settings.worker_memory)
        else:
            key = settings.cluster_key or folder.cluster_key
            starting = outside_cluster(store, settings.scheduler, key)
        with starting as cluster:
            app = build_app(settings, catalogue, cluster, token)
            _in_background(lambda: _sweep_forever(catalogue))
            _in_background(intake.warm_up)
            app.state.runner.start()
            yield app
            app.state.runner.stop()


def _http_server(app: FastAPI, settings: Settings) -> uvicorn.Server:
    server = uvicorn.Server(
        uvicorn.Config(
            app,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=settings.log_level == "debug",
            server_header=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=2,  # Streams of events would otherwise hold it open.
        )
    )
    # uvicorn raises a signal again once it has stopped, which by default would skip the clean-up.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, server.handle_exit)
    return server


def _instructions(settings: Settings, url: str) -> str:
    lines = [f"Arbormix is serving at {url}", f"  export ARBORMIX_URL={url}"]
    if settings.require_token and settings.token is None:
        lines.append(f"  export ARBORMIX_TOKEN=$(cat {shlex.quote(str(settings.folder.token))})")
    lines.append('  curl -H "Authorization: Bearer $ARBORMIX_TOKEN" $ARBORMIX_URL/v1/models')
    return "\n".join(lines)


def _stop_when_unused(server: uvicorn.Server, settings: Settings) -> None:
    settings.folder.wait_until_unused()
    server.should_exit = True


def _sweep_forever(catalogue: Catalogue) -> None:
    while True:
        catalogue.sweep()
        time.sleep(_SWEEP_SECONDS)


def _in_background(work: Callable[[], None]) -> None:
    threading.Thread(target=work, daemon=True).start()
