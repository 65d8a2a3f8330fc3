"""Checking the images, keys and positions given to `PlaceIndex.add`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from sceneparts.errors import InputError, UnreadablePhotoError
from sceneparts.images import Photo
from sceneparts.images.finding import is_folder
from sceneparts.images.positions import Position, check_position
from sceneparts.retrieve.queries import is_whole_video
from sceneparts.retrieve.store.sources import Source
from sceneparts.retrieve.store.writing import Store
from sceneparts.retrieve.update.ingesting import Job, Step


def jobs_for(
    photos: Sequence[Photo],
    keys: Iterable[object] | None,
    positions: Iterable[Position | None] | None,
    store: Store,
) -> list[Step]:
    """A job for each photo, or its error.

    Raises before anything is written if a key would come to name two different pictures.
    """
    jobs: list[Step] = []
    digests: dict[str, bytes] = {}
    for photo, key, position in zip(
        photos, _one_each(keys, photos, "keys"), _one_each(positions, photos, "positions"), strict=True
    ):
        if is_whole_video(photo) or (isinstance(photo.source, Path) and is_folder(photo.source)):
            raise InputError(f"{photo.name} is not a single photo; give folders and videos to sync().")
        check_position(position)
        if key is None and isinstance(photo.source, Path):
            jobs.append(Job(photo, None, position, named=True))
            continue
        name = None if key is None else str(key)
        if name == "":
            raise InputError("A key cannot be empty; give some text.")
        try:
            digest = bytes.fromhex(photo.digest)
        except UnreadablePhotoError as error:
            jobs.append(error)
            continue
        if name is not None:
            earlier = digests.setdefault(name, digest), *(old.digest for old in store.sources_like(name))
            if any(other != digest for other in earlier):
                raise InputError(
                    f"The key {name!r} already names another image; choose a new key, or remove that one."
                )
            photo = replace(photo, name=name)
        jobs.append(Job(photo, Source(name, None, digest), position, named=True))
    return jobs


def _one_each(values: Iterable[Any] | None, photos: Sequence[Photo], what: str) -> list[Any]:
    if values is None:
        return [None] * len(photos)
    listed = list(values) if isinstance(values, Iterable) and not isinstance(values, str) else None
    if listed is None or len(listed) != len(photos):
        raise InputError(
            f"The {what} do not match the images; give a list with one for each of the {len(photos)}."
        )
    return listed
