"""Bags of words (Blocks that Shout, section 3.2, with the parameters of Chatfield et al. 2011)."""

from dataclasses import dataclass

import numpy as np

from sceneparts.encoding.codebook import nearest_words
from sceneparts.encoding.pooling import Encoder


@dataclass(frozen=True, eq=False)
class Histogram(Encoder):
    """Vector quantisation: count the descriptors nearest to each of (count, depth) `words`; L1 norm."""

    words: np.ndarray

    @property
    def votes(self) -> int:
        """How many words each descriptor votes for."""
        return 1

    def weigh(self, descriptors: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        """(n, votes) float32: the weight of each descriptor's vote for each of its `nearest` words."""
        return np.ones(nearest.shape, np.float32)

    def accumulate(self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int) -> np.ndarray:
        return self.count_votes(
            descriptors, nearest_words(descriptors, self.words, self.votes), cells, cell_count
        )

    def count_votes(
        self, descriptors: np.ndarray, nearest: np.ndarray, cells: np.ndarray, cell_count: int
    ) -> np.ndarray:
        """`accumulate`, given at least `votes` nearest words, which several encoders can share."""
        nearest = np.ascontiguousarray(nearest[:, : self.votes])
        weights = self.weigh(np.ascontiguousarray(descriptors), nearest)
        pooled = np.zeros(cell_count * len(self.words), np.float32)
        slots = cells[:, None].astype(np.int64) * len(self.words) + nearest
        (np.add if self.pooling == "sum" else np.maximum).at(pooled, slots.ravel(), weights.ravel())
        return pooled.reshape(cell_count, len(self.words))

    def normalise(self, pooled: np.ndarray) -> np.ndarray:
        return pooled / np.maximum(pooled.sum(axis=1, keepdims=True), np.float32(1e-12))
