"""Learning visual words and projections, and finding a descriptor's nearest words."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sceneparts.runtime.execution import serial_libraries, spans
from sceneparts.runtime.fixed_point import Paired, batch_room, multiply_batch, paired_matrix
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.lanes import total
from sceneparts.runtime.simd import BATCH, LANES, load, padded_rows, store, zeros

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Projection:
    """Centring and PCA: `mean` (depth,) and `axes` (depth, dimensions), float32."""

    mean: np.ndarray
    axes: np.ndarray

    def __call__(
        self, descriptors: np.ndarray, *, unit_length: bool = False, appended: np.ndarray | None = None
    ) -> np.ndarray:
        """(n, dimensions) float32, followed by any `appended` columns."""
        rows = rows_of(descriptors, len(self.mean))
        appended = np.ascontiguousarray(rows[:, :0] if appended is None else appended, np.float32)
        points = np.empty((len(rows), self.axes.shape[1] + appended.shape[1]), np.float32)
        _project(rows, *self._packed, unit_length, appended, points)
        return points

    @cached_property
    def _packed(self) -> tuple[Paired, np.ndarray]:
        return paired_matrix(self.axes), padded_rows(self.mean @ self.axes, LANES)

    def __reduce__(self) -> tuple[Any, ...]:
        """The packing is for this processor."""
        return Projection, (self.mean, self.axes)


def learn_projection(sample: np.ndarray, dimensions: int, whitening: float = 0.0) -> Projection:
    """PCA of (n, depth) descriptors. Axes are divided by their deviation to the power `whitening`."""
    mean = sample.mean(axis=0, dtype=np.float64)
    centred = (sample[span] - mean for span in spans(len(sample), _ROWS_AT_ONCE))
    with serial_libraries:
        variances, axes = np.linalg.eigh(sum(rows.T @ rows for rows in centred) / len(sample))
    variances, axes = variances[::-1][:dimensions], axes[:, ::-1][:, :dimensions]
    scales = np.maximum(variances, 1e-4 * variances[0] + 1e-12) ** (-whitening / 2)
    return Projection(mean.astype(np.float32), np.ascontiguousarray(axes * scales, np.float32))


def learn_words(sample: np.ndarray, count: int, seed: int, rounds: int = 20) -> np.ndarray:
    """(count, depth) float32 k-means centres; fewer if the sample has fewer rows."""
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    kmeans = KMeans(min(count, len(sample)), init="random", n_init=1, max_iter=rounds, random_state=seed)
    # With several threads, k-means adds up its sums in an order that varies from run to run.
    with serial_libraries, threadpool_limits(1, user_api="openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # Repeated words do no harm.
        return np.ascontiguousarray(kmeans.fit(sample).cluster_centers_, np.float32)


def nearest_words(descriptors: np.ndarray, words: np.ndarray, count: int = 1) -> np.ndarray:
    """(n, count) int32: each descriptor's nearest words by Euclidean distance, nearest first."""
    nearest = np.empty((len(descriptors), min(count, len(words))), np.int32)
    # |w|²/2 − x · w orders words as their distance from x does.
    halves = np.einsum("ij,ij->i", words, words).astype(np.float32) / 2
    _pick_nearest(rows_of(descriptors, words.shape[1]), paired_matrix(words.T), halves, nearest)
    return nearest


def rows_of(descriptors: np.ndarray, depth: int) -> np.ndarray:
    if descriptors.shape[1:] != (depth,):
        raise ValueError(
            f"Expected descriptors of {depth} values, not an array of shape {descriptors.shape}."
        )
    return np.ascontiguousarray(descriptors, np.float32)


@kernel
def _project(
    descriptors: np.ndarray,
    axes: Paired,
    shift: np.ndarray,
    unit: bool,
    appended: np.ndarray,
    points: np.ndarray,
) -> None:
    room, groups, dimensions = batch_room(axes), len(shift) // LANES, points.shape[1] - appended.shape[1]
    projected, scales, whole = room[3], np.empty(BATCH, np.float32), min(points.shape[1] // LANES, groups)
    for start in range(0, len(descriptors), BATCH):
        count = multiply_batch(descriptors, start, axes, room)
        for i in range(count):
            squares = zeros()
            for group in range(groups):
                values = load(projected, i * groups + group) - load(shift, group)
                store(projected, i * groups + group, values)
                squares = squares + values * values
            scales[i] = np.float32(1) / np.sqrt(max(total(squares), np.float32(1e-24))) if unit else 1
        for i in range(count):
            point = points[start + i]
            for place in range(whole):
                store(point, place, scales[i] * load(projected, i * groups + place))
            for k in range(np.uint64(whole * LANES), np.uint64(dimensions)):
                point[k] = scales[i] * projected[i, k]
            for k in range(appended.shape[1]):  # After the whole places, which may reach this far.
                point[np.uint64(dimensions + k)] = appended[np.uint64(start + i), k]


@kernel
def _pick_nearest(descriptors: np.ndarray, words: Paired, halves: np.ndarray, nearest: np.ndarray) -> None:
    """As integers packed above their word's number, the search for the least distance vectorises."""
    room, word_count = batch_room(words), len(halves)
    products, keys = room[3], np.empty(word_count, np.int64)
    for start in range(0, len(descriptors), BATCH):
        for i in range(multiply_batch(descriptors, start, words, room)):
            for word in range(word_count):
                bits = np.float32(halves[word] - products[i, word]).view(np.int32)
                keys[word] = (np.int64(bits ^ ((bits >> 31) & 0x7FFFFFFF)) << 32) | word
            for rank in range(nearest.shape[1]):
                least = keys[0]
                for word in range(word_count):
                    least = min(least, keys[word])
                nearest[start + i, rank] = least & 0xFFFFFFFF
                keys[least & 0xFFFFFFFF] = np.iinfo(np.int64).max
