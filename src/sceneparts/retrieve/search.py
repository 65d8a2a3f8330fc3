"""Answering queries: which entries may match, their ranking, and the matches that users see."""

import math
import numbers
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import TypeVar

import numpy as np

from sceneparts.errors import InputError, NoPositionError, UnusablePhotoError
from sceneparts.geometry import checked_box, to_pixels
from sceneparts.images import Photo
from sceneparts.images.positions import Position, check_position
from sceneparts.retrieve.describe import PlaceDescriber, PlaceDescription
from sceneparts.retrieve.queries import Query, count_known, expand
from sceneparts.retrieve.ranking import Ranking, rank
from sceneparts.retrieve.results import Match, PartPair, SearchResult
from sceneparts.retrieve.store.rows import Store
from sceneparts.retrieve.store.sources import Entry, absolute, relative_to
from sceneparts.retrieve.store.summaries import Snapshot, Summaries
from sceneparts.runtime.execution import Run, serial_libraries

Result = TypeVar("Result")
Excluded = int | str | os.PathLike[str] | Match


@dataclass(frozen=True)
class MatchFilter:
    """Which matches to return; see `PlaceIndex.search`."""

    top: int = 5
    exclude: Sequence[Excluded] = ()
    skip_recent: int = 0
    box: Sequence[float] | None = None
    same_place: bool = False
    within: float | None = None

    def __post_init__(self) -> None:
        check_count("top", self.top, 1)
        check_count("skip_recent", self.skip_recent, 0)
        if self.box is not None:
            checked_box(self.box)
        if self.within is not None:
            check_metres(self.within)


class Searcher:
    """Safe to use from several threads, and while other processes write."""

    def __init__(self, store: Store, describer: PlaceDescriber) -> None:
        self.store, self.describer = store, describer
        self.summaries = Summaries(store, describer.ranker)

    def answer(self, query: Query, wanted: MatchFilter, position: Position | None, run: Run) -> SearchResult:
        if wanted.same_place and not self.describer.settings.verification.candidates:
            raise InputError(
                "This index verifies no matches, so it cannot tell the same place; "
                "make one with the default preset."
            )
        with serial_libraries:
            description = self.describer.for_query(query.photo, wanted.box)
            snapshot = self.summaries.current()
            ranking = self.rank(
                [description], snapshot, self._allowed(query, wanted, position, snapshot), run
            )
            matches = list(
                islice(
                    self._matches(description, ranking, wanted.same_place), min(wanted.top, len(ranking.ids))
                )
            )
        return SearchResult(
            query.reference, matches, to_pixels(description.boxes[1:], description.size).tolist()
        )

    def rank(
        self, views: Sequence[PlaceDescription], snapshot: Snapshot, allowed: np.ndarray, run: Run
    ) -> Ranking:
        return rank(views, snapshot, allowed, self.describer, self.store, run.quiet())

    def each(
        self,
        function: Callable[[Query, Run], Result],
        photos: list[Photo],
        run: Run,
        stage: str,
        fps: float | None = None,
    ) -> Iterator[tuple[Query, Result | UnusablePhotoError]]:
        """Apply `function` to every query, or give its fault. If none was usable, raise after the last."""
        # The cores share the work of a single query, or else take whole queries.
        total = count_known(photos)
        outer, inner = (replace(run, jobs=1), run) if total == 1 else (run, replace(run, jobs=1))

        def attempt(query: Query) -> tuple[Query, Result | UnusablePhotoError]:
            try:
                return query, query.error or function(query, inner)
            except UnusablePhotoError as error:
                return query, error

        failure: UnusablePhotoError | None
        failure = UnusablePhotoError("None of the queries could be used; see the messages above.")
        for query, result in run.track(outer.stream(attempt, expand(photos, self.store, fps)), stage, total):
            if not isinstance(result, UnusablePhotoError):
                failure = None
            elif total == 1:
                failure = result
            else:
                run.warn(str(result))
            yield query, result
        if failure:
            raise failure

    def stored_description(self, entry_id: int) -> PlaceDescription | None:
        """An entry as a query, from the index alone."""
        if (content := self.store.content(entry_id)) is None:
            return None
        ranker = self.describer.ranker
        codes = self.store.read_codes(content.codes) if content.codes else None
        boxes = np.frombuffer(content.boxes, "<f4").reshape(-1, 4)
        return PlaceDescription(
            ranker.as_query(ranker.from_bytes(content.summary)[0]), boxes, codes, content.size
        )

    def _allowed(
        self, query: Query, wanted: MatchFilter, position: Position | None, snapshot: Snapshot
    ) -> np.ndarray:
        allowed = ~np.isin(snapshot.ids, [*query.own_entries, *self._excluded_ids(wanted.exclude)])
        allowed[max(len(allowed) - wanted.skip_recent, 0) :] = False
        if wanted.within is not None and len(allowed):
            if position is None:
                raise NoPositionError(
                    f"{query.photo.name} has no position to measure from; list it in a table of positions."
                )
            check_position(position)
            if not self.store.has_positions(position.geographic):
                unit = "degrees" if position.geographic else "metres"
                raise InputError(
                    f"The index has no positions in {unit}, as the query has; index again with --positions."
                )
            allowed &= np.isin(snapshot.ids, self.store.near(position, wanted.within))
        return allowed

    def _excluded_ids(self, excluded: Iterable[Excluded]) -> Iterator[int]:
        for item in excluded:
            if isinstance(item, Match):
                yield item.id
            elif isinstance(item, str | os.PathLike):
                path = absolute(item)
                named = self.store.sources_like(os.fspath(item))
                for source in named + self.store.sources_like(path, relative_to(path, self.store.home)):
                    yield from (entry_id for entry_id, _ in self.store.frames_of(source))
            elif isinstance(item, numbers.Integral):
                yield int(item)
            else:
                raise InputError(f"Cannot exclude a {type(item).__name__}; give ids, keys, paths or matches.")

    def _matches(self, query: PlaceDescription, ranking: Ranking, only_same_place: bool) -> Iterator[Match]:
        considered = self.describer.settings.verification.candidates if only_same_place else None
        for entry_id, score in zip(map(int, ranking.ids[:considered]), ranking.scores, strict=False):
            same_place = ranking.same_place(entry_id)
            # An entry is missing if another process has just removed it.
            if (same_place or not only_same_place) and (entry := self.store.entry(entry_id)):
                parts = [
                    PartPair(to_pixels(ours, query.size).tolist(), to_pixels(theirs, entry.size).tolist())
                    for ours, theirs in self._box_pairs(query, ranking, entry)
                ]
                yield Match(
                    entry.id,
                    entry.image,
                    float(score),
                    same_place,
                    entry.time,
                    entry.position,
                    entry.available,
                    parts,
                )

    def _box_pairs(
        self, query: PlaceDescription, ranking: Ranking, entry: Entry
    ) -> Iterable[Sequence[np.ndarray]]:
        if entry.id in ranking.evidence:
            return list(ranking.evidence[entry.id].box_pairs())
        ranker = self.describer.ranker
        if not ranker.stores_parts or (stored := self.stored_description(entry.id)) is None:
            return []
        return [
            (query.boxes[i], stored.boxes[j]) for i, j in ranker.part_pairs(query.summary, stored.summary)
        ]


def check_count(name: str, value: int, least: int) -> None:
    if not isinstance(value, numbers.Integral) or value < least:
        raise InputError(f"Cannot use {value!r} for {name}; give a whole number of at least {least}.")


def check_metres(metres: float) -> None:
    if not isinstance(metres, numbers.Real) or not 0 <= metres < math.inf:
        raise InputError(f"Cannot use a distance of {metres!r}; give 0 or more metres.")
