"""Camera matrices, from what users give."""

import numpy as np
from numpy.typing import ArrayLike

from sceneparts.errors import InputError

_LARGEST = 1e7  # In pixels.


def checked_cameras(camera: ArrayLike) -> np.ndarray:
    """(1 or 2, 3, 3), from FX,FY,CX,CY as numbers or text, from a matrix, or from a pair of either."""
    try:
        values = np.array(camera.split(",") if isinstance(camera, str) else camera, np.float64)
    except (TypeError, ValueError):
        values = np.zeros(0)
    if values.shape in ((4,), (2, 4)):
        values = np.array([[[fx, 0, cx], [0, fy, cy], [0, 0, 1]] for fx, fy, cx, cy in values.reshape(-1, 4)])
    matrices = (
        values.reshape(-1, 3, 3) if values.shape in ((3, 3), (1, 3, 3), (2, 3, 3)) else np.zeros((1, 3, 3))
    )
    if not all(map(_is_camera, matrices)):
        raise InputError(
            f"Cannot use the camera {' '.join(str(camera).split())}; "
            "give FX,FY,CX,CY in pixels, with FX and FY above 0."
        )
    return matrices


def centred_camera(focal: float, size: np.ndarray | tuple[int, int]) -> np.ndarray:
    """The matrix of a camera with square pixels, whose axis meets the middle of its picture."""
    return np.array([[focal, 0, (size[0] - 1) / 2], [0, focal, (size[1] - 1) / 2], [0, 0, 1]])


def _is_camera(matrix: np.ndarray) -> bool:
    sound = (np.abs(matrix) < _LARGEST).all() and min(matrix[0, 0], matrix[1, 1]) > 0
    return bool(sound and matrix[2, 2] == 1 and not np.tril(matrix, -1).any())
