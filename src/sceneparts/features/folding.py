"""Making dense SIFT the same for a patch and its mirror image.

Mirroring swaps the two diagonal edge directions, so a descriptor with more of one than the other
is replaced by its mirror's. A vocabulary then needs half the words, and each training photo stands
for its mirror too, at no cost.
"""

import numpy as np

from sceneparts.runtime.kernels import kernel

_SLANT = np.tile(np.array([0, 1, 0, -1], np.float32), 32)


@kernel
def fold_mirrors(descriptors: np.ndarray) -> np.ndarray:
    """Fold (n, 128) float32 descriptors in place, and return (n,) bool for those that were mirrored."""
    mirrored = np.empty(len(descriptors), np.bool_)
    for i in range(len(descriptors)):
        descriptor, slant = descriptors[i], np.float32(0)
        for k in range(128):
            slant += descriptor[k] * _SLANT[k]
        mirrored[i] = slant < 0
        if slant < 0:
            for row in range(4):
                for column in range(2):
                    for direction in range(8):
                        left = 32 * row + 8 * column + direction
                        right = 32 * row + 8 * (3 - column) + ((4 - direction) & 7)
                        descriptor[left], descriptor[right] = descriptor[right], descriptor[left]
    return mirrored
