"""Where a photo was taken, from the indexed ones that show its place and have a position."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images import Photo
from sceneparts.images.positions import Position
from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.frame_names import frame_name
from sceneparts.retrieve.queries import Query
from sceneparts.retrieve.ranking import Allowed, Focus, Ranking
from sceneparts.retrieve.routes.aligning import Task, answer_each
from sceneparts.retrieve.search import Searcher, check_verifies
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run

_SOURCES, _CONSIDERED = 5, 10
_MOST_DISSENT = 1 / 3
_ONE_PLACE_REACHES, _ONE_PLACE_METRES = 3, 50.0
_REACH_SCALE, _MOST_REACH = 1.2, 500.0  # A match from further off is a look-alike.
_SATELLITE_METRES = 15.0  # Nine times in ten, two receivers agree this well.
_LEAST_PROJECTED = 1e5  # Metres on a map grid such as UTM, and not on the plan of a site.
_DRIFT = 15.0  # Metres a second, from the one position in a video's tag.

_Claim = tuple[Entry, float, float]
"""An entry that is claimed to be the place, its score and its confidence."""


@dataclass(frozen=True)
class Location:
    """Nine times in ten, the truth is within `radius` metres of `position`. Both are None if unknown.

    `sources` name the indexed photos that it rests on.
    """

    photo: Photo
    position: Position | None = None
    radius: float | None = None
    confidence: float = 0.0
    sources: list[str] = field(default_factory=list)
    error: str | None = None

    @property
    def image(self) -> str:
        return self.photo.name

    @property
    def time(self) -> float | None:
        return self.photo.time

    def document(self) -> dict[str, Any]:
        return {
            "image": self.image,
            "time": self.time,
            "position": self.position and self.position.document(),
            "radius": self.radius,
            "confidence": self.confidence,
            "sources": self.sources,
        } | ({"error": self.error} if self.error else {})


class Locator:
    """Estimates are never stored, so none can become a source. `only` holds the ids that may be one."""

    def __init__(self, searcher: Searcher, run: Run, only: np.ndarray | None = None) -> None:
        check_verifies(searcher.describer.options.verification)
        self._searcher, self._store, self._run = searcher, searcher.store, run
        self._placed, self._reaches = self._store.placed(), dict[int, float]()
        if not len(self._placed):
            raise InputError(f"No photo in {self._store.path} has a position; index again with --positions.")
        self._placed = self._placed if only is None else np.intersect1d(self._placed, only)
        if not len(self._placed):
            raise InputError(
                "No photo in those folders has a position; to locate a folder's photos, give it as IMAGES."
            )

    def locate(self, photos: list[Photo], fps: float | None, sequence: bool) -> Iterator[Location]:
        def prepare(query: Query) -> tuple[PlaceDescription, Allowed]:
            return self._searcher.describer.for_query(query.photo), Allowed(query.own_entries, self._placed)

        for query, found in answer_each(
            self._task(prepare), photos, self._searcher, self._run, fps, sequence
        ):
            yield found if isinstance(found, Location) else Location(query.reference, error=str(found))

    def locate_entries(self, entries: Sequence[Entry], sequence: bool) -> Iterator[Location]:
        """From the index alone where a photo is out of reach, and for frames."""
        stand_ins = [Photo(np.empty((0, 0)), e.image, e.time, fault="it is out of reach") for e in entries]
        standing_for = {(entry.image, entry.time): entry for entry in entries}

        def prepare(query: Query) -> tuple[PlaceDescription, Allowed]:
            entry = standing_for[query.photo.name, query.photo.time]
            if entry.time is None and (photo := entry.photo):
                return self._searcher.describer.for_query(photo), Allowed(only=self._placed)
            if (stored := self._searcher.stored_description(entry.id)) is None:
                raise query.photo.unreadable("it has just been removed from the index")
            return stored, Allowed(only=self._placed)

        answers = answer_each(self._task(prepare), stand_ins, self._searcher, self._run, None, sequence)
        for (query, found), entry in zip(answers if entries else (), entries, strict=True):
            found = found if isinstance(found, Location) else Location(query.photo, error=str(found))
            yield replace(found, photo=entry.photo or query.photo)

    def _task(self, prepare: Callable[[Query], tuple[PlaceDescription, Allowed]]) -> Task[Location]:
        def keep(query: Query, _: PlaceDescription, ranking: Ranking) -> Callable[[Ranking | None], Location]:
            photo, first = query.reference, ranking.first(_CONSIDERED)
            return lambda candidates: self._estimate(photo, candidates or first)

        return Task("Locating", prepare, keep, portable=True)

    def _estimate(self, photo: Photo, ranking: Ranking) -> Location:
        sources = self._claimed(ranking)
        if not sources or sources[0][0].id != ranking.ids[0]:
            return Location(photo, confidence=max(ranking.confidences.values(), default=0.0))
        best, _, confidence = sources[0]
        assert best.position
        reach, points = (
            self._reach(best.id),
            np.array([entry.position.xy for entry, _, _ in sources if entry.position]),
        )
        weights = np.array([score for _, score, _ in sources]) + 1e-12
        near = best.position.metres_to(points) <= max(_ONE_PLACE_REACHES * reach, _ONE_PLACE_METRES)
        # The same poster or shop front in two towns says nothing.
        if (dissent := weights[~near].sum() / weights.sum()) > _MOST_DISSENT:
            return Location(photo, confidence=confidence * (1 - dissent))
        shares = weights[near] / weights[near].sum()
        position = best.position.towards(points[near], shares)
        spread = math.sqrt(shares @ position.metres_to(points[near]) ** 2)
        radius = math.hypot(_REACH_SCALE * reach, spread, _own_error(best, reach))
        names = [frame_name(e.image, e.time) for (e, _, _), kept in zip(sources, near, strict=True) if kept]
        return Location(photo, position, radius, confidence * (1 - dissent), names)

    def _claimed(self, ranking: Ranking) -> list[_Claim]:
        """The best few, in the units of the first."""
        found = []
        for entry_id, score in zip(ranking.ids[:_CONSIDERED].tolist(), ranking.scores.tolist(), strict=False):
            confidence, same_place = ranking.verdict(entry_id)
            if confidence and same_place and (entry := self._store.entry(entry_id)) and entry.position:
                found.append((entry.position.geographic, (entry, score, confidence)))
        return [source for units, source in found if units == found[0][0]][:_SOURCES]

    def _reach(self, entry_id: int) -> float:
        if entry_id not in self._reaches:
            self._reaches[entry_id] = self._measure_reach(entry_id)
        return self._reaches[entry_id]

    def _measure_reach(self, entry_id: int) -> float:
        """How far from an entry others still show its place: a step indoors, or a field from the air."""
        entry, query = self._store.entry(entry_id), self._searcher.stored_description(entry_id)
        if not (entry and query and (here := entry.position)):
            return _ONE_PLACE_METRES
        focus = Focus.narrow(self._searcher.describer.options.verification)
        ranking = self._searcher.rank([query], Allowed([entry_id], self._placed), Run(1), focus)
        others = [other.position for other, _, _ in self._claimed(ranking)]
        points = [other.xy for other in others if other and other.geographic == here.geographic]
        metres = here.metres_to(np.reshape(points, (-1, 2)))
        near = metres[metres <= _MOST_REACH]
        return float(np.median(near)) if len(near) else _ONE_PLACE_METRES / _REACH_SCALE


def _own_error(source: Entry, reach: float) -> float:
    """Of the source's position. Its neighbours cannot show that, since they share it."""
    assert source.position
    outdoors = source.position.geographic or max(map(abs, source.position.xy)) > _LEAST_PROJECTED
    drift = 0 if source.origin in ("table", "track", "given") else _DRIFT * (source.time or 0)
    return drift + (_SATELLITE_METRES if outdoors else min(reach, _SATELLITE_METRES))
