"""Bags of words in which a descriptor votes for several neighbours (Blocks that Shout, section 3.2)."""

from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np

from sceneparts.encoding.words import Histogram
from sceneparts.runtime.kernels import kernel

_LLC_RIDGE = 1e-4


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
