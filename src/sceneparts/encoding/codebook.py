"""Learning visual words and projections, and finding a descriptor's nearest words."""

import warnings
from dataclasses import dataclass

import numpy as np

from sceneparts.execution import serial_libraries, spans
from sceneparts.kernels import kernel

# Rows of distances at a time, so that they are still in cache when they are searched.
_DISTANCES_IN_CACHE = 2**17


@dataclass(frozen=True, eq=False)
class Projection:
    """Centring and PCA: `mean` (depth,) and `axes` (depth, dimensions), float32."""

    mean: np.ndarray
    axes: np.ndarray

    def __call__(self, descriptors: np.ndarray) -> np.ndarray:
        projected = descriptors @ self.axes
        projected -= self.mean @ self.axes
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
    half_norms = np.einsum("ij,ij->i", words, words) / 2
    for span in spans(len(descriptors), max(_DISTANCES_IN_CACHE // len(words), 256)):
        _pick_nearest(descriptors[span] @ words.T, half_norms, nearest[span])
    return nearest


@kernel
def _pick_nearest(products: np.ndarray, half_norms: np.ndarray, nearest: np.ndarray) -> None:
    """Minimise |w|²/2 − x·w. As integers packed above their word's number, the minimum vectorises."""
    word_count = products.shape[1]
    distances = np.empty(word_count, np.float32)
    bits = distances.view(np.int32)
    keys = np.empty(word_count, np.int64)
    for row in range(len(products)):
        for word in range(word_count):
            distances[word] = half_norms[word] - products[row, word]
        for word in range(word_count):
            ordered = bits[word] ^ ((bits[word] >> 31) & 0x7FFFFFFF)
            keys[word] = (np.int64(ordered) << 32) | word
        for rank in range(nearest.shape[1]):
            least = keys[0]
            for word in range(word_count):
                least = min(least, keys[word])
            nearest[row, rank] = least & 0xFFFFFFFF
            keys[least & 0xFFFFFFFF] = np.iinfo(np.int64).max
