"""From photos to the vectors that the SVMs see (sections 3.1 to 3.3)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import TypeVar

import numpy as np

from sceneparts.cache import Arrays
from sceneparts.classify.dense import Accumulated, DenseCoder
from sceneparts.classify.settings import HISTOGRAMS, ClassifierSettings
from sceneparts.encoding.chi2 import chi2_map
from sceneparts.errors import UnreadablePhotoError
from sceneparts.execution import Run, spans
from sceneparts.images import Photo, Picture, decode, try_photo
from sceneparts.parts.bank import PartBank
from sceneparts.parts.responses import PHOTOS_PER_SCAN, Responses

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class Description:
    """One photo's `pooled` (regions, width) values for each encoding, and what they came from."""

    original_size: tuple[int, int]
    pooled: dict[str, np.ndarray]
    responses: Responses | None
    accumulated: dict[str, Accumulated]

    def mapped(self, name: str) -> np.ndarray:
        return feature_map(name, self.pooled[name])

    def vector(self, name: str) -> np.ndarray:
        return self.mapped(name).ravel()


@dataclass(frozen=True, eq=False)
class Describer:
    """`bank` is None for a stack without parts."""

    settings: ClassifierSettings
    bank: PartBank | None
    vocabulary: Arrays

    def describe(
        self, photos: Sequence[Photo], fineness: int = 1
    ) -> list[Description | UnreadablePhotoError]:
        """Describe a few photos on this thread. `fineness` is for `DenseCoder.accumulate`."""
        outcomes = [try_photo(partial(self._read, fineness), photo) for photo in photos]
        pictures = [outcome[0] for outcome in outcomes if isinstance(outcome, tuple)]
        responses = iter(self.bank.respond(pictures).by_photo() if self.bank and pictures else [])
        descriptions: list[Description | UnreadablePhotoError] = []
        for outcome in outcomes:
            if isinstance(outcome, UnreadablePhotoError):
                descriptions.append(outcome)
                continue
            picture, accumulated = outcome
            pooled = {name: statistics.pooled() for name, statistics in accumulated.items()}
            if parts := next(responses, None):
                pooled = {"bop": parts.scores, **pooled}
            descriptions.append(Description(picture.original_size, pooled, parts, accumulated))
        return descriptions

    def stream_vectors(self, photos: Sequence[Photo], run: Run, dtype: type = np.float32) -> Iterator[Arrays]:
        """Each encoding's (a few photos, width) vectors, in order. An unreadable photo raises."""
        return run.stream(partial(self._vectors, dtype), batches(photos, run), "Describing photos")

    def _vectors(self, dtype: type, photos: Sequence[Photo]) -> Arrays:
        described = [or_raise(outcome) for outcome in self.describe(photos)]
        return {n: np.stack([d.vector(n) for d in described], dtype=dtype) for n in self.settings.stack.names}

    def _read(self, fineness: int, photo: Photo) -> tuple[Picture, dict[str, Accumulated]]:
        """The picture for the parts, and the dense statistics."""
        picture_of = cache(partial(decode, photo, enlarge=True))  # Both may want the same size.
        grid, sift = self.settings.grid.pixels, self.settings.sift.pixels
        accumulated = self._coder.accumulate(picture_of(sift), fineness) if self.vocabulary else {}
        return picture_of(grid if self.bank else sift), accumulated

    @cached_property
    def _coder(self) -> DenseCoder:
        return DenseCoder(self.settings, self.vocabulary)


def feature_map(name: str, pooled: np.ndarray) -> np.ndarray:
    """(regions, width) values through their kernel's map, as (regions, width, terms) of length about 1."""
    if name == "bop":
        pooled = pooled / np.maximum(np.abs(pooled).sum(axis=1, keepdims=True), np.float32(1e-12))
    mapped = chi2_map(pooled) if name in ("bop", *HISTOGRAMS) else pooled[..., None]
    return mapped * np.float32(len(pooled) ** -0.5)


def batches(photos: Sequence[Photo], run: Run) -> list[Sequence[Photo]]:
    """A photo's description does not depend on its batch, so a few photos can go one to a core."""
    size = min(PHOTOS_PER_SCAN, max(-(-len(photos) // run.workers), 1))
    return [photos[span] for span in spans(len(photos), size)]


def or_raise(outcome: Result | UnreadablePhotoError) -> Result:
    if isinstance(outcome, UnreadablePhotoError):
        raise outcome
    return outcome
