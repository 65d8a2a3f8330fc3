"""Bags of words (Blocks that Shout, section 3.2, with the parameters of Chatfield et al. 2011)."""

from dataclasses import dataclass

import numpy as np

from sceneparts.encoding.codebook import nearest_words
from sceneparts.encoding.pooling import Encoder


@dataclass(frozen=True, eq=False)
class Histogram(Encoder):
    """Vector quantisation: count the descriptors nearest to each of (count, depth) `words`; L1 norm."""

    words: np.ndarray

    def code(self, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The (n, neighbours) words that each descriptor votes for, and the weights of its votes."""
        nearest = nearest_words(descriptors, self.words)
        return nearest, np.ones(nearest.shape, np.float32)

    def accumulate(self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int) -> np.ndarray:
        nearest, weights = self.code(descriptors)
        pooled = np.zeros(cell_count * len(self.words), np.float32)
        slots = cells[:, None].astype(np.int64) * len(self.words) + nearest
        (np.add if self.pooling == "sum" else np.maximum).at(pooled, slots.ravel(), weights.ravel())
        return pooled.reshape(cell_count, len(self.words))

    def normalise(self, pooled: np.ndarray) -> np.ndarray:
        return pooled / np.maximum(pooled.sum(axis=1, keepdims=True), np.float32(1e-12))
