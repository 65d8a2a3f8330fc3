"""Blocks of 3 × 3 cells of shape and colour: patterns between a SIFT patch and a part in size."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sceneparts.features.colour import colour_moments, opponent_colours
from sceneparts.features.hog import CELL, CHANNELS, hog
from sceneparts.features.types import LocalFeatures

_BLOCK, _SCALES, _PER_OCTAVE = 3, 4, 3
_COLOUR_WEIGHT = np.float32(0.5)
DEPTH = (CHANNELS + 6) * _BLOCK**2


def block_features(rgb: np.ndarray) -> LocalFeatures:
    """Each cell's HOG and colour moments. The mirror image's blocks are added, at their place in `rgb`."""
    pieces = []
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
        pieces += [_blocks(np.dstack([hog(grey[:, ::way]), moments[:, ::way]]), way) for way in (1, -1)]
    return LocalFeatures.join(pieces) if pieces else LocalFeatures.none(DEPTH)


def _blocks(cells: np.ndarray, direction: int) -> LocalFeatures:
    rows, columns, depth = cells.shape
    blocks = sliding_window_view(cells, (_BLOCK, _BLOCK, depth)).reshape(-1, DEPTH)
    return LocalFeatures.of_windows(blocks, rows, columns, _BLOCK, direction)
