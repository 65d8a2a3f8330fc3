"""Opponent colours: red against green, yellow against blue, and half the brightness."""

import cv2
import numpy as np

from sceneparts.features.types import LocalFeatures
from sceneparts.kernels import kernel

_OPPONENTS = np.array([[1, 0.5, 1 / 6], [-1, 0.5, 1 / 6], [0, -1, 1 / 6]], np.float32) / 255


def cell_colours(rgb: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 3) float32: the mean colour in each cell of a grid over the image."""
    if rows * columns == 0:
        return np.zeros((rows, columns, 3), np.float32)
    return cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_AREA) @ _OPPONENTS


def patch_colours(rgb: np.ndarray, features: LocalFeatures) -> np.ndarray:
    """(n, 6) float32: the mean and the deviation of each colour over each feature's patch."""
    return _patch_moments(
        _running_sums(np.require(rgb, requirements=["C", "W"])), features.centres, features.sizes
    )


@kernel
def _running_sums(rgb: np.ndarray) -> np.ndarray:
    """Sums of the colours and their squares over all pixels above and left of each corner."""
    height, width, _ = rgb.shape
    sums = np.zeros((height + 1, width + 1, 6))
    along = np.empty(6)
    for y in range(height):
        along[:] = 0
        for x in range(width):
            for c in range(3):
                value = 0.0
                for channel in range(3):
                    value += rgb[y, x, channel] * _OPPONENTS[channel, c]
                along[c] += value
                along[3 + c] += value * value
            for c in range(6):
                sums[y + 1, x + 1, c] = sums[y, x + 1, c] + along[c]
    return sums


@kernel
def _patch_moments(sums: np.ndarray, centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    height, width = sums.shape[0] - 1, sums.shape[1] - 1
    moments = np.empty((len(centres), 6), np.float32)
    for i in range(len(centres)):
        x, y, reach = centres[i, 0] * width, centres[i, 1] * height, sizes[i] * np.sqrt(height * width) / 2
        x0, y0 = max(round(x - reach), 0), max(round(y - reach), 0)
        x1, y1 = min(round(x + reach), width), min(round(y + reach), height)
        share = 1 / max((x1 - x0) * (y1 - y0), 1)
        for c in range(6):
            moments[i, c] = (sums[y1, x1, c] - sums[y0, x1, c] - sums[y1, x0, c] + sums[y0, x0, c]) * share
        for c in range(3):
            moments[i, 3 + c] = np.sqrt(max(moments[i, 3 + c] - moments[i, c] ** 2, 0))
    return moments
