"""Placing a match to a fraction of a pixel, by sliding one patch over the other.

A gradient of length m and angle a becomes the vector √m (cos a, sin a, cos 2a, sin 2a). The last two stay the
same when an edge's dark side turns light, as many do at night. A shift scores the cosine between
the two patches' vectors, under a Gaussian window.
"""

from dataclasses import dataclass

import numpy as np

from sceneparts.matching.geometry.views import PointMatches, View
from sceneparts.runtime.kernels import kernel

_BLUR = 0.8  # In samples.
_NOISE = np.float32(0.004)  # A gradient that says little.
_LEAST_CURVATURE = 0.015  # Along a straight edge, every shift scores alike.
_PEAK_RADIUS = 3.0
_ENERGY = 4  # After a field's components comes their squared length.


@dataclass(frozen=True)
class PatchShape:
    """Samples lie `step` pixels of the coarser view apart, and `half` of them lead from centre to edge."""

    step: float
    half: int
    least_cosine: float


class PatchAligner:
    """For two views, of which the second shows things about `zoom` times as large."""

    def __init__(self, first: View, second: View, zoom: float, shape: PatchShape) -> None:
        self._shape, blur = shape, _BLUR * shape.step
        self._greys = first.blurred(blur / min(zoom, 1)), second.blurred(blur * max(zoom, 1))

    def __call__(self, matches: PointMatches, reach: int) -> tuple[PointMatches, np.ndarray]:
        """Move each second point by less than `reach` samples, and give the cosine there.

        A match then scores its cosine's margin over any rival peak, or 0 if it has no clear peak.
        """
        steps = self._shape.step / np.minimum(matches.zooms, 1)
        here, there, warps = (
            np.ascontiguousarray(a, np.float64) for a in (matches.first, matches.second, matches.warps)
        )
        placed, cosines, margins = _align(
            *self._greys, here, there, warps, steps.astype(np.float64), self._shape.half, reach
        )
        return PointMatches(here, placed, warps, margins * (cosines > self._shape.least_cosine)), cosines


@kernel
def _align(
    first: np.ndarray,
    second: np.ndarray,
    here: np.ndarray,
    there: np.ndarray,
    warps: np.ndarray,
    steps: np.ndarray,
    half: int,
    reach: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    side, shifts = 2 * half + 1, 2 * reach + 1
    # With one row length for both patches, each shift is a single long dot product.
    stride = side + 2 * reach + 2
    window = np.zeros(-(-stride * side // 32) * 32, np.float32)
    for y in range(side):
        for x in range(side):
            window[y * stride + x] = np.exp(-((x - half) ** 2 + (y - half) ** 2) / half**2)
    samples, axes = np.zeros(stride * (stride + 1), np.float32), np.empty((2, 2))
    ours = np.zeros((_ENERGY + 1, stride * stride + 32), np.float32)
    theirs = np.zeros_like(ours)
    surface, placed, scores = np.empty((shifts, shifts), np.float32), there.copy(), np.zeros(len(here))
    margins = np.zeros(len(here))
    for n in range(len(here)):
        axes[0, 0], axes[0, 1], axes[1, 0], axes[1, 1] = steps[n], 0, 0, steps[n]
        _edges(first, here[n], axes, half, stride, samples, ours)
        for component in range(_ENERGY + 1):
            for k in range(len(window)):
                ours[component, k] *= window[k]
        energy = np.float32(1e-9)
        for k in range(len(window)):
            energy += ours[_ENERGY, k]
        for k in range(4):
            axes[k // 2, k % 2] = warps[n, k // 2, k % 2] * steps[n]
        _edges(second, there[n], axes, half + reach, stride, samples, theirs)
        for y in range(shifts):
            for x in range(shifts):
                surface[y, x] = _cosine(ours, energy, theirs, y * stride + x, window)
        across, down, scores[n] = _peak(surface)
        margins[n] = scores[n] - _rival(surface, across, down)
        for axis in range(2):
            placed[n, axis] += axes[axis, 0] * (across - reach) + axes[axis, 1] * (down - reach)
    return placed, scores, margins


@kernel
def _edges(
    grey: np.ndarray,
    centre: np.ndarray,
    axes: np.ndarray,
    half: int,
    stride: int,
    samples: np.ndarray,
    field: np.ndarray,
) -> None:
    """Fill `field` for the patch whose samples lie along the columns of `axes`. Edge pixels repeat."""
    height, width = grey.shape
    side, pixels = 2 * half + 3, grey.ravel()
    dx, dy = np.float32(axes[0, 0]), np.float32(axes[1, 0])
    right, bottom = np.float32(width - 1.01), np.float32(height - 1.01)
    for row in range(side):
        x0 = np.float32(centre[0] + axes[0, 1] * (row - half - 1) - dx * (half + 1))
        y0 = np.float32(centre[1] + axes[1, 1] * (row - half - 1) - dy * (half + 1))
        for column in range(side):
            x = min(max(x0 + dx * np.float32(column), np.float32(0)), right)
            y = min(max(y0 + dy * np.float32(column), np.float32(0)), bottom)
            left, top = np.int32(x), np.int32(y)
            across, down, at = x - np.float32(left), y - np.float32(top), top * width + left
            a, b = pixels[np.uint32(at)], pixels[np.uint32(at + 1)]
            c, d = pixels[np.uint32(at + width)], pixels[np.uint32(at + width + 1)]
            upper, lower = a + across * (b - a), c + across * (d - c)
            samples[np.uint32(row * stride + column)] = upper + down * (lower - upper)
    for k in range((side - 2) * stride):
        gx = samples[np.uint32(k + stride + 2)] - samples[np.uint32(k + stride)]
        gy = samples[np.uint32(k + 2 * stride + 1)] - samples[np.uint32(k + 1)]
        square = gx * gx + gy * gy
        inverse = np.float32(1) / np.sqrt(square + _NOISE * _NOISE)
        root = np.sqrt(inverse)
        field[0, k], field[1, k] = gx * root, gy * root
        field[2, k], field[3, k] = (gx * gx - gy * gy) * root * inverse, (gx + gx) * gy * root * inverse
        field[_ENERGY, k] = square * inverse * (np.float32(1) + square * inverse * inverse)


@kernel
def _cosine(
    ours: np.ndarray, energy: np.float32, theirs: np.ndarray, start: int, window: np.ndarray
) -> float:
    shared, other = np.float32(0), np.float32(1e-9)
    for k in range(len(window)):
        at = np.uint64(start + k)
        for component in range(_ENERGY):
            shared += ours[component, k] * theirs[component, at]
        other += window[k] * theirs[_ENERGY, at]
    return shared / np.sqrt(energy * other)


@kernel
def _peak(surface: np.ndarray) -> tuple[float, float, float]:
    """The column and row of the top of a quadratic around the best shift, and that shift's score."""
    y, x = divmod(surface.argmax(), len(surface))
    if min(x, y) == 0 or max(x, y) == len(surface) - 1:
        return 0.0, 0.0, 0.0
    s = surface[y - 1 : y + 2, x - 1 : x + 2]
    gx, gy = (s[1, 2] - s[1, 0]) / 2, (s[2, 1] - s[0, 1]) / 2
    xx, yy = 2 * s[1, 1] - s[1, 0] - s[1, 2], 2 * s[1, 1] - s[0, 1] - s[2, 1]
    xy = (s[0, 2] + s[2, 0] - s[0, 0] - s[2, 2]) / 4
    if (xx + yy) / 2 - np.hypot((xx - yy) / 2, xy) < _LEAST_CURVATURE:
        return 0.0, 0.0, 0.0
    determinant = xx * yy - xy * xy
    across, down = (yy * gx - xy * gy) / determinant, (xx * gy - xy * gx) / determinant
    return x + across, y + down, s[1, 1] * (max(abs(across), abs(down)) < 1)


@kernel
def _rival(surface: np.ndarray, across: float, down: float) -> float:
    """The best score away from the peak, which is high along lines and among things that repeat."""
    best = 0.0
    for y in range(len(surface)):
        for x in range(len(surface)):
            if (x - across) ** 2 + (y - down) ** 2 > _PEAK_RADIUS**2:
                best = max(best, surface[y, x])
    return best
