"""The index's SQLite file: transactions that any thread or process may ask for."""

import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from sceneparts.errors import StorageError
from sceneparts.retrieve.store.schema import FIRST_FORMAT, FORMAT, add_functions, present_newest
from sceneparts.storage.kinds import INDEX, check_format, is_index, sqlite_uri, wrong_kind
from sceneparts.storage.reading import open_indexes
from sceneparts.storage.writing import scratch_beside

_PATIENCE_SECONDS = 120


class Database:
    """One connection, shared under a lock.

    It keeps SQLite's rollback journal rather than a write-ahead log: an index at rest is then one
    file, and it opens on read-only and network drives.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        if not is_index(path):
            raise wrong_kind(path, INDEX)
        self._uri = sqlite_uri(path.resolve(), "rw")
        self._opened_as, self._closed = path.absolute(), False
        self._connect()
        open_indexes[self] = status = path.stat()
        self._inode = status.st_ino

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker keeps what it was last sent, so a new file under the same name must pickle differently."""
        return type(self), (self._opened_as,), {"_inode": self._inode}

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()
            open_indexes.pop(self, None)

    def reading(self) -> AbstractContextManager[sqlite3.Connection]:
        """See one committed state. Inside another transaction, this joins it."""
        return self._transaction(writing=False)

    def writing(self) -> AbstractContextManager[sqlite3.Connection]:
        """Commit all of a change or none, after any other writer. An older format is migrated with it."""
        return self._transaction(writing=True)

    def damaged(self, detail: object) -> StorageError:
        return StorageError(f"{self.path} is damaged ({detail}); restore a copy or index the photos again.")

    @contextmanager
    def _transaction(self, writing: bool) -> Iterator[sqlite3.Connection]:
        if self._closed:
            raise StorageError(f"{self.path} has been closed; open it again.")
        if self._process != os.getpid():  # SQLite forbids using a connection across a fork.
            self._connect()
        with self._lock:
            if self._connection.in_transaction:
                yield self._connection
                return
            with _explained(self.path):
                self._connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
                with self._connection:
                    found = self._connection.execute("PRAGMA user_version").fetchone()[0]
                    check_format(self.path, found, FORMAT)
                    if found < 1:
                        raise self.damaged("it has no format")
                    present_newest(self._connection, found, writing)
                    yield self._connection

    def _connect(self) -> None:
        self._lock = threading.RLock()
        with _explained(self.path):
            self._connection = sqlite3.connect(
                self._uri, timeout=_PATIENCE_SECONDS, isolation_level=None, check_same_thread=False, uri=True
            )
            add_functions(self._connection)
            self._connection.execute("PRAGMA foreign_keys = ON")
            self._connection.execute("PRAGMA temp_store = MEMORY")
            self._connection.execute("PRAGMA secure_delete = ON")  # Else a removed name stays in the file.
        self._process = os.getpid()


def is_vacant(path: Path) -> bool:
    """Whether an index can be created here without overwriting anything."""
    return not path.exists() or (path.is_file() and path.stat().st_size == 0)


def create_database(path: Path, meta: Mapping[str, str | bytes]) -> None:
    """Make a whole index appear at once. If another process gets there first, its index stands."""
    with scratch_beside(path) as scratch:
        with _explained(path), closing(sqlite3.connect(scratch, isolation_level=None)) as sql:
            add_functions(sql)
            sql.executescript(FIRST_FORMAT)
            present_newest(sql, 1, writing=True)
            sql.executemany("INSERT INTO meta VALUES (?, ?, NULL)", meta.items())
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
    except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
        kind = getattr(error, "sqlite_errorname", "SQLITE_CORRUPT").split("_")[1]
        remedy = {
            "BUSY": "wait for the other program that is using it",
            "FULL": "free some space and run again to continue where this stopped",
            "IOERR": "check the drive and its free space, and run again to continue where this stopped",
            "READONLY": "make it and its folder writable",
            "CANTOPEN": "check the permissions and free space of its folder",
        }.get(kind, "it is damaged, so restore a copy or index the photos again")
        detail = "a row does not match its checksum" if "user-defined" in str(error) else error
        raise StorageError(f"Cannot use {path} ({detail}); {remedy}.") from error
