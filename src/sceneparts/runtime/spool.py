"""A temporary file for what the stages of one long job would each compute again, such as a decoded photo."""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from io import SEEK_END
from shutil import disk_usage
from typing import IO

from safetensors.numpy import load, save

from sceneparts.runtime.cache import Arrays

_SHARE_OF_FREE_SPACE = 0.25


class _Spool:
    """Entries end to end in a file with no name, which the system removes however the process ends."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._lock = file, threading.Lock()
        self._spans: dict[str, tuple[int, int]] = {}
        self._reserve = (1 - _SHARE_OF_FREE_SPACE) * disk_usage(tempfile.gettempdir()).free

    def has_room(self) -> bool:
        """The job may need the rest of the disk for other files."""
        return disk_usage(tempfile.gettempdir()).free > self._reserve

    def write(self, key: str, data: bytes) -> None:
        with self._lock, suppress(OSError):
            start = self._file.seek(0, SEEK_END)
            if self._file.write(data) == len(data):
                self._spans[key] = start, len(data)

    def read(self, key: str) -> bytes | None:
        if key not in self._spans:
            return None
        start, size = self._spans[key]
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


_current: ContextVar[_Spool | None] = ContextVar("spool", default=None)


@contextmanager
def spooling() -> Iterator[None]:
    """Outside this block, and on a cluster's workers, nothing is kept."""
    with tempfile.TemporaryFile(prefix="sceneparts-", buffering=0) as file:
        outer = _current.set(_current.get() or _Spool(file))
        try:
            yield
        finally:
            _current.reset(outer)


def keep(key: object, arrays: Arrays) -> None:
    """The arrays must be contiguous. What there is no room for is computed again."""
    if (spool := _current.get()) and spool.has_room():
        spool.write(ascii(key), save(arrays))


def recall(key: object) -> Arrays | None:
    spool = _current.get()
    return load(data) if spool and (data := spool.read(ascii(key))) else None
