"""What entries come from (a photo, a video or an array), and finding a file again after a move."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images import Photo, as_photo
from sceneparts.images.positions import Position
from sceneparts.images.sidecars import sidecar_state
from sceneparts.images.spelling import absolute


@dataclass(frozen=True, slots=True)
class Source:
    """`name` is a file's absolute path or an array's key, and `relative` a file's path from the index.

    `stamp` changes whenever a file may have. A video has an `fps`, and is not `complete` until its
    last frame is in. `given` orders those that were named one by one or added from Python; a new
    one's is True. `examined` is the state of a file's sidecars when its capture was read, if it has been.
    """

    name: str | None
    relative: str | None
    digest: bytes
    size: int = 0
    stamp: str = ""
    fps: float | None = None
    complete: bool = True
    given: int | None = None
    examined: str | None = None
    id: int = 0

    @staticmethod
    def of_file(path: Path, home: Path, fps: float | None = None) -> "Source":
        size, stamp = file_state(path)  # Before the digest, so that an edit during it shows next time.
        name = absolute(path)
        digest, sidecars = bytes.fromhex(as_photo(path).digest), sidecar_state(path)
        return Source(name, relative_to(name, home), digest, size, stamp, fps, fps is None, None, sidecars)

    @property
    def is_file(self) -> bool:
        return self.relative is not None

    def places(self, home: Path) -> list[str]:
        """Where the file is if it moved together with the index, and if it did not."""
        if self.name is None or self.relative is None:
            return []
        return list(dict.fromkeys([absolute(home / self.relative), self.name]))

    def location(self, home: Path) -> str:
        """Where the file has moved to with the index, if it lies there; else its name, or an array's key."""
        places = self.places(home)
        return places[0] if len(places) > 1 and self.lies_at(places[0]) else self.name or ""

    def lies_at(self, place: str) -> bool:
        """Whether that file holds this content. It is read only if its stamp leaves that open."""
        size, stamp = file_state(Path(place))
        # Moving or copying a file keeps its modification time at best.
        known = stamp == self.stamp or (place != self.name and stamp.split()[:1] == self.stamp.split()[:1])
        with suppress(UnreadablePhotoError):
            return size == self.size and (known or _digest(place, stamp) == self.digest)
        return False


@dataclass(frozen=True)
class Entry:
    """One indexed photo or frame. `image` is its absolute path or key, and `size` its width and height.

    `taken` is the time of capture, and `origin` says where the position came from.
    """

    id: int
    image: str
    time: float | None
    position: Position | None
    size: tuple[int, int]
    source: Source = field(repr=False)
    taken: datetime | None
    origin: str | None

    @property
    def is_file(self) -> bool:
        return self.source.is_file

    @property
    def available(self) -> bool:
        """Whether its file is in reach and unchanged. An array's pixels are not kept, so it never is."""
        return self.is_file and self.source.lies_at(self.image)

    @property
    def photo(self) -> Photo | None:
        """What `images.decode` needs to show it, while it is available."""
        return Photo(Path(self.image), self.image, self.time) if self.available else None


def unnamed(entry_id: int) -> str:
    """What an array that was given no key is called."""
    return f"image {entry_id}"


def relative_to(name: str, folder: Path) -> str:
    try:
        return os.path.relpath(name, folder).replace(os.sep, "/")
    except ValueError:  # Another drive on Windows.
        return name


def file_state(path: Path) -> tuple[int, str]:
    """A file's size, or −1 if it is out of reach, and its stamp."""
    try:
        status = path.stat()
    except OSError:
        return -1, ""
    # The change time also shows edits by tools that put the modification time back.
    return status.st_size, f"{status.st_mtime_ns} {status.st_ctime_ns}"


@lru_cache(maxsize=256)
def _digest(name: str, _stamp: str) -> bytes:
    """Remembered for as long as the stamp holds, since all the frames of a video ask for it."""
    return bytes.fromhex(as_photo(name).digest)


class RealNames:
    """Gives paths with the links among their folders followed, asking the system once for each folder."""

    def __init__(self) -> None:
        self._real = cache(os.path.realpath)

    def __call__(self, name: str) -> str:
        folder, file = os.path.split(name)
        return f"{self._real(folder).rstrip(os.sep)}{os.sep}{file}"
