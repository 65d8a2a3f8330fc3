"""The index's SQLite file: its tables, and transactions that any thread or process may ask for."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

from sceneparts.errors import StorageError
from sceneparts.storage import check_format, is_index, scratch_beside

FORMAT = 1
_APPLICATION_ID = int.from_bytes(b"ScPt")
_PATIENCE_SECONDS = 120
_SCHEMA = f"""
PRAGMA page_size = 4096;
PRAGMA auto_vacuum = FULL;
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE meta (name TEXT PRIMARY KEY, value);
CREATE TABLE sources (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name BLOB UNIQUE, nearby BLOB, digest BLOB NOT NULL,
    size INTEGER NOT NULL, stamp TEXT NOT NULL, fps REAL, complete INTEGER NOT NULL
);
CREATE INDEX sources_by_digest ON sources (digest);
CREATE INDEX sources_by_nearby ON sources (nearby);
CREATE TABLE entries (
    id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL REFERENCES sources ON DELETE CASCADE,
    time REAL, width INTEGER NOT NULL, height INTEGER NOT NULL, x REAL, y REAL, geographic INTEGER
);
CREATE INDEX entries_by_source ON entries (source, time);
CREATE INDEX entries_by_position ON entries (geographic, y, x) WHERE geographic IS NOT NULL;
CREATE TABLE summaries (id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, data BLOB NOT NULL);
CREATE TABLE details (
    id INTEGER PRIMARY KEY REFERENCES entries ON DELETE CASCADE, boxes BLOB NOT NULL, codes BLOB
);
CREATE TABLE surveyed (
    name BLOB PRIMARY KEY, x REAL NOT NULL, y REAL NOT NULL, geographic INTEGER NOT NULL
) WITHOUT ROWID;
INSERT INTO meta VALUES ('removals', 0);
CREATE TRIGGER count_removals AFTER DELETE ON entries BEGIN
    UPDATE meta SET value = value + 1 WHERE name = 'removals';
END;
"""


class Database:
    """One connection, shared under a lock.

    It keeps SQLite's rollback journal rather than a write-ahead log: an index at rest is then one
    file, and it opens on read-only and network drives.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not is_index(path):
            raise self._foreign()
        self._uri = f"{path.resolve().as_uri()}?mode=rw"
        self._opened_as, self._closed = path.absolute(), False
        self._connect()
        with self.reading() as sql:
            application, self.format = (
                sql.execute(f"PRAGMA {name}").fetchone()[0] for name in ("application_id", "user_version")
            )
        try:
            if application != _APPLICATION_ID:
                raise self._foreign()
            check_format(path, self.format, FORMAT)
        except StorageError:
            self.close()
            raise

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return type(self), (self._opened_as,)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """See one committed state. Inside another transaction, this joins it."""
        with self._transaction("BEGIN") as sql:
            yield sql

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Commit all of a change or none, after waiting for any other writer."""
        with self._transaction("BEGIN IMMEDIATE") as sql:
            yield sql

    def damaged(self, detail: object) -> StorageError:
        return StorageError(f"{self.path} is damaged ({detail}); restore a copy or index the photos again.")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise StorageError(f"{self.path} has been closed; open it again.")
        if self._process != os.getpid():  # SQLite forbids using a connection across a fork.
            self._connect()
        with self._lock:
            if self._connection.in_transaction:
                yield self._connection
                return
            with _explained(self.path):
                self._connection.execute(begin)
                with self._connection:
                    yield self._connection

    def _connect(self) -> None:
        self._lock = threading.RLock()
        with _explained(self.path):
            self._connection = sqlite3.connect(
                self._uri, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA secure_delete = ON")  # Else a removed name stays in the file.
        self._process = os.getpid()

    def _foreign(self) -> StorageError:
        return StorageError(
            f"{self.path} is damaged or not a sceneparts index; check the path, or choose another."
        )


def is_vacant(path: Path) -> bool:
    """Whether an index can be created here without overwriting anything."""
    return not path.exists() or (path.is_file() and path.stat().st_size == 0)


def create_database(path: Path, meta: Mapping[str, str | bytes]) -> None:
    """Make a whole index appear at once. If another process gets there first, its index stands."""
    with scratch_beside(path) as scratch:
        with _explained(path), closing(sqlite3.connect(scratch, isolation_level=None)) as sql:
            sql.executescript(_SCHEMA)
            sql.executemany("INSERT INTO meta VALUES (?, ?)", meta.items())
            sql.commit()
        target = path.resolve()
        try:
            os.link(scratch, target)  # Unlike a rename, this never overwrites.
        except OSError:  # The name is taken, or this file system has no links.
            if is_vacant(target):
                scratch.replace(target)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        kind = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").split("_")[1]
        remedy = {
            "BUSY": "wait for the other program that is using it",
            "FULL": "free some space and run again to continue where this stopped",
            "IOERR": "check the drive and its free space, and run again to continue where this stopped",
            "READONLY": "make it and its folder writable",
            "CANTOPEN": "check the permissions and free space of its folder",
        }.get(kind, "it is damaged, so restore a copy or index the photos again")
        raise StorageError(f"Cannot use {path} ({error}); {remedy}.") from error
