"""Max-pooling part scores over a spatial pyramid (section 3.1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.features.pyramid import Pyramid
from sceneparts.geometry import Layout
from sceneparts.parts.scan import scan
from sceneparts.parts.tiles import Tiles

PHOTOS_PER_SCAN = 8
"""Enough photos at once that transforming the filters is a small share of the work."""


@dataclass(frozen=True, eq=False)
class Responses:
    """Each part's best window in each pooling region: `scores` and `found` (photos, regions, parts).

    `boxes` (photos, regions, parts, 4) are fractions. Where no window fits, the score is 0.
    """

    scores: np.ndarray
    boxes: np.ndarray
    found: np.ndarray

    def by_photo(self) -> list["Responses"]:
        """The same without the first axis."""
        return [Responses(*arrays) for arrays in zip(self.scores, self.boxes, self.found, strict=True)]


def respond(
    pyramids: Sequence[Pyramid], filters: np.ndarray, biases: np.ndarray, layout: Layout
) -> Responses:
    tiles = Tiles(pyramids, filters.shape[1], layout)
    peaks = scan(tiles, filters).over(layout.membership)
    found = peaks.windows >= 0
    boxes = np.zeros((*found.shape, 4), np.float32)
    boxes[found] = tiles.boxes[peaks.windows[found]]
    return Responses(np.where(found, peaks.scores + biases, np.float32(0)), boxes, found)
