"""The regions made by merging superpixels (Salient Part Discovery, section 2.1)."""

import numpy as np

from sceneparts.runtime.kernels import kernel

_FAR = 1e9  # Further than any two colours.


def merge_tree(rgb: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """(2N − 1, N) bool: the superpixels in each region, from the N single ones to the whole photo.

    Each step joins the two neighbouring regions whose mean colours are nearest in RGB.
    """
    count = int(labels.max()) + 1
    areas = np.bincount(labels.ravel()).astype(np.float64)
    colours = np.stack([np.bincount(labels.ravel(), rgb[..., c].ravel()) for c in range(3)], axis=1)
    touching = np.zeros((count, count), np.bool_)
    touching[labels[:, :-1], labels[:, 1:]] = touching[labels[:-1], labels[1:]] = True
    borders = np.ascontiguousarray(np.argwhere(np.triu(touching | touching.T, 1)))
    members = np.eye(2 * count - 1, count, dtype=np.bool_)
    _merge(colours / areas[:, None], areas, borders, members)
    return members


@kernel
def superpixel_boxes(labels: np.ndarray) -> np.ndarray:
    """(N, 4) float32 boxes, as fractions of the photo."""
    (height, width), boxes = labels.shape, np.zeros((labels.max() + 1, 4), np.float32)
    boxes[:, :2] = 1
    for y in range(height):
        for x in range(width):
            n = labels[y, x]
            boxes[n, 0], boxes[n, 2] = min(boxes[n, 0], x / width), max(boxes[n, 2], (x + 1) / width)
            boxes[n, 1], boxes[n, 3] = min(boxes[n, 1], y / height), (y + 1) / height
    return boxes


@kernel
def _merge(colours: np.ndarray, areas: np.ndarray, borders: np.ndarray, members: np.ndarray) -> None:
    """A merged region takes the slot of its first half; `region_in` says which region each slot holds."""
    count = len(areas)
    region_in = np.arange(count)
    for merged in range(count, 2 * count - 1):
        least, kept, gone = _FAR, 0, 0
        for border in range(len(borders)):
            a, b = borders[border, 0], borders[border, 1]
            distance = 0.0
            for c in range(3):
                distance += (colours[a, c] - colours[b, c]) ** 2
            if a != b and distance < least:
                least, kept, gone = distance, a, b
        share = areas[gone] / (areas[kept] + areas[gone])
        for c in range(3):
            colours[kept, c] += share * (colours[gone, c] - colours[kept, c])
        areas[kept] += areas[gone]
        for k in range(count):
            members[merged, k] = members[region_in[kept], k] | members[region_in[gone], k]
        region_in[kept] = merged
        for border in range(len(borders)):
            for side in range(2):
                if borders[border, side] == gone:
                    borders[border, side] = kept
