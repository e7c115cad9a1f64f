"""`arbormix.local()`: the service and its cluster as child processes."""

import os
import subprocess
import sys
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import TYPE_CHECKING, TextIO

from arbormix.errors import UnreachableError
from arbormix.folder import DataFolder, Owner, PathLike

if TYPE_CHECKING:
    from arbormix.client import Client

_STOP_SECONDS = 10
_OPEN_LEASES: set[TextIO] = set()
"""Keeps the service running for models whose client is no longer referenced."""


def local(data_dir: PathLike | None = None, workers: int | None = None) -> "Client":
    """Start a service on loopback, or attach to the one that owns `data_dir`.

    Data stays in `data_dir`, by default the user's data folder. There is one worker for each core
    unless `workers` is given. A service started here stops when its last client closes or dies.
    """
    folder = DataFolder(data_dir)
    with ExitStack() as stack:
        lease = stack.enter_context(folder.lease())
        process = None
        if (owner := folder.owner()) is None:
            process, owner = _start(folder, workers)
        stack.pop_all()
    _OPEN_LEASES.add(lease)

    def leave() -> None:
        _OPEN_LEASES.remove(lease)
        if folder.release(lease) and process is not None:
            with suppress(subprocess.TimeoutExpired):  # Another client has just attached.
                process.wait(_STOP_SECONDS)

    from arbormix.client import Client

    client = Client(*owner)
    client.on_close(leave)
    return client


def module_command(module: str, *arguments: str) -> list[str]:
    """A command that runs a module of Arbormix, whatever files the working folder holds."""
    return [sys.executable, "-P", "-m", module, *arguments]


def environment_with(settings: Mapping[str, object]) -> dict[str, str]:
    """This process's environment, with the settings that are not None."""
    given = {name: value for name, value in settings.items() if value is not None}
    return {**os.environ, **{f"ARBORMIX_{name.upper()}": str(given[name]) for name in given}}


def _start(folder: DataFolder, workers: int | None) -> tuple[subprocess.Popen[bytes], Owner]:
    private = {"host": "127.0.0.1", "port": 0, "scheduler": ""}  # Whatever the environment says.
    settings = {**private, "data_dir": folder.path, "workers": workers}
    read_end, write_end = os.pipe()
    with os.fdopen(read_end) as ready, folder.log.open("a+") as log:
        log_start = log.tell()
        with os.fdopen(write_end, "w"):
            process = subprocess.Popen(
                module_command("arbormix_service", f"--ready-fd={write_end}"),
                env=environment_with(settings),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[write_end],
                start_new_session=True,  # Ctrl-C in a notebook must not end the service.
            )
        threading.Thread(target=process.wait, daemon=True).start()
        import_module("arbormix.client")  # Slow, so done while the service starts.
        ready.read()
        if (owner := folder.owner()) is None:
            log.seek(log_start)
            cause = log.read().strip().removeprefix("arbormix: ")[-2000:]
            raise UnreachableError(f"the service did not start: {cause}")
    return process, owner
