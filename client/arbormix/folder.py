"""The data folder: its files, and the locks through which a service and local clients share it.

The kernel drops a lock when its holder dies, so none of this goes stale.
"""

import fcntl
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple, TextIO

import platformdirs

from arbormix.errors import ConflictError

PathLike = str | os.PathLike[str]


class Owner(NamedTuple):
    """`token` is None if the service was given one, which is then kept off the disk."""

    url: str
    token: str | None


class DataFolder:
    """By default ARBORMIX_DATA_DIR, or else the user's data folder."""

    def __init__(self, path: PathLike | None = None) -> None:
        path = path or os.environ.get("ARBORMIX_DATA_DIR") or platformdirs.user_data_dir("arbormix")
        self.path = Path(path).expanduser().resolve()
        self.catalogue = self.path / "catalogue.sqlite"
        self.store = self.path / "store"
        self.spool = self.path / "requests.tmp"
        self.token = self.path / "token"
        self.cluster_key = self.path / "cluster.pem"
        self.log = self.path / "service.log"

    def _make_token(self) -> str:
        """The folder's token, made at the first call."""
        if not self.token.exists() or not self.token.read_text().strip():
            write_secret(self.token, secrets.token_urlsafe(32))
        return self.token.read_text().strip()

    @contextmanager
    def owned(self, url: str, *, own_token: bool) -> Iterator[str | None]:
        """Be the folder's one service, to be found at `url`. Gives the folder's token if asked."""
        with self._open("service.lock") as file:
            with self._alone():
                if not _try_lock(file):
                    owner = Owner(*json.load(file))
                    raise ConflictError(f"the service at {owner.url} already owns {self.path}")
                token = self._make_token() if own_token else None
                file.truncate()
                print(json.dumps(Owner(url, token)), file=file, flush=True)
            yield token

    def owner(self) -> Owner | None:
        """The service that owns the folder, if one does."""
        if not (self.path / "service.lock").exists():
            return None
        with self._alone(), self._open("service.lock") as file:
            return None if _try_lock(file) else Owner(*json.load(file))

    def lease(self) -> TextIO:
        """While this file is open, a service that `local()` started keeps running."""
        file = self._open("clients.lock")
        fcntl.flock(file, fcntl.LOCK_SH)
        return file

    def release(self, lease: TextIO) -> bool:
        """End a lease, and say whether it was the last."""
        with lease:
            return _try_lock(lease)

    def wait_until_unused(self) -> None:
        """Wait for the last lease to end. New ones then wait until this process has exited."""
        with self._open("clients.lock") as file:
            fcntl.flock(os.dup(file.fileno()), fcntl.LOCK_EX)

    @contextmanager
    def _alone(self) -> Iterator[None]:
        with self._open("turn.lock") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield

    def _open(self, name: str) -> TextIO:
        self.path.mkdir(0o700, parents=True, exist_ok=True)
        return os.fdopen(os.open(self.path / name, os.O_RDWR | os.O_CREAT, 0o600), "r+")


def write_secret(path: Path, text: str) -> None:
    """Write a file that only its owner can read, and that nobody sees half written."""
    draft = path.with_name(f"{path.name}.{secrets.token_hex(4)}")
    draft.touch(0o600, exist_ok=False)
    draft.write_text(text)
    draft.replace(path)


def _try_lock(file: TextIO) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
