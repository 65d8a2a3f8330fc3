"""Laying one photo's edge map over another's by a scale and a shift (Lucas and Kanade 1981)."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from sceneparts.matching.code_blocks import code_blocks
from sceneparts.matching.copies.decoding import MAP_SIDE
from sceneparts.matching.copies.views import DIRECTIONS
from sceneparts.matching.nearest_codes import mutual_matches
from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.runtime.kernels import kernel

IN_PLACE = np.array([[1.0, 0.0], [1.0, 0.0]])
"""A placing is a scale and a shift for x and then y, in fractions of a photo from its middle."""

_AREAS, _MARGIN, _STEPS = 8, 2, 3
_OURS, _THEIRS, _BOTH, _PULL, _STIFFNESS = 0, 1, 2, slice(3, 5), slice(5, 7)
_MIDDLES = (np.arange(_AREAS) + 0.5) / _AREAS - 0.5
_LEAST_MATCHES, _MATCH_SLACK, _TRIALS = 20, 0.035, 100
_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Alignment:
    """`placing` takes the first map's points to the second's."""

    first: np.ndarray
    second: np.ndarray
    placing: np.ndarray

    @cached_property
    def _sums(self) -> np.ndarray:
        return _area_sums(self.first, self.second, self.placing)

    @property
    def difference(self) -> float:
        """0 for the same edges, and about 1 for unrelated ones."""
        return 1 - float(_correlation(self._sums.sum(axis=(1, 2))))

    @property
    def margins(self) -> np.ndarray:
        """(2, 2): how far inside the second photo's sides the first one's lie."""
        return (1 - self.placing[:, :1]) / 2 + self.placing[:, 1:] * [1, -1]

    @property
    def parallax(self) -> float:
        """How far, in cells of the map, its sixteenths would each slide to fit better."""
        pull, stiffness = (
            (self._trust * self._sums[kind]).reshape(2, _AREAS // 2, 2, _AREAS // 2, 2).sum(axis=(2, 4))
            for kind in (_PULL, _STIFFNESS)
        )
        return float(
            np.sqrt(
                (pull**2 / (stiffness + 0.1 * stiffness.mean() + _TINY)).sum() / (stiffness.sum() + _TINY)
            )
        )

    @property
    def _trust(self) -> np.ndarray:
        """Areas that differ, as under a watermark, must not pull at the rest."""
        return _correlation(self._sums).clip(0) ** 4

    def refined(self) -> "Alignment":
        found, terms = self, np.array([_MIDDLES, np.ones(_AREAS)])
        for _ in range(_STEPS):
            sums, steps = found._trust * found._sums, []
            for axis, (pull, stiffness) in enumerate(zip(sums[_PULL], sums[_STIFFNESS], strict=True)):
                normal = terms * stiffness.sum(axis=axis) @ terms.T + 1e-6 * np.eye(2)
                steps.append(np.linalg.solve(normal, terms @ pull.sum(axis=axis)))
            found = Alignment(self.first, self.second, found.placing + np.array(steps) / MAP_SIDE)
        return found


def placing_by_codes(first: LocalCodes, second: LocalCodes) -> np.ndarray | None:
    """A start for photos that are too far apart for `refined` to pull together."""
    ours, theirs = mutual_matches(code_blocks(first.codes, np.arange(len(first.codes)), 1), second.codes)
    if len(ours) < _LEAST_MATCHES:
        return None
    source, target = (
        (np.ascontiguousarray(frames.T, np.float32) - 127.5) / 256
        for frames in (first.frames[:2, ours], second.frames[:2, theirs])
    )
    matrix, _ = cv2.estimateAffine2D(source, target, ransacReprojThreshold=_MATCH_SLACK, maxIters=_TRIALS)
    return (
        None if matrix is None or not np.isfinite(matrix).all() else np.array([matrix[0, ::2], matrix[1, 1:]])
    )


def _correlation(sums: np.ndarray) -> np.ndarray:
    return sums[_BOTH] / (np.sqrt(sums[_OURS] * sums[_THEIRS]) + _TINY)


@kernel
def _area_sums(first: np.ndarray, second: np.ndarray, placing: np.ndarray) -> np.ndarray:
    """(7, areas, areas) where the maps overlap: Σa², Σb², Σab, then Σ∇a(a − b) and Σ(∇a)² across and down."""
    sums, middle = np.zeros((7, _AREAS, _AREAS)), (MAP_SIDE - 1) / 2
    for y in range(_MARGIN, MAP_SIDE - _MARGIN):
        v = (y - middle) * placing[1, 0] + placing[1, 1] * MAP_SIDE + middle
        for x in range(_MARGIN, MAP_SIDE - _MARGIN):
            u = (x - middle) * placing[0, 0] + placing[0, 1] * MAP_SIDE + middle
            if max(abs(u - middle), abs(v - middle)) > middle - _MARGIN + 0.5:
                continue
            row, column = int(v), int(u)
            down, across = np.float32(v - row), np.float32(u - column)
            aa = bb = ab = pull_x = pull_y = xx = yy = np.float32(0)
            for k in range(DIRECTIONS):
                top = second[row, column, k] + across * (second[row, column + 1, k] - second[row, column, k])
                low = second[row + 1, column, k]
                low += across * (second[row + 1, column + 1, k] - low)
                a, b = first[y, x, k], top + down * (low - top)
                dx = np.float32(0.5) * (first[y, x + 1, k] - first[y, x - 1, k])
                dy = np.float32(0.5) * (first[y + 1, x, k] - first[y - 1, x, k])
                aa, bb, ab = aa + a * a, bb + b * b, ab + a * b
                pull_x, pull_y, xx, yy = (
                    pull_x + dx * (a - b),
                    pull_y + dy * (a - b),
                    xx + dx * dx,
                    yy + dy * dy,
                )
            for kind, value in enumerate((aa, bb, ab, pull_x, pull_y, xx, yy)):
                sums[kind, y * _AREAS // MAP_SIDE, x * _AREAS // MAP_SIDE] += value
    return sums
