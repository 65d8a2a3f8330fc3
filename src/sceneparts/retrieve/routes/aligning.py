"""Queries that are a route, each placed by the frames before it and those after it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from sceneparts.errors import UnusablePhotoError
from sceneparts.images import Photo
from sceneparts.retrieve.angles import rank_at_any_turn
from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.queries import Query, for_each_query
from sceneparts.retrieve.ranking import Allowed, Ranking
from sceneparts.retrieve.routes.belief import Belief
from sceneparts.retrieve.routes.tracking import Frame, Tracker
from sceneparts.retrieve.search import Searcher
from sceneparts.runtime.execution import Run

Result = TypeVar("Result")


@dataclass(frozen=True)
class Task(Generic[Result]):
    """What to do with each query, whether or not they are a route.

    `prepare` gives its description and the entries that it may match. `keep` takes what it needs from
    single search's ranking, which is too large to hold, and returns what makes the result from the
    route's ranking of the candidates, or from None.
    """

    stage: str
    prepare: Callable[[Query], tuple[PlaceDescription, Allowed]]
    keep: Callable[[Query, PlaceDescription, Ranking], Callable[[Ranking | None], Result]]
    top: int = 1
    portable: bool = False


def answer_each(
    task: Task[Result], photos: list[Photo], searcher: Searcher, run: Run, fps: float | None, sequence: bool
) -> Iterator[tuple[Query, Result | UnusablePhotoError]]:
    """As `for_each_query`. A `sequence` gives nothing until its last frame has been seen."""

    def alone(query: Query, run: Run) -> Result:
        description, allowed = task.prepare(query)
        return task.keep(query, description, rank_at_any_turn(searcher, description, allowed, run, task.top))(
            None
        )

    if sequence:
        return _aligned(task, photos, searcher, run, fps)
    return for_each_query(alone, photos, searcher.store, run, task.stage, fps, task.portable)


def _aligned(
    task: Task[Result], photos: list[Photo], searcher: Searcher, run: Run, fps: float | None
) -> Iterator[tuple[Query, Result | UnusablePhotoError]]:
    tracker, frames, failure = Tracker(searcher, run, patient=True), [], None
    waiting: list[tuple[Query, Callable[[Ranking], Result] | UnusablePhotoError]] = []
    try:
        for query, ready in for_each_query(
            lambda query, _: task.prepare(query), photos, searcher.store, run, task.stage, fps, task.portable
        ):
            if isinstance(ready, UnusablePhotoError):
                waiting.append((query, ready))
            else:
                ranking, frame = tracker.step(*ready)
                waiting.append((query, task.keep(query, ready[0], ranking)))
                frames.append(frame)
    except UnusablePhotoError as error:
        failure = error
    smoothed = iter(_with_hindsight(frames, len(tracker.map.ids)))
    for query, finish in waiting:
        yield query, finish if isinstance(finish, UnusablePhotoError) else finish(next(smoothed).ranked())
    if failure:
        raise failure


def _with_hindsight(frames: list[Frame], slots: int) -> list[Frame]:
    belief, smoothed = Belief(backwards=True), []
    for frame in reversed(frames):
        outlook = belief.expect(frame.seen.view)
        belief.update(outlook, frame.seen, slots)
        smoothed.append(replace(frame, outlook=frame.outlook.joined(outlook)))
    return smoothed[::-1]
