"""Ranking by one small summary of each whole scene."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from sceneparts.encoding.pooling import combine, unit_length
from sceneparts.encoding.vlad import Vlad
from sceneparts.execution import Run
from sceneparts.matching.hamming import code_signs, sign_codes, word_similarities
from sceneparts.matching.shortlist import Ranker, fuse_ranks, ranks_among

_RANKED_BY_PARTS = 4000  # The scene's best; scanning a large index once for each part would be slow.


class SceneRanker(Ranker):
    """The index holds only the scene. The query's parts rank the scenes too and are fused by equation 1,
    which brings into the shortlist a photo that only one part of the query matches.
    """

    def __init__(self, scene_weight: float) -> None:
        self._scene_weight = scene_weight

    @abstractmethod
    def similarities(self, regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
        """(regions, photos) float32, at most 1."""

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
        ranks = ranks_among(scene, scene[allowed])
        leading = np.flatnonzero(allowed & (ranks <= _RANKED_BY_PARTS))[:_RANKED_BY_PARTS]
        by_part = np.array(
            [ranks_among(p, p) for p in self.similarities(query[1:], gathered(blocks, leading))]
        )
        scores = self._scene_weight / ranks
        scores[leading] = fuse_ranks(np.vstack([ranks[leading], by_part]), self._scene_weight)
        return scores


class WordSigns(SceneRanker):
    """VLAD with each word's residual cut to 64 signs, compared selectively (after Tolias et al. 2013)."""

    dtype = "<i8"

    def __init__(self, words: np.ndarray, scene_weight: float) -> None:
        super().__init__(scene_weight)
        self._encoder, self.shape = Vlad(words), (len(words),)

    def summarise(self, descriptors: np.ndarray, cells: np.ndarray, membership: np.ndarray) -> np.ndarray:
        residuals = combine(
            self._encoder.accumulate(descriptors, cells, membership.shape[1]), membership, "sum"
        )
        return sign_codes(residuals.reshape(len(membership), *self._encoder.words.shape))

    def similarities(self, regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
        return word_similarities(regions, photos)

    def vectors(self, summaries: np.ndarray) -> np.ndarray:
        return unit_length((code_signs(summaries) * (summaries != 0)[..., None]).reshape(len(summaries), -1))


def gathered(blocks: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
    """The summaries in these rising `rows`, which count through all the blocks."""
    starts = np.cumsum([0, *map(len, blocks)])
    by_block = np.split(rows, np.searchsorted(rows, starts[1:-1]))
    return np.concatenate([b[own - start] for b, own, start in zip(blocks, by_block, starts, strict=False)])
