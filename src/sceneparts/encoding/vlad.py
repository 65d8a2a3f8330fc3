"""VLAD (Jégou et al. 2012): for each word c, the sum of x − c over the descriptors x nearest to it."""

from dataclasses import dataclass

import numpy as np

from sceneparts.encoding.codebook import nearest_words
from sceneparts.encoding.pooling import Encoder, signed_sqrt, unit_length
from sceneparts.runtime.kernels import kernel


@dataclass(frozen=True, eq=False)
class Vlad(Encoder):
    """`words` is (count, depth) float32, and a vector has count × depth values.

    Sums get a signed square root, and then the whole gets unit length.
    """

    words: np.ndarray

    def accumulate(self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int) -> np.ndarray:
        sums = np.zeros((cell_count, *self.words.shape), np.float32)
        nearest = nearest_words(descriptors, self.words)[:, 0]
        _add_residuals(np.ascontiguousarray(descriptors), cells.astype(np.int32), nearest, self.words, sums)
        return sums.reshape(cell_count, self.words.size)

    def normalise(self, pooled: np.ndarray) -> np.ndarray:
        return unit_length(signed_sqrt(pooled))


@kernel
def _add_residuals(
    descriptors: np.ndarray, cells: np.ndarray, nearest: np.ndarray, words: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(len(descriptors)):
        descriptor, word, total = descriptors[i], words[nearest[i]], sums[cells[i], nearest[i]]
        for k in range(len(descriptor)):
            total[k] += descriptor[k] - word[k]
