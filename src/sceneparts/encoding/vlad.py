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
        return self.by_region(descriptors, cells, np.eye(cell_count, dtype=np.bool_))

    def by_region(self, descriptors: np.ndarray, cells: np.ndarray, membership: np.ndarray) -> np.ndarray:
        """Sums for the rows of a (regions, cells) bool matrix, which is quicker if regions are fewer."""
        sums = np.zeros((len(membership), *self.words.shape), np.float32)
        nearest, (cell_of, regions) = nearest_words(descriptors, self.words)[:, 0], np.nonzero(membership.T)
        starts = np.searchsorted(cell_of, np.arange(membership.shape[1] + 1))
        rows, regions, cells = np.ascontiguousarray(descriptors), regions.copy(), cells.astype(np.intp)
        _add_residuals(rows, starts[cells], starts[cells + 1], regions, nearest, self.words, sums)
        return sums.reshape(len(membership), self.words.size)

    def normalise(self, pooled: np.ndarray) -> np.ndarray:
        return unit_length(signed_sqrt(pooled))


@kernel
def _add_residuals(
    descriptors: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    regions: np.ndarray,
    nearest: np.ndarray,
    words: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Descriptor i lies in `regions[starts[i] : stops[i]]`."""
    for i in range(len(descriptors)):
        for n in range(starts[i], stops[i]):
            descriptor, word, total = descriptors[i], words[nearest[i]], sums[regions[n], nearest[i]]
            for k in range(len(descriptor)):
                total[k] += descriptor[k] - word[k]
