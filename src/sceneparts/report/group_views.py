"""The section of a page that shows groups: each one's cover, and the parts that its photos share."""

from collections.abc import Sequence
from dataclasses import dataclass

from sceneparts.report.canvas import Canvas, joined
from sceneparts.report.page import Section
from sceneparts.report.page_images import PagePhotos
from sceneparts.retrieve.groups.grouping import Group
from sceneparts.retrieve.groups.sharing import shared_parts
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run

_PAIRS_ON_A_PAGE, _LEAST_PAIRS, _MOST_PAIRS = 2000, 2, 60


@dataclass(frozen=True)
class GroupView:
    """`pairs` join each photo that is shown to the one that it matched."""

    group: Group
    cover: Canvas | None
    pairs: list[tuple[Entry, Entry, Canvas | None]]


def groups(
    found: Sequence[Group], index: PlaceIndex, run: Run | None = None, duplicates: bool = False
) -> Section:
    """`found` came from the `index`, which must be open. With many groups, each shows fewer photos."""
    run, shown = run or index.run, found[: _PAIRS_ON_A_PAGE // _LEAST_PAIRS]
    each = min(_PAIRS_ON_A_PAGE // max(len(shown), 1), _MOST_PAIRS)
    links = [list(zip(group.matched, group.entries[1:], strict=True))[:each] for group in shown]
    entries = [
        *(group.entries[0] for group in shown),
        *(entry for own in links for pair in own for entry in pair),
    ]
    photos = {entry.id: entry.photo for entry in entries}
    pictures = PagePhotos(photos.values(), run)

    def pair(first: Entry, second: Entry) -> Canvas | None:
        if not ((left := pictures[photos[first.id]]) and (right := pictures[photos[second.id]])):
            return None
        return joined(
            left, right, [(p.query_box, p.box) for p in shared_parts(index.searcher, first, second)]
        )

    def view(number: int) -> GroupView:
        cover = pictures[photos[shown[number].entries[0].id]]
        return GroupView(
            shown[number],
            Canvas.of(cover) if cover else None,
            [(*link, pair(*link)) for link in links[number]],
        )

    values = {
        "figures": {"Groups": len(found), "Photos in them": sum(len(group.images) for group in found)},
        "views": run.map(view, range(len(shown)), "Finding shared parts"),
        "left_out": len(found) - len(shown),
        "duplicates": duplicates,
    }
    return Section("Duplicates" if duplicates else "Places", "groups.html", values)
