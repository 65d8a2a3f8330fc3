"""Bags of words (Blocks that Shout, section 3.2, with the parameters of Chatfield et al. 2011)."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from sceneparts.encoding.codebook import nearest_words
from sceneparts.encoding.pooling import Encoder
from sceneparts.runtime.kernels import kernel

_LLC_RIDGE = 1e-4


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


@dataclass(frozen=True, eq=False)
class _SoftHistogram(Histogram):
    neighbours: int = 5

    @property
    def votes(self) -> int:
        return self.neighbours


@dataclass(frozen=True, eq=False)
class KernelCodebook(_SoftHistogram):
    """Votes add up to 1, in proportion to exp(−d² / 2σ²) at distance d (van Gemert et al. 2008)."""

    sigma: float = 0.2

    def weigh(self, descriptors: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        squares = np.einsum("nkk->nk", _offset_products(descriptors, self.words, nearest))
        weights = np.exp((squares.min(axis=1, keepdims=True) - squares) / np.float32(2 * self.sigma**2))
        return weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class LocalityConstrained(_SoftHistogram):
    """LLC (Wang et al. 2010): the weights, adding up to 1, that best rebuild a descriptor; max-pooled.

    They are proportional to (C + λ trace(C) I)⁻¹ 1, with C the products of the words' offsets from it.
    """

    pooling: ClassVar[Literal["sum", "max"]] = "max"

    def weigh(self, descriptors: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        products = _offset_products(descriptors, self.words, nearest).astype(np.float64)
        ridges = _LLC_RIDGE * np.einsum("nkk->n", products) + 1e-12
        products += ridges[:, None, None] * np.eye(nearest.shape[1])
        weights = np.linalg.solve(products, np.ones((*nearest.shape, 1)))[..., 0]
        return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@kernel
def _offset_products(descriptors: np.ndarray, words: np.ndarray, nearest: np.ndarray) -> np.ndarray:
    """(n, k, k): (wᵢ − x) · (wⱼ − x) for each descriptor x and its nearest words."""
    count, neighbours = nearest.shape
    products = np.empty((count, neighbours, neighbours), np.float32)
    offsets = np.empty((neighbours, words.shape[1]), np.float32)
    for n in range(count):
        for i in range(neighbours):
            word = np.uint32(nearest[n, i])
            for d in range(words.shape[1]):
                offsets[i, d] = words[word, d] - descriptors[n, d]
            for j in range(i + 1):
                total = np.float32(0)
                for d in range(words.shape[1]):
                    total += offsets[i, d] * offsets[j, d]
                products[n, i, j] = products[n, j, i] = total
    return products
