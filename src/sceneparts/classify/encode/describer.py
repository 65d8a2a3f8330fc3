"""From photos to the vectors that the SVMs see (sections 3.1 to 3.3)."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest

import numpy as np

from sceneparts.classify.encode.dense import Accumulated, DenseCoder
from sceneparts.classify.encode.halves import as_halves
from sceneparts.classify.encode.table import ENCODINGS, PARTS
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.encoding.chi2 import chi2_map
from sceneparts.errors import UnreadablePhotoError
from sceneparts.features.learned.backbone import Backbone, Tokens
from sceneparts.features.learned.pretrained import backbone_for
from sceneparts.images import Photo, Picture, decode_sizes, or_raise, try_photo
from sceneparts.parts.bank import PartBank
from sceneparts.parts.responses import Responses
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run


@dataclass(frozen=True, eq=False)
class SceneDescription:
    """One photo's `pooled` (regions, width) values for each encoding, and what they came from."""

    picture: Picture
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


@dataclass(frozen=True)
class Backbones:
    main: Backbone
    companion: Backbone

    @classmethod
    def of(cls, settings: ClassifierSettings, run: Run) -> "Backbones":
        return cls(backbone_for(settings.backbone, run.device), backbone_for(settings.companion, run.device))


@dataclass(frozen=True, eq=False)
class SceneDescriber:
    """`bank` is None for a stack without parts."""

    settings: ClassifierSettings
    bank: PartBank | None
    vocabulary: Arrays

    def describe(
        self, photos: Sequence[Photo], backbones: Backbones, fineness: int = 1
    ) -> list[SceneDescription | UnreadablePhotoError]:
        """Describe a few photos on this thread. `fineness` is for `DenseCoder.accumulate`."""
        reading = partial(decode_sizes, areas=self.settings.picture_areas, enlarge=True)
        outcomes = [try_photo(reading, photo) for photo in photos]
        read = [outcome for outcome in outcomes if isinstance(outcome, list)]
        dense = [picture for _, picture in read]
        tokens = backbones.main.tokens(dense) if self.settings.encodes_tokens else []
        companions = backbones.companion.tokens(dense) if self.settings.stack.encoding_of("companion") else []
        shared = tokens if len(set(self.settings.picture_areas)) == 1 else []
        found = (
            self.bank.respond([p for p, _ in read], backbones.main, shared).by_photo()
            if self.bank and read
            else []
        )
        each = zip_longest(tokens, companions, found)
        return [
            self._description(outcome[1], fineness, *next(each, (None, None, None)))
            if isinstance(outcome, list)
            else outcome
            for outcome in outcomes
        ]

    def stream_vectors(self, photos: Sequence[Photo], run: Run, dtype: type = np.float32) -> Iterator[Arrays]:
        """Each encoding's (a few photos, width) vectors, in order. An unreadable photo raises."""
        describing = partial(self._vectors, Backbones.of(self.settings, run), dtype)
        return run.stream(describing, run.batches(photos), "Describing photos", portable=True)

    def _vectors(self, backbones: Backbones, dtype: type, photos: Sequence[Photo]) -> Arrays:
        described = [or_raise(outcome) for outcome in self.describe(photos, backbones)]
        convert: Callable[[np.ndarray], np.ndarray] = (
            as_halves if dtype is np.float16 else partial(np.asarray, dtype=dtype)
        )
        return {n: np.stack([convert(d.vector(n)) for d in described]) for n in self.settings.stack.names}

    def _description(
        self,
        picture: Picture,
        fineness: int,
        tokens: Tokens | None,
        companion: Tokens | None,
        responses: Responses | None,
    ) -> SceneDescription:
        accumulated = self._coder.accumulate(picture, tokens, companion, fineness)
        pooled = {PARTS: responses.scores} if responses else {}
        pooled |= {name: statistics.pooled() for name, statistics in accumulated.items()}
        return SceneDescription(picture, pooled, responses, accumulated, self.settings.stack.even_grids)

    @cached_property
    def _coder(self) -> DenseCoder:
        return DenseCoder(self.settings, self.vocabulary)


def feature_map(name: str, pooled: np.ndarray) -> np.ndarray:
    """(regions, width) values through their kernel's map, as (regions, width, terms) of length about 1."""
    if name == PARTS:
        pooled = pooled / np.maximum(np.abs(pooled).sum(axis=1, keepdims=True), np.float32(1e-12))
    mapped = chi2_map(pooled) if ENCODINGS[name].chi2 else pooled[..., None]
    return mapped * np.float32(len(pooled) ** -0.5)
