"""Matching parts: the few compact things that carry most of a candidate's evidence."""

from typing import NamedTuple

import numpy as np

from sceneparts.geometry import area, iou
from sceneparts.matching.verify.evidence import Evidence

_MOST_PARTS = 6
_REACH = 0.11  # From a part's middle to the centres of its patches, where a photo's area is 1.
_MOST_AREA = 0.24
_LEAST_MATCHES, _LEAST_SHARE = 4, 0.03
_MOST_OVERLAP = 0.25


class MatchingPart(NamedTuple):
    """Boxes as fractions of each photo, and their `share` of the evidence."""

    query_box: np.ndarray
    box: np.ndarray
    share: float


def matching_parts(evidence: Evidence, regions: np.ndarray) -> list[MatchingPart]:
    """Strongest first. Each is cut from the smallest of the query's (n, 4) `regions` that holds it."""
    found, extent = evidence.found, evidence.query.local.extent
    ours, theirs = found.query_points[:2].T, found.points[:2].T
    weights = evidence.weights / max(evidence.weights.sum(), 1e-12)
    regions = regions[np.argsort(area(regions), kind="stable")]
    inside = _within(ours / extent, regions)
    # Closer up, the other photo shows the same thing larger.
    reach = _REACH * np.minimum(1.5 * 2 ** (found.query_points[2] - found.points[2]), 1)
    near = np.maximum(*(np.abs(axis[:, None] - axis) for axis in ours.T)) <= reach[:, None]
    groups = near & (found.motions[:, None] == found.motions) & inside[inside.argmax(axis=0)]

    parts: list[MatchingPart] = []
    while len(parts) < _MOST_PARTS and (shares := groups @ weights).max(initial=0) >= _LEAST_SHARE:
        seed = shares.argmax()
        members = groups[seed] & (weights > 0)
        if members.sum() >= _LEAST_MATCHES:
            sides = 2 ** found.query_points[2, members], 2 ** found.points[2, members]
            limit = regions[inside[:, seed].argmax()] * np.tile(extent, 2)
            boxes = _box_pair(
                ours[members], theirs[members], sides, weights[members], limit, evidence.stored.extent
            )
            part = MatchingPart(
                boxes[0] / np.tile(extent, 2),
                boxes[1] / np.tile(evidence.stored.extent, 2),
                float(shares[seed]),
            )
            if area(part.box) > 0 and all(
                iou(part.query_box, old.query_box) < _MOST_OVERLAP for old in parts
            ):
                parts.append(part)
                members |= _within(ours / extent, part.query_box[None])[0]
        weights = np.where(members, 0, weights)
    return parts


def _within(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """(boxes, points) bool."""
    return np.logical_and.reduce((points >= boxes[:, None, :2]) & (points <= boxes[:, None, 2:]), axis=2)


def _box_pair(
    ours: np.ndarray,
    theirs: np.ndarray,
    sides: tuple[np.ndarray, np.ndarray],
    weights: np.ndarray,
    limit: np.ndarray,
    extent: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """A box round the patches within `limit`, and where their scale and shift put it within `extent`."""
    shares = weights / weights.sum()
    middle, other_middle, side = shares @ ours, shares @ theirs, shares @ sides[0]
    # Patches that lie close together tell their scale by their sizes.
    spread = shares @ (ours - middle) ** 2 + (side / 4) ** 2
    scale = np.sqrt((shares @ (theirs - other_middle) ** 2 + (shares @ sides[1] / 4) ** 2) / spread)
    low = np.max([ours.min(axis=0) - side / 3, limit[:2], middle - other_middle / scale], axis=0)
    high = np.min([ours.max(axis=0) + side / 3, limit[2:], middle + (extent - other_middle) / scale], axis=0)
    shrink = min(np.sqrt(_MOST_AREA / max(np.prod(high - low) * max(scale.prod(), 1), 1e-9)), 1)
    offsets = shrink * (np.array([low, high]) - middle)
    return (middle + offsets).ravel(), (other_middle + scale * offsets).ravel()
