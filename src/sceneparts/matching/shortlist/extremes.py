"""A shortlist without a vocabulary: the highest and lowest value of each channel over a region's patches.

Unlike a mean, extremes keep one landmark beside much road and sky. What a collection's photos share,
or differ in most (light, season, camera), says little about place, so the best candidates are compared
again after whitening. That is learned from the stored summaries as they grow: it needs no photo,
and nothing in the index depends on it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sceneparts.encoding.pooling import combine, unit_length
from sceneparts.matching.shortlist.ranker import SceneRanker, gathered
from sceneparts.runtime.execution import Run
from sceneparts.runtime.kernels import kernel

_COMPARED_AGAIN = 1000
_SAMPLE, _AXES = 1024, 64
_RIDGE = 5  # In mean variances. Only axes that vary more than this shrink much.
_BOOST_PER_DEVIATION = 0.12


class Extremes(SceneRanker):
    dtype, one_view = "i1", (0.972, 0.982)

    def __init__(self, depth: int, scene_weight: float) -> None:
        super().__init__(scene_weight)
        self.shape = (2 * depth,)

    def summarise(self, descriptors: np.ndarray, cells: np.ndarray, membership: np.ndarray) -> np.ndarray:
        extremes = combine(np.hstack([descriptors, -descriptors]), membership[:, cells], "max")
        return np.rint(127 * extremes / extremes.max(axis=1, keepdims=True)).astype(self.dtype)

    def similarities(self, regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
        return _cosines(regions, photos)

    def likeness(self, regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
        return 1 / (1.001 - self.similarities(regions, photos))  # Any two photos have a cosine near 1.

    def scene_scores(
        self, query: np.ndarray, blocks: Sequence[np.ndarray], allowed: np.ndarray, run: Run
    ) -> np.ndarray:
        """0.5 to 1.5 for those compared again, and less for the rest."""
        scores = (1 + super().scene_scores(query, blocks, allowed, run)) / 4
        rows = np.flatnonzero(allowed)
        leading = np.sort(rows[np.argsort(-scores[rows], kind="stable")[:_COMPARED_AGAIN]])
        scores[leading] = 1 + _whitening_of(blocks).cosines(query[0], gathered(blocks, leading)) / 2
        return scores

    def boosts(self, query: np.ndarray, blocks: Sequence[np.ndarray], rows: np.ndarray) -> np.ndarray:
        """Where few local codes match, as across seasons, this decides between candidates."""
        cosines = _whitening_of(blocks).cosines(query[0], gathered(blocks, rows))
        return np.exp(_BOOST_PER_DEVIATION * (cosines - cosines.min()) / max(cosines.std(), 1e-3))

    def vectors(self, summaries: np.ndarray) -> np.ndarray:
        return _directions(summaries)


@dataclass(frozen=True, eq=False)
class _Whitening:
    """Compares by xᵀ(I − SSᵀ)y, which is xᵀ(Σ + ridge)⁻¹y up to a factor and the minor axes."""

    mean: np.ndarray
    shrinking: np.ndarray

    def cosines(self, query: np.ndarray, photos: np.ndarray) -> np.ndarray:
        centred = _directions(np.vstack([query, photos]))
        centred -= self.mean
        shrunk = centred @ self.shrinking
        squares = np.einsum("ij,ij->i", centred, centred) - np.einsum("ij,ij->i", shrunk, shrunk)
        # einsum, unlike BLAS, adds up every row in the same order, so copies of a photo tie.
        dots = np.einsum("ij,j->i", centred[1:], centred[0] - self.shrinking @ shrunk[0])
        return np.clip(dots / np.sqrt(np.maximum(squares[0] * squares[1:], 1e-12)), -1, 1)


def _whitening_of(blocks: Sequence[np.ndarray]) -> _Whitening:
    """From an even sample, which stays the same until the collection has grown by about a tenth."""
    count = sum(map(len, blocks))
    count -= count % 2 ** max(count.bit_length() - 4, 0)
    sample = gathered(blocks, np.linspace(0, count - 1, min(count, _SAMPLE)).astype(np.intp))
    return _learn_whitening(sample.tobytes(), sample.shape[1])


@lru_cache(maxsize=4)
def _learn_whitening(summaries: bytes, width: int) -> _Whitening:
    sample = _directions(np.frombuffer(summaries, np.int8).reshape(-1, width))
    centred = sample - (mean := sample.mean(axis=0))
    variances, axes = np.linalg.eigh(centred.T @ centred)
    main, ridge = np.maximum(variances[-_AXES:], 0), max(_RIDGE * variances.mean(), 1e-9)
    return _Whitening(mean, axes[:, -_AXES:] * np.sqrt(main / (main + ridge)))


def _directions(summaries: np.ndarray) -> np.ndarray:
    return unit_length(summaries.astype(np.float32))


@kernel
def _cosines(regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
    """(regions, photos) float32 from int8 rows."""
    cosines = np.empty((len(regions), len(photos)), np.float32)
    for r in range(len(regions)):
        own = float(_dot(regions[r], regions[r]))
        for n in range(len(photos)):
            cosines[r, n] = _dot(regions[r], photos[n]) / max(own * _dot(photos[n], photos[n]), 1.0) ** 0.5
    return cosines


@kernel
def _dot(first: np.ndarray, second: np.ndarray) -> np.int32:
    total = np.int32(0)
    for i in range(len(first)):
        total = np.int32(total + first[i] * second[i])
    return total
