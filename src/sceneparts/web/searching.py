"""The options of a search, and the entries of an index as photos. The API and the pages share them."""

from dataclasses import dataclass
from itertools import islice
from typing import Annotated

from fastapi import Depends, HTTPException, Query
from fastapi import Path as InPath

from sceneparts.geometry import checked_box
from sceneparts.images import Photo
from sceneparts.retrieve.results import SearchResult
from sceneparts.retrieve.store.sources import Entry
from sceneparts.web.served import ChosenIndex

MOST_MATCHES = 100
_LARGEST_ID = 2**63 - 1


@dataclass
class _Search:
    places: ChosenIndex
    top: Annotated[int, Query(ge=1, le=MOST_MATCHES, description="The most matches.")] = 5
    box: Annotated[str | None, Query(description="Search for this region: X0,Y0,X1,Y1 in pixels.")] = None
    same_place: Annotated[bool, Query(description="Keep only matches that show the same place.")] = False
    within: Annotated[float | None, Query(description="Keep only matches within so many metres.")] = None

    @property
    def corners(self) -> list[float] | None:
        return None if self.box is None else checked_box(self.box).tolist()

    def result(self, photo: Photo) -> SearchResult:
        (result,) = self.places.search_all(
            [photo], self.top, box=self.corners, same_place=self.same_place, within=self.within
        )
        return result


@dataclass
class _Paging:
    places: ChosenIndex
    after: Annotated[int, Query(ge=0, le=_LARGEST_ID, description="Start after the entry with this id.")] = 0
    count: Annotated[int, Query(ge=1, le=1000, description="The most entries.")] = 60

    def entries(self, extra: int = 0) -> list[Entry]:
        return list(islice(self.places.entries(self.after), self.count + extra))


def _entry_photo(
    places: ChosenIndex, entry: Annotated[int, InPath(ge=0, le=_LARGEST_ID, description="An entry's id.")]
) -> Photo:
    if (found := places.entry(entry)) is None:
        raise HTTPException(
            404, f"The index has no entry {entry}; take an id from a match or the collection."
        )
    if (photo := found.photo) is None:
        raise HTTPException(
            404, f"{found.image} is out of reach or has changed; connect its drive, or index it again."
        )
    return photo


Search = Annotated[_Search, Depends()]
Paging = Annotated[_Paging, Depends()]
EntryPhoto = Annotated[Photo, Depends(_entry_photo)]
