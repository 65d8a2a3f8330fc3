"""From a few rough matches to many exact ones, by predicting corners near them (Lhuillier and Quan 2002)."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial import KDTree

from sceneparts.matching.geometry.neighbours import coherent
from sceneparts.matching.geometry.patches import PatchAligner, PatchShape
from sceneparts.matching.geometry.views import NO_MATCHES, PointMatches, View, moved

CRISP = PatchShape(1.0, 8, 0.45)
_CRISP_COSINE, _PROBES = 0.7, 60
_FAINT_HALF, _FAINT_COSINE = 11, 0.26
_FAINT_SAMPLES, _COARSER = 320, 1.7  # Across a view; and how much wider apart they lie at first.
_CORNERS, _LEAST_APART = 1000, 5
_ROUNDS = 6
_HORIZON, _NEARER = 110, 0.7  # In samples; and how much nearer a match must be for a corner to try again.
_SLACK, _AGREEING = 1.5, 3  # In samples, and neighbours.
_ZOOMED = 1.2


def grown(first: View, second: View, seeds: PointMatches) -> tuple[PointMatches, float]:
    """The matches, and the distance between their patches' samples, which is about their tolerance."""
    if not len(seeds):
        return seeds, 1.0
    if seeds.zoom > _ZOOMED:  # The closer view has more of its corners in both.
        matches, step = grown(second, first, seeds.swapped())
        return matches.swapped(), step
    align = PatchAligner(first, second, seeds.zoom, CRISP)
    if np.quantile(align(seeds[:: len(seeds) // _PROBES + 1], 3)[1], 0.7) > _CRISP_COSINE:
        return _spread(first, second, seeds, CRISP, align), CRISP.step
    # Noise, blur or other light: wide patches find the way, and narrower ones then place the points.
    step = float(np.clip(min(first.side, second.side) / _FAINT_SAMPLES, 1, 2))
    for shape in (PatchShape(step * times, _FAINT_HALF, _FAINT_COSINE) for times in (_COARSER, 1)):
        seeds = _spread(first, second, seeds, shape, PatchAligner(first, second, seeds.zoom, shape))
    return seeds, step


def _spread(
    first: View, second: View, guides: PointMatches, shape: PatchShape, align: PatchAligner
) -> PointMatches:
    spacing = shape.step / min(guides.zoom, 1)
    corners, found = _corners(first, spacing), NO_MATCHES
    within = np.full(len(corners), _HORIZON * spacing)
    for _ in range(_ROUNDS):
        if not len(guides):
            break
        distances, nearest = KDTree(guides.first).query(corners)
        near = guides[nearest]
        guesses = near.second + (near.warps @ (corners - near.first)[..., None])[..., 0]
        rows = np.flatnonzero((distances < within) & second.holds(guesses))
        if not len(rows):
            break
        placed, _ = align(PointMatches(corners, guesses, near.warps, near.scores)[rows], shape.half // 2)
        within[rows] = np.where(placed.scores > 0, 0, _NEARER * distances[rows])
        found += placed[placed.scores > 0]
        guides = coherent(found, _SLACK * shape.step, _AGREEING)
    # Again from the peak, where a quadratic has no bias, and with the warps that the neighbours now give.
    kept = guides if len(found) else found
    placed, _ = align(kept, 1)
    return replace(placed, scores=kept.scores)[placed.scores > 0]


def _corners(view: View, spacing: float) -> np.ndarray:
    """(n, 2) points that are spread over the view, and can be placed both ways (Shi and Tomasi 1994)."""
    grey, to_view = view.resized(min(view.grey.size / spacing**2, max(view.grey.size / 4, 100_000)))
    apart = max(0.6 * (grey.size / _CORNERS) ** 0.5, _LEAST_APART)
    found = cv2.goodFeaturesToTrack(grey, _CORNERS, 0.001, apart, blockSize=5)
    return np.zeros((0, 2)) if found is None else np.rint(moved(to_view, found[:, 0]))
