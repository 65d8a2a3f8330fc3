"""A model's thumbnails, in a file beside it so that the model can be shared without any pixels."""

import hashlib
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sceneparts.errors import ScenepartsWarning, StorageError
from sceneparts.parts.gallery import Gallery
from sceneparts.runtime.cache import Arrays
from sceneparts.storage.kinds import THUMBNAILS, kind_of
from sceneparts.storage.packing import pack, read_packed
from sceneparts.storage.writing import check_replaceable, replacing

_PREFIX = "thumbnails."


def check_thumbnail_destination(model: Path) -> None:
    check_replaceable(_beside(model), THUMBNAILS, _holds_thumbnails)


@contextmanager
def saving_thumbnails(gallery: Gallery | None, model: Path, arrays: Arrays) -> Iterator[None]:
    """The block saves the `model` of these `arrays`. If it fails, the earlier thumbnails stay too."""
    path = _beside(model)
    if gallery is None:
        yield
        try:
            _read(path, arrays)
        except StorageError:
            path.unlink(missing_ok=True)
        return
    with replacing(path) as scratch:
        if model.exists():  # Those of a private model stay private.
            scratch.touch(model.stat().st_mode | 0o600)
        scratch.write_bytes(pack(_description(arrays), {_PREFIX + n: a for n, a in vars(gallery).items()}))
        yield


def load_thumbnails(model: Path, arrays: Arrays) -> Gallery | None:
    """Those of the `model` of these `arrays`. Any other file there is passed over with a warning."""
    if os.path.isfile(path := _beside(model)):  # noqa: PTH113 - false on any error
        try:
            return _read(path, arrays)
        except StorageError as error:
            warnings.warn(str(error), ScenepartsWarning, stacklevel=2)
    return None


def checked_gallery(arrays: Arrays, parts: int) -> Gallery:
    """Raises LookupError, TypeError or ValueError unless the arrays fit together."""
    gallery = Gallery(**arrays)
    jpegs, labels = ("u1", gallery.ends[-1]), ("i4", len(gallery.parts))
    wanted = {"jpegs": jpegs, "ends": ("i8", parts), "parts": labels, "rounds": labels}
    if {name: (array.dtype.str[1:], *array.shape) for name, array in arrays.items()} != wanted:
        raise ValueError("gallery")
    return gallery


def _read(path: Path, arrays: Arrays) -> Gallery:
    if _holds_thumbnails(path):
        description, found = read_packed(path)
        with suppress(LookupError, TypeError, ValueError):
            if description == _description(arrays):
                named = {name.removeprefix(_PREFIX): array for name, array in found.items()}
                return checked_gallery(named, len(arrays["parts.filters"]))
    raise StorageError(f"{path} does not hold this model's thumbnails; restore its own, or delete that file.")


def _beside(model: Path) -> Path:
    """A link to a model leads to its thumbnails too."""
    return Path(f"{model.resolve() if model.is_symlink() else model}.thumbnails")


def _holds_thumbnails(path: Path) -> bool:
    return kind_of(path) == THUMBNAILS


def _description(arrays: Arrays) -> dict[str, str]:
    """Names the model by its photos, its parts and its SVMs."""
    learned = b"".join(arrays[name].tobytes() for name in ("digests", "parts.filters", "baselines"))
    return {"kind": "thumbnails", "model": hashlib.sha256(learned).hexdigest()}
