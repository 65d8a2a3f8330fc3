"""SLIC superpixels (Achanta et al. 2012): k-means over colour and place, each centre seeing only nearby."""

import math

import cv2
import numpy as np

from sceneparts.runtime.kernels import kernel

_COMPACTNESS, _ROUNDS = 10, 5
_LEAST_SHARE = 0.5  # Of the usual area. A smaller piece joins a neighbour.
_FAR = np.float32(1e30)


def superpixels(rgb: np.ndarray, count: int) -> np.ndarray:
    """(height, width) int32: about `count` connected superpixels, numbered from 0 without gaps."""
    height, width = rgb.shape[:2]
    # Stretched to the full range, so that a dim photo is cut as a bright one is.
    stretched = cv2.normalize(rgb, np.empty(0), 0, 1, cv2.NORM_MINMAX, cv2.CV_32F)
    lab = np.ascontiguousarray(cv2.cvtColor(stretched, cv2.COLOR_RGB2Lab).transpose(2, 0, 1))
    rows = min(max(round(math.sqrt(count * height / width)), 1), height, count)
    columns = min(max(round(count / rows), 1), width)
    return _connected(_clustered(lab, rows, columns), int(_LEAST_SHARE * height * width / (rows * columns)))


@kernel
def _clustered(lab: np.ndarray, rows: int, columns: int) -> np.ndarray:
    """Each pixel's centre, starting from a grid of them. A centre is L, a, b, y and x."""
    _, height, width = lab.shape
    down, across = height / rows, width / columns
    per_square = np.float32(_COMPACTNESS**2 / (down * across))
    labels, least = np.empty((height, width), np.int32), np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            labels[y, x] = int(y / down) * columns + int(x / across)
    for _ in range(_ROUNDS):
        centres = _means(lab, labels, rows * columns)
        least[:] = _FAR
        for label in range(len(centres)):
            light, red, yellow, row, column, area = centres[label]
            left, right = max(int(column - across), 0), min(int(column + across) + 2, width)
            for y in range(max(int(row - down), 0), min(int(row + down) + 2, height) if area else 0):
                for x in range(np.uint32(left), np.uint32(right)):
                    colour = (
                        (lab[0, y, x] - light) ** 2 + (lab[1, y, x] - red) ** 2 + (lab[2, y, x] - yellow) ** 2
                    )
                    distance = colour + per_square * (
                        (np.float32(y) - row) ** 2 + (np.float32(x) - column) ** 2
                    )
                    labels[y, x] = label if distance < least[y, x] else labels[y, x]
                    least[y, x] = min(distance, least[y, x])
    return labels


@kernel
def _means(lab: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """(count, 6): each label's centre and area."""
    sums = np.zeros((count, 6), np.float32)
    for y in range(labels.shape[0]):
        for x in range(labels.shape[1]):
            own = lab[0, y, x], lab[1, y, x], lab[2, y, x], np.float32(y), np.float32(x), np.float32(1)
            for k in range(6):
                sums[np.uint32(labels[y, x]), k] += own[k]
    for label in range(count):
        for k in range(5):
            sums[label, k] /= max(sums[label, 5], 1)
    return sums


@kernel
def _connected(labels: np.ndarray, least_area: int) -> np.ndarray:
    """Number the connected pieces. One that is too small takes the number of a piece beside it."""
    height, width = labels.shape
    pieces, found, count = np.full(labels.shape, -1, np.int32), np.empty((labels.size, 2), np.int32), 0
    for top in range(height):
        for left in range(width):
            if pieces[top, left] >= 0:
                continue
            found[0, 0], found[0, 1], pieces[top, left], area, done = top, left, count, 1, 0
            while done < area:
                y, x, done = found[done, 0], found[done, 1], done + 1
                for v, u in ((y - 1, x + 0), (y + 1, x + 0), (y + 0, x - 1), (y + 0, x + 1)):
                    if (
                        0 <= v < height
                        and 0 <= u < width
                        and pieces[v, u] < 0
                        and labels[v, u] == labels[y, x]
                    ):
                        found[area, 0], found[area, 1], pieces[v, u], area = v, u, count, area + 1
            if area >= least_area or not count:
                count += 1
                continue
            beside = pieces[top, left - 1] if left else pieces[top - 1, left]
            for n in range(area):
                pieces[found[n, 0], found[n, 1]] = beside
    return pieces
