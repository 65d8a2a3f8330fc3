"""From a photo's sign codes back to its gradients, which unlike the codes can be turned and shifted.

Least squares recovers much of a dense SIFT descriptor from its 64 signs. Patches overlap, so laying
them all back where they came from averages most of the error away.
"""

from collections.abc import Callable

import cv2
import numpy as np

from sceneparts.encoding.pooling import unit_length
from sceneparts.features.local import FeatureSettings, local_features
from sceneparts.images import Picture
from sceneparts.matching.copies.views import DIRECTIONS, VIEWS, grid_in_view, view_matrix
from sceneparts.matching.hamming import BITS, code_signs, sign_codes
from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.runtime.kernels import kernel

MAP_SIDE, LAYOUT_SIDE = 64, 5
LAYOUT_LENGTH = 127
"""Layouts are whole numbers, so their dot products are exact in whatever order they are summed."""

_BINS = 4
_SAMPLE_SIZE, _SAMPLE_SHAPES, _SAMPLE_CODES = (480, 360), 800, 3000
_FINEST_OCTAVES = 1.25  # Coarser patches only blur the map.
_DETAIL_CELLS, _SURROUND_CELLS = 0.7, 3.0
_LAYOUT_BLUR, _LAYOUT_PRIOR, _LAYOUT_CENTRING = 0.5, 3.0, 0.5


class CodeDecoder:
    """`hashed` takes (n, 128) dense descriptors to the (n, 64) values whose signs are their codes.

    It learns from a drawn picture, so it depends on no collection.
    """

    def __init__(self, hashed: Callable[[np.ndarray], np.ndarray], settings: FeatureSettings) -> None:
        sample = local_features(_drawn_picture(), None, settings).descriptors
        sample = sample[:: len(sample) // _SAMPLE_CODES + 1].reshape(-1, _BINS, _BINS, DIRECTIONS)
        in_views = np.array([grid_in_view(sample, view) for view in range(VIEWS)])
        in_views = in_views.reshape(VIEWS, len(sample), -1)
        values = np.array([hashed(descriptors) for descriptors in in_views])
        signs = _with_ones(np.sign(values.reshape(-1, BITS)))
        fit = (np.linalg.pinv(signs.T @ signs.astype(float)) @ signs.T).astype(np.float32)
        self._descriptors = fit @ in_views.reshape(len(signs), -1)
        by_direction = self._descriptors.reshape(BITS + 1, -1, DIRECTIONS).sum(axis=1)
        self._directions = by_direction - by_direction.mean(axis=1, keepdims=True)
        self._turns = [fit @ values[_composed(view)].reshape(-1, BITS) for view in range(VIEWS)]

    def in_view(self, local: LocalCodes, view: int) -> LocalCodes:
        """The codes that a turned or mirrored photo would have, with about one bit in five wrong."""
        if not view:
            return local
        matrix, frames = view_matrix(view), local.frames.copy()
        frames[:2] = matrix[:2, :2] @ local.frames[:2] + 255 * matrix[:2, 2:]
        codes = sign_codes(_with_ones(code_signs(local.codes)) @ self._turns[view])
        return LocalCodes(codes, frames, 1 / local.aspect if view % 2 else local.aspect)

    def layout(self, local: LocalCodes) -> np.ndarray:
        """(5, 5, 8) int8: which way the edges run in each area. A crop changes it little."""
        directions = _with_ones(code_signs(local.codes)) @ self._directions
        directions -= _LAYOUT_CENTRING * directions.sum(axis=0) / max(len(directions), 1)
        offsets = (np.arange(256)[:, None] + 0.5) * LAYOUT_SIDE / 256 - 0.5 - np.arange(LAYOUT_SIDE)
        across, down = np.exp(-0.5 * (offsets / _LAYOUT_BLUR) ** 2).astype(np.float32)[local.frames[:2]]
        weights = (down[:, :, None] * across[:, None]).reshape(-1, LAYOUT_SIDE**2)
        cells = weights.T @ directions / (weights.sum(axis=0)[:, None] + _LAYOUT_PRIOR)
        cells /= np.sqrt(np.linalg.norm(cells, axis=1, keepdims=True) + 1e-3)
        whole = np.rint(LAYOUT_LENGTH * unit_length(cells.reshape(1, -1)))
        return whole.astype(np.int8).reshape(LAYOUT_SIDE, LAYOUT_SIDE, DIRECTIONS)

    def edge_map(self, local: LocalCodes) -> np.ndarray:
        """(MAP_SIDE, MAP_SIDE, 8) float32: gradients by direction, less their surroundings'. Flat is zero."""
        points = local.points()
        fine = points[2] < points[2].min(initial=0) + _FINEST_OCTAVES
        descriptors = code_signs(local.codes[fine]) @ self._descriptors[:BITS]
        sums, weights = _laid_back(np.ascontiguousarray(points[:, fine]), descriptors, local.extent)
        (detail, held), (surround, around) = (
            (cv2.GaussianBlur(sums, (0, 0), cells), cv2.GaussianBlur(weights, (0, 0), cells)[..., None])
            for cells in (_DETAIL_CELLS, _SURROUND_CELLS)
        )
        edges = (detail / (held + 0.05) - surround / (around + 0.05)) * (held / (held + 0.2))
        return np.ascontiguousarray(edges[1:-1, 1:-1])


def _with_ones(signs: np.ndarray) -> np.ndarray:
    return np.hstack([signs, np.ones((len(signs), 1), np.float32)])


def _composed(view: int) -> list[int]:
    """What each view becomes when it is seen in this one."""
    matrices = [view_matrix(first).tolist() for first in range(VIEWS)]
    return [matrices.index((view_matrix(view) @ matrix).tolist()) for matrix in matrices]


def _drawn_picture() -> Picture:
    """Ever smaller rectangles over each other, whose gradients are much like a photo's."""
    rng, size = np.random.default_rng(0), np.array(_SAMPLE_SIZE)
    rgb = np.zeros((size[1], size[0], 3), np.uint8)
    for number in range(1, _SAMPLE_SHAPES):
        middle, sides = rng.random(2) * size, rng.random(2) * size[0] / number**0.5
        corners = cv2.boxPoints((middle.tolist(), sides.tolist(), rng.uniform(0, 90) * (number % 2)))
        cv2.fillPoly(rgb, [corners.astype(np.int32)], [int(rng.integers(256))] * 3)
    return Picture(cv2.GaussianBlur(rgb, (0, 0), 1), _SAMPLE_SIZE)


@kernel
def _laid_back(points: np.ndarray, descriptors: np.ndarray, extent: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each bin of each descriptor, shared among the four nearest cells of a map with a margin of one."""
    sums = np.zeros((MAP_SIDE + 2, MAP_SIDE + 2, DIRECTIONS), np.float32)
    weights = np.zeros((MAP_SIDE + 2, MAP_SIDE + 2), np.float32)
    for n in range(len(descriptors)):
        step = 2 ** points[2, n] / _BINS
        for place in range(_BINS * _BINS):
            x = (points[0, n] + (place % _BINS - 1.5) * step) / extent[0] * MAP_SIDE + 0.5
            y = (points[1, n] + (place // _BINS - 1.5) * step) / extent[1] * MAP_SIDE + 0.5
            if not (0 <= x < MAP_SIDE + 1 and 0 <= y < MAP_SIDE + 1):
                continue
            for corner in range(4):
                row, column = np.uint32(int(y) + corner // 2), np.uint32(int(x) + corner % 2)
                weight = np.float32((1 - abs(y - row)) * (1 - abs(x - column)))
                weights[row, column] += weight
                for k in range(DIRECTIONS):
                    sums[row, column, k] += weight * descriptors[n, np.uint32(place * DIRECTIONS + k)]
    return sums, weights
