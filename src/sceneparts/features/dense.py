"""Dense SIFT and RootSIFT (Blocks that Shout, section 3.2), after VLFeat's fast mode.

Each gradient is shared between the two nearest of 8 directions. Each direction's plane is blurred
by a triangle as wide as two bins and sampled at a descriptor's 4 × 4 bin centres. The Gaussian
window becomes one weight per bin. SIFT is that vector at unit length, clipped at 0.2, and at unit
length again; RootSIFT is the square root of SIFT over its sum.
"""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from sceneparts.errors import InputError
from sceneparts.features.types import LocalFeatures, as_grey
from sceneparts.images import resize
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import LANES, aligned, load, load_eight, store, zeros

_BINS = 4
_DIRECTIONS = 8
_DEPTH = _BINS * _BINS * _DIRECTIONS
_WINDOW_SIGMA = 1.5  # In bins.
_TINY = np.float32(1e-12)
# An odd polynomial for atan on 0..1, in eighths of a turn; its error is under 0.01°.
_ATAN = tuple(np.float32(c * 4 / np.pi) for c in (0.9992150, -0.3211819, 0.1462766, -0.0389929))


def dense_sift(
    grey: np.ndarray, step: int = 4, size: int = 4, *, root: bool = True, min_contrast: float = 0.005
) -> tuple[np.ndarray, np.ndarray]:
    """Describe a (height, width) float image in 0..1 every `step` pixels; `size` is one bin's side.

    Returns float32 centres (n, 2) as x, y in pixels, row by row, and descriptors (n, 128) ordered by
    bin row, bin column and direction. Descriptors have unit length, or are zero where the mean
    gradient magnitude is at most `min_contrast`. `root=False` gives plain SIFT.
    """
    grey = as_grey(grey)
    descriptors = np.empty((_count(grey, step, size), _DEPTH), np.float32)
    return _describe(grey, step, size, root, min_contrast, True, descriptors), descriptors


def dense_features(
    grey: np.ndarray,
    factors: Iterable[float],
    step: int,
    size: int,
    *,
    root: bool = True,
    min_contrast: float = 0.005,
    keep_flat: bool = True,
) -> LocalFeatures:
    """Dense SIFT of the image scaled by each of `factors`. Unless `keep_flat`, none is zero."""
    grey = as_grey(grey)
    scales, centres, sizes, filled = [resize(grey, factor) for factor in factors], [], [], 0
    descriptors = np.empty((sum(_count(scaled, step, size) for scaled in scales), _DEPTH), np.float32)
    for scaled in scales:
        found = _describe(scaled, step, size, root, min_contrast, keep_flat, descriptors[filled:])
        centres.append(found / np.array(scaled.shape[::-1], np.float32))
        sizes.append(np.full(len(found), _BINS * size / np.sqrt(scaled.size), np.float32))
        filled += len(found)
    return LocalFeatures(descriptors[:filled], np.concatenate(centres), np.concatenate(sizes))


def _count(grey: np.ndarray, step: int, size: int) -> int:
    if not all(isinstance(value, int | np.integer) and value >= 1 for value in (step, size)):
        raise InputError(f"Cannot use step {step!r} and size {size!r}; give whole numbers of at least 1.")
    return math.prod(len(_grid(side, int(step), int(size))[0]) for side in grey.shape)


def _describe(
    grey: np.ndarray, step: int, size: int, root: bool, min_contrast: float, keep_flat: bool, into: np.ndarray
) -> np.ndarray:
    """Write descriptors `into` the first rows of an array, and return their centres."""
    (ys, rows, row_of), (xs, columns, column_of) = (_grid(side, int(step), int(size)) for side in grey.shape)
    if not (len(ys) and len(xs)):
        return np.empty((0, 2), np.float32)
    planes, weights = _blurred_planes(grey, int(size), rows, columns), _bin_weights(size)
    places = _assemble(
        planes, row_of, column_of, weights, np.float32(min_contrast), bool(root), keep_flat, into
    )
    return places * np.float32(step) + np.float32(1.5 * size + 0.5)


@lru_cache(maxsize=256)
def _grid(side: int, step: int, size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Along one axis: where descriptors start, the distinct places of their bins, which are all that
    need blurring, and (starts, 4) numbers among those."""
    starts = np.arange(0, side - (_BINS - 1) * size, step)
    places, numbers = np.unique(starts[:, None] + np.arange(_BINS) * size, return_inverse=True)
    return starts, places, numbers.reshape(-1, _BINS)


@lru_cache(maxsize=16)
def _bin_weights(size: int) -> np.ndarray:
    """(4, 4): the window's mean over each bin, scaled so that a descriptor sums to its mean gradient."""
    offsets = np.arange(1 - size, size) + size * (np.arange(_BINS)[:, None] - 1.5)
    along = np.exp(-0.5 * (offsets / (_WINDOW_SIGMA * size)) ** 2).mean(axis=1)
    return (np.outer(along, along) / (along.sum() * size) ** 2).astype(np.float32)


@kernel
def _row_gradients(grey: np.ndarray, y: int, magnitudes: np.ndarray, angles: np.ndarray) -> None:
    """Central differences, one-sided at the borders. Angles run from 0 to 8 for a full turn."""
    height, width = grey.shape
    up, down = max(y - 1, 0), min(y + 1, height - 1)
    row, ahead, inner = grey[y], grey[y, 2:], angles[1:]
    for x in range(width - 2):
        inner[x] = np.float32(0.5) * (ahead[x] - row[x])
    angles[0], angles[-1] = row[1] - row[0], row[-1] - row[-2]
    above, below, per_row = grey[up], grey[down], np.float32(1 / (down - up))
    for x in range(width):
        dx, dy = angles[x], (below[x] - above[x]) * per_row
        ratio = min(abs(dx), abs(dy)) / (max(abs(dx), abs(dy)) + _TINY)
        square = ratio * ratio
        angle = ratio * (_ATAN[0] + square * (_ATAN[1] + square * (_ATAN[2] + square * _ATAN[3])))
        angle = np.float32(2) - angle if abs(dy) > abs(dx) else angle
        angle = np.float32(4) - angle if dx < 0 else angle
        angles[x] = np.float32(8) - angle if dy < 0 else angle
        magnitudes[x] = np.sqrt(dx * dx + dy * dy)


@kernel
def _row_votes(magnitudes: np.ndarray, angles: np.ndarray, votes: np.ndarray) -> None:
    votes[:] = 0
    for x in range(len(angles)):
        below = np.int32(angles[x])
        onward = magnitudes[x] * (angles[x] - np.float32(below))
        votes[np.uint32(x * _DIRECTIONS + (below & 7))] = magnitudes[x] - onward
        votes[np.uint32(x * _DIRECTIONS + ((below + 1) & 7))] = onward


@kernel
def _blurred_planes(grey: np.ndarray, size: int, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(rows, columns, 8): direction planes under a triangular blur, with edge pixels repeated outward."""
    height, width = grey.shape
    planes = np.empty((len(rows), len(columns), _DIRECTIONS), np.float32)
    taps, places = 2 * size - 1, -(-width * _DIRECTIONS // LANES)
    weights = (1 - np.abs(np.arange(1 - size, size)) / size).astype(np.float32)
    recent, starts = aligned(taps * places).reshape(taps, -1), np.empty(taps, np.int64)
    padded = np.empty(places * LANES + taps * _DIRECTIONS, np.float32)
    blurred = padded[(size - 1) * _DIRECTIONS :]
    magnitudes, angles = np.empty(width, np.float32), np.empty(width, np.float32)
    ready = 0
    for i, row in enumerate(rows):
        while ready < min(row + size, height):
            _row_gradients(grey, ready, magnitudes, angles)
            _row_votes(magnitudes, angles, recent[ready % taps])
            ready += 1
        for tap in range(taps):
            starts[tap] = min(max(row + tap + 1 - size, 0), height - 1) % taps * places
        for place in range(places):
            total = zeros()
            for tap in range(taps):
                total = total + weights[tap] * load(recent, starts[tap] + place)
            store(blurred, place, total)
        for x in range(size - 1):
            store(padded, x, load_eight(blurred, 0))
            store(blurred, width + x, load_eight(blurred, width - 1))
        for j in range(0, len(columns), 2):  # Two sums at once, so that neither waits for the other.
            other = min(j + 1, len(columns) - 1)
            here, there = columns[j], columns[other]
            first, second = weights[0] * load_eight(padded, here), weights[0] * load_eight(padded, there)
            for tap in range(1, taps):
                first = first + weights[tap] * load_eight(padded, here + tap)
                second = second + weights[tap] * load_eight(padded, there + tap)
            store(planes, i * len(columns) + j, first)
            store(planes, i * len(columns) + other, second)
    return planes


@kernel
def _assemble(
    planes: np.ndarray,
    row_of: np.ndarray,
    column_of: np.ndarray,
    weights: np.ndarray,
    min_contrast: np.float32,
    root: bool,
    keep_flat: bool,
    descriptors: np.ndarray,
) -> np.ndarray:
    """Returns the column and row of each descriptor in the grid."""
    raw, places, count = (
        np.empty(_DEPTH, np.float32),
        np.empty((len(row_of) * len(column_of), 2), np.float32),
        0,
    )
    for i in range(len(row_of)):
        for j in range(len(column_of)):
            for y in range(_BINS):
                for x in range(_BINS):
                    place = row_of[i, y] * planes.shape[1] + column_of[j, x]
                    store(raw, y * _BINS + x, weights[y, x] * load_eight(planes, place))
            places[count, 0], places[count, 1] = j, i
            count += _normalise(raw, min_contrast, root, descriptors[count]) or keep_flat
    return places[:count]


@kernel
def _normalise(raw: np.ndarray, min_contrast: np.float32, root: bool, descriptor: np.ndarray) -> bool:
    """Returns whether it has the contrast."""
    contrast, energy = np.float32(0), np.float32(0)
    for k in range(len(raw)):
        contrast += raw[k]
        energy += raw[k] * raw[k]
    if contrast <= max(min_contrast, _TINY):
        descriptor[:] = 0
        return False
    ceiling, energy = np.float32(0.2) * np.sqrt(energy), np.float32(0)
    for k in range(len(raw)):
        value = min(raw[k], ceiling)
        value = np.sqrt(value) if root else value
        descriptor[k] = value
        energy += value * value
    scale = np.float32(1) / np.sqrt(energy)
    for k in range(len(raw)):
        descriptor[k] *= scale
    return True


def quarter_turned(features: LocalFeatures, quarters: int) -> LocalFeatures:
    """The dense features of the picture turned anticlockwise, which are the same values in other places."""
    places = np.arange(_DEPTH).reshape(_BINS, _BINS, _DIRECTIONS)
    places = np.roll(np.rot90(places, quarters), -quarters * _DIRECTIONS // 4, axis=2)
    x, y = features.centres.T
    for _ in range(quarters):
        x, y = y, 1 - x
    return LocalFeatures(
        features.descriptors.take(places.ravel(), axis=1), np.stack([x, y], 1), features.sizes
    )
