"""Whether two photos are one shot.

A copy lies within its original's frame, and one scale and shift fit it everywhere. Another shot of
the place has moved the frame, or shows parallax: the next frame of a walk is much like a crop, but
its near and far parts have grown by different amounts.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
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
_FEW_CODES, _REPETITIVE = 400, 2 * LEAST_VARIETY
_CLOSE_DIFFERENCE, _ASIDE, _SHARE_OF_ELSEWHERE = 0.17, 0.05, 0.32
# Each allowance is a constant, and a multiple of the noise: the root of the difference.
_FRAME_SLACK, _PARALLAX_SLACK = (0.0015, 0.006), (0.015, 0.2)
# The most parallax, and how it falls as the difference grows: for one frame, a slight crop and any other.
_IN_ONE_FRAME, _IN_SLIGHT_CROP, _IN_CROP = (0.155, 0.25), (0.08, 0.1), (0.105, 0.1)
_LEAST_CROP, _SLIGHT_CROP, _LEAST_AREA, _MOST_STRETCH = 0.009, 0.04, 0.4, 0.015


class Copy(NamedTuple):
    """`share` is how much of the shot the first photo holds, over how much the second does.

    It is 1 unless one is a crop, or a thumbnail too small to say for sure whose it is.
    """

    difference: float
    share: float


@dataclass(frozen=True, eq=False)
class Decoded:
    """A photo's codes and its original's sizes, and what is made of them once for all its comparisons."""

    local: LocalCodes
    pixels: int
    file_size: int
    decoder: CodeDecoder

    @cached_property
    def edges(self) -> np.ndarray:
        return self.decoder.edge_map(self.local)

    @cached_property
    def variety(self) -> float:
        return self.local.variety()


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
    found, detail = found.refined(), _thumbnail_share(first, second)
    lenience = 1 if detail == 1 else _THUMBNAIL_LENIENCE
    if found.difference > lenience * _MOST_DIFFERENCE:
        return None
    aspect = 1 / first.local.aspect if view % 2 else first.local.aspect
    area = _shared_frame(found, second.local.aspect / aspect, lenience)
    if area is None or not _is_telling(found, min(first, second, key=lambda photo: photo.variety)):
        return None
    return Copy(found.difference, detail if area == 1 else area)


def _is_telling(found: Alignment, plainer: Decoded) -> bool:
    """Not if all that a photo shows is a caption or a logo, or if it would fit nearly as well elsewhere,
    as one page of text does on another."""
    if plainer.variety < LEAST_VARIETY and len(plainer.local.codes) < _FEW_CODES:
        return False
    if plainer.variety >= _REPETITIVE or found.difference <= _CLOSE_DIFFERENCE:
        return True
    elsewhere = (replace(found, placing=found.placing + np.outer(way, [0, _ASIDE])) for way in np.eye(2))
    return found.difference <= _SHARE_OF_ELSEWHERE * min(other.difference for other in elsewhere)


def _thumbnail_share(first: Decoded, second: Decoded) -> float:
    """The first one's detail over the second's if the lesser is so small that it must differ much; else 1."""
    same = first.pixels == second.pixels and first.file_size and second.file_size
    share = first.file_size / second.file_size if same else first.pixels / second.pixels
    tiny = min(first.pixels, second.pixels) < _THUMBNAIL_PIXELS
    return share if tiny and min(share, 1 / share) < _THUMBNAIL_SHARE else 1


def _shared_frame(found: Alignment, widening: float, lenience: float) -> float | None:
    """The first photo's area in the second's, if they have one frame or one is a crop of the other."""
    noise, margins, (across, down) = math.sqrt(max(found.difference, 0)), found.margins, found.placing[:, 0]
    slack, parallax = lenience * (_FRAME_SLACK[0] + _FRAME_SLACK[1] * noise), found.parallax / lenience
    moved = np.abs(margins).max()
    most, fall = _IN_ONE_FRAME if moved <= slack else _IN_SLIGHT_CROP if moved < _SLIGHT_CROP else _IN_CROP
    if parallax > min(_PARALLAX_SLACK[0] + _PARALLAX_SLACK[1] * noise, most - fall * noise**2 / lenience):
        return None
    if moved <= slack:
        return 1.0
    cropped = (
        moved >= _LEAST_CROP
        and (margins.min() >= -slack or margins.max() <= slack)
        and _LEAST_AREA <= across * down <= 1 / _LEAST_AREA
        and abs(across / down * widening - 1) <= _MOST_STRETCH
    )
    return float(across * down) if cropped else None
