"""Telling our own files apart, and saying what a wrong one is."""

import mimetypes
import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path, PurePath
from urllib.parse import quote

from sceneparts.errors import StorageError
from sceneparts.storage.reading import read_bytes, read_head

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


def sqlite_uri(path: PurePath, mode: str) -> str:
    """`as_uri` would make a network drive's server the address's host, which SQLite refuses."""
    name = quote(os.fsencode(path.as_posix()), safe="/:")
    return f"file://{'' if name.startswith('/') else '/'}{name}?mode={mode}"


def is_index(path: Path) -> bool:
    """Whether a saved file is an index rather than a model. Only SQLite may look."""
    if not (path.is_file() and os.access(path, os.R_OK)):
        read_bytes(path, 0)  # Says why.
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


def check_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise StorageError(
            f"{path} has format {found}, but this sceneparts reads up to {newest}; upgrade sceneparts."
        )
