"""The steps of grouping, and the groups that users see."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from sceneparts.images.positions import Position
from sceneparts.retrieve.frame_names import frame_name
from sceneparts.retrieve.groups.collection import Collection, collect
from sceneparts.retrieve.groups.copies import better_copy, gather_copies
from sceneparts.retrieve.groups.layouts import nearest_layouts
from sceneparts.retrieve.groups.links import LISTED, Links
from sceneparts.retrieve.groups.memory import Memory
from sceneparts.retrieve.groups.nearest import find_nearest
from sceneparts.retrieve.groups.places import Place, gather_places
from sceneparts.retrieve.routes.order import natural_order
from sceneparts.retrieve.search import Searcher, check_verifies
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run, serial_libraries


@dataclass(frozen=True)
class Group:
    """Two or more photos of one place, or copies of one shot. A video's frame is named as `clip.mp4#t=1.5`.

    `entries` and `images` begin with the cover. `matched` gives, for each entry after it, the one that
    brought it in. `position` is the cover's, or else that of the first photo that has one.
    """

    entries: list[Entry] = field(repr=False)
    matched: list[Entry] = field(repr=False)
    images: list[str]
    position: Position | None

    @property
    def cover(self) -> str:
        return self.images[0]

    def document(self) -> dict[str, Any]:
        return {
            "images": self.images,
            "cover": self.cover,
            "position": self.position and self.position.document(),
        }


def find_groups(
    searcher: Searcher, entries: Iterable[Entry], duplicates: bool, scope: object, run: Run
) -> list[Group]:
    """Largest first. Runs with the same `scope` over one index build on each other's work."""
    describer = searcher.describer
    if not duplicates:
        check_verifies(describer.options.verification)
    elif describer.decoder is None:
        run.warn(
            f"{searcher.store.path} can show only exact copies; for edited ones, use the default preset."
        )
    collection = collect(searcher, entries, better_copy)
    if not collection.summaries.size:
        return []
    shots, layouts = [[row] for row in range(len(collection))], None
    if duplicates and describer.decoder is None:
        return _as_groups(collection, shots, [], None)
    made_with = describer.settings, hashlib.sha256(describer.vocabulary.to_bytes()).hexdigest()
    memory = Memory(run.cache, (searcher.store.path.resolve(), scope, made_with))
    with serial_libraries:
        summaries, compare = collection.summaries, describer.ranker.similarities
        nearest = find_nearest("Comparing summaries", summaries, compare, LISTED, collection, memory, run)
        if describer.decoder:
            layouts = nearest_layouts(collection, searcher.store, describer.decoder, memory, run)
            shots = gather_copies(collection, nearest, layouts, searcher, memory, run)
        if duplicates:
            return _as_groups(collection, shots, [], None)
        links = Links(collection, shots, nearest, searcher, memory)
        try:
            links.find_partners(layouts, run)
            return _as_groups(collection, shots, gather_places(links, run), searcher)
        finally:  # An interrupted run keeps what it has verified.
            links.save()


def _as_groups(
    collection: Collection, shots: Sequence[Sequence[int]], places: Sequence[Place], searcher: Searcher | None
) -> list[Group]:
    """Copies in no larger place are a group too, unless the `searcher`, if any, finds them blank."""
    copies = {shot[0]: [entry for row in shot for entry in collection.entries[row]] for shot in shots}
    alone = [
        shot for shot in copies.keys() - {shot for place in places for shot in place} if len(copies[shot]) > 1
    ]
    kept = [{shot: shot} for shot in alone if not (searcher and searcher.is_blank(copies[shot][0].id))]
    groups = [_group(place, copies) for place in [*places, *kept]]
    return sorted(groups, key=lambda group: (-len(group.images), natural_order(group.cover), group.cover))


def _group(place: Place, copies: dict[int, list[Entry]]) -> Group:
    cover, *rest = [
        (entry, copies[shot if number else other][0])
        for shot, other in place.items()
        for number, entry in enumerate(copies[shot])
    ]
    rest.sort(key=lambda pair: (natural_order(pair[0].image), pair[0].image, pair[0].time or 0))
    entries = [cover[0], *(entry for entry, _ in rest)]
    position = next((entry.position for entry in entries if entry.position), None)
    return Group(
        entries, [other for _, other in rest], [frame_name(e.image, e.time) for e in entries], position
    )
