"""From photos to the vectors that the SVMs see (sections 3.1 to 3.3)."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from sceneparts.classify.encode.dense import Accumulated, DenseCoder
from sceneparts.classify.settings import HISTOGRAMS, ClassifierSettings
from sceneparts.encoding.chi2 import chi2_map
from sceneparts.errors import UnreadablePhotoError
from sceneparts.features.learned.dino import dino_tokens
from sceneparts.images import Photo, Picture, decode_sizes, try_photo
from sceneparts.parts.bank import PartBank
from sceneparts.parts.responses import Responses
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run

Result = TypeVar("Result")


@dataclass(frozen=True, eq=False)
class SceneDescription:
    """One photo's `pooled` (regions, width) values for each encoding, and what they came from."""

    original_size: tuple[int, int]
    pooled: dict[str, np.ndarray]
    responses: Responses | None
    accumulated: dict[str, Accumulated]
    even_grids: bool

    def mapped(self, name: str) -> np.ndarray:
        mapped = feature_map(name, self.pooled[name])
        if self.even_grids and name in self.accumulated:
            counts = [rows * columns for rows, columns in self.accumulated[name].layout.grids]
            mapped *= np.sqrt(np.mean(counts) / np.repeat(counts, counts), dtype=np.float32)[:, None, None]
        return mapped

    def vector(self, name: str) -> np.ndarray:
        return self.mapped(name).ravel()


@dataclass(frozen=True, eq=False)
class SceneDescriber:
    """`bank` is None for a stack without parts."""

    settings: ClassifierSettings
    bank: PartBank | None
    vocabulary: Arrays

    def describe(
        self, photos: Sequence[Photo], fineness: int = 1
    ) -> list[SceneDescription | UnreadablePhotoError]:
        """Describe a few photos on this thread. `fineness` is for `DenseCoder.accumulate`."""
        reading = partial(decode_sizes, areas=self.settings.picture_areas, enlarge=True)
        outcomes = [try_photo(reading, photo) for photo in photos]
        read = [outcome for outcome in outcomes if isinstance(outcome, list)]
        if self.settings.uses_backbone:  # One batch now, which each encoding then finds ready.
            dino_tokens([picture for _, picture in read], self.settings.backbone)
        responses = iter(self.bank.respond([p for p, _ in read]).by_photo() if self.bank and read else [])
        return [
            self._description(outcome[1], next(responses, None), fineness)
            if isinstance(outcome, list)
            else outcome
            for outcome in outcomes
        ]

    def stream_vectors(self, photos: Sequence[Photo], run: Run, dtype: type = np.float32) -> Iterator[Arrays]:
        """Each encoding's (a few photos, width) vectors, in order. An unreadable photo raises."""
        return run.stream(
            partial(self._vectors, dtype), run.batches(photos), "Describing photos", portable=True
        )

    def _vectors(self, dtype: type, photos: Sequence[Photo]) -> Arrays:
        described = [or_raise(outcome) for outcome in self.describe(photos)]
        return {n: np.stack([d.vector(n) for d in described], dtype=dtype) for n in self.settings.stack.names}

    def _description(self, picture: Picture, responses: Responses | None, fineness: int) -> SceneDescription:
        accumulated = self._coder.accumulate(picture, fineness)
        pooled = {"bop": responses.scores} if responses else {}
        pooled |= {name: statistics.pooled() for name, statistics in accumulated.items()}
        return SceneDescription(
            picture.original_size, pooled, responses, accumulated, self.settings.stack.even_grids
        )

    @cached_property
    def _coder(self) -> DenseCoder:
        return DenseCoder(self.settings, self.vocabulary)


def feature_map(name: str, pooled: np.ndarray) -> np.ndarray:
    """(regions, width) values through their kernel's map, as (regions, width, terms) of length about 1."""
    if name == "bop":
        pooled = pooled / np.maximum(np.abs(pooled).sum(axis=1, keepdims=True), np.float32(1e-12))
    mapped = chi2_map(pooled) if name in ("bop", *HISTOGRAMS) else pooled[..., None]
    return mapped * np.float32(len(pooled) ** -0.5)


def or_raise(outcome: Result | UnreadablePhotoError) -> Result:
    if isinstance(outcome, UnreadablePhotoError):
        raise outcome
    return outcome
