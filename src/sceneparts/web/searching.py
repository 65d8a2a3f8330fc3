"""The options of a search. The API and the pages share them."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query

from sceneparts.geometry import checked_box
from sceneparts.images import Photo
from sceneparts.retrieve.results import SearchResult
from sceneparts.web.choosing import ChosenCatalogue

MOST_MATCHES = 100


@dataclass
class SearchRequest:
    catalogue: ChosenCatalogue
    top: Annotated[int, Query(ge=1, le=MOST_MATCHES, description="The most matches.")] = 5
    box: Annotated[str | None, Query(description="Search for this region: X0,Y0,X1,Y1 in pixels.")] = None
    same_place: Annotated[bool, Query(description="Keep only matches that show the same place.")] = False
    within: Annotated[float | None, Query(description="Keep only matches within so many metres.")] = None

    @property
    def corners(self) -> list[float] | None:
        return None if self.box is None else checked_box(self.box).tolist()

    def result(self, photo: Photo) -> SearchResult:
        (result,) = self.catalogue.index.search_all(
            [photo], self.top, box=self.corners, same_place=self.same_place, within=self.within
        )
        return result


Search = Annotated[SearchRequest, Depends()]
