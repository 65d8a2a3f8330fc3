"""Opening files with Pillow, under our limits rather than its own."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pillow_heif
from PIL import Image, PngImagePlugin

from sceneparts.images.pixels import DECODER_FAILURES
from sceneparts.runtime.execution import ProcessWide
from sceneparts.storage.reading import open_file

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
_BLOCK_BYTES = 2**26  # glibc would keep smaller blocks for the thread that freed them: a panorama for each.
_PNG_SIGNATURE, _PNG_CHECKSUM_BYTES = b"\x89PNG\r\n\x1a\n", 4
_PNG_TAGS = (b"eXIf", b"tEXt", b"zTXt", b"iTXt")

pillow_heif.register_heif_opener()


@contextmanager
def _configure_pillow() -> Iterator[None]:
    """Pillow refuses panoramas, and PNG files with a colour profile over 1 MB.

    It raises at twice its limit. Its warnings, of that limit and of tags that it skips, name no photo.
    """
    before = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
    Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = MAX_PIXELS // 2, PngImagePlugin.MAX_TEXT_MEMORY
    block = Image.core.get_block_size()
    Image.core.set_block_size(max(block, _BLOCK_BYTES))
    warnings.filterwarnings("ignore", module=r"PIL\.\w+$")
    quiet = warnings.filters[0]  # catch_warnings would also undo what other threads do meanwhile.
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = before
        Image.core.set_block_size(block)
        with suppress(ValueError):
            warnings.filters.remove(quiet)  # type: ignore[attr-defined]


configured_pillow = ProcessWide(_configure_pillow)


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open a file by its content, whatever its extension, and refuse one past `MAX_PIXELS`."""
    open_file(path).close()  # Pillow would open an index that is in use.
    with configured_pillow, Image.open(path, formats=_FORMATS) as image:
        yield image


def exif_of(image: Image.Image) -> Image.Exif:
    """From a file that has just been opened, without decoding it. Any XMP is then in `image.info`."""
    if not isinstance(image, PngImagePlugin.PngImageFile):
        return image.getexif()
    # Tags may follow a PNG's pixels, and Pillow would decode those to get there.
    assert image.fp is not None
    chunks, end = PngImagePlugin.PngStream(image.fp), len(_PNG_SIGNATURE)
    with suppress(*DECODER_FAILURES):
        while image.fp.seek(end) and (chunk := chunks.read())[0] != b"IEND":
            if chunk[0] in _PNG_TAGS:
                chunks.call(*chunk)
            end = chunk[1] + chunk[2] + _PNG_CHECKSUM_BYTES
    image.info |= chunks.im_info
    return Image.Image.getexif(image)
