"""Opponent colours: red against green, yellow against blue, and half the brightness."""

from functools import lru_cache

import numpy as np

from sceneparts.features.types import LocalFeatures
from sceneparts.features.windows import window_features
from sceneparts.images import half_octaves
from sceneparts.runtime.kernels import kernel

_OPPONENTS = np.array([[1, 0.5, 1 / 6], [-1, 0.5, 1 / 6], [0, -1, 1 / 6]], np.float32) / 255
_BIN, _BINS, _SCALES = 3, 4, 4
_BRIGHTNESS = 2
DEPTH = 6 * _BINS**2


def opponent_colours(rgb: np.ndarray) -> np.ndarray:
    return rgb @ _OPPONENTS


def colour_moments(colours: np.ndarray, side: int) -> np.ndarray:
    """(rows, columns, 6): signed square roots of each colour's mean and deviation in squares of pixels."""
    return _moments(colours.reshape(len(colours), -1), side)


def cell_colours(rgb: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 3) float32: the mean colour in each cell of a grid over the image."""
    if rows * columns == 0:
        return np.zeros((rows, columns, 3), np.float32)
    return opponent_colours(np.rint(area_means(rgb, rows, columns)))


def colour_features(rgb: np.ndarray) -> LocalFeatures:
    """Local colour statistics at four scales, each √2 smaller than the last.

    A descriptor holds the signed square roots of each colour's mean and deviation in 4 × 4 bins of
    3 pixels: 96 values. It is turned so that its brighter half is on the left, as its mirror's is.
    """
    colours = opponent_colours(rgb)
    grids = [colour_moments(_shrunk(colours, factor), _BIN) for factor in half_octaves(_SCALES)]
    roomy = [(roots, 1) for roots in grids if min(roots.shape[:2]) >= _BINS]
    return window_features(roomy, _BINS, DEPTH, _fill_turned)


def area_means(image: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """(rows, columns, 3) float32: OpenCV's INTER_AREA, which is slow for factors that are not whole."""
    height, width, _ = image.shape
    lines = np.require(image, requirements=["C", "W"]).reshape(height, -1)
    return _weighted_sums(lines, *_overlaps(height, rows), *_overlaps(width, columns))


def _shrunk(colours: np.ndarray, factor: float) -> np.ndarray:
    rows, columns = (max(round(side * factor), 1) for side in colours.shape[:2])
    return area_means(colours, rows, columns) if factor < 1 else colours


@lru_cache(maxsize=256)
def _overlaps(pixels: int, cells: int) -> tuple[np.ndarray, np.ndarray]:
    """Along one axis: each cell's first pixel, and (cells, taps) shares of the pixels from there on."""
    edges = np.arange(cells + 1) * pixels / cells
    taps = int((np.ceil(edges[1:]) - np.floor(edges[:-1])).max())
    firsts = np.minimum(edges[:-1].astype(np.int64), pixels - taps)
    covered = np.clip(firsts[:, None] + np.arange(taps + 1), edges[:-1, None], edges[1:, None])
    return firsts, (np.diff(covered) * cells / pixels).astype(np.float32)


@kernel
def _weighted_sums(
    lines: np.ndarray, tops: np.ndarray, down: np.ndarray, lefts: np.ndarray, across: np.ndarray
) -> np.ndarray:
    sums, line = np.empty((len(tops), len(lefts), 3), np.float32), np.empty(lines.shape[1], np.float32)
    for row in range(len(tops)):
        line[:] = 0
        for tap in range(down.shape[1]):
            y, share = np.uint64(tops[row] + tap), down[row, tap]
            for x in range(len(line)):
                line[x] += share * np.float32(lines[y, x])
        for column in range(len(lefts)):
            a = b = c = np.float32(0)
            for tap in range(across.shape[1]):
                at, share = 3 * (lefts[column] + tap), across[column, tap]
                a += share * line[np.uint64(at)]
                b += share * line[np.uint64(at + 1)]
                c += share * line[np.uint64(at + 2)]
            sums[row, column, 0], sums[row, column, 1], sums[row, column, 2] = a, b, c
    return sums


@kernel
def _moments(lines: np.ndarray, side: int) -> np.ndarray:
    rows, columns, share = len(lines) // side, lines.shape[1] // 3 // side, np.float32(1 / side**2)
    moments = np.empty((rows, columns, 6), np.float32)
    sums, squares = np.empty(lines.shape[1], np.float32), np.empty(lines.shape[1], np.float32)
    for row in range(rows):
        sums[:], squares[:] = 0, 0
        for y in range(row * side, (row + 1) * side):
            for x in range(len(sums)):
                sums[x] += lines[y, x]
                squares[x] += lines[y, x] * lines[y, x]
        for column in range(columns):
            for colour in range(3):
                mean = square = np.float32(0)
                for x in range(column * side, (column + 1) * side):
                    mean += sums[np.uint64(3 * x + colour)]
                    square += squares[np.uint64(3 * x + colour)]
                variance = max(share * square - (share * mean) ** 2, np.float32(0))
                moments[row, column, colour], moments[row, column, 3 + colour] = (
                    share * mean,
                    np.sqrt(variance),
                )
    values = moments.ravel()
    for k in range(len(values)):
        values[k] = np.copysign(np.sqrt(abs(values[k])), values[k])
    return moments


@kernel
def _fill_turned(roots: np.ndarray, patches: np.ndarray) -> None:
    rows, columns = roots.shape[0] - _BINS + 1, roots.shape[1] - _BINS + 1
    ways = np.empty((2, 6, roots.shape[0], roots.shape[1]), np.float32)  # As it is, and from right to left.
    for y in range(roots.shape[0]):
        for x in range(roots.shape[1]):
            for moment in range(6):
                ways[0, moment, y, x] = ways[1, moment, y, roots.shape[1] - 1 - x] = roots[y, x, moment]
    for row in range(rows):
        for column in range(columns):
            lead = np.float32(0)
            for y in range(row, row + _BINS):
                for x in range(_BINS // 2):
                    left, right = column + x, column + _BINS - 1 - x
                    lead += roots[y, left, _BRIGHTNESS] - roots[y, right, _BRIGHTNESS]
            way = np.uint64(lead < 0)
            first = np.uint64(columns - 1 - column if way else column)
            i, top = np.uint64(row * columns + column), np.uint64(row)
            for moment in range(6):
                for y in range(_BINS):
                    # Read before writing, so that the four move as one vector.
                    line = ways[way, moment, top + np.uint64(y), first:]
                    for x, value in enumerate((line[0], line[1], line[2], line[3])):
                        patches[i, (moment * _BINS + y) * _BINS + x] = value
