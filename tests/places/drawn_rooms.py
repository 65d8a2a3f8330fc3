"""Drawn places with depth: walls at several distances, seen by a camera that can move and turn."""

import cv2
import numpy as np
from drawn_places import wall

SIZE = 480, 360
INTRINSICS = 420.0, 420.0, 239.5, 179.5
CAMERA = np.array([[420, 0, 239.5], [0, 420, 179.5], [0, 0, 1]])
# Each wall's top left corner, the way to its top right one, and its height; the farthest first.
FLAT = [((-7, -5, 9), (14, 0, 2), 10)]
DEEP = [*FLAT, ((-3.4, -2.4, 5), (2.6, 0, 1.2), 2.2), ((0.4, 0.1, 4.6), (2.4, 0, -0.6), 1.8)]


def turn(*degrees):
    return cv2.Rodrigues(np.radians(degrees))[0]


def shot(walls, rotation=None, translation=(0, 0, 0)):
    """What a camera sees that has the first one's point x at `rotation` @ x + `translation`."""
    rotation, picture = np.eye(3) if rotation is None else rotation, np.zeros((*SIZE[::-1], 3), np.uint8)
    for place, (corner, along, height) in enumerate(walls):
        paper = cv2.GaussianBlur(wall(place)[: 200 if place else None, : 260 if place else None], (0, 0), 0.8)
        plane = rotation @ np.column_stack(
            [np.divide(along, paper.shape[1]), (0, height / len(paper), 0), corner]
        )
        plane[:, 2] += translation
        cv2.warpPerspective(paper, CAMERA @ plane, SIZE, picture, borderMode=cv2.BORDER_TRANSPARENT)
    return picture


def degrees_between(first, second):
    """Of two rotations, or of two directions."""
    if np.ndim(first) == 2:
        return np.degrees(np.linalg.norm(cv2.Rodrigues(first @ second.T)[0]))
    return np.degrees(
        np.arccos(min(np.dot(first, second) / np.linalg.norm(first) / np.linalg.norm(second), 1))
    )
