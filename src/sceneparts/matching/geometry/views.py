"""A photo as it is matched, and points that two of them share.

Here a position is in pixels of a view, with the first pixel's centre at (0, 0).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from sceneparts.geometry import grid_cells
from sceneparts.images import resize
from sceneparts.matching.verify.spread import SIDE, beside_best_thing, by_cell


@dataclass(frozen=True, eq=False)
class View:
    """`grey` is (height, width) float32 in 0..1, and `camera` its 3 × 3 matrix if that is known."""

    grey: np.ndarray
    camera: np.ndarray | None = None

    @property
    def size(self) -> np.ndarray:
        return np.array(self.grey.shape[::-1])

    @property
    def side(self) -> float:
        """Of a square of the same area."""
        return self.grey.size**0.5

    def blurred(self, sigma: float) -> np.ndarray:
        return cv2.GaussianBlur(self.grey, (0, 0), sigma)

    def resized(self, pixels: float) -> tuple[np.ndarray, np.ndarray]:
        """A copy with about so many pixels, and the matrix from those to the view's."""
        grey = resize(self.grey, pixels**0.5 / self.side)
        return grey, rescaling(grey.shape[::-1], self.size)

    def fractions(self, points: np.ndarray) -> np.ndarray:
        return (points + 0.5) / self.size

    def holds(self, points: np.ndarray) -> np.ndarray:
        return (np.abs(self.fractions(points) - 0.5) < 0.5).all(axis=1)


@dataclass(frozen=True, eq=False)
class PointMatches:
    """(n, 2) points in each view. `warps` (n, 2, 2) take a small step in the first view to the second.

    `scores` (n,) say how unmistakable each match is, from 0 to 1.
    """

    first: np.ndarray
    second: np.ndarray
    warps: np.ndarray
    scores: np.ndarray

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, rows: np.ndarray | slice) -> "PointMatches":
        return PointMatches(self.first[rows], self.second[rows], self.warps[rows], self.scores[rows])

    def __add__(self, other: "PointMatches") -> "PointMatches":
        return PointMatches(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))

    @property
    def zooms(self) -> np.ndarray:
        """(n,): how much larger each patch is in the second view."""
        return np.sqrt(np.abs(np.linalg.det(self.warps)))

    @property
    def zoom(self) -> float:
        return float(np.exp(np.median(np.log(self.zooms)))) if len(self) else 1.0

    def swapped(self) -> "PointMatches":
        return PointMatches(self.second, self.first, np.linalg.inv(self.warps), self.scores)


NO_MATCHES = PointMatches(np.zeros((0, 2)), np.zeros((0, 2)), np.zeros((0, 2, 2)), np.zeros(0))


def beside_one_thing(first: View, second: View, matches: PointMatches) -> float:
    """How many matches lie outside the compact quarter of a view that holds the most, in either view."""
    cells = (
        by_cell(grid_cells(view.fractions(points), SIDE, SIDE), np.ones(len(points)))
        for view, points in ((first, matches.first), (second, matches.second))
    )
    return max(counts[beside_best_thing(counts)].sum() for counts in cells)


def rescaling(size: Sequence[int] | np.ndarray, new_size: Sequence[int] | np.ndarray) -> np.ndarray:
    """The 3 × 3 matrix from a picture's pixels to those of the same picture at another size."""
    across, down = np.divide(new_size, size)
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def moved(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """(n, 2) points under a homography. One that is sent to infinity lands very far away."""
    rays = points @ matrix[:, :2].T + matrix[:, 2]
    return rays[:, :2] / np.where(np.abs(rays[:, 2:]) > 1e-12, rays[:, 2:], 1e-12)
