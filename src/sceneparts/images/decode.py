"""Turning a `Photo` into pixels at the size that a stage works on."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar, cast

import cv2
import numpy as np
import pillow_heif
from PIL import Image, PngImagePlugin, UnidentifiedImageError

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images.photo import Photo
from sceneparts.images.pixels import DECODER_FAILURES, array_rgb, orientation, upright_rgb
from sceneparts.images.video import frame_at
from sceneparts.runtime.execution import ProcessWide
from sceneparts.runtime.spool import keep, recall
from sceneparts.storage import open_file

Result = TypeVar("Result")

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
# Coarse, fast shrinking stops this far above the wanted size, so that it barely shows in the result.
_SHRINK_MARGIN = 1.45
# Below this size a file gives exactly the pixels that its array would.
_EXACT_PIXELS = 1_000_000
# One reading then serves every size that the default presets use.
_LEAST_READ = 300_000

pillow_heif.register_heif_opener()


@dataclass(frozen=True, eq=False)
class Picture:
    """`rgb` is (height, width, 3) uint8; `original_size` is the upright original's (width, height)."""

    rgb: np.ndarray
    original_size: tuple[int, int]

    @cached_property
    def grey(self) -> np.ndarray:
        """(height, width) float32 in 0..1."""
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY) * np.float32(1 / 255)

    def mirror(self) -> "Picture":
        return Picture(cv2.flip(self.rgb, 1), self.original_size)


def decode(photo: Photo, pixels: int, *, enlarge: bool = False) -> Picture:
    """The upright photo with about `pixels` pixels. A smaller one keeps its size unless `enlarge`."""
    return decode_sizes(photo, [pixels], enlarge=enlarge)[0]


def decode_sizes(photo: Photo, areas: Sequence[int], *, enlarge: bool = False) -> list[Picture]:
    """`decode` at each area, from one reading where that gives the same pixels. Large files are spooled."""
    read = cache(partial(_read, photo))

    @cache
    def picture(pixels: int) -> Picture:
        key = (photo.source, photo.time, pixels, enlarge) if isinstance(photo.source, Path) else None
        if key and (kept := recall(key)):
            rgb, size = kept["rgb"], tuple(kept["size"].tolist())
        else:
            rgb, size = read(max(pixels * _SHRINK_MARGIN**2, _LEAST_READ))
            if (factor := math.sqrt(pixels / (size[0] * size[1]))) < 1 or enlarge:
                rgb = _resize_to(rgb, _scaled(size, factor))
            if key and size[0] * size[1] > _EXACT_PIXELS:
                keep(key, {"rgb": rgb, "size": np.array(size)})
        return Picture(rgb, size).mirror() if photo.mirrored else Picture(rgb, size)

    return [picture(pixels) for pixels in areas]


def resize(image: np.ndarray, factor: float) -> np.ndarray:
    """Scale a grey or colour array without aliasing."""
    return _resize_to(image, _scaled((image.shape[1], image.shape[0]), factor))


def half_octaves(count: int) -> list[float]:
    """Factors for `resize`: 1, and then each √2 smaller than the last."""
    return [2 ** (-scale / 2) for scale in range(count)]


def try_photo(function: Callable[[Photo], Result], photo: Photo) -> Result | UnreadablePhotoError:
    """Return an unreadable photo's error in place of its result, so that a run can go on."""
    try:
        return function(photo)
    except UnreadablePhotoError as error:
        return error


@contextmanager
def _raise_pillow_limits() -> Iterator[None]:
    """Pillow refuses panoramas, and PNG files with a colour profile over 1 MB."""
    before = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
    Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = None, PngImagePlugin.MAX_TEXT_MEMORY
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = before


_own_limits = ProcessWide(_raise_pillow_limits)


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open a file by its content, whatever its extension, and refuse one past `MAX_PIXELS`."""
    with _own_limits, _open(path) as image:
        _check_size(*image.size)
        yield image


def _open(path: Path) -> Image.Image:
    with open_file(path) as file:
        head = file.read(10)
    if head.startswith(b"GIF8"):  # Pillow may paint a GIF's whole background as it opens the file.
        _check_size(int.from_bytes(head[6:8], "little"), int.from_bytes(head[8:], "little"))
    return Image.open(path, formats=_FORMATS)


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise ValueError(f"it has {width} × {height} pixels; shrink it to {MAX_PIXELS // 10**6} megapixels")


def count_pixels(photo: Photo) -> int:
    """How many pixels a photo's file declares, from its header alone."""
    try:
        with _own_limits, _open(cast(Path, photo.source)) as image:
            return image.width * image.height
    except DECODER_FAILURES as error:
        raise photo.unreadable(_reason(error)) from error


def _read(photo: Photo, least: float) -> tuple[np.ndarray, tuple[int, int]]:
    """Upright pixels, perhaps shrunk towards `least` of them, and the original's width and height."""
    if photo.fault:
        raise photo.unreadable(photo.fault)
    source = photo.source
    try:
        if isinstance(source, Path) and photo.time is None:
            return _read_file(source, least)
        rgb = frame_at(source, photo.time or 0) if isinstance(source, Path) else array_rgb(source)
    except UnreadablePhotoError:
        raise
    except DECODER_FAILURES as error:
        raise photo.unreadable(_reason(error)) from error
    return rgb, (rgb.shape[1], rgb.shape[0])


def _read_file(path: Path, least: float) -> tuple[np.ndarray, tuple[int, int]]:
    with open_image(path) as image:
        size = image.size
        if size[0] * size[1] > _EXACT_PIXELS:
            image.draft(None, _scaled(size, math.sqrt(least / (size[0] * size[1]))))
        image.load()
        rgb = upright_rgb(image, reduction=int(math.sqrt(image.width * image.height / (4 * least))))
        return rgb, (size[1], size[0]) if orientation(image) >= 5 else size


def _reason(error: Exception) -> str:
    if isinstance(error, UnidentifiedImageError):
        return "it is empty, damaged or not in a supported format; replace or remove it"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror.lower()}; check the path and its permissions"
    detail = " ".join(str(error).split()).rstrip(".")
    return detail if ";" in detail else f"it is damaged ({detail}); replace or remove it"


def _scaled(size: tuple[int, int], factor: float) -> tuple[int, int]:
    return max(round(size[0] * factor), 1), max(round(size[1] * factor), 1)


def _resize_to(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    if size == (image.shape[1], image.shape[0]):
        return image
    shrinking = size[0] * size[1] < image.shape[0] * image.shape[1]
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def or_raise(outcome: Result | UnreadablePhotoError) -> Result:
    if isinstance(outcome, UnreadablePhotoError):
        raise outcome
    return outcome
