"""Pictures compressed for a page, each once, so that together they fit a budget of bytes."""

import base64
import hashlib
import io
import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from PIL import Image

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images import Photo, decode
from sceneparts.runtime.execution import Run

PHOTO_BYTES = 12_000_000
"""Shared among a page's photos. Base64 adds a third."""

_LEAST_BYTES = 1_500
_MOST_PIXELS = 400_000
_PIXELS_PER_BYTE = 9
_LONGEST_SIDE = 2048


@dataclass(frozen=True, eq=False)
class PageImage:
    """A WebP picture that is stretched over `size`, the width and height in which its boxes are given.

    One with an `address` has no data: the web app fetches it from there once it is in view.
    """

    data: bytes
    size: tuple[int, int]
    address: str = ""

    @classmethod
    def of(
        cls, pixels: np.ndarray, size: tuple[int, int] | None = None, limit: float = math.inf
    ) -> "PageImage":
        """Compress uint8 pixels, and shrink them until they take `limit` bytes at most."""
        image = Image.fromarray(pixels)
        size, limit = size or image.size, max(limit, _LEAST_BYTES)
        image = _shrunk(image, _LONGEST_SIDE / max(image.size))
        while len(data := _webp(image, quality=78)) > limit:
            image = _shrunk(image, 0.95 * math.sqrt(limit / len(data)))
        return cls(data, size)

    @classmethod
    def exact(cls, pixels: np.ndarray, size: tuple[int, int]) -> "PageImage":
        return cls(_webp(Image.fromarray(pixels), lossless=True), size)

    @cached_property
    def name(self) -> str:
        """The same for equal images, so that pieces of different pages can share a document."""
        return f"p{hashlib.sha256(repr(self.size).encode() + self.data).hexdigest()[:10]}"

    @property
    def uri(self) -> str:
        return data_uri(self.data, "image/webp")

    def image(self) -> Image.Image:
        return Image.open(io.BytesIO(self.data), formats=["WEBP"])


class PagePhotos:
    """The images of some photos. The more there are, the smaller each is."""

    def __init__(
        self, photos: Iterable[Photo | None], run: Run, share: float = 1, pixels: int = _MOST_PIXELS
    ) -> None:
        """`share` is how much of the budget they may take, and `pixels` the most that any one has."""
        distinct = {_key(photo): photo for photo in photos if photo is not None}
        compressing = partial(_compressed, share * PHOTO_BYTES / max(len(distinct), 1), pixels)
        self._images = dict(zip(distinct, run.map(compressing, distinct.values(), "Drawing"), strict=True))

    def __getitem__(self, photo: Photo | None) -> PageImage | None:
        """None for a photo that is out of reach or unreadable."""
        return None if photo is None else self._images[_key(photo)]


def data_uri(data: bytes, media_type: str) -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _compressed(limit: float, pixels: int, photo: Photo) -> PageImage | None:
    try:
        picture = decode(photo, int(min(max(limit, _LEAST_BYTES) * _PIXELS_PER_BYTE, pixels)))
    except UnreadablePhotoError:
        return None
    return PageImage.of(picture.rgb, picture.original_size, limit)


def _key(photo: Photo) -> Hashable:
    source = photo.source.absolute() if isinstance(photo.source, Path) else id(photo.source)
    return source, photo.time, photo.mirrored


def _shrunk(image: Image.Image, factor: float) -> Image.Image:
    """Pillow's `thumbnail` can leave a thin picture with no rows."""
    width, height = (max(int(side * factor), 1) for side in image.size)
    return image.resize((width, height)) if factor < 1 else image


def _webp(image: Image.Image, **options: int) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "WEBP", method=2, **options)
    return buffer.getvalue()
