"""Opponent colours: red against green, yellow against blue, and half the brightness."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sceneparts.features.types import LocalFeatures
from sceneparts.images import half_octaves, resize

_OPPONENTS = np.array([[1, 0.5, 1 / 6], [-1, 0.5, 1 / 6], [0, -1, 1 / 6]], np.float32) / 255
_BIN, _BINS, _SCALES = 3, 4, 4
_BRIGHTNESS = 2
DEPTH = 6 * _BINS**2


def opponent_colours(rgb: np.ndarray) -> np.ndarray:
    return rgb @ _OPPONENTS


def colour_moments(colours: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 6): the signed square roots of each colour's mean and deviation in a grid's cells."""
    means, squares = (
        cv2.resize(a, (columns, rows), interpolation=cv2.INTER_AREA) for a in (colours, colours**2)
    )
    moments = np.dstack([means, np.sqrt(np.maximum(squares - means**2, 0))])
    return np.copysign(np.sqrt(np.abs(moments)), moments)


def cell_colours(rgb: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 3) float32: the mean colour in each cell of a grid over the image."""
    if rows * columns == 0:
        return np.zeros((rows, columns, 3), np.float32)
    return opponent_colours(cv2.resize(rgb, (columns, rows), interpolation=cv2.INTER_AREA))


def colour_features(rgb: np.ndarray) -> LocalFeatures:
    """Local colour statistics at four scales, each √2 smaller than the last.

    A descriptor holds the signed square roots of each colour's mean and deviation in 4 × 4 bins of
    3 pixels: 96 values. It is turned so that its brighter half is on the left, as its mirror's is.
    """
    colours = opponent_colours(rgb)
    return LocalFeatures.join([_colour_grid(resize(colours, factor)) for factor in half_octaves(_SCALES)])


def _colour_grid(colours: np.ndarray) -> LocalFeatures:
    rows, columns = (side // _BIN for side in colours.shape[:2])
    if min(rows, columns) < _BINS:
        return LocalFeatures.none(DEPTH)
    roots = colour_moments(colours[: rows * _BIN, : columns * _BIN], rows, columns)
    patches = sliding_window_view(roots, (_BINS, _BINS), (0, 1)).reshape(-1, 6, _BINS, _BINS).copy()
    darker_left = np.einsum("nyx,x->n", patches[:, _BRIGHTNESS], np.array([1, 1, -1, -1], np.float32)) < 0
    patches[darker_left] = patches[darker_left][..., ::-1]
    return LocalFeatures.of_windows(patches.reshape(len(patches), -1), rows, columns, _BINS)
