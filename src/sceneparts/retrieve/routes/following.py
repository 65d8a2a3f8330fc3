"""A live camera on an index's routes."""

from typing import TYPE_CHECKING

from sceneparts.images import ImageLike, as_photo
from sceneparts.images.positions import Position
from sceneparts.retrieve.queries import as_query, check_single
from sceneparts.retrieve.ranking import Allowed
from sceneparts.retrieve.results import Match
from sceneparts.retrieve.routes.tracking import Tracker
from sceneparts.retrieve.routes.visit import Visit
from sceneparts.retrieve.search import MatchFilter
from sceneparts.retrieve.update.adding import jobs_for
from sceneparts.retrieve.update.ingesting import ingest_described
from sceneparts.runtime.execution import serial_libraries

if TYPE_CHECKING:
    from sceneparts.retrieve.index import PlaceIndex


class Follower:
    """Made by `PlaceIndex.follow`. It serves one camera, from one thread at a time."""

    def __init__(self, index: "PlaceIndex", add: bool, gap: int) -> None:
        self._index, self._add, self._visit = index, add, Visit(gap)
        self._tracker: Tracker | None = None

    def step(
        self,
        frame: ImageLike,
        top: int = 5,
        *,
        same_place: bool = False,
        key: object = None,
        position: Position | None = None,
    ) -> list[Match]:
        """The next frame's matches, as from `search`. If it is added, it gets the `key` and `position`.

        A frame that raises an error is as if it had not been given.
        """
        index, photo, wanted = self._index, as_photo(frame), MatchFilter(top, same_place=same_place)
        check_single(photo, "the loops command, or give its frames one by one")
        jobs = jobs_for([photo], [key], [position], index.store) if self._add else []
        with serial_libraries:
            describer = index.describer_for([photo]) if jobs else index.searcher.describer
            description = describer.for_frame(photo)
            self._tracker = self._tracker or Tracker(index.searcher, index.run, mapping=self._add)
            barred = [
                *as_query(photo, index.store).own_entries,
                *self._visit.held_back(description, index.searcher),
            ]
            ranking, seen = self._tracker.step(description, Allowed(barred))
            matches = index.searcher.presenter(description, ranking, wanted)(seen.ranked())
            for job in jobs:
                self._visit.passed(ingest_described(job, description, describer, index.store, index.run))
                index.keep_sketches()
        return matches
