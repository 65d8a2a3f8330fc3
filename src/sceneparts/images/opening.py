"""Opening files with Pillow, under our limits rather than its own."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import pillow_heif
from PIL import Image, PngImagePlugin

from sceneparts.runtime.execution import ProcessWide
from sceneparts.storage import open_file

MAX_PIXELS = 250_000_000
_FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")

pillow_heif.register_heif_opener()


@contextmanager
def _configure_pillow() -> Iterator[None]:
    """Pillow refuses panoramas, and PNG files with a colour profile over 1 MB.

    It raises at twice its limit. Its warnings, of that limit and of tags that it skips, name no photo.
    """
    before = Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK
    Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = MAX_PIXELS // 2, PngImagePlugin.MAX_TEXT_MEMORY
    warnings.filterwarnings("ignore", module=r"PIL\.\w+$")
    quiet = warnings.filters[0]  # catch_warnings would also undo what other threads do meanwhile.
    try:
        yield
    finally:
        Image.MAX_IMAGE_PIXELS, PngImagePlugin.MAX_TEXT_CHUNK = before
        with suppress(ValueError):
            warnings.filters.remove(quiet)  # type: ignore[attr-defined]


configured_pillow = ProcessWide(_configure_pillow)


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Open a file by its content, whatever its extension, and refuse one past `MAX_PIXELS`."""
    open_file(path).close()  # Pillow would open an index that is in use.
    with configured_pillow, Image.open(path, formats=_FORMATS) as image:
        yield image
