"""Boxes and the spatial pyramid.

A box is x0, y0, x1, y1 and a point is x, y. Inside the library both are fractions of the photo's
width and height, so they mean the same at every scale. `to_pixels` makes them public.
"""

import numpy as np


def to_pixels(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(..., 4) fractions as pixels of an upright original of `size` (width, height), clipped to it."""
    return np.round(np.clip(np.asarray(boxes, np.float64), 0, 1) * np.tile(size, 2), 1)


def area(boxes: np.ndarray) -> np.ndarray:
    return np.prod(np.maximum(boxes[..., 2:] - boxes[..., :2], 0), axis=-1)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union of (..., 4) boxes, broadcast against each other."""
    corners = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    shared = area(np.concatenate(corners, axis=-1))
    return shared / np.maximum(area(a) + area(b) - shared, 1e-12)


def grid_cells(points: np.ndarray, side: int) -> np.ndarray:
    """The row-major square of a `side` × `side` grid that holds each of (..., 2) points."""
    cells = np.clip((points * side).astype(np.int32), 0, side - 1)
    return cells[..., 1] * side + cells[..., 0]


def pyramid_side(levels: int) -> int:
    """Squares along one side of the finest grid of a spatial pyramid."""
    return 2 ** (levels - 1)


def pyramid_membership(levels: int) -> np.ndarray:
    """(regions, cells) bool: the finest squares in each region of grids 1 × 1, 2 × 2, 4 × 4, …"""
    side = pyramid_side(levels)
    centres = (np.mgrid[:side, :side].reshape(2, -1).T[:, ::-1] + 0.5) / side
    return np.concatenate(
        [grid_cells(centres, 2**level) == np.arange(4**level)[:, None] for level in range(levels)]
    )
