"""Cameras' RAW files: their pixels through rawpy, and their EXIF."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from PIL import ExifTags, Image

from sceneparts.images.budget import decoding_budget
from sceneparts.images.kinds import RAW_SUFFIXES
from sceneparts.images.mp4_boxes import boxes, movie_boxes
from sceneparts.images.opening import MAX_PIXELS, configured_pillow
from sceneparts.images.pixels import DECODER_FAILURES
from sceneparts.storage.reading import open_file

Tags = Mapping[int, Any]

_CR3, _RAF = b"ftypcrx ", b"FUJIFILM"
_MAKERS_MARKS = re.compile(
    rb"II\*\0....(CR\x02\0|IIII.waR)|....ftypcrx |......HEAPCCDR|FUJIFILM|IIR[OS]|MMOR|IIU\0|\0MRM", re.DOTALL
)
_MOSAIC, _LINEAR_RAW = 32803, 34892


def has_rawpy() -> bool:
    return find_spec("rawpy") is not None


def is_raw(path: Path) -> bool:
    """Many are TIFF files, of which Pillow would show only the small preview that comes first."""
    with open_file(path) as file:
        head = file.read(16)
        if not head.startswith((b"II*\0", b"MM\0*")):
            return bool(_MAKERS_MARKS.match(head))
        if _MAKERS_MARKS.match(head) or path.suffix.lower() in RAW_SUFFIXES:
            return True
        with configured_pillow, suppress(*DECODER_FAILURES):
            first, names = _first_directory(file), ExifTags.Base
            is_preview = first.get(names.NewSubfileType) == 1 and names.SubIFDs in first
            return is_preview or first.get(names.PhotometricInterpretation) in (_MOSAIC, _LINEAR_RAW)
    return False


def raw_size(path: Path) -> tuple[int, int]:
    with _opened(path) as raw:
        return _upright_size(raw)


def read_raw(path: Path, least: float) -> tuple[np.ndarray, tuple[int, int]]:
    """Upright pixels, halved each way if that leaves `least` of them, and the whole width and height."""
    with _opened(path) as raw:
        width, height = _upright_size(raw)
        if width * height > MAX_PIXELS:
            raise Image.DecompressionBombError
        with decoding_budget.holding(width * height):
            rgb = raw.postprocess(use_camera_wb=True, half_size=width * height >= 4 * least)
        return rgb, (width, height)


def raw_exif(path: Path) -> tuple[Tags, Tags]:
    """Its EXIF and GPS directories."""
    with configured_pillow, open_file(path) as file:
        head = file.read(92)
        if head[4:12] == _CR3:  # Each is a TIFF file in a box, after the 16 bytes that name Canon's own box.
            start, end = movie_boxes(file)[b"uuid"]
            found = {kind: first for kind, first, _ in boxes(file, start + 16, end)}
            return _directory_at(file, found[b"CMT2"]), _directory_at(file, found[b"CMT4"])
        if head.startswith(_RAF):  # They are in its JPEG preview.
            file.seek(int.from_bytes(head[84:88]))
            exif = Image.open(io.BytesIO(file.read(int.from_bytes(head[88:]))), formats=["JPEG"]).getexif()
        else:
            exif = _first_directory(file)
        return exif.get_ifd(ExifTags.IFD.Exif), exif.get_ifd(ExifTags.IFD.GPSInfo)


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    try:
        import rawpy
    except ImportError:
        raise ValueError("RAW needs rawpy; install the raw extra") from None
    try:
        with open_file(path) as file, rawpy.imread(file) as raw:
            yield raw
    except rawpy.LibRawError as error:
        raise ValueError(
            "it is damaged, or RAW of a kind that rawpy does not know; upgrade rawpy or convert it to JPEG"
        ) from error


def _upright_size(raw: Any) -> tuple[int, int]:
    sizes = raw.sizes
    return (sizes.height, sizes.width) if sizes.flip & 4 else (sizes.width, sizes.height)


def _first_directory(file: BinaryIO) -> Image.Exif:
    """Olympus and Panasonic change TIFF's magic number, so Pillow is not shown the header."""
    file.seek(0)
    head, exif = file.read(8), Image.Exif()
    little = head.startswith(b"II")
    exif.endian = "<" if little else ">"
    exif.load_from_fp(file, int.from_bytes(head[4:], "little" if little else "big"))
    return exif


def _directory_at(file: BinaryIO, start: int) -> Tags:
    file.seek(start)
    return dict(_first_directory(io.BytesIO(file.read(2**16))))
