"""Pooling: accumulate once per atomic cell, then combine cells into regions.

The cells are grid squares for a spatial pyramid and superpixels for salient parts, so many
overlapping regions cost little more than one.
"""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

import numpy as np


class Encoder(ABC):
    """A learned vocabulary with its way of coding descriptors."""

    pooling: ClassVar[Literal["sum", "max"]] = "sum"

    @abstractmethod
    def accumulate(self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int) -> np.ndarray:
        """(cell_count, width) float32: the pooled codes of the (n, depth) descriptors in each cell."""

    @abstractmethod
    def normalise(self, pooled: np.ndarray) -> np.ndarray:
        """(regions, width) float32 from the same shape. An empty region stays zero."""


class Mean(Encoder):
    """The direction of the descriptors' sum, which needs no vocabulary."""

    def accumulate(self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int) -> np.ndarray:
        return combine(descriptors, cells == np.arange(cell_count)[:, None], "sum")

    def normalise(self, pooled: np.ndarray) -> np.ndarray:
        return unit_length(pooled)


def combine(by_cell: np.ndarray, membership: np.ndarray, pooling: str) -> np.ndarray:
    """(regions, width) from (cells, width) and a (regions, cells) bool matrix."""
    if pooling == "sum":
        return membership.astype(np.float32) @ by_cell
    return np.stack([by_cell[members].max(axis=0) for members in membership])


def pool(encoder: Encoder, descriptors: np.ndarray, cells: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """(regions, width) normalised vectors, where descriptor i lies in atomic cell `cells[i]`."""
    by_cell = encoder.accumulate(descriptors, cells, membership.shape[1])
    return encoder.normalise(combine(by_cell, membership, encoder.pooling))


def unit_length(vectors: np.ndarray) -> np.ndarray:
    """Scale along the last axis to an L2 norm of 1. Zero stays zero."""
    norms = np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    return vectors / np.maximum(norms, np.float32(1e-12))[..., None]


def signed_sqrt(vectors: np.ndarray) -> np.ndarray:
    return np.copysign(np.sqrt(np.abs(vectors)), vectors)
