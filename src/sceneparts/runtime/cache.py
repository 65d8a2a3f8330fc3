"""Finished stages kept on disk, so that an interrupted run resumes where it stopped."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from sceneparts.errors import StorageError
from sceneparts.storage.packing import pack, unpack
from sceneparts.storage.writing import replacing

Arrays = dict[str, np.ndarray]

_ENTRY_NAME = re.compile(r"([0-9a-f]{64}|\.[0-9a-f]+\.partial)\.stage")


@dataclass(frozen=True)
class Cache:
    """Past `limit` bytes, the entries used longest ago go. With no folder, nothing is kept."""

    folder: Path | None = None
    limit: int = 2 * 2**30

    @classmethod
    def of_user(cls) -> "Cache":
        return cls(Path(os.environ.get("SCENEPARTS_CACHE") or platformdirs.user_cache_dir("sceneparts")))

    def remember(self, key: object, compute: Callable[[], Arrays]) -> Arrays:
        """The result of `compute`. The repr of `key` must hold all the content and settings behind it."""
        if (arrays := self.recall(key)) is None:
            self.keep(key, arrays := compute())
        return arrays

    def recall(self, key: object) -> Arrays | None:
        # A cache that is damaged, full or read-only costs time and nothing else.
        if self.folder is not None:
            with suppress(OSError, ValueError):
                _, arrays = unpack((path := self.folder / _entry_name(key)).read_bytes())
                os.utime(path)
                return arrays
        return None

    def keep(self, key: object, arrays: Arrays) -> None:
        if self.folder is not None:
            with suppress(OSError, StorageError):
                self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                with replacing(self.folder / _entry_name(key)) as scratch:
                    scratch.write_bytes(pack(None, arrays))
                self.trim(self.limit)

    def trim(self, limit: int) -> int:
        """Delete entries, and no other file, until at most `limit` bytes remain. Returns the bytes freed."""
        paths = self.folder.glob("*.stage") if self.folder else ()
        entries = [(path.stat(), path) for path in paths if _ENTRY_NAME.fullmatch(path.name)]
        total = freed = 0
        for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
            total += status.st_size
            if total > limit:
                path.unlink(missing_ok=True)
                freed += status.st_size
        return freed


def _entry_name(key: object) -> str:
    return f"{hashlib.sha256(source_digest() + ascii(key).encode()).hexdigest()}.stage"


@cache
def source_digest() -> bytes:
    """Changed code may compute something else from the same settings."""
    digest = hashlib.sha256()
    for path in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.digest()
