"""The places and the duplicates in an index, and each group on a page of its own."""

from fastapi import APIRouter, HTTPException

from sceneparts.report.place_views import Comparison
from sceneparts.retrieve.groups.grouping import Group
from sceneparts.retrieve.groups.sharing import shared_parts
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.results import Match
from sceneparts.retrieve.store.sources import Entry
from sceneparts.web.choosing import EntryId
from sceneparts.web.grouping import grouping
from sceneparts.web.rendering import Here, PageNumber, Pages, ViewRequest
from sceneparts.web.searching import Scope

router = APIRouter()

_ON_A_PAGE = 48


@router.get("/places")
@router.get("/duplicates")
async def groups(here: Here, scope: Scope, group: EntryId = None, page: PageNumber = 1) -> str:
    """A group is named by any entry in it, so that its address outlasts changes to the others."""
    duplicates = here.page == "duplicates"
    found = await grouping(here.served.tasks, scope, duplicates)

    def listing() -> str:
        pages = Pages(len(found.groups), _ON_A_PAGE, page)
        return here.render(
            "group_list.html",
            groups=found.groups[pages.span],
            pages=pages,
            photos=sum(len(each.entries) for each in found.groups),
            duplicates=duplicates,
            warnings=found.warnings,
            catalogue=scope.catalogue,
        )

    if group is None:
        return await here.served.work(listing)
    for each in found.groups:
        if any(entry.id == group for entry in each.entries):
            return await here.served.work(_one, here, scope.catalogue.index, each, duplicates, page)
    raise HTTPException(404, f"Entry {group} is in no group; choose one from the list.")


def _one(here: ViewRequest, index: PlaceIndex, group: Group, duplicates: bool, page: int) -> str:
    def compared(first: Entry, second: Entry) -> tuple[Entry, Entry, Comparison]:
        parts = shared_parts(index.searcher, first, second)
        match = Match(second.id, second.image, 0, True, second.time, second.position, second.available, parts)
        return first, second, Comparison.of(here.picture(first), match, here.picture(second))

    links = list(zip(group.matched, group.entries[1:], strict=True))
    pages = Pages(len(links), _ON_A_PAGE, page)
    shown = [compared(*link) for link in links[pages.span]]
    return here.render("one_group.html", group=group, shown=shown, pages=pages, duplicates=duplicates)
