"""The graph segmentation of Felzenszwalb and Huttenlocher (2004), from which seeds come.

Edges join each pixel to its eight neighbours and weigh their RGB distance. Taken lightest first, an
edge merges two segments if it weighs no more than either one's heaviest inner edge plus k over its
size. scikit-image's version would take most of training's time; weights here are rounded to 16
bits, so that a counting sort orders them.
"""

import cv2
import numpy as np

from sceneparts.runtime.kernels import kernel

_STEPS_PER_LEVEL = 128  # The longest RGB distance, 442, then fits in 16 bits.
_NO_EDGE = 65535


def felzenszwalb(rgb: np.ndarray, sigma: float, k: float, min_size: int) -> np.ndarray:
    """Label each pixel of a (height, width, 3) uint8 image with the index of its segment's root pixel."""
    smooth = rgb.astype(np.float32)
    if sigma > 0:
        smooth = np.asarray(cv2.GaussianBlur(smooth, (0, 0), sigma, borderType=cv2.BORDER_REFLECT))
    height, width, _ = rgb.shape
    weights = _edge_weights(np.ascontiguousarray(smooth.transpose(2, 0, 1))).ravel()
    labels = _merge(_lightest_first(weights), height, width, np.float32(k * _STEPS_PER_LEVEL), min_size)
    return labels.reshape(height, width)


@kernel
def _edge_weights(planes: np.ndarray) -> np.ndarray:
    """(4, height, width): from each pixel to its right, lower, lower right and lower left neighbours."""
    _, height, width = planes.shape
    weights = np.full((4, height, width), _NO_EDGE, np.uint16)
    squares = np.empty(width, np.float32)
    for direction, (down, across) in enumerate(((0, 1), (1, 0), (1, 1), (1, -1))):
        first, count = max(-across, 0), width - abs(across)
        for y in range(height - down):
            squares[:] = 0
            for plane in planes:
                here, there = plane[y, first:], plane[y + down, first + across :]
                for x in range(count):
                    squares[x] += (here[x] - there[x]) ** 2
            row = weights[direction, y, first:]
            for x in range(count):
                row[x] = np.int32(np.sqrt(squares[x]) * np.float32(_STEPS_PER_LEVEL) + np.float32(0.5))
    return weights


@kernel
def _lightest_first(weights: np.ndarray) -> np.ndarray:
    """The edges in order, each as its weight in the high 32 bits above its pixel × 4 + direction."""
    starts = np.zeros(_NO_EDGE + 2, np.uint32)
    for weight in weights:
        starts[weight + 1] += 1
    starts = np.cumsum(starts)
    edges = np.empty(len(weights), np.int64)
    pixel_count = len(weights) // 4
    for pixel in range(pixel_count):
        for direction in range(4):
            weight = weights[direction * pixel_count + pixel]
            edges[starts[weight]] = (np.int64(weight) << 32) | (pixel * 4 + direction)
            starts[weight] += 1
    return edges[: np.int64(starts[_NO_EDGE - 1])]


@kernel
def _root(parents: np.ndarray, pixel: np.uint32) -> np.uint32:
    while parents[pixel] != pixel:
        parents[pixel] = parents[parents[pixel]]
        pixel = parents[pixel]
    return pixel


@kernel
def _merge(edges: np.ndarray, height: int, width: int, k: np.float32, min_size: int) -> np.ndarray:
    parents = np.arange(height * width).astype(np.uint32)
    sizes = np.ones(height * width, np.int32)
    limits = np.full(height * width, k, np.float32)
    offsets = np.array([1, width, width + 1, width - 1])
    # The second pass absorbs small segments, and needs only the edges that the first left unused.
    for absorbing in (False, True):
        unused = 0
        for edge in edges:
            weight, pixel = np.float32(edge >> 32), (edge & 0xFFFFFFFF) >> 2
            a, b = _root(parents, np.uint32(pixel)), _root(parents, np.uint32(pixel + offsets[edge & 3]))
            if a == b:
                continue
            if min(sizes[a], sizes[b]) < min_size if absorbing else weight <= min(limits[a], limits[b]):
                if sizes[a] < sizes[b]:
                    a, b = b, a
                parents[b] = a
                sizes[a] += sizes[b]
                limits[a] = weight + k / np.float32(sizes[a])
            else:
                edges[unused] = edge
                unused += 1
        edges = edges[:unused]
    for pixel in range(len(parents)):
        parents[pixel] = _root(parents, np.uint32(pixel))
    return parents
