"""The focal length that a photo's EXIF gives."""

import math
from contextlib import suppress
from pathlib import Path

from PIL import ExifTags

from sceneparts.images.capture import TAG_FAILURES
from sceneparts.images.opening import exif_of, open_image
from sceneparts.images.photo import Photo
from sceneparts.images.raw import Tags, is_raw, raw_exif

_FULL_FRAME_DIAGONAL = math.hypot(36, 24)
_MILLIMETRES = {2: 25.4, 3: 10.0, 4: 1.0}  # By FocalPlaneResolutionUnit.
_SAME_SHAPE = 0.02
_SHORTEST, _LONGEST = 0.2, 100  # In diagonals.


def focal_length(photo: Photo, size: tuple[int, int]) -> float | None:
    """In pixels of the photo, whose `size` is given. A damaged tag counts as absent."""
    if not isinstance(photo.source, Path) or photo.time is not None:
        return None
    with suppress(*TAG_FAILURES):
        diagonals = _in_diagonals(_exif(photo.source), size)
        if diagonals and _SHORTEST < diagonals < _LONGEST:
            return diagonals * math.hypot(*size)
    return None


def _exif(path: Path) -> Tags:
    if is_raw(path):
        return raw_exif(path)[0]
    with open_image(path) as image:
        return exif_of(image).get_ifd(ExifTags.IFD.Exif)


def _in_diagonals(tags: Tags, size: tuple[int, int]) -> float | None:
    """Shrinking a photo leaves this as it is. Cropping does not, and moves the centre too."""
    names = ExifTags.Base
    taken = tags.get(names.ExifImageWidth) or size[0], tags.get(names.ExifImageHeight) or size[1]
    if not math.isclose(max(taken) / min(taken), max(size) / min(size), rel_tol=_SAME_SHAPE):
        return None
    if equivalent := tags.get(names.FocalLengthIn35mmFilm):
        return float(equivalent) / _FULL_FRAME_DIAGONAL
    per_millimetre = (
        float(tags[names.FocalPlaneXResolution]) / _MILLIMETRES[tags.get(names.FocalPlaneResolutionUnit, 2)]
    )
    return float(tags[names.FocalLength]) * per_millimetre / math.hypot(*taken)
