"""Making dense SIFT the same for a patch and its mirror image.

Mirroring swaps the two diagonal edge directions, so a descriptor with more of one than the other
is replaced by its mirror's. A vocabulary then needs half the words, and each training photo stands
for its mirror too, at no cost.
"""

from typing import Any

import numpy as np

from sceneparts.runtime.kernels import intrinsic, kernel
from sceneparts.runtime.simd import load_eight, store
from sceneparts.runtime.vectors import picked

_SLANT = np.tile(np.array([0, 1, 0, -1], np.float32), 32)


@kernel
def fold_mirrors(descriptors: np.ndarray) -> np.ndarray:
    """Fold contiguous (n, 128) float32 descriptors in place. Returns (n,) bool for those mirrored."""
    mirrored = np.empty(len(descriptors), np.bool_)
    for i in range(len(descriptors)):
        slant = np.float32(0)
        for k in range(128):
            slant += descriptors[i, k] * _SLANT[k]
        mirrored[i] = slant < 0
        if slant < 0:
            for row in range(4):
                for column in range(2):
                    left, right = 16 * i + 4 * row + column, 16 * i + 4 * row + 3 - column
                    was_left = _reflected(load_eight(descriptors, left))
                    store(descriptors, left, _reflected(load_eight(descriptors, right)))
                    store(descriptors, right, was_left)
    return mirrored


@intrinsic
def _reflected(_: Any, directions: Any) -> Any:
    places = [(4 - direction) % 8 for direction in range(8)]
    return directions(directions), lambda _, builder, __, arguments: picked(builder, arguments[0], places)
