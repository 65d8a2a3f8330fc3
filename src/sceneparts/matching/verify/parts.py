"""Matching parts: the few compact things that carry most of a candidate's evidence."""

from typing import NamedTuple

import numpy as np

from sceneparts.geometry import area
from sceneparts.matching.verify.evidence import Evidence
from sceneparts.runtime.kernels import kernel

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
    found, extents = evidence.found, np.array([evidence.query.local.extent, evidence.stored.extent], float)
    scales, points = np.tile(extents, 2), np.array([found.query_points, found.points], float)
    regions = regions[np.argsort(area(regions), kind="stable")] * scales[0]
    weights = evidence.weights.astype(float) / max(evidence.weights.sum(), 1e-12)
    boxes, shares = _cut_parts(points, weights, found.motions, regions, extents[1])
    return [
        MatchingPart(pair[0], pair[1], share)
        for pair, share in zip(boxes / scales, shares.tolist(), strict=True)
    ]


@kernel
def _cut_parts(
    points: np.ndarray, weights: np.ndarray, motions: np.ndarray, regions: np.ndarray, extent: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """(parts, 2, 4) boxes and their shares, from the (2, 3, n) points in both photos. Uses up `weights`."""
    x, y, count = points[0, 0], points[0, 1], len(weights)
    homes, groups = np.zeros(count, np.int64), np.zeros((count, count), np.bool_)
    for i in range(count):
        for region in range(len(regions) - 1, -1, -1):
            homes[i] = region if _holds(regions[region], x[i], y[i]) else homes[i]
        # Closer up, the other photo shows the same thing larger.
        reach, home = _REACH * min(1.5 * 2 ** (points[0, 2, i] - points[1, 2, i]), 1), regions[homes[i]]
        for j in range(count):
            near = max(abs(x[i] - x[j]), abs(y[i] - y[j])) <= reach
            groups[i, j] = near & (motions[i] == motions[j]) & _holds(home, x[j], y[j])

    boxes, shares, parts = np.zeros((_MOST_PARTS, 2, 4)), np.zeros(_MOST_PARTS), 0
    while parts < _MOST_PARTS:
        seed, share = _heaviest(groups, weights)
        if share < _LEAST_SHARE:
            break
        members = np.flatnonzero(groups[seed] & (weights > 0))
        if len(members) >= _LEAST_MATCHES:
            _box_pair(points, weights, members, regions[homes[seed]], extent, boxes[parts])
            if _is_new(boxes, parts):
                for j in range(count):
                    weights[j] *= not _holds(boxes[parts, 0], x[j], y[j])
                shares[parts], parts = share, parts + 1
        for member in members:
            weights[member] = 0
    return boxes[:parts], shares[:parts]


@kernel
def _holds(box: np.ndarray, x: float, y: float) -> bool:
    return (box[0] <= x) & (x <= box[2]) & (box[1] <= y) & (y <= box[3])


@kernel
def _heaviest(groups: np.ndarray, weights: np.ndarray) -> tuple[int, float]:
    best, most = 0, 0.0
    for i in range(len(groups)):
        total = 0.0
        for j in range(len(weights)):
            total += groups[i, j] * weights[j]
        if total > most:
            best, most = i, total
    return best, most


@kernel
def _is_new(boxes: np.ndarray, part: int) -> bool:
    """Whether a part has an area in the other photo, and overlaps no earlier one much in the query."""
    ours, theirs = boxes[part, 0], boxes[part, 1]
    for old in boxes[:part, 0]:
        across, down = (
            min(ours[2], old[2]) - max(ours[0], old[0]),
            min(ours[3], old[3]) - max(ours[1], old[1]),
        )
        both = (ours[2] - ours[0]) * (ours[3] - ours[1]) + (old[2] - old[0]) * (old[3] - old[1])
        if max(across, 0) * max(down, 0) * (1 + _MOST_OVERLAP) >= _MOST_OVERLAP * both:
            return False
    return theirs[2] > theirs[0] and theirs[3] > theirs[1]


@kernel
def _box_pair(
    points: np.ndarray,
    weights: np.ndarray,
    members: np.ndarray,
    limit: np.ndarray,
    extent: np.ndarray,
    boxes: np.ndarray,
) -> None:
    """Fill `boxes` with one round the patches within `limit`, and where that falls within `extent`."""
    total, means, squares = 0.0, np.zeros((2, 3)), np.zeros((2, 2))  # For each photo: x, y and side.
    for j in members:
        total += weights[j]
        for photo in range(2):
            means[photo, 2] += weights[j] * 2 ** points[photo, 2, j]
            for axis in range(2):
                means[photo, axis] += weights[j] * points[photo, axis, j]
                squares[photo, axis] += weights[j] * points[photo, axis, j] ** 2
    means /= total
    scales, covered = np.empty(2), 1.0
    for axis in range(2):
        # Patches that lie close together tell their scale by their sizes.
        ours, theirs = [
            squares[p, axis] / total - means[p, axis] ** 2 + (means[p, 2] / 4) ** 2 for p in range(2)
        ]
        scales[axis] = scale = np.sqrt(theirs / ours)
        low, high, middle, other = limit[axis + 2], limit[axis], means[0, axis], means[1, axis]
        for j in members:
            low, high = min(low, points[0, axis, j]), max(high, points[0, axis, j])
        boxes[0, axis] = max(max(low - means[0, 2] / 3, limit[axis]) - middle, -other / scale)
        boxes[0, axis + 2] = min(
            min(high + means[0, 2] / 3, limit[axis + 2]) - middle, (extent[axis] - other) / scale
        )
        covered *= boxes[0, axis + 2] - boxes[0, axis]
    shrink = min(np.sqrt(_MOST_AREA / max(covered * max(scales[0] * scales[1], 1), 1e-9)), 1)
    for side in range(4):
        offset, axis = shrink * boxes[0, side], side % 2
        boxes[0, side], boxes[1, side] = means[0, axis] + offset, means[1, axis] + scales[axis] * offset
