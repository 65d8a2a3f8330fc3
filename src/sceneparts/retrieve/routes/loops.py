"""Where a video or a folder of frames returns to a place."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from sceneparts.errors import UnusablePhotoError
from sceneparts.images import Photo
from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.index import PathLike, PlaceIndex, update_index
from sceneparts.retrieve.names import several
from sceneparts.retrieve.queries import Query, for_each_query, gather, is_whole_video, own_frames
from sceneparts.retrieve.ranking import Allowed
from sceneparts.retrieve.results import Match
from sceneparts.retrieve.routes.tracking import Tracker
from sceneparts.retrieve.routes.visit import DEFAULT_GAP, Visit
from sceneparts.retrieve.search import MatchFilter, check_verifies
from sceneparts.retrieve.settings import place_settings
from sceneparts.retrieve.store.connection import is_vacant
from sceneparts.retrieve.update.sync import SyncOptions
from sceneparts.runtime.execution import Run
from sceneparts.storage.temporary import temporary_folder

if TYPE_CHECKING:
    from sceneparts.retrieve.two_views import Geometry


@dataclass(frozen=True)
class Loop:
    """A frame, and the earlier one whose place it shows again.

    `frames` holds the number of each along the route. An entry that the index held before has none.
    """

    photo: Photo
    match: Match
    frames: tuple[int, int | None]

    def geometry(self, camera: ArrayLike | None = None, n_jobs: int | None = -1) -> "Geometry":
        """The points and the pose from this frame to the earlier one."""
        return self.match.geometry(self.photo, camera, n_jobs)

    def document(self) -> dict[str, Any]:
        query = {"query": self.photo.name, "query_time": self.photo.time}
        return query | {name: getattr(self.match, name) for name in ("image", "time", "confidence")}


def find_loops(
    images: PathLike | Iterable[PathLike],
    gap: int = DEFAULT_GAP,
    fps: float | None = None,
    keep: PathLike | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    run: Run | None = None,
) -> list[Loop]:
    """Follow the frames as if they were mapped one by one. The map is the index `keep`, if one is given.

    All are indexed first, which shares that work among the cores, and each is hidden until it is passed.
    """
    visit, run, paths = Visit(gap), run or Run(), list(map(Path, several(images)))
    with temporary_folder() as folder:
        path = Path(keep or folder / "route.index")
        if is_vacant(path):
            check_verifies(place_settings(preset or "default", settings).search.verification)
        update_index(path, paths, preset, settings or {}, SyncOptions(fps=fps), run)
        silent = replace(run, warn=lambda _: None)  # Indexing has named any fault.
        with PlaceIndex(path, run=silent) as index:
            return _follow(index, gather(paths, lambda *_: None, in_order=True), visit)


def _follow(index: PlaceIndex, photos: list[Photo], visit: Visit) -> list[Loop]:
    searcher, store, loops = index.searcher, index.store, []
    tracker, wanted = Tracker(searcher, index.run, mapping=True), MatchFilter(1)
    ahead = np.array([i for photo in photos for ids in own_frames(photo, store).values() for i in ids])
    numbers: dict[int, int] = {}
    for number, (query, description) in enumerate(_described(index, photos)):
        if isinstance(description, UnusablePhotoError) or not query.own_entries:
            continue
        ranking, frame = tracker.step(
            description, Allowed(np.append(ahead, visit.held_back(description, searcher)))
        )
        best = searcher.presenter(description, ranking, wanted)(frame.ranked())
        loops += [
            Loop(query.photo, match, (number, numbers.get(match.id))) for match in best if match.same_place
        ]
        ahead = ahead[~np.isin(ahead, query.own_entries)]
        numbers[query.own_entries[0]] = number
        visit.passed(query.own_entries[0])
    return loops


def _described(
    index: PlaceIndex, photos: list[Photo]
) -> Iterator[tuple[Query, PlaceDescription | UnusablePhotoError]]:
    """Each video at the rate at which the index holds it."""
    store, describer = index.store, index.searcher.describer

    def rate(photo: Photo) -> float | None:
        own = own_frames(photo, store) if is_whole_video(photo) else {}
        return next((entry.source.fps for ids in own.values() if (entry := store.entry(ids[0]))), None)

    for fps, alike in groupby(photos, rate):
        with suppress(UnusablePhotoError):
            yield from for_each_query(
                lambda query, _: describer.for_frame(query.photo),
                list(alike),
                store,
                index.run,
                "Following",
                fps,
            )
