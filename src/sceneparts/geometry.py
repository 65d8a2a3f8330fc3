"""Boxes and the spatial pyramid.

A box is x0, y0, x1, y1 and a point is x, y. Inside the library both are fractions of the photo's
width and height, so they mean the same at every scale. `to_pixels` makes them public.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneparts.errors import InputError

LAYOUTS = ("1x1", "1x1+2x2", "1x1+3x1", "1x1+2x2+3x1", "1x1+2x2+4x4")
_BALANCING_ROUNDS = 20


def to_pixels(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """(..., 4) fractions as pixels of an upright original of `size` (width, height), clipped to it."""
    return np.round(np.clip(np.asarray(boxes, np.float64), 0, 1) * np.tile(size, 2), 1)


def checked_box(box: Sequence[float] | str) -> np.ndarray:
    try:
        corners = np.array(box.split(",") if isinstance(box, str) else box, np.float64).reshape(4)
    except (TypeError, ValueError):
        corners = np.full(4, np.nan)
    if not (np.isfinite(corners).all() and (corners[:2] < corners[2:]).all()):
        raise InputError(f"Cannot use the box {box}; give X0,Y0,X1,Y1 in pixels, with X0 < X1 and Y0 < Y1.")
    return corners


def area(boxes: np.ndarray) -> np.ndarray:
    return np.prod(np.maximum(boxes[..., 2:] - boxes[..., :2], 0), axis=-1)


def shared_area(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Of (..., 4) boxes, broadcast against each other."""
    corners = np.maximum(a[..., :2], b[..., :2]), np.minimum(a[..., 2:], b[..., 2:])
    return area(np.concatenate(corners, axis=-1))


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = shared_area(a, b)
    return shared / np.maximum(area(a) + area(b) - shared, 1e-12)


@dataclass(frozen=True)
class Layout:
    """Pooling regions: `grids` of (rows, columns), all made of the cells of one finer grid of `shape`."""

    grids: tuple[tuple[int, int], ...]
    shape: tuple[int, int]

    @classmethod
    def of(cls, name: str, fineness: int = 1) -> "Layout":
        """Read a name such as 1x1+2x2. The cells are as few as will do, but `fineness` or more each way."""
        grids = tuple((int(grid.split("x")[0]), int(grid.split("x")[1])) for grid in name.split("+"))
        rows, columns = (math.lcm(*sides) for sides in zip(*grids, strict=True))
        return cls(grids, (rows * math.ceil(fineness / rows), columns * math.ceil(fineness / columns)))

    @property
    def cell_count(self) -> int:
        return self.shape[0] * self.shape[1]

    def cells(self, points: np.ndarray) -> np.ndarray:
        return grid_cells(points, *self.shape)

    def shares(self, points: np.ndarray) -> np.ndarray:
        """(cells, n) float32: each of (n, 2) points split between the nearest cells of its own regions."""
        nearness = np.maximum(1 - np.abs(self._centres[:, None] - points) * self.shape[::-1], 0).prod(axis=2)
        alike = (self.membership[:, :, None] == self.membership[:, None]).all(axis=0)
        nearness *= alike[:, self.cells(points)]
        for _ in range(_BALANCING_ROUNDS):  # Sinkhorn's, so that a region's cells get equal amounts.
            nearness /= np.maximum(nearness.sum(axis=1, keepdims=True), 1e-12)
            nearness /= nearness.sum(axis=0)
        return nearness.astype(np.float32)

    @cached_property
    def membership(self) -> np.ndarray:
        """(regions, cells) bool, with each grid's regions counted row by row."""
        centres = self._centres
        return np.concatenate([grid_cells(centres, r, c) == np.arange(r * c)[:, None] for r, c in self.grids])

    @cached_property
    def _centres(self) -> np.ndarray:
        rows, columns = np.divmod(np.arange(self.cell_count), self.shape[1])
        return (np.stack([columns, rows], axis=1) + 0.5) / self.shape[::-1]


def grid_cells(points: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """The cell of a grid, counted row by row, that holds each of (..., 2) points."""
    row = np.clip((points[..., 1] * rows).astype(np.int32), 0, rows - 1)
    return row * columns + np.clip((points[..., 0] * columns).astype(np.int32), 0, columns - 1)
