"""The SQLite catalogue of datasets, jobs and models. A row is what commits stored files.

Files that have no row yet, or no longer, are listed as debris. Only debris is ever removed, so a
catalogue that was lost or restored from an old backup costs no files.
"""

import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic

from arbormix.errors import NotFoundError, StorageError
from arbormix.schemas import DatasetRecord, JobRecord, ModelRecord, Page, RecordT
from arbormix_worker.storage.groups import check_format, remove

logger = logging.getLogger(__name__)

CATALOGUE_VERSION = 1

_STRAGGLER_SECONDS = 3600
"""How long an abandoned task might still write to its URL."""

_SHELF_COLUMNS = """
    position INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    key TEXT UNIQUE,
    record TEXT NOT NULL
"""
_SCHEMA = f"""
    BEGIN;
    CREATE TABLE datasets ({_SHELF_COLUMNS});
    CREATE TABLE jobs ({_SHELF_COLUMNS});
    CREATE TABLE models ({_SHELF_COLUMNS});
    CREATE TABLE debris (path TEXT PRIMARY KEY, since REAL NOT NULL);
    PRAGMA user_version = {CATALOGUE_VERSION};
    COMMIT;
"""


def fresh_id() -> str:
    return secrets.token_hex(8)


class Catalogue:
    """Threads may share it. Its methods block."""

    def __init__(self, path: Path, store: str) -> None:
        self.store = store
        self._lock = threading.RLock()
        self._in_progress: set[str] = set()
        path.touch(0o600)
        self._database = sqlite3.connect(path, check_same_thread=False)
        with self.transaction() as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            check_format("the catalogue", version, CATALOGUE_VERSION)
            database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
            if version == 0:
                database.executescript(_SCHEMA)
        self.datasets = Shelf(self, "dataset", DatasetRecord)
        self.jobs = Shelf(self, "job", JobRecord)
        self.models = Shelf(self, "model", ModelRecord)

    def close(self) -> None:
        with self._lock:
            self._database.close()

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with self._lock, self._database:
                yield self._database
        except sqlite3.DatabaseError as error:
            raise StorageError(f"the catalogue cannot be used: {error}") from error

    @contextmanager
    def provisional(self, path: str) -> Iterator[None]:
        """Treat `path` as debris unless a transaction within the block calls `keep`."""
        self._in_progress.add(path)
        try:
            with self.transaction():
                self.condemn(path)
            yield
        finally:
            self._in_progress.remove(path)
            self.sweep(path)

    def condemn(self, path: str) -> None:
        """Within a transaction, list a path in the store as debris."""
        self._database.execute("REPLACE INTO debris VALUES (?, ?)", (path, time.time()))

    def keep(self, path: str) -> None:
        """Within a transaction, take a path off the list of debris."""
        self._database.execute("DELETE FROM debris WHERE path = ?", (path,))

    def sweep(self, pattern: str = "*") -> None:
        """Remove debris. What cannot be removed now stays listed for the next sweep."""
        try:
            with self.transaction() as database:
                # Copied under the lock, lest a path be committed between the two looks.
                busy = set(self._in_progress)
                rows = database.execute("SELECT * FROM debris WHERE path GLOB ?", (pattern,))
                debris = [(path, since) for path, since in rows if path not in busy]
            for path, since in debris:
                remove(f"{self.store}/{path}")
                if since < time.time() - _STRAGGLER_SECONDS:
                    with self.transaction():
                        self.keep(path)
        except StorageError as error:
            logger.warning("debris is left for later: %s", error)


class Shelf(Generic[RecordT]):
    """The records of one kind, each with a place in the store for its files."""

    def __init__(self, catalogue: Catalogue, noun: str, schema: type[RecordT]) -> None:
        self._catalogue = catalogue
        self._noun = noun
        self._table = f"{noun}s"
        self._schema = schema

    def __len__(self) -> int:
        with self._catalogue.transaction() as database:
            return int(database.execute(f"SELECT count(*) FROM {self._table}").fetchone()[0])

    def url(self, id: str) -> str:
        return f"{self._catalogue.store}/{self._path(id)}"

    def get(self, id: str) -> RecordT:
        for _, record in self._select("id = ?", id):
            return record
        raise NotFoundError(f"no {self._noun} has the id {id[:64]!r}")

    def made_with(self, key: str | None) -> RecordT | None:
        """The record that an earlier request with this idempotency key made."""
        return next((record for _, record in self._select("key = ?", key)), None)

    def having(self, field: str, value: str) -> list[RecordT]:
        rows = self._select("json_extract(record, ?) = ? ORDER BY position", f"$.{field}", value)
        return [record for _, record in rows]

    def page(self, after: int, limit: int) -> Page[RecordT]:
        rows = self._select("position > ? ORDER BY position LIMIT ?", after, limit + 1)
        items = [record for _, record in rows[:limit]]
        return Page(items=items, next=rows[limit - 1][0] if len(rows) > limit else None)

    def create(self, write: Callable[[str, str], RecordT], key: str | None = None) -> RecordT:
        """Call `write(id, url)` with a fresh id, and commit the record that it gives."""
        if earlier := self.made_with(key):
            return earlier
        id = fresh_id()
        with self._catalogue.provisional(self._path(id)):
            return self.add(write(id, self.url(id)), key)

    def add(self, record: RecordT, key: str | None = None) -> RecordT:
        """Commit a record, unless another with this key came first. Gives the one that stands."""
        with self._catalogue.transaction() as database:
            if earlier := self.made_with(key):
                return earlier
            row = (record.id, key, record.model_dump_json())
            database.execute(f"INSERT INTO {self._table} (id, key, record) VALUES (?, ?, ?)", row)
            self._catalogue.keep(self._path(record.id))
        return record

    def retire(self, record: RecordT) -> None:
        """Replace a record with its last version, and remove its files."""
        statement = f"UPDATE {self._table} SET record = ? WHERE id = ?"
        self._drop_files(record.id, statement, record.model_dump_json(), record.id)

    def delete(self, id: str) -> None:
        self.get(id)
        self._drop_files(id, f"DELETE FROM {self._table} WHERE id = ?", id)

    def _drop_files(self, id: str, statement: str, *values: str) -> None:
        with self._catalogue.transaction() as database:
            database.execute(statement, values)
            self._catalogue.condemn(self._path(id))
        self._catalogue.sweep(self._path(id))

    def _path(self, id: str) -> str:
        return f"{self._table}/{id}"

    def _select(self, condition: str, *values: object) -> list[tuple[int, RecordT]]:
        query = f"SELECT position, record FROM {self._table} WHERE {condition}"
        with self._catalogue.transaction() as database:
            rows = database.execute(query, values).fetchall()
        return [(position, self._schema.model_validate_json(text)) for position, text in rows]
