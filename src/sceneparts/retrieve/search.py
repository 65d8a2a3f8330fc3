"""Answering queries: which entries may match, their ranking, and the matches that users see."""

import math
import numbers
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError, NoPositionError
from sceneparts.geometry import checked_box, to_pixels
from sceneparts.images import as_photo
from sceneparts.images.positions import Position, check_position
from sceneparts.images.spelling import absolute
from sceneparts.images.turning import box_turned_back
from sceneparts.matching.verify.evidence import AT_CHANCE
from sceneparts.matching.verify.parts import matching_parts
from sceneparts.matching.verify.verification import VerificationOptions
from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.queries import Query, as_query
from sceneparts.retrieve.ranking import Allowed, EntryRanker, Ranking
from sceneparts.retrieve.results import Match, PartPair
from sceneparts.retrieve.store.sources import relative_to
from sceneparts.runtime.execution import serial_libraries

Excluded = int | str | os.PathLike[str] | Match
_Part = tuple[np.ndarray, np.ndarray, float | None]


@dataclass(frozen=True, eq=False)
class MatchFilter:
    """Which matches to return; see `PlaceIndex.search`."""

    top: int = 5
    exclude: Sequence[Excluded] = ()
    skip_recent: int = 0
    box: Sequence[float] | None = None
    same_place: bool = False
    within: float | None = None
    only: np.ndarray | None = None

    def __post_init__(self) -> None:
        check_count("top", self.top, 1)
        check_count("skip_recent", self.skip_recent, 0)
        if self.box is not None:
            checked_box(self.box)
        if self.within is not None:
            check_metres(self.within)


class Searcher(EntryRanker):
    """Turns rankings into matches."""

    def prepare(
        self, query: Query, wanted: MatchFilter, position: Position | None
    ) -> tuple[PlaceDescription, Allowed]:
        if wanted.same_place:
            check_verifies(self.describer.options.verification)
        with serial_libraries:
            return self.describer.for_query(query.photo, wanted.box), self._allowed(query, wanted, position)

    def presenter(
        self, query: PlaceDescription, ranking: Ranking, wanted: MatchFilter, *, later: bool = False
    ) -> Callable[[Ranking | None], list[Match]]:
        """What gives the matches, once any route has ranked the candidates again.

        For `later`, it holds only the few entries that it may return, and parts in place of evidence.
        """
        ranking = ranking.whole() if wanted.top > len(ranking.ids) else ranking
        parts_of: Callable[[int], Sequence[_Part]] = partial(self._parts, query, ranking)
        size = query.size
        if later:
            parts_of = defaultdict(list, {i: parts_of(i) for i in ranking.verified}).__getitem__
            kept = slice(len(ranking.verified) + wanted.top)
            ranking = Ranking(ranking.ids[kept].copy(), ranking.scores[kept].copy())

        def matches(candidates: Ranking | None) -> list[Match]:
            final = ranking.led_by(candidates) if candidates else ranking
            with serial_libraries:
                found = self._matches(final, size, parts_of, wanted.same_place)
                return list(islice(found, min(wanted.top, len(final.ids))))

        return matches

    def stored_description(self, entry_id: int) -> PlaceDescription | None:
        """An entry as a query, from the index alone."""
        if (content := self.store.content(entry_id)) is None:
            return None
        ranker = self.describer.ranker
        codes = self.store.read_codes(content.codes) if content.codes else None
        boxes = np.frombuffer(content.boxes, "<f4").reshape(-1, 4)
        return PlaceDescription(
            ranker.as_query(ranker.from_bytes(content.summary)[0]),
            boxes,
            codes,
            content.size,
            self.describer.settings.verification.spacing,
        )

    def is_blank(self, entry_id: int) -> bool:
        return (stored := self.stored_description(entry_id)) is None or self.describer.is_blank(stored)

    def _allowed(self, query: Query, wanted: MatchFilter, position: Position | None) -> Allowed:
        without = [*query.own_entries, *self._excluded_ids(wanted.exclude)]
        allowed = Allowed(without, wanted.only, wanted.skip_recent)
        if wanted.within is None or not self.store.newest_id():
            return allowed
        if position is None:
            raise NoPositionError(
                f"{query.photo.name} has no position to measure from; list it in a table of positions."
            )
        check_position(position)
        if not self.store.count_placed(position.geographic):
            unit = "degrees" if position.geographic else "metres"
            raise InputError(
                f"The index has no positions in {unit}, as the query has; index again with --positions."
            )
        near = self.store.near(position, wanted.within)
        return replace(allowed, only=near if wanted.only is None else np.intersect1d(near, wanted.only))

    def _excluded_ids(self, excluded: Iterable[Excluded]) -> Iterator[int]:
        for item in excluded:
            if isinstance(item, Match):
                yield item.id
            elif isinstance(item, str | os.PathLike):
                path = absolute(item)
                named = self.store.sources_like(os.fspath(item))
                named += self.store.sources_like(path, relative_to(path, self.store.home))
                if not named and Path(path).is_file():  # A link may have given it another name.
                    yield from as_query(as_photo(path), self.store).own_entries
                for source in named or (self.store.sources_under(path) if item else []):
                    yield from (entry_id for entry_id, _ in self.store.frames_of(source))
            elif isinstance(item, numbers.Integral):
                yield int(item)
            else:
                raise InputError(f"Cannot exclude a {type(item).__name__}; give ids, keys, paths or matches.")

    def _matches(
        self,
        ranking: Ranking,
        size: tuple[int, int],
        parts_of: Callable[[int], Sequence[_Part]],
        only_same: bool,
    ) -> Iterator[Match]:
        considered = len(ranking.confidences) or self.describer.options.verification.candidates
        for entry_id, score in zip(
            map(int, ranking.ids[: considered if only_same else None]),
            map(float, ranking.scores),
            strict=False,
        ):
            confidence, same_place = ranking.verdict(entry_id)
            # An entry is missing if another process has just removed it.
            if (same_place or not only_same) and (entry := self.store.entry(entry_id)):
                parts = [
                    PartPair(to_pixels(ours, size).tolist(), to_pixels(theirs, entry.size).tolist(), share)
                    for ours, theirs, share in parts_of(entry_id)
                ]
                facts = entry.time, entry.position, entry.available
                yield Match(entry_id, entry.image, score, same_place, *facts, parts, confidence)

    def _parts(self, query: PlaceDescription, ranking: Ranking, entry_id: int) -> Sequence[_Part]:
        if evidence := ranking.evidence(entry_id):
            view = ranking.views[entry_id]
            regions = view.boxes[1:] if len(view.boxes) > 1 else view.boxes
            parts = matching_parts(evidence, regions) if evidence.confidence >= AT_CHANCE else []
            return [(box_turned_back(ours, view.turn_back), theirs, share) for ours, theirs, share in parts]
        ranker = self.describer.ranker
        if not ranker.stores_parts or (stored := self.stored_description(entry_id)) is None:
            return []
        return [
            (query.boxes[i], stored.boxes[j], None)
            for i, j in ranker.part_pairs(query.summary, stored.summary)
        ]


def check_verifies(options: VerificationOptions) -> None:
    if not options.candidates:
        raise InputError(
            "This index verifies no matches, so it cannot tell the same place; "
            "make one with the default preset."
        )


def check_count(name: str, value: int, least: int) -> None:
    if not isinstance(value, numbers.Integral) or value < least:
        raise InputError(f"Cannot use {value!r} for {name}; give a whole number of at least {least}.")


def check_metres(metres: float) -> None:
    if not isinstance(metres, numbers.Real) or not 0 <= metres < math.inf:
        raise InputError(f"Cannot use a distance of {metres!r}; give 0 or more metres.")
