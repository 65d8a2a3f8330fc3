"""The pixels of what was put over two photos, or stays with their camera: a logo, a frame, a bonnet.

It looks the same in two photos that differ elsewhere. If they agree elsewhere too, however faintly, they
are copies or come from a camera that stood still, and nothing is set apart.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from sceneparts.matching.geometry.views import PointMatches, View, beside_one_thing, moved, rescaling

_PIXELS = 80_000  # Of the grid on which views are compared. Lengths below are in its pixels.
_WINDOW, _SPECK, _MARGIN, _WIDE_MARGIN = (7, 7), 4, 7, 15
_SHAKE, _MOVING_WITH = 6, 1.0
_NOISE, _TEXTURED = 0.03, 0.1
_SAME_COSINE, _SCENE_COSINE, _BETTER = 0.8, 0.13, 0.2
_LEAST_AREA = 0.002
_LEAST_PASTED, _BESIDE = 6, 0.15  # Matches, and the share of them that may lie elsewhere.
_PASTED_SHARE, _TILE_SHARE = 0.3, 0.1  # Of the matches. Tiles meet at many shifts, so each has fewer.
_EXACT, _UPRIGHT = 1.5, 0.01  # In pixels of the first view, and radians.
_MOST, _MUCH, _MOST_IN_MIDDLE, _WATERMARKED = 0.6, 0.4, 0.1, 0.03  # Shares of what has texture.


class _Agreement(NamedTuple):
    """Where two views look the `same`, in how much of their middle, and whether they agree elsewhere."""

    same: np.ndarray
    cosines: np.ndarray
    in_middle: float
    mostly: bool
    faintly: bool

    @property
    def is_scene(self) -> bool:
        return self.mostly or self.faintly


@dataclass(frozen=True, eq=False)
class Overlay:
    """`mask` marks it in a grid, to which `to_grid` take the pixels of each view."""

    mask: np.ndarray
    to_grid: tuple[np.ndarray, np.ndarray]

    def clear(self, matches: PointMatches) -> PointMatches:
        """The matches that neither touch it nor move with it, as the faint parts of a watermark do."""
        here, there = moved(self.to_grid[0], matches.first), moved(self.to_grid[1], matches.second)
        kept = np.linalg.norm(here - there, axis=1) > _MOVING_WITH
        for points in (here, there):
            x, y = np.rint(points).clip(-1, self.mask.shape[::-1]).astype(int).T + 1
            kept &= ~np.pad(self.mask, 1, "edge")[y, x]
        return matches[kept]


class OverlayFinder:
    def __init__(self, first: View, second: View, both_tiled: Callable[[], bool]) -> None:
        grey, to_first = first.resized(min(_PIXELS, first.grey.size))
        self._first, self._second, self._both_tiled = first, second, both_tiled
        self._to_grid, self._size = np.linalg.inv(to_first), grey.shape[::-1]
        self._ours, self._middle = _directions(grey), np.zeros(grey.shape, bool)
        self._middle[tuple(slice(side // 5, side - side // 5) for side in grey.shape)] = True
        self._theirs = _directions(cv2.resize(second.grey, self._size, interpolation=cv2.INTER_AREA))
        self._in_place = self._agreement(self._theirs)
        self._watermarked = not self._in_place.is_scene and self._in_place.in_middle > _WATERMARKED

    def fixed(self) -> list[Overlay]:
        """What lies at the same place in both views, and what shakes a little at their rims."""
        exact, to_grid = self._in_place, rescaling(self._second.size, self._size)
        if exact.mostly:
            return []
        padded = np.pad(self._theirs, ((_SHAKE, _SHAKE), (_SHAKE, _SHAKE), (0, 0)))
        rim = self._ours * ~(self._middle | exact.same)[..., None]
        x, y = cv2.minMaxLoc(cv2.matchTemplate(padded, rim, cv2.TM_CCORR))[3]
        shaken = self._agreement(padded[y : y + self._size[1], x : x + self._size[0]])
        if shaken.is_scene:
            # The camera has all but stood still, so much of the scene is alike unshifted too.
            return self._overlays(exact.same & (exact.cosines > shaken.cosines + _BETTER), to_grid)
        if exact.faintly:
            return []
        shift = np.array([[1, 0, _SHAKE - x], [0, 1, _SHAKE - y], [0, 0, 1]])
        at_rim = shaken.same & (shaken.in_middle < _MOST_IN_MIDDLE)
        return self._overlays(exact.same, to_grid) + self._overlays(at_rim & ~exact.same, shift @ to_grid)

    def pasted(self, matches: PointMatches) -> list[Overlay]:
        """An upright thing that many matches lie on, if it is the very same at another place or size.

        It must be compact, unless it may be the next tile of a watermark.
        """
        if len(matches) < _LEAST_PASTED:
            return []
        to_first, on_it = cv2.estimateAffinePartial2D(
            matches.second, matches.first, ransacReprojThreshold=_EXACT
        )
        if to_first is None or on_it.mean() < _TILE_SHARE or abs(to_first[1, 0]) > _UPRIGHT * to_first[0, 0]:
            return []
        compact = (
            beside_one_thing(self._first, self._second, matches[on_it[:, 0] > 0]) <= _BESIDE * on_it.sum()
        )
        much = on_it.mean() >= _PASTED_SHARE
        tiled = not (much and compact) and self._both_tiled()
        if not (tiled or (much and (compact or self._watermarked))):
            return []
        to_grid = self._to_grid @ np.vstack([to_first, [0, 0, 1]])
        grey, to_second = self._second.resized(min(abs(np.linalg.det(to_grid)), 1) * self._second.grey.size)
        matrix = (to_grid @ to_second)[:2]
        laid = _directions(cv2.warpAffine(grey, matrix, self._size, borderMode=cv2.BORDER_REPLICATE))
        agreement = self._agreement(laid, cv2.warpAffine(np.ones_like(grey), matrix, self._size) > 0.99)
        scene = agreement.mostly if compact or tiled else agreement.is_scene
        return [] if scene else self._overlays(agreement.same, to_grid)

    def _agreement(self, theirs: np.ndarray, within: np.ndarray | bool = True) -> _Agreement:
        products = self._ours * theirs, (self._ours**2 + theirs**2) / 2
        shared, energy = (cv2.blur(product[..., 0] + product[..., 1], _WINDOW) for product in products)
        textured = (energy > _TEXTURED) & within
        cosines = shared / np.maximum(energy, _TEXTURED)
        same = textured & (cosines > _SAME_COSINE)
        share = same.sum() / max(textured.sum(), 1)
        in_middle = (same & self._middle).sum() / max((textured & self._middle).sum(), 1)
        rest = textured & ~_widened(same, _WIDE_MARGIN)
        faintly = shared[rest].sum() > _SCENE_COSINE * energy[rest].sum()
        return _Agreement(same, cosines, in_middle, share > _MOST or (share + in_middle) / 2 > _MUCH, faintly)

    def _overlays(self, same: np.ndarray, to_grid: np.ndarray) -> list[Overlay]:
        """None if there are only the specks that chance gives."""
        solid = cv2.morphologyEx(same.view(np.uint8), cv2.MORPH_OPEN, np.ones((_SPECK, _SPECK), np.uint8))
        return [Overlay(_widened(same, _MARGIN), (self._to_grid, to_grid))] * int(solid.mean() > _LEAST_AREA)


def _directions(grey: np.ndarray) -> np.ndarray:
    """(height, width, 2): gradients of about unit length, or less where they are no more than noise."""
    across, down = (cv2.Sobel(grey, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
    length = np.sqrt(across * across + down * down + np.float32(_NOISE**2))
    return cv2.merge([across / length, down / length])


def _widened(mask: np.ndarray, side: int) -> np.ndarray:
    return cv2.dilate(mask.view(np.uint8), np.ones((side, side), np.uint8)).view(bool)
