"""Learning visual words and projections, and finding a descriptor's nearest words."""

import warnings
from dataclasses import dataclass

import numpy as np

from sceneparts.runtime.execution import serial_libraries
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import BATCH, LANES, copy_rows, multiply_packed, pack_columns


@dataclass(frozen=True, eq=False)
class Projection:
    """Centring and PCA: `mean` (depth,) and `axes` (depth, dimensions), float32."""

    mean: np.ndarray
    axes: np.ndarray

    def __call__(self, descriptors: np.ndarray, *, unit_length: bool = False) -> np.ndarray:
        projected = np.empty((len(descriptors), self.axes.shape[1]), np.float32)
        affine = pack_columns(np.vstack([self.axes, -self.mean @ self.axes]))
        _project(rows_of(descriptors, len(self.mean)), affine, unit_length, projected)
        return projected


def learn_projection(sample: np.ndarray, dimensions: int, whitening: float = 0.0) -> Projection:
    """PCA of (n, depth) descriptors. Axes are divided by their deviation to the power `whitening`."""
    mean = sample.mean(axis=0, dtype=np.float64)
    centred = sample - mean
    with serial_libraries:
        variances, axes = np.linalg.eigh(centred.T @ centred / len(sample))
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
    affine = pack_columns(np.vstack([-words.T, np.einsum("ij,ij->i", words, words) / 2]))
    _pick_nearest(rows_of(descriptors, words.shape[1]), affine, len(words), nearest)
    return nearest


def rows_of(descriptors: np.ndarray, depth: int) -> np.ndarray:
    if descriptors.shape[1:] != (depth,):
        raise ValueError(
            f"Expected descriptors of {depth} values, not an array of shape {descriptors.shape}."
        )
    return np.ascontiguousarray(descriptors, np.float32)


@kernel
def _project(descriptors: np.ndarray, affine: np.ndarray, unit_length: bool, projected: np.ndarray) -> None:
    rows = np.ones((BATCH, affine.shape[1]), np.float32)
    products = np.empty((BATCH, len(affine) * LANES), np.float32)
    for start in range(0, len(descriptors), BATCH):
        count = copy_rows(descriptors, start, rows)
        multiply_packed(rows, affine, products)
        for i in range(count):
            target, energy = projected[start + i], np.float32(0)
            for k in range(len(target) if unit_length else 0):
                energy += products[i, k] * products[i, k]
            scale = np.float32(1) / max(np.sqrt(energy), np.float32(1e-12)) if unit_length else np.float32(1)
            for k in range(len(target)):
                target[k] = products[i, k] * scale


@kernel
def _pick_nearest(descriptors: np.ndarray, affine: np.ndarray, word_count: int, nearest: np.ndarray) -> None:
    """As integers packed above their word's number, the search for the least distance vectorises."""
    rows = np.ones((BATCH, affine.shape[1]), np.float32)
    distances = np.empty((BATCH, len(affine) * LANES), np.float32)
    bits = distances.view(np.int32)
    keys = np.empty(word_count, np.int64)
    for start in range(0, len(descriptors), BATCH):
        count = copy_rows(descriptors, start, rows)
        multiply_packed(rows, affine, distances)
        for i in range(count):
            for word in range(word_count):
                ordered = bits[i, word] ^ ((bits[i, word] >> 31) & 0x7FFFFFFF)
                keys[word] = (np.int64(ordered) << 32) | word
            for rank in range(nearest.shape[1]):
                least = keys[0]
                for word in range(word_count):
                    least = min(least, keys[word])
                nearest[start + i, rank] = least & 0xFFFFFFFF
                keys[least & 0xFFFFFFFF] = np.iinfo(np.int64).max
