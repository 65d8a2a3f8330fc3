"""Files that appear whole or not at all, and arrays stored with a version and a checksum."""

import errno
import hashlib
import io
import json
import os
import re
import secrets
import sqlite3
import weakref
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path, PurePath
from typing import Any
from urllib.parse import quote

import numpy as np
import safetensors
import safetensors.numpy

from sceneparts.errors import InputError, StorageError

_DESCRIPTION = "sceneparts.description"
_CHECKSUM = "sceneparts.sha256"
_HEAD_BYTES = 2**16
INDEX_ID = int.from_bytes(b"ScPt")

open_indexes: weakref.WeakKeyDictionary[object, os.stat_result] = weakref.WeakKeyDictionary()
"""The file behind each connection. Closing any other descriptor of it would cancel the process's locks."""


def check_writable(path: Path) -> None:
    """Refuse a destination before the long work that would fill it."""
    if path.is_dir():
        raise StorageError(f"{path} is a folder; give the name of a file to write.")
    if os.path.lexists(path) and not path.is_file():
        raise StorageError(f"{path} is a device, a pipe or a dead link; give the name of a file to write.")
    folder = next(parent for parent in path.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise StorageError(f"Cannot write {path} because {folder} is not a writable folder; choose another.")


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Yield an unused name in the folder where `path` really lies, and leave nothing under it."""
    check_writable(path)
    target = path.resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        yield scratch
    except OSError as error:
        raise StorageError(
            f"Cannot write {path} ({error.strerror}); free space or choose another."
        ) from error
    finally:
        scratch.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` only if the block succeeds."""
    with scratch_beside(path) as scratch:
        yield scratch
        with scratch.open("r+b") as file:
            os.fsync(file.fileno())
        if path.exists():
            scratch.chmod(path.stat().st_mode)
        scratch.replace(path.resolve())


def sqlite_uri(path: PurePath, mode: str) -> str:
    """`as_uri` would make a network drive's server the address's host, which SQLite refuses."""
    name = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{'' if name.startswith('/') else '/'}{name}?mode={mode}"


def is_index(path: Path) -> bool:
    """Whether a saved file is an index rather than a model. Only SQLite may look."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        _read(path, 0)  # Says why.
        return False
    try:
        with closing(sqlite3.connect(sqlite_uri(path.resolve(), "ro"), timeout=0, uri=True)) as sql:
            return sql.execute("PRAGMA application_id").fetchone() == (INDEX_ID,)
    except sqlite3.DatabaseError as error:  # It may be busy, damaged, or due for a rollback.
        return error.sqlite_errorname != "SQLITE_NOTADB"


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


def is_packed(path: Path) -> bool:
    """Whether a file begins as `pack` begins one, even if the rest is damaged."""
    return f'"{_CHECKSUM}":{{"dtype"'.encode() in _read(path, _HEAD_BYTES)


def is_text(path: Path) -> bool:
    """Photos, videos, models and indexes have a control byte near their start, or else PPM's header."""
    return not is_index(path) and not re.search(
        rb"[\0-\x08\x0e-\x1f]|\AP[1-7fF]\s+[#\d]", _read(path, _HEAD_BYTES)
    )


def pack(description: Any, arrays: Mapping[str, np.ndarray]) -> bytes:
    """A JSON description and named arrays as one safetensors document with a checksum."""
    # safetensors would scramble an array that is not contiguous.
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    tensors[_DESCRIPTION] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    return safetensors.numpy.save({**tensors, _CHECKSUM: _checksum(tensors)})


def unpack(data: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    """Undo `pack`. Raises ValueError for anything else, or for a single changed byte."""
    try:
        tensors = safetensors.numpy.load(data)
        stored = tensors.pop(_CHECKSUM)
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError("it is cut short or not of this kind") from error
    if not np.array_equal(stored, _checksum(tensors)):
        raise ValueError("its checksum does not match")
    return json.loads(tensors.pop(_DESCRIPTION).tobytes()), tensors


def read_packed(path: Path, kind: str) -> tuple[Any, dict[str, np.ndarray]]:
    try:
        return unpack(_read(path))
    except ValueError as error:
        raise StorageError(
            f"{path} is damaged or not a sceneparts {kind} ({error}); restore a copy or make it again."
        ) from error


def check_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise StorageError(
            f"{path} has format {found}, but this sceneparts reads up to {newest}; upgrade sceneparts."
        )


def _read(path: Path, count: int = -1) -> bytes:
    try:
        with open_file(path) as file:
            return file.read(count)
    except OSError as error:
        raise StorageError(f"Cannot open {path} ({error.strerror}); check the path.") from error


def _checksum(tensors: Mapping[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256()
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)
