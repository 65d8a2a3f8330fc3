"""Whether two photos are one shot.

A copy lies within its original's frame, and one scale and shift fit it everywhere. Another shot of
the place has moved the frame, or shows parallax: the next frame of a walk is much like a crop, but
its near and far parts have grown by different amounts.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sceneparts.matching.copies.alignment import IN_PLACE, Alignment, placing_by_codes
from sceneparts.matching.copies.decoding import CodeDecoder
from sceneparts.matching.copies.views import grid_in_view
from sceneparts.matching.verify.codes import LEAST_VARIETY, LocalCodes

_PLAINLY_IN_PLACE, _WORTH_REFINING = 0.2, 0.8
_MOST_DIFFERENCE = 0.33
_THUMBNAIL_PIXELS, _THUMBNAIL_SHARE, _THUMBNAIL_LENIENCE = 64 * 64, 0.8, 1.6
_FEW_CODES = 400
_REPETITIVE, _MOST_IF_REPETITIVE = 2 * LEAST_VARIETY, 0.17  # Any two pages of text differ by little more.
# Each allowance is a constant, and a multiple of the noise: the root of the difference.
_FRAME_SLACK, _PARALLAX_SLACK = (0.0015, 0.006), (0.015, 0.2)
_MOST_PARALLAX, _MOST_CROP_PARALLAX = 0.11, 0.088
_LEAST_CROP, _LEAST_AREA, _MOST_STRETCH = 0.009, 0.4, 0.015


class Copy(NamedTuple):
    """`share` is how much of the shot the first photo holds, over how much the second does.

    It is 1 unless one is a crop, or a thumbnail too small to say for sure whose it is.
    """

    difference: float
    share: float


@dataclass(frozen=True, eq=False)
class Decoded:
    """A photo's codes and its original's size, and what is made of them once for all its comparisons."""

    local: LocalCodes
    pixels: int
    decoder: CodeDecoder

    @cached_property
    def edges(self) -> np.ndarray:
        return self.decoder.edge_map(self.local)

    @cached_property
    def _variety(self) -> float:
        return self.local.variety()

    def can_tell(self, difference: float) -> bool:
        """Not if it is blank but for a caption or a logo. If it repeats itself, only a close copy counts."""
        if self._variety < LEAST_VARIETY and len(self.local.codes) < _FEW_CODES:
            return False
        return self._variety >= _REPETITIVE or difference <= _MOST_IF_REPETITIVE


def as_copy(first: Decoded, second: Decoded, views: Iterable[int]) -> Copy | None:
    """How the second photo is a copy of one of these views of the first, if it is."""
    return next(filter(None, (_in_view(first, second, view) for view in views)), None)


def _in_view(first: Decoded, second: Decoded, view: int) -> Copy | None:
    edges = np.ascontiguousarray(grid_in_view(first.edges, view))
    found = Alignment(edges, second.edges, IN_PLACE)
    if found.difference > _PLAINLY_IN_PLACE:
        placing = placing_by_codes(first.decoder.in_view(first.local, view), second.local)
        if (
            placing is not None
            and (moved := Alignment(edges, second.edges, placing)).difference < found.difference
        ):
            found = moved
    if found.difference > _WORTH_REFINING:
        return None
    found, (few, many) = found.refined(), sorted((first.pixels, second.pixels))
    lenience = _THUMBNAIL_LENIENCE if few < min(_THUMBNAIL_PIXELS, _THUMBNAIL_SHARE * many) else 1
    if found.difference > lenience * _MOST_DIFFERENCE:
        return None
    aspect = 1 / first.local.aspect if view % 2 else first.local.aspect
    area = _shared_frame(found, second.local.aspect / aspect, lenience)
    if area is None or not all(photo.can_tell(found.difference) for photo in (first, second)):
        return None
    return Copy(found.difference, first.pixels / second.pixels if area == 1 and lenience > 1 else area)


def _shared_frame(found: Alignment, widening: float, lenience: float) -> float | None:
    """The first photo's area in the second's, if they have one frame or one is a crop of the other."""
    noise, margins, (across, down) = math.sqrt(max(found.difference, 0)), found.margins, found.placing[:, 0]
    slack, parallax = lenience * (_FRAME_SLACK[0] + _FRAME_SLACK[1] * noise), found.parallax / lenience
    if parallax > min(_PARALLAX_SLACK[0] + _PARALLAX_SLACK[1] * noise, _MOST_PARALLAX):
        return None
    if (moved := np.abs(margins).max()) <= slack:
        return 1.0
    cropped = (
        moved >= _LEAST_CROP
        and (margins.min() >= -slack or margins.max() <= slack)
        and _LEAST_AREA <= across * down <= 1 / _LEAST_AREA
        and abs(across / down * widening - 1) <= _MOST_STRETCH
    )
    return float(across * down) if cropped and parallax <= _MOST_CROP_PARALLAX else None
