"""Making dense SIFT the same for a patch and its mirror image.

Mirroring swaps the two diagonal edge directions, so a descriptor with more of one than the other
is replaced by its mirror's. A vocabulary then needs half the words, and each training photo stands
for its mirror too, at no cost.
"""

import numpy as np

from sceneparts.runtime.kernels import kernel

_PLACES = np.arange(128, dtype=np.uint32).reshape(4, 4, 8)
MIRRORED = _PLACES[:, ::-1][..., (4 - np.arange(8)) % 8].ravel()
"""A mirrored patch's descriptor is the patch's own in this order."""

_SLANT = np.tile(np.array([0, 1, 0, -1], np.float32), 32)


@kernel
def fold_mirrors(descriptors: np.ndarray) -> np.ndarray:
    """Fold (n, 128) float32 descriptors in place, and return (n,) bool for those that were mirrored."""
    mirrored = np.empty(len(descriptors), np.bool_)
    original = np.empty(128, np.float32)
    for i, descriptor in enumerate(descriptors):
        slant = np.float32(0)
        for k in range(128):
            original[k] = descriptor[k]
            slant += descriptor[k] * _SLANT[k]
        mirrored[i] = slant < 0
        if slant < 0:
            for k in range(128):
                descriptor[k] = original[MIRRORED[k]]
    return mirrored
