"""Whether a camera only turned. A bent lens or a rough focal length can then pass for parallax."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import least_squares

from sceneparts.matching.geometry.cameras import centred_camera
from sceneparts.matching.geometry.views import PointMatches, View, moved

_USUAL_FOCAL = 1.1  # In a view's sides.
_FOCAL_DOUBT, _UNKNOWN_FOCAL_DOUBT = 0.12, 0.6  # Logarithms of a ratio.
_MOST_BEND = 0.25  # A radial coefficient.
_SAMPLE, _STEPS = 60, 5
_ROUGHLY = 0.01  # In a view's sides.


@dataclass(frozen=True, eq=False)
class Turn:
    """Both `cameras` have `focal` times their focal length, and a lens that `bend` straightens."""

    cameras: tuple[np.ndarray, np.ndarray]
    rotation: np.ndarray
    focal: float = 1.0
    bend: float = 0.0

    def errors(self, matches: PointMatches) -> np.ndarray:
        """(n,), in pixels of the coarser view."""
        return np.linalg.norm(self.offsets(matches), axis=1)

    def offsets(self, matches: PointMatches) -> np.ndarray:
        ours, theirs = self.rays(matches)
        return (ours @ self.rotation.T - theirs) * self.focal * min(camera[0, 0] for camera in self.cameras)

    def rays(self, matches: PointMatches) -> list[np.ndarray]:
        """(n, 3) directions of unit length from each camera."""
        rays = []
        for camera, points in zip(self.cameras, (matches.first, matches.second), strict=True):
            flat = moved(np.linalg.inv(camera), points) / self.focal
            ray = np.column_stack(
                [flat * (1 + self.bend * (flat**2).sum(axis=1, keepdims=True)), np.ones(len(flat))]
            )
            rays.append(ray / np.linalg.norm(ray, axis=1, keepdims=True))
        return rays


def fit_turn(first: View, second: View, matches: PointMatches) -> Turn | None:
    """The turn that best explains a homography's inliers, if any comes near."""
    cameras, sample = (_camera(first), _camera(second)), matches[:: len(matches) // _SAMPLE + 1]

    def turn(lens: np.ndarray) -> Turn:
        focal, bend = np.exp(lens[0]), lens[1]
        ours, theirs = Turn(cameras, np.eye(3), focal, bend).rays(sample)
        left, _, right = np.linalg.svd(theirs.T @ ours)  # Kabsch's.
        return Turn(cameras, left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right, focal, bend)

    given = turn(np.zeros(2))
    if np.median(given.errors(sample)) > _ROUGHLY * min(first.side, second.side):
        return None
    limits = np.array([_UNKNOWN_FOCAL_DOUBT if first.camera is None else _FOCAL_DOUBT, _MOST_BEND])
    fit = least_squares(
        lambda lens: turn(lens).offsets(sample).ravel(), [0, 0], bounds=(-limits, limits), max_nfev=_STEPS
    )
    # The cameras as given stand, unless they clearly do not fit.
    return turn(fit.x) if 2 * fit.cost < 0.5 * (given.errors(sample) ** 2).sum() else given


def _camera(view: View) -> np.ndarray:
    return centred_camera(_USUAL_FOCAL * view.side, view.size) if view.camera is None else view.camera
