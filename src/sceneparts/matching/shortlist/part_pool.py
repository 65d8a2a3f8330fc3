"""The paper's ranker, over the VLAD of every scene and part."""

from collections.abc import Sequence

import numpy as np

from sceneparts.encoding.pooling import pool
from sceneparts.encoding.vlad import Vlad
from sceneparts.matching.shortlist.ranker import Ranker, fuse_ranks, ranks_among
from sceneparts.runtime.execution import Run

_PAIRS_SHOWN = 4  # As in the paper's figure 3.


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
