"""The photos and video frames that a run searches with, and what the index knows of each."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from pathlib import Path
from typing import Any, TypeVar

from sceneparts.errors import InputError, UnreadablePhotoError, UnusablePhotoError
from sceneparts.images import ImageLike, Photo, as_photo, find_files
from sceneparts.images.capture import Capture, read_capture
from sceneparts.images.finding import Found, OnUnlisted
from sceneparts.images.positions import Position, position_in_name
from sceneparts.images.spelling import absolute
from sceneparts.images.video import DEFAULT_FPS, check_fps, frames, is_video
from sceneparts.retrieve.frame_names import ByFrame
from sceneparts.retrieve.routes.order import files_in_order
from sceneparts.retrieve.store.sources import relative_to
from sceneparts.retrieve.store.writing import Store
from sceneparts.runtime.execution import Run

Images = ImageLike | Iterable[ImageLike]
Result = TypeVar("Result")

_ROUND, _CLUSTER_ROUND = 48, 1024  # Queries for each core, and for one connection to a scheduler.


@dataclass(frozen=True)
class Query:
    """`path` is the file that the photo is or came from. A video that fails part way has an `error`."""

    photo: Photo
    path: Path | None
    own_entries: tuple[int, ...] = ()
    error: UnreadablePhotoError | None = None
    video: Photo | None = None
    fps: float = DEFAULT_FPS

    @property
    def digest(self) -> bytes:
        """Of the photo, or of the whole video."""
        return bytes.fromhex((self.video or self.photo).digest)

    @property
    def name(self) -> str:
        return query_name(self.reference)

    @property
    def reference(self) -> Photo:
        """The photo without a video frame's pixels, so that results stay small."""
        return replace(self.photo, source=self.path) if self.path else self.photo

    def position(self, store: Store, listed: ByFrame[Position]) -> Position | None:
        """From this run's table, else as the index has it, else from the file."""
        entry = store.entry(self.own_entries[0]) if self.own_entries else None
        known = listed.at(self.name, self.photo.time, self.fps) or (entry and entry.position)
        return known or capture_of(store, self.name, self.path, self.digest).position


def query_name(photo: Photo) -> str:
    return absolute(photo.source) if isinstance(photo.source, Path) else photo.name


def capture_of(store: Store, name: str, path: Path | None, digest: bytes) -> Capture:
    """A table's position outranks the file's own."""
    own = read_capture(path) if path else Capture().at(position_in_name(name), "name")
    return own.at(store.listed_position(name, digest), "table")


def find_media(
    paths: Iterable[str | os.PathLike[str]], on_unlisted: OnUnlisted, warn: Callable[[str], None]
) -> Found:
    found = find_files(paths, on_unlisted, videos=True)
    for message in found.unread:
        warn(message)
    return found


def gather(images: Images, on_unlisted: OnUnlisted, *, in_order: bool = False) -> list[Photo]:
    """Refer to each image, and to each photo and video under any folder. There must be one.

    `in_order` puts a folder's files in the order of capture.
    """
    single = (
        isinstance(images, str | os.PathLike)
        or getattr(images, "ndim", 4) < 4
        or not isinstance(images, Iterable)
    )
    photos: list[Photo] = []
    seen: set[Path] = set()
    given: Iterable[Any] = [images] if single else images  # type: ignore[assignment]
    for are_paths, group in groupby(given, lambda image: isinstance(image, str | os.PathLike)):
        if are_paths:
            paths = list(map(Path, group))
            found = find_media(paths, on_unlisted, lambda message: on_unlisted(Path(), message))
            files = files_in_order(found.files, paths) if in_order else found.files
            photos += [as_photo(path) for path in files if path not in seen]
            seen.update(found.files)
        else:
            photos += [as_photo(image, f"image {number}") for number, image in enumerate(group, len(photos))]
    if not photos:
        raise InputError("There are no photos or videos among the queries; check the paths.")
    return photos


def as_query(photo: Photo, store: Store) -> Query:
    path = photo.source if isinstance(photo.source, Path) else None
    return Query(photo, path, own_frames(photo, store).get(photo.time, ()))


def for_each_query(
    function: Callable[[Query, Run], Result],
    photos: list[Photo],
    store: Store,
    run: Run,
    stage: str,
    fps: float | None = None,
    portable: bool = False,
) -> Iterator[tuple[Query, Result | UnusablePhotoError]]:
    """Apply `function` to every query, or give its fault. If none was usable, raise after the last.

    A `portable` one goes to the cluster if there is one, whose workers then open the index.
    """
    # The cores share the work of a single query, or else take whole queries.
    total, queries = count_known(photos), _expand(photos, store, fps)
    outer, inner = (replace(run, jobs=1), run) if total == 1 else (run, replace(run, jobs=1))

    def attempt(query: Query) -> tuple[Query, Result | UnusablePhotoError]:
        light = replace(query, photo=query.reference)
        try:
            return light, query.error or function(query, inner)
        except UnusablePhotoError as error:
            return light, error

    # In rounds, so that no task holds the libraries to one thread while the caller has a result.
    size = _CLUSTER_ROUND if portable and run.scheduler else _ROUND * outer.workers
    rounds = (
        list(outer.stream(attempt, chain([first], islice(queries, size - 1)), portable=portable))
        for first in queries
    )
    failure: UnusablePhotoError | None
    failure = UnusablePhotoError("None of the queries could be used; see the messages above.")
    for query, result in run.track(chain.from_iterable(rounds), stage, total):
        if not isinstance(result, UnusablePhotoError):
            failure = None
        elif total == 1:
            failure = result
        else:
            run.warn(str(result))
        yield query, result
    if failure:
        raise failure


def _expand(photos: list[Photo], store: Store, fps: float | None = None) -> Iterator[Query]:
    """A query for each photo and for each video's frames."""
    check_fps(fps)
    for photo in photos:
        if not (isinstance(photo.source, Path) and is_whole_video(photo)):
            yield as_query(photo, store)
            continue
        own = own_frames(photo, store)
        try:
            for frame in frames(photo.source, fps or DEFAULT_FPS):
                yield Query(frame, photo.source, own.get(frame.time, ()), None, photo, fps or DEFAULT_FPS)
        except UnreadablePhotoError as error:
            yield Query(photo, photo.source, error=error)


def is_whole_video(photo: Photo) -> bool:
    return isinstance(photo.source, Path) and photo.time is None and is_video(photo.source)


def check_single(photo: Photo, instead: str = "search_all()") -> None:
    if is_whole_video(photo):
        raise InputError(f"{photo.name} is a video; give it to {instead}.")


def count_known(photos: list[Photo]) -> int | None:
    """How many queries or entries these give, unless that depends on a video's frames."""
    return None if any(map(is_whole_video, photos)) else len(photos)


def own_frames(photo: Photo, store: Store) -> dict[float | None, tuple[int, ...]]:
    """By time, the entries of this very file under any name for it, but not those of its copies."""
    own: dict[float | None, tuple[int, ...]] = {}
    if isinstance(photo.source, Path):
        name, real = absolute(photo.source), os.path.realpath(photo.source)
        with suppress(UnreadablePhotoError):  # Decoding will report it.
            for source in store.sources_like(
                name, relative_to(name, store.home), bytes.fromhex(photo.digest)
            ):
                if source.is_file and os.path.realpath(source.location(store.home)) == real:
                    for entry_id, time in store.frames_of(source):
                        own[time] = (*own.get(time, ()), entry_id)
    return own
