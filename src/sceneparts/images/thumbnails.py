"""Small pieces of photos, and their compressed form."""

import io

import numpy as np
from PIL import Image


def crop(rgb: np.ndarray, box: np.ndarray, side: int) -> np.ndarray:
    """(side, side, 3) uint8: the part of a photo under a box of fractions."""
    x0, y0, x1, y1 = np.rint(np.clip(box, 0, 1) * np.tile(rgb.shape[1::-1], 2)).astype(int)
    return np.asarray(Image.fromarray(rgb[y0:y1, x0:x1]).resize((side, side), Image.Resampling.BILINEAR))


def to_jpeg(rgb: np.ndarray, quality: int = 80) -> bytes:
    buffer = io.BytesIO()
    Image.fromarray(rgb).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()


def from_jpeg(data: bytes) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(data), formats=["JPEG"]).convert("RGB"))
