"""A lazy reference to a photo."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from sceneparts.errors import ClusterError, InputError, UnreadablePhotoError
from sceneparts.images.kinds import why_unopened
from sceneparts.images.pixels import DECODER_FAILURES, upright_rgb
from sceneparts.storage.reading import open_file


@dataclass(frozen=True, eq=False)
class Photo:
    """Where a photo's pixels are, and how to view them. `name` is its path or the key given to it.

    `fault` says why a PIL image gave no pixels. It is raised on use, as a bad file's would be.
    """

    source: Path | np.ndarray
    name: str
    time: float | None = None
    mirrored: bool = False
    fault: str | None = None

    @cached_property
    def digest(self) -> str:
        """SHA-256 of the file or array. Copies and mirrors share it."""
        if self.fault:
            raise self.unreadable(self.fault)
        if isinstance(self.source, np.ndarray):
            digest = hashlib.sha256(f"{self.source.dtype.str} {self.source.shape}".encode())
            digest.update(self.source.tobytes())
            return digest.hexdigest()
        try:
            with open_file(self.source) as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
        except OSError as error:
            raise self.unreadable(why_unopened(error)) from error

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process may have another current folder, or another file system."""
        view = self.name, self.time, self.mirrored, self.fault
        if isinstance(self.source, Path):
            return _received, (self.source.absolute(), self.source.exists(), *view)
        return Photo, (self.source, *view)

    def mirror(self) -> "Photo":
        return replace(self, mirrored=not self.mirrored)

    def unreadable(self, reason: str) -> UnreadablePhotoError:
        return UnreadablePhotoError(f"Cannot read {self.name}: {reason}.")


def _received(source: Path, existed: bool, *view: Any) -> Photo:
    if existed and not source.exists():
        raise ClusterError(
            f"A worker cannot see {source}; mount the photos at the same path on every machine."
        )
    return Photo(source, *view)


ImageLike = str | os.PathLike[str] | np.ndarray | Image.Image | Photo


def as_photo(image: ImageLike, key: str = "the image") -> Photo:
    """Refer to a path, PIL image or array. `key` names one that has no path."""
    if isinstance(image, Photo):
        return image
    if isinstance(image, str | os.PathLike):
        return Photo(Path(image), os.fspath(image))
    if isinstance(image, np.ndarray):
        return Photo(image, key)
    if isinstance(image, Image.Image):
        return _from_pillow(image, key)
    raise InputError(f"A {type(image).__name__} is not an image; give a path, a PIL image or a NumPy array.")


def as_photos(images: Iterable[ImageLike]) -> list[Photo]:
    """Refer to each image of a list, array or table column."""
    if hasattr(images, "to_numpy"):
        images = images.to_numpy()
    if isinstance(images, np.ndarray) and images.dtype.kind in "OU" and images.shape[1:] == (1,):
        images = images[:, 0]
    if _is_single(images) or isinstance(images, Mapping) or not isinstance(images, Iterable):
        raise InputError("Expected a list of images; wrap a single one as [image].")
    return [as_photo(image, f"image {number}") for number, image in enumerate(images)]


def _from_pillow(image: Image.Image, key: str) -> Photo:
    """Pillow loads lazily from a file that threads must not share, so take the pixels now."""
    try:
        return Photo(upright_rgb(image), key)
    # Pillow trips over its own missing file if that was closed before loading.
    except (*DECODER_FAILURES, AssertionError, AttributeError):
        fault = "its file is damaged, too large or closed already; give the file's path instead"
        return Photo(np.empty((0, 0), np.uint8), key, fault=fault)


def _is_single(images: object) -> bool:
    if isinstance(images, np.ndarray):
        return images.ndim in (0, 2) or (images.ndim == 3 and images.shape[2] <= 4)
    return isinstance(images, str | os.PathLike | Image.Image | Photo)
