"""Global descriptors in hloc's layout of HDF5: a group for each photo's name."""

from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath
from types import ModuleType

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images.opening import open_image
from sceneparts.images.pixels import DECODER_FAILURES
from sceneparts.retrieve.names import check_utf8
from sceneparts.retrieve.store.sources import Entry
from sceneparts.storage.reading import open_file

Size = tuple[int, int]

_MARK = "sceneparts"
_DESCRIPTOR, _SIZE = "global_descriptor", "image_size"
_TIFF_WIDTH, _TIFF_HEIGHT = 256, 257


def write_hloc(
    path: Path, names: Sequence[str], sizes: Sequence[Size | None], vectors: Iterable[np.ndarray]
) -> None:
    with _h5py().File(path, "w") as file:
        file.attrs[_MARK] = True
        for name, size, vector in zip(names, sizes, vectors, strict=True):
            group = file.create_group(name)
            group[_DESCRIPTOR] = vector.astype(np.float16)
            if size:
                group[_SIZE] = size


def is_own_hloc(length: int, path: Path) -> bool:
    """Whether it holds our descriptors and nothing else.

    hloc writes its own in the same layout, so those of a file without our mark must have our `length`.
    """
    h5py = _h5py()

    def foreign(name: str, item: object) -> bool | None:
        if not isinstance(item, h5py.Dataset) or name.endswith(f"/{_SIZE}"):
            return None  # The visit goes on.
        own = name.endswith(f"/{_DESCRIPTOR}") and (_MARK in file.attrs or item.shape == (length,))
        return None if own else True

    try:
        with open_file(path) as opened, h5py.File(opened, "r") as file:
            return len(file) > 0 and not file.visititems(foreign)
    except (OSError, RuntimeError, KeyError, ValueError):  # h5py's ways to refuse a file.
        return False


def stored_size(entry: Entry) -> Size | None:
    """Width and height before any EXIF turn, which hloc and COLMAP ignore. Only the photo's file can tell."""
    if not entry.is_file or entry.time is not None:
        return entry.size
    try:
        with open_image(Path(entry.image)) as image:
            width, height = image.size
            # These two decoders give the size after the turn.
            if tags := getattr(image, "tag_v2", None):
                width, height = tags[_TIFF_WIDTH], tags[_TIFF_HEIGHT]
            elif image.format == "HEIF" and image.info.get("original_orientation") in range(5, 9):
                width, height = height, width
    except DECODER_FAILURES:
        return None
    return (width, height) if entry.size in ((width, height), (height, width)) else None


def _h5py() -> ModuleType:
    try:
        import h5py
    except ImportError:
        raise InputError("Writing HDF5 needs h5py; install the hdf5 extra, or write .npz.") from None
    return h5py


def check_hloc_names(names: Sequence[str], file: Path) -> None:
    """A name is a path of HDF5 groups, so it must be a plain one, and neither repeat nor hold another."""
    taken = {str(folder) for name in names for folder in PurePosixPath(name).parents}
    for name in names:
        check_utf8(name, file)
        if name in taken or "\0" in name or {"", "."} & set(name.split("/")):
            raise InputError(
                f"{file} cannot hold the name {name!r} as a group of its own; write .npz instead."
            )
        taken.add(name)
