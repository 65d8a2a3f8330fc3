"""What there is to show of searches and of their evaluation (Salient Part Discovery, figures 1 to 3)."""

from collections.abc import Sequence
from dataclasses import dataclass

from sceneparts.images import Photo
from sceneparts.report.canvas import COLOURS, Box, Canvas, Mark, joined, numbered
from sceneparts.report.page_images import PageImage, PagePhotos
from sceneparts.retrieve.evaluation import PlaceEvaluation
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.results import Match, SearchResult
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run

_PAIRS_ON_A_PAGE = 5000
_LEAST_MATCHES = 5
_WORST_QUERIES = 12


@dataclass(frozen=True)
class SearchView:
    """`regions` are crops of the query's most salient regions, and `pairs` join it to each match shown."""

    result: SearchResult
    query: Canvas | None
    regions: list[tuple[Mark, Canvas]]
    pairs: list[tuple[Match, Canvas | None]]


@dataclass(frozen=True)
class Miss:
    """A query whose first `correct` entry came at `rank`, behind the `found` one."""

    photo: Photo
    rank: int
    correct: Entry | None
    found: Entry | None

    @property
    def photos(self) -> list[Photo | None]:
        return [self.photo, *(entry.photo if entry else None for entry in (self.correct, self.found))]


def search_views(results: Sequence[SearchResult], run: Run, box: Box | None = None) -> list[SearchView]:
    """`box` is the region that was searched for. With many queries, only each one's first matches show."""
    top = max(_PAIRS_ON_A_PAGE // max(len(results), 1), _LEAST_MATCHES)
    matched = [match.photo for result in results for match in result.matches[:top]]
    pictures = PagePhotos([*(result.photo for result in results), *matched], run)
    return [_search_view(result, result.matches[:top], box, pictures) for result in results]


def worst_queries(evaluation: PlaceEvaluation, index: PlaceIndex) -> list[Miss]:
    missed = sorted((o for o in evaluation.scored if o.ranks[0] > 1), key=lambda outcome: -outcome.ranks[0])
    return [
        Miss(o.photo, o.ranks[0], index.entry(o.correct[0]), None if o.best is None else index.entry(o.best))
        for o in missed[:_WORST_QUERIES]
    ]


def _search_view(
    result: SearchResult, matches: list[Match], box: Box | None, pictures: PagePhotos
) -> SearchView:
    if (picture := pictures[result.photo]) is None:
        return SearchView(result, None, [], [(match, None) for match in matches])
    marks = numbered(result.regions[: len(COLOURS)])
    query = Canvas.of(picture, [Mark(box, 0)] if box else marks)
    pairs = [(match, _pair(picture, match, pictures)) for match in matches]
    return SearchView(result, query, [(mark, query.cropped(mark.box)) for mark in marks], pairs)


def _pair(query: PageImage, match: Match, pictures: PagePhotos) -> Canvas | None:
    if (picture := pictures[match.photo]) is None:
        return None
    boxes = [(pair.query_box, pair.box) for pair in match.parts]
    return joined(query, picture, boxes, dashed=match.same_place is False)
