"""The relative pose of two known cameras: five-point RANSAC, then robust least squares on Sampson's error."""

from collections.abc import Callable

import cv2
import numpy as np
from scipy.optimize import least_squares

from sceneparts.matching.geometry.models import CERTAINTY, TRIALS, Models, sampson
from sceneparts.matching.geometry.views import moved

_ON_LINE, _FITTING = 0.4, 1.2  # In samples.
_STARTS, _STEPS = 3, 20
_LEAST_FITTING, _LEAST_IN_FRONT = 0.6, 0.8  # Shares of the inliers.
_ANY_DEPTH = 1e9


def relative_pose(
    models: Models, first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The rotation and the direction of travel, given the cameras' matrices.

    A camera that only turned has no direction. A plane allows two poses, so it gives neither.
    """
    if models.fundamental is None:
        return models.turn, None
    # A fundamental matrix is loose enough to take in repeated windows at the cost of true matches.
    points, inverses = (models.candidates.first, models.candidates.second), np.linalg.inv([first, second])
    ours, theirs = (moved(inverse, own) for inverse, own in zip(inverses, points, strict=True))

    def errors(essential: np.ndarray) -> np.ndarray:
        return sampson(inverses[1].T @ essential @ inverses[0], *points) / models.step

    starts = _essentials(ours, theirs, _ON_LINE * models.step / min(first[0, 0], second[0, 0]))
    if not starts:
        return None, None
    essential = _refined(
        min(starts, key=lambda start: np.minimum(errors(start) ** 2, _ON_LINE**2).sum()), errors
    )
    fitting = np.abs(errors(essential)) < _FITTING
    if fitting.sum() < _LEAST_FITTING * len(models.matches):
        return None, None  # These are not the cameras that took the photos.
    _, rotation, travel, in_front, _ = cv2.recoverPose(
        essential, ours[fitting], theirs[fitting], np.eye(3), distanceThresh=_ANY_DEPTH
    )
    # Where a plane holds most of the matches, the pose rests on the others.
    telling = in_front[models.telling[fitting], 0] > 0
    return (rotation, travel[:, 0]) if len(telling) and telling.mean() >= _LEAST_IN_FRONT else (None, None)


def _essentials(ours: np.ndarray, theirs: np.ndarray, tolerance: float) -> list[np.ndarray]:
    """From several runs, since one stops early when most points lie on a wall."""
    rng = np.random.default_rng(0)
    found = (
        cv2.findEssentialMat(
            ours[order], theirs[order], np.eye(3), cv2.USAC_ACCURATE, CERTAINTY, tolerance, TRIALS
        )[0]
        for order in (rng.permutation(len(ours)) for _ in range(_STARTS))
    )
    return [essential[:3] for essential in found if essential is not None]


def _refined(essential: np.ndarray, errors: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Over its five freedoms: three of the rotation, and two across the direction of travel."""
    rotation, _, travel = cv2.decomposeEssentialMat(essential)
    across = np.linalg.svd(travel)[0][:, 1:]

    def changed(change: np.ndarray) -> np.ndarray:
        return (
            np.cross(np.eye(3), travel[:, 0] + across @ change[3:]) @ cv2.Rodrigues(change[:3])[0] @ rotation
        )

    fit = least_squares(
        lambda change: errors(changed(change)), np.zeros(5), loss="arctan", f_scale=_ON_LINE, max_nfev=_STEPS
    )
    return changed(fit.x)
