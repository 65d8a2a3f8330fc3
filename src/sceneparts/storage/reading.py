"""Opening the files that users name."""

import errno
import io
import os
import weakref
from pathlib import Path

from sceneparts.errors import InputError, StorageError

_HEAD_BYTES = 2**16

open_indexes: weakref.WeakKeyDictionary[object, os.stat_result] = weakref.WeakKeyDictionary()
"""The file behind each connection. Closing any other descriptor of it would cancel the process's locks."""


def open_file(path: Path) -> io.BufferedReader:
    """Open any file that a user names, unless it is an index in use."""
    status = path.stat()
    if any(os.path.samestat(status, held) for held in open_indexes.copy().values()):
        raise OSError(errno.EBUSY, "It is an index", str(path))
    return path.open("rb")


def read_text(path: Path) -> str:
    try:
        with io.TextIOWrapper(open_file(path), "utf-8-sig", "surrogateescape") as file:
            return file.read()
    except OSError as error:
        raise InputError(f"Cannot open {path} ({error.strerror}); check the path.") from error


def read_head(path: Path) -> bytes:
    """Enough of a file to tell its kind."""
    return read_bytes(path, _HEAD_BYTES)


def read_bytes(path: Path, count: int = -1) -> bytes:
    try:
        with open_file(path) as file:
            return file.read(count)
    except OSError as error:
        raise StorageError(f"Cannot open {path} ({error.strerror}); check the path.") from error
