"""Temporary files for what the stages of one long job would each compute again, such as a decoded photo."""

import hashlib
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from shutil import disk_usage

from safetensors.numpy import load_file, save

from sceneparts.errors import StorageError
from sceneparts.runtime.cache import Arrays
from sceneparts.storage import replacing

_SHARE_OF_FREE_SPACE = 0.25


@dataclass(frozen=True)
class _Spool:
    """It takes no more once the disk is down to `reserve` bytes, which the job may need for other files."""

    folder: Path
    reserve: float

    def path(self, key: object) -> Path:
        return self.folder / hashlib.sha256(ascii(key).encode()).hexdigest()


_current: ContextVar[_Spool | None] = ContextVar("spool", default=None)


@contextmanager
def spooling() -> Iterator[None]:
    """Outside this block, and on a cluster's workers, nothing is kept."""
    with tempfile.TemporaryDirectory(prefix="sceneparts-") as folder:
        reserve = (1 - _SHARE_OF_FREE_SPACE) * disk_usage(folder).free
        outer = _current.set(_current.get() or _Spool(Path(folder), reserve))
        try:
            yield
        finally:
            _current.reset(outer)


def keep(key: object, arrays: Arrays) -> None:
    """The arrays must be contiguous. What there is no room for is computed again."""
    if (spool := _current.get()) and disk_usage(spool.folder).free > spool.reserve:
        with suppress(StorageError), replacing(spool.path(key)) as scratch:
            scratch.write_bytes(save(arrays))


def recall(key: object) -> Arrays | None:
    spool = _current.get()
    return load_file(path) if spool and (path := spool.path(key)).exists() else None
