"""Ranking every photo by a compact summary of it. Each `Ranker` is one kind of summary."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.encoding.pooling import pool, unit_length
from sceneparts.encoding.vlad import Vlad
from sceneparts.encoding.words import Histogram
from sceneparts.execution import Run
from sceneparts.settings import setting

METHODS = ("psd", "vlad", "bow")
_PAIRS_SHOWN = 4  # As in the paper's figure 3.


@dataclass(frozen=True)
class ShortlistSettings:
    method: str = setting("psd", "Salient parts, plain VLAD, or a bag of words.", choices=METHODS)
    coding: str = setting(
        "floats",
        "VLAD as floats for every part or signs for the scene; or the extremes of DINOv2's patches.",
        choices=("floats", "signs", "extremes"),
    )
    scene_weight: float = setting(0.5, "Weight of the whole scene in rank fusion: the paper's w.", most=1)


def fuse_ranks(ranks: np.ndarray, scene_weight: float) -> np.ndarray:
    """Equation 1 for (regions, photos) ranks, the scene's first: S = w / r₀ + (1 − w) Σ 1 / rᵢ."""
    return scene_weight / ranks[0] + (1 - scene_weight) * (1 / ranks[1:]).sum(axis=0)


def ranks_among(similarities: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The place, from 1, of each similarity among others. Equal ones share the better place."""
    return 1 + among.size - np.searchsorted(np.sort(among, axis=None), similarities, side="right")


class Ranker(ABC):
    """A query is an array with a row for each region, the whole scene first.

    An index holds one array of `shape` and `dtype` for each photo, in blocks of many photos.
    """

    shape: tuple[int, ...]
    dtype: str
    stores_parts = False

    @abstractmethod
    def summarise(self, descriptors: np.ndarray, cells: np.ndarray, membership: np.ndarray) -> np.ndarray:
        """The query for (n, depth) descriptors that lie in `cells`, given each region's cells."""

    @abstractmethod
    def score(
        self, query: np.ndarray, blocks: Sequence[np.ndarray], allowed: np.ndarray, run: Run
    ) -> np.ndarray:
        """(photos,): higher is more alike. Only the scores of `allowed` photos mean anything."""

    @abstractmethod
    def vectors(self, summaries: np.ndarray) -> np.ndarray:
        """(photos, width) float32 descriptors of whole scenes, to be compared by dot product."""

    def boosts(self, query: np.ndarray, blocks: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Factors of at least 1 for the verified scores of the photos in these rising `rows`."""
        return np.ones(len(rows))

    def to_bytes(self, query: np.ndarray) -> bytes:
        return query[0].astype(self.dtype).tobytes()

    def from_bytes(self, data: bytes | bytearray) -> np.ndarray:
        """(photos, *shape) from the joined bytes of any number of photos."""
        return np.frombuffer(data, self.dtype).reshape(-1, *self.shape)

    def as_query(self, summary: np.ndarray) -> np.ndarray:
        return summary[None].copy()

    def part_pairs(self, query: np.ndarray, summary: np.ndarray) -> list[tuple[int, int]]:
        """The most alike regions of a query and a photo, where the index holds the photo's parts."""
        return []


class PartPool(Ranker):
    """The paper's retrieval (section 2.4): one pool holds the VLAD of every scene and every part.

    Each of the query's regions ranks the pool, a photo takes the rank of its best descriptor, and
    equation 1 fuses them. Without parts this is plain VLAD.
    """

    dtype = "<f2"

    def __init__(self, words: np.ndarray, parts: int, scene_weight: float) -> None:
        self._encoder, self._scene_weight = Vlad(words), scene_weight
        self.shape, self.stores_parts = (1 + parts, words.size), parts > 0

    def summarise(self, descriptors: np.ndarray, cells: np.ndarray, membership: np.ndarray) -> np.ndarray:
        return pool(self._encoder, descriptors, cells, membership)

    def score(
        self, query: np.ndarray, blocks: Sequence[np.ndarray], allowed: np.ndarray, run: Run
    ) -> np.ndarray:
        similarities = np.concatenate(run.map(lambda block: self._similarities(query, block), blocks), axis=1)
        if not self.stores_parts:
            return similarities[0, :, 0]
        ranks = np.array([ranks_among(region.max(axis=1), region[allowed]) for region in similarities])
        return fuse_ranks(ranks, self._scene_weight)

    def vectors(self, summaries: np.ndarray) -> np.ndarray:
        return summaries[:, 0]

    def to_bytes(self, query: np.ndarray) -> bytes:
        # The spare rows of a photo with too few parts are zero, and never match.
        return np.pad(query, ((0, self.shape[0] - len(query)), (0, 0))).astype(self.dtype).tobytes()

    def from_bytes(self, data: bytes | bytearray) -> np.ndarray:
        return super().from_bytes(data).astype(np.float32)

    def as_query(self, summary: np.ndarray) -> np.ndarray:
        return summary[: max(int(summary.any(axis=1).sum()), 1)]

    def part_pairs(self, query: np.ndarray, summary: np.ndarray) -> list[tuple[int, int]]:
        similarities = query @ summary.T
        best = np.argsort(-similarities.max(axis=1), kind="stable")[:_PAIRS_SHOWN]
        return [(int(i), int(similarities[i].argmax())) for i in best if similarities[i].max() > 0]

    def _similarities(self, query: np.ndarray, block: np.ndarray) -> np.ndarray:
        """(regions, photos, descriptors) cosines, with −1 for an empty descriptor."""
        cosines = query @ block.reshape(-1, self.shape[1]).T
        return np.where(cosines.any(axis=0), cosines, -1).reshape(len(query), len(block), -1)


class TfIdf(Ranker):
    """The bag-of-words baseline: cosines of word counts weighted by inverse document frequency."""

    dtype = "<u2"

    def __init__(self, words: np.ndarray) -> None:
        self._encoder, self.shape = Histogram(words), (len(words),)

    def summarise(self, descriptors: np.ndarray, cells: np.ndarray, membership: np.ndarray) -> np.ndarray:
        counts = self._encoder.accumulate(descriptors, cells, membership.shape[1]).sum(axis=0, keepdims=True)
        return np.minimum(counts, np.iinfo(self.dtype).max)

    def score(
        self, query: np.ndarray, blocks: Sequence[np.ndarray], allowed: np.ndarray, run: Run
    ) -> np.ndarray:
        photos_using = sum(np.count_nonzero(block, axis=0) for block in blocks)
        # Counting one photo more keeps a weight for words that every photo uses, as in an index of one.
        idf = np.log((len(allowed) + 1) / np.maximum(photos_using, 1)).astype(np.float32)
        weighted = unit_length(query[0] * idf)
        return np.concatenate(run.map(lambda block: unit_length(block * idf) @ weighted, blocks))

    def vectors(self, summaries: np.ndarray) -> np.ndarray:
        return unit_length(summaries.astype(np.float32))
