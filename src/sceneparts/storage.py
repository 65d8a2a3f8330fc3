"""Files that appear whole or not at all, what kind a file is, and arrays stored with a checksum.

Every command loads this as it starts, so NumPy is imported late.
"""

import errno
import filecmp
import hashlib
import io
import itertools
import json
import mimetypes
import os
import re
import secrets
import shutil
import sqlite3
import tempfile
import weakref
from collections.abc import Callable, Container, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from sceneparts.errors import InputError, StorageError

if TYPE_CHECKING:
    import numpy as np

_DESCRIPTION = "sceneparts.description"
_CHECKSUM = "sceneparts.sha256"
_HEAD_BYTES = 2**16
INDEX_ID = int.from_bytes(b"ScPt")

INDEX, MODEL, THUMBNAILS = "an index", "a model", "a model's thumbnails"
# A table's or a tensor's name near the start tells our files apart, even when the rest is damaged.
_MARKS = {
    THUMBNAILS: rb'\A.{9}[^\0]*"thumbnails\.jpegs":\{"dtype"',
    MODEL: rb'\A.{9}[^\0]*"sceneparts\.(sha256|description)":\{"dtype"',
    INDEX: rb"CREATE TABLE summaries",
}
_MAKERS = {INDEX: "index", MODEL: "train"}
_MEDIA = {"image": "a photo", "video": "a video", "text/csv": "a table"}

_temporary: set[Path] = set()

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


def check_replaceable(path: Path, kind: str, is_own: Callable[[Path], bool]) -> None:
    """An output replaces only an empty file or an earlier one of its `kind`, which `is_own` recognises."""
    check_writable(path)
    if path.exists() and path.stat().st_size and (is_index(path) or not is_own(path)):
        raise StorageError(
            f"{path} is not {kind}, and writing there would replace it; "
            "choose another name, or delete it first."
        )


@contextmanager
def scratch_beside(path: Path) -> Iterator[Path]:
    """Yield an unused name in the folder where `path` really lies, and leave nothing under it."""
    check_writable(path)
    target = path.resolve()
    scratch = target.with_name(f".{secrets.token_hex(6)}.partial{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with _removing(scratch):
            yield scratch
    except OSError as error:
        raise StorageError(
            f"Cannot write {path} ({error.strerror}); free space or choose another."
        ) from error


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


def copy_into(source: Path, folder: Path, claimed: Container[Path] = ()) -> Path:
    """Copy under the same name, or a numbered one if that is taken.

    An identical copy is reused, unless it is `claimed` as that of another source.
    """
    for number in itertools.count(1):
        target = folder / (source.name if number == 1 else f"{source.stem} ({number}){source.suffix}")
        if not target.exists() and not target.is_symlink():
            with replacing(target) as scratch:
                shutil.copyfile(source, scratch)
            with suppress(OSError):  # Some drives keep no times or permissions.
                shutil.copystat(source, target)
            break
        if target not in claimed and target.is_file() and filecmp.cmp(source, target, shallow=False):
            break
    return target


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A private folder for files that must have names. Others are safer in a `tempfile.TemporaryFile`."""
    with _removing(folder := Path(tempfile.gettempdir(), f"sceneparts-{secrets.token_hex(6)}")):
        folder.mkdir(mode=0o700)
        yield folder


def remove_temporary() -> None:
    """Delete every scratch file and temporary folder in use, for a process that is about to end."""
    for path in _temporary.copy():
        _remove(path)


@contextmanager
def _removing(path: Path) -> Iterator[None]:
    _temporary.add(path)
    try:
        yield
    finally:
        _remove(path)
        _temporary.discard(path)


def _remove(path: Path) -> None:
    shutil.rmtree(path, ignore_errors=True)
    for file in (path, Path(f"{path}-journal")):  # SQLite's, if this is a new index.
        with suppress(OSError):
            file.unlink()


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


def kind_of(path: Path) -> str | None:
    """Which of our own files this is or, before damage, was."""
    if is_index(path):
        return INDEX
    head = read_head(path)
    return next((kind for kind, mark in _MARKS.items() if re.search(mark, head, re.DOTALL)), None)


def check_kind(path: Path, *wanted: str) -> str:
    """Which of the `wanted` kinds a file is."""
    if (kind := kind_of(path)) is None or kind not in wanted:
        raise wrong_kind(path, *wanted)
    return kind


def wrong_kind(path: Path, *wanted: str) -> StorageError:
    """Say what a file is that will not open as `wanted`. Only one that may have been so is called damaged."""
    kind, suffix, names = kind_of(path), path.suffix.lower(), " or ".join(wanted)
    if kind in wanted or (kind is None and suffix in ("", *(f".{name.split()[-1]}" for name in wanted))):
        return StorageError(f"{path} is damaged or not {names}; check the path, or restore a copy.")
    media = mimetypes.guess_type(f"file{suffix}", strict=False)[0] or ""
    kind = kind or _MEDIA.get(media) or _MEDIA.get(media.partition("/")[0], f"a {suffix} file")
    makers = " or ".join(_MAKERS[name] for name in wanted)
    return StorageError(
        f"{path} is {kind}, not {names}; check the path, or make one with sceneparts {makers}."
    )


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
    return _read(path, _HEAD_BYTES)


def pack(description: Any, arrays: "Mapping[str, np.ndarray]") -> bytes:
    """A JSON description and named arrays as one safetensors document with a checksum."""
    import numpy as np
    import safetensors.numpy

    # safetensors would scramble an array that is not contiguous.
    tensors = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    tensors[_DESCRIPTION] = np.frombuffer(json.dumps(description).encode(), np.uint8)
    return safetensors.numpy.save({**tensors, _CHECKSUM: _checksum(tensors)})


def unpack(data: bytes) -> "tuple[Any, dict[str, np.ndarray]]":
    """Undo `pack`. Raises ValueError for anything else, or for a single changed byte."""
    import safetensors.numpy

    try:
        tensors = safetensors.numpy.load(data)
        stored = tensors.pop(_CHECKSUM)
    except (safetensors.SafetensorError, KeyError, TypeError) as error:
        raise ValueError("it is cut short or garbled") from error
    if stored.tolist() != _checksum(tensors).tolist():
        raise ValueError("its checksum does not match")
    return json.loads(tensors.pop(_DESCRIPTION).tobytes()), tensors


def read_packed(path: Path) -> "tuple[Any, dict[str, np.ndarray]]":
    try:
        return unpack(_read(path))
    except ValueError as error:
        raise StorageError(f"{path} is damaged ({error}); restore a copy or make it again.") from error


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


def _checksum(tensors: "Mapping[str, np.ndarray]") -> "np.ndarray":
    import numpy as np

    digest = hashlib.sha256()
    for name, array in sorted(tensors.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(array.reshape(-1).view(np.uint8).data)
    return np.frombuffer(digest.digest(), np.uint8)
