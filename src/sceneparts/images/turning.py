"""A picture at another angle, and the way back from it."""

from dataclasses import replace

import cv2
import numpy as np

from sceneparts.images.decode import Picture

UPRIGHT = np.eye(3)
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_QUARTER_BACK = np.array([[0, -1, 1], [1, 0, 0], [0, 0, 1]])


def turned(picture: Picture, tilt: float, quarters: int, zoom: float = 1) -> tuple[Picture, np.ndarray]:
    """Turned anticlockwise, and the (3, 3) matrix that takes fractions of that to those of the original.

    A `tilt`, in degrees, loses the corners, since a larger canvas would make everything look smaller.
    """
    rgb, back = picture.rgb, UPRIGHT
    if tilt or zoom != 1:
        height, width = rgb.shape[:2]
        forward = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), tilt, zoom)
        rgb = cv2.warpAffine(rgb, forward, (width, height), borderMode=cv2.BORDER_REPLICATE)
        pixels = np.array([[width, 0, -0.5], [0, height, -0.5], [0, 0, 1]])
        back = np.linalg.inv(np.vstack([forward, UPRIGHT[2]]) @ pixels) @ pixels
    back = back @ np.linalg.matrix_power(_QUARTER_BACK, quarters)
    return replace(picture, rgb=cv2.rotate(rgb, _ROTATIONS[quarters]) if quarters else rgb), back


def box_turned_back(box: np.ndarray, back: np.ndarray) -> np.ndarray:
    """The upright box round a turned picture's."""
    corners = box[[[0, 1], [2, 1], [0, 3], [2, 3]]] @ back[:2, :2].T + back[:2, 2]
    return np.concatenate([corners.min(axis=0), corners.max(axis=0)])
