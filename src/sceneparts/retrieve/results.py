"""What a search returns, and its JSON. Boxes are x0, y0, x1, y1 in pixels of the upright original."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from sceneparts.errors import InputError
from sceneparts.images import ImageLike, Photo
from sceneparts.images.positions import Position

if TYPE_CHECKING:
    from sceneparts.retrieve.two_views import Geometry

Box = list[float]


@dataclass(frozen=True)
class PartPair:
    """A region of the query and the region of a match that it corresponds to.

    `share` is how much of a verified match's evidence they hold, from 0 to 1.
    """

    query_box: Box
    box: Box
    share: float | None = None


@dataclass(frozen=True)
class Match:
    """`image` is an absolute path or a key. `confidence` is the probability that it shows the query's place.

    That and `same_place` are None where the match was not verified.
    """

    id: int
    image: str
    score: float
    same_place: bool | None
    time: float | None
    position: Position | None
    available: bool
    parts: list[PartPair]
    confidence: float | None = None

    @property
    def photo(self) -> Photo | None:
        return Photo(Path(self.image), self.image, self.time) if self.available else None

    def geometry(
        self, query: ImageLike, camera: ArrayLike | None = None, n_jobs: int | None = -1
    ) -> "Geometry":
        """The points and the pose from the `query` to this match, whose photo must be available."""
        from sceneparts.retrieve.two_views import match

        if (photo := self.photo) is None:
            raise InputError(
                f"{self.image} is offline, changed or was an array; give its pixels to sceneparts.match()."
            )
        return match(query, photo, camera, n_jobs=n_jobs)

    def document(self) -> dict[str, Any]:
        return {**asdict(self), "position": self.position and self.position.document()}


@dataclass(frozen=True)
class SearchResult:
    """One query's matches, or its `error`. `regions` are the boxes of the salient parts searched with."""

    photo: Photo
    matches: list[Match] = field(default_factory=list)
    regions: list[Box] = field(default_factory=list)
    error: str | None = None

    @property
    def query(self) -> str:
        return self.photo.name

    def document(self) -> dict[str, Any]:
        optional = {"time": self.photo.time, "error": self.error}
        given = {name: value for name, value in optional.items() if value is not None}
        return {"query": self.query, **given, "matches": [match.document() for match in self.matches]}


@dataclass(frozen=True)
class TextResult:
    """The matches for a description."""

    query: str
    matches: list[Match]

    def document(self) -> dict[str, Any]:
        return {"query": self.query, "matches": [match.document() for match in self.matches]}
