"""Temporary files for what the stages of one long job would each compute again, such as a decoded photo."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from safetensors.numpy import load_file, save

from sceneparts.cache import Arrays
from sceneparts.errors import StorageError
from sceneparts.storage import replacing

_folder: ContextVar[Path | None] = ContextVar("spool", default=None)


@contextmanager
def spooling() -> Iterator[None]:
    """Outside this block, and on a cluster's workers, nothing is kept."""
    with tempfile.TemporaryDirectory(prefix="sceneparts-") as folder:
        outer = _folder.set(_folder.get() or Path(folder))
        try:
            yield
        finally:
            _folder.reset(outer)


def keep(key: object, arrays: Arrays) -> None:
    """The arrays must be contiguous. A full disk costs time and nothing else."""
    if path := _path(key):
        with suppress(OSError, StorageError), replacing(path) as scratch:
            scratch.write_bytes(save(arrays))


def recall(key: object) -> Arrays | None:
    return load_file(path) if (path := _path(key)) and path.exists() else None


def _path(key: object) -> Path | None:
    return (folder := _folder.get()) and folder / hashlib.sha256(ascii(key).encode()).hexdigest()
