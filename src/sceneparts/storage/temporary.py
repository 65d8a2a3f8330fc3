"""Scratch files and folders, which a process that is told to end still removes."""

import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_temporary: set[Path] = set()


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A private folder for files that must have names. Others are safer in a `tempfile.TemporaryFile`."""
    with removing(folder := Path(tempfile.gettempdir(), f"sceneparts-{secrets.token_hex(6)}")):
        folder.mkdir(mode=0o700)
        yield folder


def remove_temporary() -> None:
    """Delete every scratch file and temporary folder in use, for a process that is about to end."""
    for path in _temporary.copy():
        _remove(path)


@contextmanager
def removing(path: Path) -> Iterator[None]:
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
