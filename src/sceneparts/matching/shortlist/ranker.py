"""What the rankers share: their interface, and the fusion of ranks."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.runtime.execution import Run, spans
from sceneparts.settings import setting

METHODS = ("psd", "vlad", "bow")
_RANKED_BY_PARTS = 4000  # The scene's best; scanning a large index once for each part would be slow.
_GATHERED_AT_ONCE = 500


@dataclass(frozen=True)
class ShortlistSettings:
    method: str = setting("psd", "Salient parts, plain VLAD, or a bag of words.", choices=METHODS)
    coding: str = setting(
        "floats",
        "VLAD as floats for every part or signs for the scene; or each channel's extremes.",
        choices=("floats", "signs", "extremes"),
    )
    features: str = setting(
        "same", "What it summarises: the same as verification, or DINOv2's patches.", choices=("same", "dino")
    )


@dataclass(frozen=True)
class ShortlistOptions:
    scene_weight: float = setting(0.5, "Weight of the whole scene in rank fusion: the paper's w.", most=1)
    exact_up_to: int = setting(
        50_000, "Entries past which sketches narrow a search first, with sign coding.", most=10**9
    )


def fuse_ranks(ranks: np.ndarray, scene_weight: float) -> np.ndarray:
    """Equation 1 for (regions, photos) ranks, the scene's first: S = w / r₀ + (1 − w) Σ 1 / rᵢ."""
    return scene_weight / ranks[0] + (1 - scene_weight) * (1 / ranks[1:]).sum(axis=0)


def ranks_among(similarities: np.ndarray, among: np.ndarray) -> np.ndarray:
    """The place, from 1, of each similarity among others. Equal ones share the better place."""
    return 1 + among.size - np.searchsorted(np.sort(among, axis=None), similarities, side="right")


def _own_ranks(similarities: np.ndarray) -> np.ndarray:
    """`ranks_among` each row's own, from one sort and no search."""
    order = np.argsort(-similarities)
    falling, ranks = np.take_along_axis(similarities, order, -1), np.empty_like(order)
    places = np.arange(1, order.shape[-1] + 1) * (np.diff(falling, prepend=np.inf) < 0)
    np.put_along_axis(ranks, order, np.maximum.accumulate(places, axis=-1), -1)
    return ranks


class Ranker(ABC):
    """A query is an array with a row for each region, the whole scene first.

    An index holds one array of `shape` and `dtype` for each photo, in blocks of many photos.
    """

    shape: tuple[int, ...]
    dtype: str
    stores_parts = False
    one_view = 0.4, 0.7
    """The similarities at which two photos begin to be one view, as in a burst, and surely are."""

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

    def similarities(self, regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
        """(regions, photos) float32, at most 1."""
        return self.vectors(regions) @ self.vectors(photos).T

    def likeness(self, regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
        """Similarities on a scale where ratios mean something."""
        return self.similarities(regions, photos).clip(0)

    def alike(self, photos: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(photos, others) from 0 to 1: how surely each two summaries are of one view."""
        low, high = self.one_view
        return np.clip((self.similarities(photos, others) - low) / (high - low), 0, 1)

    def boosts(self, query: np.ndarray, blocks: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Factors of at least 1 for the verified scores of the photos in these rising `rows`."""
        return np.ones(len(rows))

    def to_bytes(self, query: np.ndarray) -> bytes:
        return query[0].astype(self.dtype).tobytes()

    def from_bytes(self, data: bytes | bytearray) -> np.ndarray:
        """(photos, *shape) from the joined bytes of any number of photos."""
        return np.frombuffer(data, self.dtype).reshape(-1, *self.shape)

    def as_stored(self, query: np.ndarray) -> np.ndarray:
        """A block of one photo."""
        return self.from_bytes(bytearray(self.to_bytes(query)))

    def as_query(self, summary: np.ndarray) -> np.ndarray:
        return summary[None].copy()

    def part_pairs(self, query: np.ndarray, summary: np.ndarray) -> list[tuple[int, int]]:
        """The most alike regions of a query and a photo, where the index holds the photo's parts."""
        return []


class SceneRanker(Ranker):
    """The index holds only the scene. The query's parts rank the scenes too and are fused by equation 1,
    which brings into the shortlist a photo that only one part of the query matches.
    """

    def __init__(self, scene_weight: float) -> None:
        self._scene_weight = scene_weight

    def scene_scores(
        self, query: np.ndarray, blocks: Sequence[np.ndarray], allowed: np.ndarray, run: Run
    ) -> np.ndarray:
        """Like `score`, without the parts."""
        return np.concatenate(run.map(lambda block: self.similarities(query[:1], block)[0], blocks))

    def score(
        self, query: np.ndarray, blocks: Sequence[np.ndarray], allowed: np.ndarray, run: Run
    ) -> np.ndarray:
        scene = self.scene_scores(query, blocks, allowed, run)
        if len(query) == 1:
            return scene
        ranks = _own_ranks(scene) if allowed.all() else ranks_among(scene, scene[allowed])
        leading = np.flatnonzero(allowed & (ranks <= _RANKED_BY_PARTS))[:_RANKED_BY_PARTS]
        some: Iterable[np.ndarray] = blocks
        if len(leading) < len(scene):
            some = (gathered(blocks, leading[span]) for span in spans(len(leading), _GATHERED_AT_ONCE))
        by_part = _own_ranks(np.hstack([self.similarities(query[1:], photos) for photos in some]))
        scores = self._scene_weight / ranks
        scores[leading] = fuse_ranks(np.vstack([ranks[leading], by_part]), self._scene_weight)
        return scores


def gathered(blocks: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """The summaries in these rising `rows`, which count through all the blocks."""
    starts = np.cumsum([0, *map(len, blocks)])
    by_block = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return np.concatenate([b[own - start] for b, own, start in zip(blocks, by_block, starts, strict=False)])
