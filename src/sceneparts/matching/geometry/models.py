"""The homography and the fundamental matrix that matches support, by OpenCV's USAC."""

from contextlib import suppress
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from sceneparts.matching.geometry.turning import fit_turn
from sceneparts.matching.geometry.views import NO_MATCHES, PointMatches, View, beside_one_thing, moved

_LEAST_POINTS = 12
CERTAINTY, TRIALS = 0.9999, 2000
"""Of each RANSAC."""

_ON_LINE, _ON_PLANE, _OFF_PLANE = 0.9, 2.0, 5.0  # In samples.
_EXPLAINED, _TURNING = 0.75, 0.5  # Shares of the inliers.
_LEAST_WIDTH = 0.05
_STILL = 0.005  # Radians.
_STRAY = 4  # Times the median error.
_LEAST_PARALLAX, _PARALLAX_SHARE = 8, 0.05


@dataclass(frozen=True, eq=False)
class Models:
    """`matches` are the inliers: of the fundamental matrix if there is one, else of the homography.

    `step` is the distance between their patches' samples. `turn` is a camera's rotation if it only turned.
    """

    matches: PointMatches = NO_MATCHES
    step: float = 1.0
    homography: np.ndarray | None = None
    fundamental: np.ndarray | None = None
    turn: np.ndarray | None = None
    candidates: PointMatches = NO_MATCHES
    telling: np.ndarray = field(default_factory=lambda: np.zeros(0, bool))
    """All that the fundamental matrix was fitted to, and which of those any homography leaves out."""

    @property
    def support(self) -> float:
        """A few unmistakable matches count for more than many along lines or on paving."""
        return float((self.matches.scores**2).sum())


def fit_models(first: View, second: View, matches: PointMatches, step: float) -> Models:
    """There are none for too few matches, or for a thin strip of them, such as a kerb or a line of text."""
    models = _fitted(first, second, matches, step) if len(matches) >= _LEAST_POINTS else Models()
    inliers = models.matches
    if not len(inliers) or max(_width(first, inliers.first), _width(second, inliers.second)) < _LEAST_WIDTH:
        return Models()
    return models


def _fitted(first: View, second: View, matches: PointMatches, step: float) -> Models:
    """Many fundamental matrices fit a plane, or a camera that only turned, so only parallax gives one."""
    (homography, off_plane), (fundamental, off_line) = _homography(matches, step), _fundamental(matches, step)
    on_plane, on_line = off_plane < _ON_PLANE * step, off_line < _ON_LINE * step
    flat = _flat(matches[on_plane], off_plane[on_plane], step, homography)
    enough = max(_LEAST_PARALLAX, _PARALLAX_SHARE * on_line.sum())
    if len(flat.matches) and (turn := fit_turn(first, second, flat.matches)):
        off_turn = turn.errors(matches)
        rest = matches[on_line & (off_turn > _ON_PLANE * step)]
        # One thing that moves before such a camera is no parallax. But if the lens is unknown, a step aside
        # looks like a turn, and the one thing may only be nearer.
        trusted = first.camera is not None or np.linalg.norm(cv2.Rodrigues(turn.rotation)[0]) < _STILL
        against = beside_one_thing(first, second, rest) if trusted else len(rest)
        if against < enough and (off_turn < step).sum() >= _TURNING * max(on_line.sum(), on_plane.sum()):
            return replace(flat, turn=turn.rotation)
    explained = on_plane.sum() >= _EXPLAINED * on_line.sum()
    if on_line.sum() < _LEAST_POINTS or (
        explained and (on_line & (off_plane > _OFF_PLANE * step)).sum() < enough
    ):
        return flat
    telling = ~(on_plane & explained)
    return Models(
        matches[on_line], step, homography if explained else None, fundamental, None, matches, telling
    )


def sampson(fundamental: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """(n,): about how far each pair of points must move to lie on their epipolar lines, with a sign."""
    in_second, in_first = (
        first @ fundamental[:, :2].T + fundamental[:, 2],
        second @ fundamental[:2, :2] + fundamental[2, :2],
    )
    gradient = np.sqrt((in_second[:, :2] ** 2 + in_first**2).sum(axis=1))
    return ((in_second[:, :2] * second).sum(axis=1) + in_second[:, 2]) / np.maximum(gradient, 1e-300)


def _width(view: View, points: np.ndarray) -> float:
    """Of the narrowest strip that holds most of the points, in sides of the view."""
    angles = np.radians(np.arange(0, 180, 5))
    low, high = np.quantile(points @ [np.cos(angles), np.sin(angles)], [0.1, 0.9], axis=0)
    return (high - low).min() / view.side


def _flat(matches: PointMatches, errors: np.ndarray, step: float, homography: np.ndarray | None) -> Models:
    """Where most matches are far better than the tolerance, the few that are not are left out."""
    if len(matches) < _LEAST_POINTS:
        return Models()
    return Models(matches[errors < max(_STRAY * np.median(errors), _ON_LINE * step)], step, homography)


def _homography(matches: PointMatches, step: float) -> tuple[np.ndarray | None, np.ndarray]:
    """The matrix, and each match's distance from it in pixels of the coarser view."""
    zoom = max(matches.zoom, 1)
    matrix = cv2.findHomography(
        matches.first, matches.second, cv2.USAC_MAGSAC, _ON_PLANE * step * zoom, None, TRIALS, CERTAINTY
    )[0]
    if matrix is None:
        return None, np.full(len(matches), np.inf)
    return matrix, np.linalg.norm(moved(matrix, matches.first) - matches.second, axis=1) / zoom


def _fundamental(matches: PointMatches, step: float) -> tuple[np.ndarray | None, np.ndarray]:
    """The matrix, and each match's distance from it."""
    points, matrix = (matches.first, matches.second), None
    with suppress(cv2.error):  # USAC fails an assertion for some points that all lie on a plane.
        matrix = cv2.findFundamentalMat(*points, cv2.USAC_ACCURATE, _ON_LINE * step, CERTAINTY, TRIALS)[0]
    return matrix, np.full(len(matches), np.inf) if matrix is None else np.abs(sampson(matrix, *points))
