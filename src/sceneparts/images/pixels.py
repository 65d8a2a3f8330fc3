"""Every pixel format as upright (height, width, 3) uint8 RGB. Ambiguous ones raise ValueError."""

import struct

import numpy as np
from PIL import ExifTags, Image

from sceneparts.images.depth import from_sixteen_bits

DECODER_FAILURES = (
    OSError,
    ValueError,
    SyntaxError,
    EOFError,
    RuntimeError,
    TypeError,
    IndexError,
    struct.error,
    Image.DecompressionBombError,
)
"""What Pillow's plugins raise for a damaged file."""

_TRANSPOSE = Image.Transpose
_TO_UPRIGHT = {
    2: _TRANSPOSE.FLIP_LEFT_RIGHT,
    3: _TRANSPOSE.ROTATE_180,
    4: _TRANSPOSE.FLIP_TOP_BOTTOM,
    5: _TRANSPOSE.TRANSPOSE,
    6: _TRANSPOSE.ROTATE_270,
    7: _TRANSPOSE.TRANSVERSE,
    8: _TRANSPOSE.ROTATE_90,
}
_RESAMPLING_OVERSHOOT = 0.25
_STRIP_PIXELS = 2**22


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, 1 to 8. Blank or damaged EXIF counts as upright."""
    try:
        tag = image.getexif().get(ExifTags.Base.Orientation)
    except (SyntaxError, ValueError, struct.error):
        return 1
    return tag if tag in _TO_UPRIGHT else 1


def upright_rgb(image: Image.Image, reduction: int = 1) -> np.ndarray:
    """A PIL image's pixels, shrunk by a whole factor before any copy is turned."""
    image.load()  # Pillow turns a TIFF as it loads, and then drops the tag.
    turn = _TO_UPRIGHT.get(orientation(image))
    if image.mode == "F" or image.mode.startswith("I"):
        image = Image.fromarray(_eight_bit(_declared_depth(image)))
    if image.has_transparency_data or image.mode not in ("L", "RGB"):
        image = _opaque_rgb(image, max(reduction, 1))
    elif reduction > 1:
        image = image.reduce(reduction)
    if turn is not None:
        image = image.transpose(turn)
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def array_rgb(array: np.ndarray) -> np.ndarray:
    """A grey, RGB or RGBA array of uint8, uint16, bool, or floats from 0 to 1."""
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    if array.size == 0 or array.ndim not in (2, 3) or array.shape[2:] not in ((), (3,), (4,)):
        raise ValueError(f"its shape is {array.shape}; give (height, width), or 3 or 4 channels last")
    array = _eight_bit(array)
    return array if array.shape[2:] == (3,) else upright_rgb(Image.fromarray(array))


def _declared_depth(image: Image.Image) -> np.ndarray:
    array = np.asarray(image)
    if image.mode == "I":  # Pillow holds 16-bit PGM and TIFF files, signed ones too, in its 32-bit mode.
        low, high = int(array.min()), int(array.max())
        zero = -(2**15) if low < 0 else 0
        array = (array - zero).astype(np.uint16) if zero <= low <= high < zero + 2**16 else array
    # Pillow inverts a TIFF in which zero is white only if it has 8 bits or fewer.
    zero_is_white = getattr(image, "tag_v2", {}).get(ExifTags.Base.PhotometricInterpretation) == 0
    return ~array if zero_is_white and array.dtype.kind == "u" else array


def _eight_bit(array: np.ndarray) -> np.ndarray:
    if array.dtype == np.uint8:
        return np.ascontiguousarray(array)
    if array.dtype.kind == "u" and array.itemsize == 2:
        return from_sixteen_bits(array)
    if array.dtype.kind not in "fb":
        raise ValueError(f"{array.dtype} pixels have no known range; convert them to uint8, uint16 or float")
    low, high = float(array.min()), float(array.max())
    if not -_RESAMPLING_OVERSHOOT <= low <= high <= 1 + _RESAMPLING_OVERSHOOT:
        raise ValueError(f"its floats run from {low:g} to {high:g}; scale them to 0..1, or convert to uint8")
    return np.rint(np.clip(array, 0, 1).astype(np.float32) * 255).astype(np.uint8, order="C")


def _opaque_rgb(image: Image.Image, reduction: int) -> Image.Image:
    """Convert and shrink a strip at a time, so that a panorama is never copied whole."""
    width, height = image.size
    shrunk = Image.new("RGB", (-(-width // reduction), -(-height // reduction)))
    rows = reduction * max(_STRIP_PIXELS // (reduction * width or 1), 1)
    for top in range(0, height, rows):
        strip = image.crop((0, top, width, min(top + rows, height)))
        strip = _on_white(strip.convert("RGBA")) if image.has_transparency_data else strip.convert("RGB")
        shrunk.paste(strip.reduce(reduction), (0, top // reduction))
    return shrunk


def _on_white(image: Image.Image) -> Image.Image:
    flat = Image.new("RGB", image.size, "white")
    flat.paste(image, mask=image)
    return flat
