"""Indexed photos as JPEG. Recent small ones are kept in memory, since a large file is slow to decode."""

from dataclasses import dataclass, field
from functools import lru_cache

from sceneparts.images import Photo, decode
from sceneparts.images.thumbnails import to_jpeg
from sceneparts.retrieve.store.sources import Entry

TILE_PIXELS, LARGE_PIXELS = 120_000, 2_000_000
_KEPT = 2000


@dataclass(frozen=True)
class _Picture:
    digest: bytes
    time: float | None
    pixels: int
    photo: Photo = field(compare=False)

    def jpeg(self) -> bytes:
        return to_jpeg(decode(self.photo, self.pixels).rgb)


_remembered = lru_cache(_KEPT)(_Picture.jpeg)


def entry_jpeg(entry: Entry, photo: Photo, pixels: int) -> bytes:
    picture = _Picture(entry.source.digest, entry.time, pixels, photo)
    return _remembered(picture) if pixels <= TILE_PIXELS else picture.jpeg()
