"""Sixteen bits as eight. Many sensors fill only 10 to 14 of them, and thermal ones only a narrow band."""

import math
from pathlib import Path

import cv2
import numpy as np
from PIL import ExifTags, Image

from sceneparts.storage.reading import open_file

_TOP = 2**16 - 1
_SAMPLED_PIXELS = 2**20
_OUTLIERS = 0.001
_NARROW = 1 / 4


def from_sixteen_bits(array: np.ndarray) -> np.ndarray:
    """Grey, RGB or RGBA uint16 as uint8: the top 8 of the bits in use, or else their band stretched."""
    if array.shape[2:] == (4,):
        alpha = array[..., 3] >> (_depth(array[..., 3].max()) - 8)
        return np.dstack([from_sixteen_bits(array[..., :3]), alpha.astype(np.uint8)])
    if array.max() <= 255:
        return array.astype(np.uint8, order="C")
    sample = _sample(array)
    low, high = _band(sample)
    depth, levels = _depth(high), np.arange(_TOP + 1)
    if not (sample % 257).any():  # Widened from 8 bits, however dark.
        levels >>= 8
    elif 0 < high - low < _NARROW * 2**depth:
        levels = np.rint((levels - low) * (255 / (high - low)))
    else:
        levels >>= depth - 8
    return np.ascontiguousarray(levels.clip(0, 255).astype(np.uint8)[array])


def has_deep_colour(image: Image.Image) -> bool:
    """Whether Pillow, which has yet to load this file, will keep only the top byte of each colour."""
    if image.mode not in ("RGB", "RGBA"):
        return False
    if image.format == "TIFF":
        return 16 in getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, ())
    decoding = getattr(image, "tile", None) and image.tile[0].args  # type: ignore[attr-defined]
    return decoding in ("RGB;16B", "RGBA;16B", "LA;16B", ("RGB", _TOP))  # PNG's three, and PPM.


def restore_low_bytes(image: Image.Image, path: Path) -> None:
    """Redo such an image's colours from all 16 bits, unless their top bytes are as good."""
    low, high = _band(
        np.asarray(image.resize((256, 256), Image.Resampling.NEAREST))[..., :3] * np.uint16(257)
    )
    if low and high - low >= _NARROW * _TOP:
        return
    with open_file(path) as file:
        deep = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_UNCHANGED)
    # OpenCV scrambles a TIFF that has a plane for each colour, and ignores a turn that only XMP gives.
    if deep is not None and deep.shape == (image.height, image.width, len(image.mode)):
        deep = deep[..., [2, 1, 0, 3][: len(image.mode)]]
        if abs((_sample(deep) >> 8).astype(int) - _sample(np.asarray(image))).max() <= 1:
            image.paste(Image.fromarray(from_sixteen_bits(deep)))
            return
    raise ValueError("its colours fill too little of their 16 bits to read in this layout; save it as PNG")


def _sample(array: np.ndarray) -> np.ndarray:
    step = math.ceil(math.sqrt(array.shape[0] * array.shape[1] / _SAMPLED_PIXELS))
    return array[::step, ::step]


def _band(sample: np.ndarray) -> tuple[int, int]:
    """The values in use, without dead and hot pixels, or the two extremes that stand for no data."""
    inner = sample[(sample > 0) & (sample < _TOP)]
    low, high = np.quantile(inner, [_OUTLIERS, 1 - _OUTLIERS], method="nearest") if inner.size else (0, _TOP)
    return int(low), int(high)


def _depth(highest: int) -> int:
    """The least of 8, 10, 12, 14 and 16 bits that holds a value."""
    return max(8, (int(highest).bit_length() + 1) // 2 * 2)
