"""Blocks of 3 × 3 cells of shape and colour: patterns between a SIFT patch and a part in size."""

import cv2
import numpy as np

from sceneparts.features.colour import colour_moments, opponent_colours
from sceneparts.features.hog import CELL, CHANNELS, hog_beside
from sceneparts.features.types import LocalFeatures
from sceneparts.features.windows import window_features
from sceneparts.runtime.kernels import kernel

_BLOCK, _SCALES, _PER_OCTAVE = 3, 4, 3
_COLOUR_WEIGHT = np.float32(0.5)
DEPTH = (CHANNELS + 6) * _BLOCK**2


def block_features(rgb: np.ndarray) -> LocalFeatures:
    """Each cell's HOG and colour moments. The mirror image's blocks are added, at their place in `rgb`."""
    grids = []
    for level in range(_SCALES):
        factor = 2 ** (-level / _PER_OCTAVE) / CELL
        rows, columns = (round(side * factor) for side in rgb.shape[:2])
        if min(rows, columns) < _BLOCK:
            break
        # No level is under half the size, so interpolating misses no pixel.
        small = cv2.resize(rgb, (columns * CELL, rows * CELL))
        grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY) * np.float32(1 / 255)
        halved = opponent_colours(cv2.resize(small, None, fx=0.5, fy=0.5))
        moments = _COLOUR_WEIGHT * colour_moments(halved, CELL // 2)
        grids += [(hog_beside(grey[:, ::way], moments[:, ::way]), way) for way in (1, -1)]
    return window_features(grids, _BLOCK, DEPTH, _fill_blocks)


@kernel
def _fill_blocks(cells: np.ndarray, blocks: np.ndarray) -> None:
    rows, columns, depth = cells.shape
    values, across, width = cells.ravel(), columns - _BLOCK + 1, np.uint64(DEPTH // _BLOCK)
    for row in range(rows - _BLOCK + 1):
        for column in range(across):
            block = blocks[row * across + column]
            for down in range(_BLOCK):
                first = np.uint64(((row + down) * columns + column) * depth)
                for k in range(width):
                    block[np.uint64(down) * width + k] = values[first + k]
