"""Max-pooling part scores over a spatial pyramid (section 3.1)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.features.pyramid import Pyramid
from sceneparts.geometry import Layout
from sceneparts.parts.scan import Reused, scan
from sceneparts.parts.tiles import Tiles


@dataclass(frozen=True, eq=False)
class Responses:
    """`scores` (photos, regions, parts) are the max-pooled ones, with 0 where no window fits.

    Each part's best window in the whole photo has the score `peaks` (photos, parts) and the box
    `boxes` (photos, parts, 4) in fractions, if it was `found` (photos, parts).
    """

    scores: np.ndarray
    peaks: np.ndarray
    boxes: np.ndarray
    found: np.ndarray

    def __getitem__(self, photos: int | slice) -> "Responses":
        return Responses(self.scores[photos], self.peaks[photos], self.boxes[photos], self.found[photos])

    def with_mirrors(self, mirrors: "Responses") -> "Responses":
        """Average the scores, and keep the better window, where it lies in the photo itself."""
        better = mirrors.peaks > self.peaks
        turned_back = mirrors.boxes[..., [2, 1, 0, 3]] * [-1, 1, -1, 1] + [1, 0, 1, 0]
        boxes = np.where(better[..., None], turned_back, self.boxes)
        return Responses(
            (self.scores + mirrors.scores) / 2, np.maximum(self.peaks, mirrors.peaks), boxes, self.found
        )

    def by_photo(self) -> list["Responses"]:
        """The same without the first axis."""
        return [self[photo] for photo in range(len(self.scores))]


def respond(pyramids: Sequence[Pyramid], reused: Reused, biases: np.ndarray, layout: Layout) -> Responses:
    tiles = Tiles(pyramids, reused.filters.shape[1], layout)
    peaks = scan(tiles, reused).over(layout.membership)
    found = peaks.windows >= 0
    scores = np.where(found, peaks.scores + biases, np.float32(0))
    boxes = np.zeros((len(pyramids), len(biases), 4), np.float32)
    boxes[found[:, 0]] = tiles.boxes[peaks.windows[:, 0][found[:, 0]]]
    return Responses(scores, scores[:, 0], boxes, found[:, 0])
