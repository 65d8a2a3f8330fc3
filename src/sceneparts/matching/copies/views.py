"""The eight views of a photo: 0 to 3 are anticlockwise quarter turns, and 4 to 7 those of its mirror."""

import numpy as np

VIEWS = 8
DIRECTIONS = 8

_MIRROR = np.array([[-1, 0, 1], [0, 1, 0], [0, 0, 1]])
_QUARTER = np.array([[0, 1, 0], [-1, 0, 1], [0, 0, 1]])


def view_matrix(view: int) -> np.ndarray:
    """(3, 3): takes fractions of a photo to fractions of that view of it."""
    return np.linalg.matrix_power(_QUARTER, view % 4) @ np.linalg.matrix_power(_MIRROR, view // 4)


def grid_in_view(grid: np.ndarray, view: int) -> np.ndarray:
    """For (..., rows, columns, 8) gradients by direction, the same values in their new places."""
    if view >= 4:
        grid = grid[..., ::-1, (DIRECTIONS // 2 - np.arange(DIRECTIONS)) % DIRECTIONS]
    return np.roll(np.rot90(grid, view, axes=(-3, -2)), -view * DIRECTIONS // 4, axis=-1)
