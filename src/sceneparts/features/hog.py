"""The 31-channel HOG of Felzenszwalb et al. (2010), with VLFeat's grid and channel order.

Each pixel's gradient votes with its magnitude for the nearest of 18 directions, shared bilinearly
among the four nearest cells. A cell's histogram h is divided by the energy of each of the four
2 × 2 blocks that hold it, and clipped at 0.2. With n₁…n₄ those divisors:

    channels  0–17   ½ Σₖ min(h[o] / nₖ, 0.2)                  signed directions, from +x towards +y
    channels 18–26   ½ Σₖ min((h[o] + h[o + 9]) / nₖ, 0.2)     unsigned directions
    channels 27–30   Σₒ min((h[o] + h[o + 9]) / nₖ, 0.2) / √18  texture, one for each block
"""

import numpy as np

from sceneparts.features.types import as_grey
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import load_eight, store

CELL = 8
CHANNELS = 31
_DIRECTIONS = 18
_EIGHTS = 3  # A histogram is padded to so many vectors of eight.
_CLIP = np.float32(0.2)
# Tangents of the borders between directions in the first quadrant: 10°, 30°, 50° and 70°.
_BORDERS = tuple(np.tan(np.radians([10, 30, 50, 70])).astype(np.float32))
# Where each of a cell's pixels lies between the two nearest cell centres.
_RAMP = ((np.arange(CELL) + 0.5) / CELL).astype(np.float32)


def hog(grey: np.ndarray) -> np.ndarray:
    """Describe a (height, width) float image in 0..1 as (rows, columns, 31) float32.

    Cells are 8 pixels square and start at the top left corner; a last partial cell counts if it is
    at least half full.
    """
    return hog_beside(grey := as_grey(grey), np.empty((*cell_counts(grey), 0), np.float32))


def hog_beside(grey: np.ndarray, extra: np.ndarray) -> np.ndarray:
    """`hog` of an image known to be finite, with (rows, columns, n) `extra` values after each cell's."""
    histograms = _histograms(np.require(grey, np.float32, ["C", "W"]), *cell_counts(grey))
    cells = np.empty((*histograms.shape[:2], CHANNELS + extra.shape[2]), np.float32)
    cells[..., CHANNELS:] = extra
    if cells.size:
        _normalise(histograms, cells)
    return cells


def cell_counts(grey: np.ndarray) -> tuple[int, int]:
    return (grey.shape[0] + CELL // 2) // CELL, (grey.shape[1] + CELL // 2) // CELL


@kernel
def _row_gradients(grey: np.ndarray, y: int, magnitudes: np.ndarray, slots: np.ndarray) -> None:
    above, below, left, right = grey[y - 1, 1:], grey[y + 1, 1:], grey[y], grey[y, 2:]
    for x in range(len(magnitudes)):
        dx, dy = right[x] - left[x], below[x] - above[x]
        run, rise = abs(dx), abs(dy)
        direction = 0
        for border in _BORDERS:
            direction += rise > run * border
        # A vertical gradient lies on a border; send it and its opposite to one unsigned direction.
        direction = 9 - direction if (dx < 0) | ((dx == 0) & (dy < 0)) else direction
        direction = _DIRECTIONS - direction if (dy < 0) & (direction > 0) else direction
        magnitudes[x] = np.sqrt(dx * dx + dy * dy)
        slots[x] = (x + 1 + CELL // 2) * 8 * _EIGHTS + direction


@kernel
def _histograms(grey: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Votes go to one histogram per pixel column, so neighbours never wait on each other's sums."""
    height, width = grey.shape
    histograms = np.empty((rows, columns, 8 * _EIGHTS), np.float32)
    upper = np.zeros((columns + 2) * CELL * 8 * _EIGHTS, np.float32)
    lower = np.zeros_like(upper)
    magnitudes = np.empty(max(width - 2, 0), np.float32)
    slots = np.empty(len(magnitudes), np.uint32)
    for row in range(-1, rows):
        top = row * CELL + CELL // 2
        for y in range(max(top, 1), min(top + CELL, height - 1)):
            _row_gradients(grey, y, magnitudes, slots)
            share = _RAMP[y - top]
            for x in range(len(slots)):
                slot, vote = slots[x], magnitudes[x] * share
                lower[slot] += vote
                upper[slot] += magnitudes[x] - vote
        if row >= 0:
            _gather_columns(upper, histograms[row])
        upper, lower = lower, upper
        lower[:] = 0
    return histograms


@kernel
def _gather_columns(by_pixel: np.ndarray, cells: np.ndarray) -> None:
    for column in range(len(cells)):
        for eight in range(_EIGHTS):
            first, last = column * CELL * _EIGHTS + eight, ((column + 2) * CELL - 1) * _EIGHTS + eight
            total = _RAMP[0] * (load_eight(by_pixel, first) + load_eight(by_pixel, last))
            for x in range(1, CELL):
                both = load_eight(by_pixel, first + x * _EIGHTS) + load_eight(by_pixel, last - x * _EIGHTS)
                total = total + _RAMP[x] * both
            store(cells, column * _EIGHTS + eight, total)


@kernel
def _inverse_block_norms(histograms: np.ndarray) -> np.ndarray:
    """(rows + 1, columns + 1): one for each corner of a cell. Border cells stand in for those outside."""
    rows, columns, _ = histograms.shape
    energy = np.zeros((rows, columns), np.float32)
    for row in range(rows):
        for column in range(columns):
            for o in range(9):
                energy[row, column] += (histograms[row, column, o] + histograms[row, column, o + 9]) ** 2
    inverse = np.empty((rows + 1, columns + 1), np.float32)
    for row in range(rows + 1):
        up, down = max(row - 1, 0), min(row, rows - 1)
        for column in range(columns + 1):
            left, right = max(column - 1, 0), min(column, columns - 1)
            total = energy[up, left] + energy[up, right] + energy[down, left] + energy[down, right]
            inverse[row, column] = 1 / np.sqrt(total + np.float32(1e-4))
    return inverse


@kernel
def _normalise(histograms: np.ndarray, cells: np.ndarray) -> None:
    rows, columns, _ = histograms.shape
    inverse, values = _inverse_block_norms(histograms), np.zeros(32, np.float32)
    scaled, half = np.empty(32, np.float32), np.float32(0.5)
    for row in range(rows):
        for column in range(columns):
            for o in range(_DIRECTIONS):
                values[o] = histograms[row, column, o]
            for o in range(9):
                values[_DIRECTIONS + o] = histograms[row, column, o] + histograms[row, column, o + 9]
            a, b, c, d = (
                inverse[row, column],
                inverse[row, column + 1],
                inverse[row + 1, column],
                inverse[row + 1, column + 1],
            )
            for o in range(32):
                value = values[o]
                scaled[o] = (
                    min(a * value, _CLIP)
                    + min(b * value, _CLIP)
                    + min(c * value, _CLIP)
                    + min(d * value, _CLIP)
                )
            for o in range(27):
                cells[row, column, o] = half * scaled[o]
            for block, scale in enumerate((a, b, c, d)):
                texture = np.float32(0)
                for o in range(_DIRECTIONS, 27):
                    texture += min(scale * values[o], _CLIP)
                cells[row, column, 27 + block] = texture * np.float32(18**-0.5)
