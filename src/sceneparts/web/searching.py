"""The options of a search, and the folders that it covers. The API and the pages share them."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, Query

from sceneparts.geometry import checked_box
from sceneparts.images import Photo
from sceneparts.retrieve.results import SearchResult, TextResult
from sceneparts.web.choosing import ChosenCatalogue

MOST_MATCHES = 100
Top = Annotated[int, Query(ge=1, le=MOST_MATCHES, description="The most matches.")]


@dataclass
class ScopeRequest:
    catalogue: ChosenCatalogue
    inside: Annotated[str, Query(description="Only under this folder, named as on the Collection page.")] = ""
    outside: Annotated[str, Query(description="Nothing under this folder.")] = ""

    def folders(self) -> dict[str, Any]:
        named = {"inside": self.inside, "outside": self.outside}
        return {side: self.catalogue.path_of(name) for side, name in named.items() if name}

    def search_text(self, text: str, top: int) -> TextResult:
        return TextResult(text, self.catalogue.index.search_text(text, top, **self.folders()))


Scope = Annotated[ScopeRequest, Depends()]


@dataclass
class SearchRequest:
    scope: Scope
    top: Top = 5
    box: Annotated[str | None, Query(description="Search for this region: X0,Y0,X1,Y1 in pixels.")] = None
    same_place: Annotated[bool, Query(description="Keep only matches that show the same place.")] = False
    within: Annotated[float | None, Query(description="Keep only matches within so many metres.")] = None

    @property
    def corners(self) -> list[float] | None:
        return None if self.box is None else checked_box(self.box).tolist()

    def result(self, photo: Photo) -> SearchResult:
        (result,) = self.scope.catalogue.index.search_all(
            [photo],
            self.top,
            box=self.corners,
            same_place=self.same_place,
            within=self.within,
            **self.scope.folders(),
        )
        return result


Search = Annotated[SearchRequest, Depends()]
