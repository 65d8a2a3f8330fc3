"""What there is to show of searches and of their evaluation (Salient Part Discovery, figures 1 to 3)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from sceneparts.images import Photo
from sceneparts.report.canvas import COLOURS, Box, Canvas, Mark, joined, numbered
from sceneparts.report.page_images import PageImage, PagePhotos
from sceneparts.report.wording import Headline, chance, counted, frame_title
from sceneparts.retrieve.evaluation import PlaceEvaluation
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.results import Match, SearchResult, TextResult
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run

_PAIRS_ON_A_PAGE = 5000
_LEAST_MATCHES = 5
_WORST_QUERIES = 12
_POOR_FIT = 0.1  # On places50's training photos, over 90% of lone true matches for a name score more.


@dataclass(frozen=True)
class SearchView:
    """`regions` are crops of the query's most salient regions, and `pairs` join it to each match shown."""

    result: SearchResult
    query: Canvas | None
    regions: list[tuple[Mark, Canvas]]
    pairs: list[tuple[Match, Canvas | None]]
    best: "Comparison | None" = None

    @property
    def headline(self) -> Headline:
        return headline(self.result)


@dataclass(frozen=True)
class Comparison:
    """A query and one match, with the parts that they share numbered alike. Either may lack a picture."""

    match: Match
    ours: Canvas | None
    theirs: Canvas | None

    @classmethod
    def of(cls, query: PageImage | None, match: Match, picture: PageImage | None) -> "Comparison":
        parts = match.parts[: len(COLOURS)]
        return cls(
            match,
            Canvas.of(query, numbered(part.query_box for part in parts)) if query else None,
            Canvas.of(picture, numbered(part.box for part in parts)) if picture else None,
        )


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


def headline(result: SearchResult) -> Headline:
    if result.error:
        return Headline("Cannot search with this photo", "none", result.error)
    if not result.matches:
        return Headline("No matches", "none", "No photo in the index fits this search.")
    best, confirmed = result.matches[0], [match for match in result.matches if match.same_place]
    if confirmed:
        first, more = confirmed[0], counted(len(confirmed) - 1, "more match shows", "more matches show")
        detail = f"{chance(first.confidence or 1)} sure." + (f" {more} it too." if confirmed[1:] else "")
        return Headline(
            f"Same place as {frame_title(first.image, first.time)}", "found", detail, "Seen before"
        )
    if best.confidence is None:
        return Headline("These are the closest", "doubt", "They look alike, but were not verified.")
    detail = f"The chance that the first shows the same place is {chance(best.confidence)}."
    return Headline("No confirmed match; these are the closest", "doubt", detail, "No confirmed match")


def words_headline(result: TextResult) -> Headline:
    if not result.matches:
        return Headline("No matches", "none", "No photo in the index fits this search.")
    if result.matches[0].score < _POOR_FIT:
        return Headline(f"Nothing fits “{result.query}” well", "doubt", "These are the closest.")
    return Headline(f"Photos like “{result.query}”", "found", "The best come first; later ones may not fit.")


def search_views(results: Sequence[SearchResult], run: Run, box: Box | None = None) -> list[SearchView]:
    """`box` is the region that was searched for. With many queries, only each one's first matches show."""
    top = max(_PAIRS_ON_A_PAGE // max(len(results), 1), _LEAST_MATCHES)
    matched = [match.photo for result in results for match in result.matches[:top]]
    pictures = PagePhotos([*(result.photo for result in results), *matched], run)
    return [_search_view(result, result.matches[:top], box, pictures) for result in results]


def query_view(result: SearchResult, picture: PageImage | None, box: Box | None = None) -> SearchView:
    """A view without the matches."""
    if picture is None:
        return SearchView(result, None, [], [])
    marks = numbered(result.regions[: len(COLOURS)])
    query = Canvas.of(picture, [Mark(box, 0)] if box else marks)
    return SearchView(result, query, [(mark, query.cropped(mark.box)) for mark in marks], [])


def worst_queries(evaluation: PlaceEvaluation, index: PlaceIndex) -> list[Miss]:
    missed = sorted((o for o in evaluation.scored if o.ranks[0] > 1), key=lambda outcome: -outcome.ranks[0])
    return [
        Miss(o.photo, o.ranks[0], index.entry(o.correct[0]), None if o.best is None else index.entry(o.best))
        for o in missed[:_WORST_QUERIES]
    ]


def _search_view(
    result: SearchResult, matches: list[Match], box: Box | None, pictures: PagePhotos
) -> SearchView:
    picture = pictures[result.photo]
    best = Comparison.of(picture, matches[0], pictures[matches[0].photo]) if matches else None
    pairs = [(match, _pair(picture, match, pictures) if picture else None) for match in matches]
    return replace(query_view(result, picture, box), pairs=pairs, best=best)


def _pair(query: PageImage, match: Match, pictures: PagePhotos) -> Canvas | None:
    if (picture := pictures[match.photo]) is None:
        return None
    boxes = [(pair.query_box, pair.box) for pair in match.parts]
    return joined(query, picture, boxes, dashed=match.same_place is False)
