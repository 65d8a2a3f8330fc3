"""Rough matches to start from, found in four ways that each hold where the others fail.

Keypoints hold at any rotation and zoom, and those of slanted copies across wide baselines, as in ASIFT
(Morel and Yu 2009). Dense descriptors hold from day to night, and those of turned copies at any rotation too.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from sceneparts.encoding.pooling import unit_length
from sceneparts.features import LocalFeatures
from sceneparts.matching.geometry.neighbours import coherent
from sceneparts.matching.geometry.views import NO_MATCHES, PointMatches, View, moved, rescaling
from sceneparts.matching.verify.codes import CodeSettings, LocalCodes
from sceneparts.matching.verify.correspondences import QueryCodes
from sceneparts.matching.verify.evidence import Evidence
from sceneparts.matching.verify.motions import CLOSE, MOTIONS, group_by_motion, match_weights
from sceneparts.matching.verify.tiling import tiled_codes
from sceneparts.matching.verify.verification import compare
from sceneparts.runtime.execution import Run

_LEAST_PIXELS = 60_000
_MOST_KEYPOINTS = 2000
_CONTRAST = 0.01  # A quarter of OpenCV's usual threshold, for dim and hazy photos.
_RATIO = 0.9  # Generous, since a match must also agree with its neighbours.
_SLANTS = [(45.0 * n, 2.0) for n in range(4)] + [(30.0 * n, 3.5) for n in range(6)]  # Direction and squeeze.
_TURNS = range(30, 360, 30)
_DENSE_PIXELS, _TURNED_PIXELS = 120_000, 50_000
_SPACING = CodeSettings().spacing
_KEYPOINT_SLACK, _DENSE_SLACK = 3.0, 0.015  # In pixels, and in a view's sides.
_AGREEING = 3

DescribeDensely = Callable[[np.ndarray], tuple[LocalFeatures, LocalCodes]]
"""From a grey picture to its dense features as search embeds them, and the code of each."""


class _Features(NamedTuple):
    """(n, 2) `points`, the (n, 2, 2) `axes` of their patches, and (n, 128) `descriptors` of unit length."""

    points: np.ndarray
    axes: np.ndarray
    descriptors: np.ndarray


class _Dense(NamedTuple):
    features: _Features
    codes: LocalCodes


class Seeds:
    def __init__(self, first: View, second: View, describe: DescribeDensely, run: Run) -> None:
        self._views, self._describe, self._run = (first, second), describe, run
        # SIFT doubles its input, so at half size it still looks at about every pixel.
        self._shrunk = [v.resized(min(max(v.grey.size / 4, _LEAST_PIXELS), v.grey.size)) for v in self._views]
        self._keypoints = run.map(lambda shrunk: _keypoints(*shrunk), self._shrunk)

    @cached_property
    def from_keypoints(self) -> PointMatches:
        return _keypoint_matches(*self._keypoints)

    @cached_property
    def from_slanted_keypoints(self) -> PointMatches:
        """Each view's slanted copies meet the other view as it is."""

        def slanted(slant: tuple[float, float]) -> PointMatches:
            ours, theirs = (_keypoints(*_warped(*shrunk, *slant)) for shrunk in self._shrunk)
            return _keypoint_matches(ours, self._keypoints[1]) + _keypoint_matches(self._keypoints[0], theirs)

        return sum(self._run.map(slanted, _SLANTS), NO_MATCHES)

    @cached_property
    def from_dense(self) -> PointMatches:
        return self._dense_matches(*self._dense)

    @cached_property
    def from_turned_dense(self) -> PointMatches:
        """Those at the turn of the second view that gives the most."""
        first, second = (view.resized(_TURNED_PIXELS) for view in self._views)
        ours = self._described(*first)
        found = self._run.map(
            lambda turn: self._dense_matches(ours, self._described(*_warped(*second, turn))), _TURNS
        )
        return max(found, key=lambda matches: matches.scores.sum())

    @cached_property
    def evidence(self) -> Evidence:
        """What a search would make of the two views."""
        ours, theirs = (dense.codes for dense in self._dense)
        return compare(QueryCodes(ours, _SPACING, np.array([0, 0, 1, 1])), theirs.thinned(_SPACING))

    @cached_property
    def both_tiled(self) -> bool:
        """Whether each view has a pattern tiled over it, as under one agency's watermark."""
        return all(tiled_codes(codes, codes.thinning(_SPACING)[0]).any() for _, codes in self._dense)

    @cached_property
    def _dense(self) -> list[_Dense]:
        return self._run.map(lambda view: self._described(*view.resized(_DENSE_PIXELS)), self._views)

    def _described(self, grey: np.ndarray, to_view: np.ndarray) -> _Dense:
        features, codes = self._describe(grey)
        points = moved(to_view, features.centres * grey.shape[::-1] - 0.5)
        axes = features.sizes[:, None, None] * grey.size**0.5 * to_view[:2, :2]
        return _Dense(_Features(points, axes, features.descriptors), codes)

    def _dense_matches(self, first: _Dense, second: _Dense) -> PointMatches:
        """As verification finds them, but from whole descriptors, which outdo their codes at night."""
        sample = second.codes.thinning(_SPACING)[0]
        theirs, ours = _mutual_nearest(second.features.descriptors[sample], first.features.descriptors, 1)
        source, target = first.codes.points().take(ours, 1), second.codes.points().take(sample[theirs], 1)
        weights = match_weights(source, target, CLOSE)
        matches = replace(_paired(first.features, second.features, ours, sample[theirs]), scores=weights)
        kept = (group_by_motion(source, target, weights, CLOSE[3]) < MOTIONS) & self._views[1].holds(
            matches.second
        )
        return coherent(matches[kept], _DENSE_SLACK * min(view.side for view in self._views), _AGREEING)


def _keypoints(grey: np.ndarray, to_view: np.ndarray) -> _Features:
    sift = cv2.SIFT.create(_MOST_KEYPOINTS, contrastThreshold=_CONTRAST, enable_precise_upscale=True)
    found, descriptors = sift.detectAndCompute(np.rint(grey * 255).astype(np.uint8), None)
    rooted = unit_length(np.sqrt(descriptors)) if found else np.zeros((0, 128), np.float32)
    x, y, size, degrees = np.reshape([(*point.pt, point.size, point.angle) for point in found], (-1, 4)).T
    cos, sin = size * np.cos(np.radians(degrees)), size * np.sin(np.radians(degrees))
    axes = to_view[:2, :2] @ np.stack([cos, -sin, sin, cos], axis=1).reshape(-1, 2, 2)
    return _Features(moved(to_view, np.column_stack([x, y])), axes, rooted)


def _keypoint_matches(first: _Features, second: _Features) -> PointMatches:
    rows = _mutual_nearest(first.descriptors, second.descriptors, _RATIO)
    return coherent(_paired(first, second, *rows), _KEYPOINT_SLACK, _AGREEING)


def _paired(first: _Features, second: _Features, ours: np.ndarray, theirs: np.ndarray) -> PointMatches:
    warps = second.axes[theirs] @ np.linalg.inv(first.axes[ours])
    return PointMatches(first.points[ours], second.points[theirs], warps, np.ones(len(ours)))


def _mutual_nearest(first: np.ndarray, second: np.ndarray, ratio: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are each other's nearest, at most `ratio` as far as the next nearest (Lowe 2004)."""
    if not (len(first) and len(second)):
        return np.zeros(0, int), np.zeros(0, int)
    likeness, rows = first @ second.T, np.arange(len(first))
    nearest = likeness.argmax(axis=1)
    best = likeness[rows, nearest]
    kept = best >= likeness.max(axis=0)[nearest]
    if ratio < 1:
        likeness[rows, nearest] = 0
        kept &= 1 - best < ratio**2 * (1 - likeness.max(axis=1))
    return rows[kept], nearest[kept]


def _warped(
    grey: np.ndarray, to_view: np.ndarray, degrees: float, squeeze: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """All of a picture, turned and then made narrower, and the matrix from there to its view."""
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), degrees, 1), [0, 0, 1]])
    reached = moved(turn, np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * np.subtract(grey.shape[::-1], 1))
    turn[:2, 2] -= reached.min(axis=0)
    width, height = (np.rint(np.ptp(reached, axis=0)).astype(int) + 1).tolist()
    turned = cv2.warpAffine(grey, turn[:2], (width, height), borderValue=float(grey.mean()))
    size = max(round(width / squeeze), 1), height
    back = to_view @ np.linalg.inv(turn) @ rescaling(size, (width, height))
    return cv2.resize(turned, size, interpolation=cv2.INTER_AREA), back
