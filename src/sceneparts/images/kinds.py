"""What a file is, by its name or by its first bytes."""

import errno
import os
import re
from pathlib import Path

from sceneparts.storage.reading import open_file


def _suffixes(names: str) -> frozenset[str]:
    return frozenset(f".{name}" for name in names.split())


CAMERA_SUFFIXES = _suffixes("jpg jpeg heic heif hif")
"""What a camera saves beside a RAW file or a Live Photo's clip."""
CLIP_SUFFIXES = _suffixes("mov mp4")
RAW_SUFFIXES = _suffixes(
    "dng cr2 cr3 crw nef nrw arw sr2 srf raf orf rw2 rwl pef srw 3fr fff iiq erf mrw dcr kdc"
)
PHOTO_SUFFIXES = (
    CAMERA_SUFFIXES | RAW_SUFFIXES | _suffixes("jpe jfif mpo png webp avif tif tiff bmp gif ppm pgm pbm pnm")
)
VIDEO_SUFFIXES = CLIP_SUFFIXES | _suffixes("m4v mkv webm avi ts mts m2t m2ts mpg mpeg wmv 3gp")

_TO_PHOTO, _TO_VIDEO = "convert to JPEG or PNG", "convert to MP4"
UNSUPPORTED = {
    suffix: (kind, remedy)
    for kind, remedy, names in (
        ("JPEG XL", _TO_PHOTO, "jxl"),
        ("JPEG 2000", _TO_PHOTO, "jp2 j2k jpf jpx"),
        ("JPEG XR", _TO_PHOTO, "jxr wdp"),
        ("Photoshop", _TO_PHOTO, "psd psb"),
        ("HDR", _TO_PHOTO, "exr hdr pfm"),
        ("Targa", _TO_PHOTO, "tga"),
        ("uncommon RAW", "convert to DNG", "raw x3f gpr"),
        ("Insta360 photo", _TO_PHOTO, "insp"),
        ("360° video", _TO_VIDEO, "insv 360"),
        ("Flash video", _TO_VIDEO, "flv f4v"),
        ("Ogg video", _TO_VIDEO, "ogv"),
        ("MXF video", _TO_VIDEO, "mxf"),
        ("DVD video", _TO_VIDEO, "vob"),
        ("RAW video", _TO_VIDEO, "braw r3d"),
        ("bare video stream", _TO_VIDEO, "h264 h265 264 265 hevc m2v mjpeg mjpg y4m dv"),
        ("older video", _TO_VIDEO, "3g2 asf divx qt rm rmvb tod"),
    )
    for suffix in _suffixes(names)
}
"""By suffix, the kinds of photo and video that are not read, each with its remedy."""
MEDIA_SUFFIXES = PHOTO_SUFFIXES | VIDEO_SUFFIXES | frozenset(UNSUPPORTED)

PHOTO, VIDEO = "a photo", "a video"
_INDEX, _TEXT = "an index", "a table or other text"
_HEAD_BYTES = 2**14
MOVIE_MARK = rb"....(ftyp|moov|mdat|wide)"
_MARKS = {
    PHOTO: rb"\xff\xd8\xff|\x89PNG|GIF8|BM|II\*\0|MM\0\*|RIFF....WEBP|P[1-7]\s"
    rb"|....ftyp(hei|hev|mif|msf|avi|crx)",
    VIDEO: MOVIE_MARK + rb"|\x1aE\xdf\xa3|RIFF....AVI |\0\0\x01\xba|0&\xb2u|FLV\x01"
    rb"|(?=.*\0)((G.{187}){3}|(....G.{187}){3})",
    _INDEX: rb"SQLite format 3\0.{52}ScPt",
    "a model": rb'....\0{4}\{"',
    "a PDF": rb"%PDF-",
    "a ZIP archive or a document": rb"PK\x03\x04",
    _TEXT: rb"[^\0-\x08]+\Z",
}
_JPEG_XL = (b"\xff\x0a", b"\0\0\0\x0cJXL ")


def is_media(path: Path) -> bool:
    """Whether there is such a file and it looks like a photo or video, of a kind that is read or not."""
    suffix = path.suffix.lower()
    if suffix not in MEDIA_SUFFIXES or not os.path.isfile(path):  # noqa: PTH113 - false on any error
        return False
    return suffix not in VIDEO_SUFFIXES or is_video(path)


def is_video(path: Path) -> bool:
    """By its suffix, except that TypeScript shares two of them."""
    suffix = path.suffix.lower()
    if suffix in (".ts", ".mts") and (head := _head(path)) is not None:
        return b"\0" in head if head else suffix == ".mts"
    return suffix in VIDEO_SUFFIXES


def what_else(path: Path, wanted: str) -> str | None:
    """Why a sound file of another kind will not open as the `wanted` one, with the remedy."""
    head = _head(path) or b""
    found = next((kind for kind, mark in _MARKS.items() if re.match(mark, head, re.DOTALL)), None)
    suffix = ".jxl" if head.startswith(_JPEG_XL) else path.suffix.lower()
    if suffix in UNSUPPORTED:
        return "{} files are not read; {}".format(*UNSUPPORTED[suffix])
    return _instead(found, wanted) if found and found != wanted else None


def why_unopened(error: OSError, wanted: str = PHOTO) -> str:
    if error.errno == errno.EBUSY:  # How `open_file` refuses an index in use.
        return _instead(_INDEX, wanted)
    return f"{str(error.strerror).lower()}; check the path and its permissions"


def _instead(found: str, wanted: str) -> str:
    remedy = "give one of its frames as a JPEG" if found == VIDEO else f"check the path, and give {wanted}"
    return f"it is {found}, not {wanted}; {remedy}"


def _head(path: Path) -> bytes | None:
    try:
        with open_file(path) as file:
            return file.read(_HEAD_BYTES)
    except OSError:
        return None
