"""The default ranker, over 8 bytes for each visual word."""

import numpy as np

from sceneparts.encoding.pooling import unit_length
from sceneparts.encoding.vlad import Vlad
from sceneparts.matching.hamming import code_signs, sign_codes, word_similarities
from sceneparts.matching.shortlist.ranker import SceneRanker


class WordSigns(SceneRanker):
    """VLAD with each word's residual cut to 64 signs, compared selectively (after Tolias et al. 2013)."""

    dtype, one_view = "<i8", (0.13, 0.25)

    def __init__(self, words: np.ndarray, scene_weight: float) -> None:
        super().__init__(scene_weight)
        self._encoder, self.shape = Vlad(words), (len(words),)

    def summarise(self, descriptors: np.ndarray, cells: np.ndarray, membership: np.ndarray) -> np.ndarray:
        residuals = self._encoder.by_region(descriptors, cells, membership)
        return sign_codes(residuals.reshape(len(membership), *self._encoder.words.shape))

    def similarities(self, regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
        return word_similarities(regions, photos)

    def vectors(self, summaries: np.ndarray) -> np.ndarray:
        return unit_length((code_signs(summaries) * (summaries != 0)[..., None]).reshape(len(summaries), -1))
