"""How matches lie over a photo. One thing, such as a bus or a watermark, is found in many places."""

import numpy as np

from sceneparts.runtime.kernels import kernel

SIDE = 12
_THINGS = ((6, 6), (3, 12), (4, 9), (9, 4))  # In rows and columns: each is a quarter of the photo.


@kernel
def by_cell(cells: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE): the weight in each cell of a photo, given each match's cell, counted row by row."""
    sums = np.zeros(SIDE * SIDE)
    for n, cell in enumerate(cells):
        sums[cell] += weights[n]
    return sums.reshape(SIDE, SIDE)


@kernel
def beside_best_thing(cells: np.ndarray) -> np.ndarray:
    """(SIDE, SIDE) bool: the cells outside the compact window that holds the most weight."""
    sums = np.zeros((SIDE + 1, SIDE + 1))
    for y in range(SIDE):
        for x in range(SIDE):
            sums[y + 1, x + 1] = cells[y, x] + sums[y, x + 1] + sums[y + 1, x] - sums[y, x]
    most, best = -1.0, (0, 0, 0, 0)
    for height, width in _THINGS:
        for y in range(height, SIDE + 1):
            for x in range(width, SIDE + 1):
                held = sums[y, x] - sums[y - height, x] - sums[y, x - width] + sums[y - height, x - width]
                if held > most:
                    most, best = held, (y - height, y, x - width, x)
    beside = np.ones((SIDE, SIDE), np.bool_)
    beside[best[0] : best[1], best[2] : best[3]] = False
    return beside
