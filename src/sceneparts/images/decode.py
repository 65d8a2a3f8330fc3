"""Turning a `Photo` into pixels at the size that a stage works on."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TypeVar, cast

import cv2
import numpy as np
from PIL import Image, UnidentifiedImageError

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images.budget import decoding_budget
from sceneparts.images.depth import has_deep_colour, restore_low_bytes
from sceneparts.images.kinds import PHOTO, what_else, why_unopened
from sceneparts.images.opening import MAX_PIXELS, open_image
from sceneparts.images.photo import Photo
from sceneparts.images.pixels import DECODER_FAILURES, array_rgb, orientation, upright_rgb
from sceneparts.images.raw import is_raw, raw_size, read_raw
from sceneparts.images.video import frame_at
from sceneparts.runtime.spool import keep, recall

Result = TypeVar("Result")

# Coarse, fast shrinking stops this far above the wanted size, so that it barely shows in the result.
_SHRINK_MARGIN = 1.45
# Below this size a file gives exactly the pixels that its array would.
_EXACT_PIXELS = 1_000_000
# One reading then serves every size that the default presets use.
_LEAST_READ = 300_000
_DEEP_COPIES = 4  # Restoring 16-bit colour takes about this many times the memory.


@dataclass(frozen=True, eq=False)
class Picture:
    """`rgb` is (height, width, 3) uint8; `original_size` is the upright original's (width, height)."""

    rgb: np.ndarray
    original_size: tuple[int, int]

    @cached_property
    def grey(self) -> np.ndarray:
        """(height, width) float32 in 0..1."""
        return cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY) * np.float32(1 / 255)

    def rgb_at(self, pixels: int) -> np.ndarray:
        """`rgb` scaled to about this area, once for all who ask."""
        if pixels not in self._scaled:
            self._scaled[pixels] = resize(self.rgb, math.sqrt(pixels / self.rgb[..., 0].size))
        return self._scaled[pixels]

    @cached_property
    def _scaled(self) -> dict[int, np.ndarray]:
        return {}

    def mirror(self) -> "Picture":
        return Picture(cv2.flip(self.rgb, 1), self.original_size)


def decode(photo: Photo, pixels: int, *, enlarge: bool = False) -> Picture:
    """The upright photo with about `pixels` pixels. A smaller one keeps its size unless `enlarge`."""
    return decode_sizes(photo, [pixels], enlarge=enlarge)[0]


def decode_sizes(photo: Photo, areas: Sequence[int], *, enlarge: bool = False) -> list[Picture]:
    """`decode` at each area, from one reading where that gives the same pixels. Shrunk files are spooled."""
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
            if key and factor < 1:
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


def count_pixels(photo: Photo) -> int:
    """How many pixels a photo's file declares, from its header alone."""
    path = cast(Path, photo.source)
    with _naming_faults(photo):
        try:
            if is_raw(path):
                return math.prod(raw_size(path))
            with open_image(path) as image:
                return image.width * image.height
        except Image.DecompressionBombError:
            return MAX_PIXELS + 1


def _read(photo: Photo, least: float) -> tuple[np.ndarray, tuple[int, int]]:
    """Upright pixels, perhaps shrunk towards `least` of them, and the original's width and height."""
    if photo.fault:
        raise photo.unreadable(photo.fault)
    source = photo.source
    with _naming_faults(photo):
        if isinstance(source, Path) and photo.time is None:
            return read_raw(source, least) if is_raw(source) else _read_file(source, least)
        rgb = frame_at(source, photo.time or 0) if isinstance(source, Path) else array_rgb(source)
    return rgb, (rgb.shape[1], rgb.shape[0])


def _read_file(path: Path, least: float) -> tuple[np.ndarray, tuple[int, int]]:
    with open_image(path) as image:
        size, deep = image.size, has_deep_colour(image)
        if size[0] * size[1] > _EXACT_PIXELS:
            image.draft(None, _scaled(size, math.sqrt(least / (size[0] * size[1]))))
        # A progressive JPEG's coefficients are all held, however small its draft.
        held = math.prod(size if image.info.get("progressive") else image.size)
        with decoding_budget.holding(held * (_DEEP_COPIES if deep else 1)), closing(image):
            image.load()
            size = image.size if image.format == "TIFF" else size  # Pillow has turned it, perhaps by its XMP.
            size = (size[1], size[0]) if orientation(image) >= 5 else size
            if deep:
                restore_low_bytes(image, path)
            return upright_rgb(image, int(math.sqrt(image.width * image.height / (4 * least)))), size


@contextmanager
def _naming_faults(photo: Photo) -> Iterator[None]:
    try:
        yield
    except UnreadablePhotoError:
        raise
    except DECODER_FAILURES as error:
        raise photo.unreadable(_reason(error, photo)) from error


def _reason(error: Exception, photo: Photo) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"it has over {MAX_PIXELS // 10**6} megapixels; shrink it"
    if isinstance(error, UnidentifiedImageError):
        other = what_else(cast(Path, photo.source), PHOTO)
        return other or "it is empty, damaged or not in a supported format; replace or remove it"
    if isinstance(error, OSError) and error.strerror:
        return why_unopened(error)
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
