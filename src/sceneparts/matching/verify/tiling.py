"""A pattern that is tiled over a photo, such as an agency's watermark.

Where the scene shows through, no two tiles have nearly the same codes. But many codes then have a fairly
like one at the very same shift. An edge repeats at every shift along it, so it gives a ridge and no peak.
"""

import cv2
import numpy as np

from sceneparts.matching.hamming import distance
from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.sorting import counting_order

_VOTING_BITS, _TWIN_BITS = 16, 20
_CELL, _MIDDLE = 4, 64  # A table of shifts has cells of so many 256ths of the photo, and no shift here.
_SIDE, _OFFSET, _NEAR = 2 * _MIDDLE + 1, _CELL * _MIDDLE + _CELL // 2, 6
_AROUND = np.pad(np.zeros((7, 7), np.uint8), 1, constant_values=1)
_OVER_AROUND, _LEAST_VOTES = 2, 10
_LEAST_PEAKS = 4  # Two shifts and their opposites. Two like windows give only one.


def tiled_codes(local: LocalCodes, rows: np.ndarray) -> np.ndarray:
    """(rows,) bool: whether each of those codes recurs in another tile."""
    nowhere = np.zeros((_SIDE, _SIDE), np.uint8)
    votes, tiled = _twins(local.codes, local.frames, rows, _VOTING_BITS, nowhere)
    votes = cv2.boxFilter(votes + votes[::-1, ::-1], -1, (3, 3), normalize=False)
    peaks = (votes > _OVER_AROUND * cv2.dilate(votes, _AROUND) + _LEAST_VOTES).astype(np.uint8)
    near = slice(_MIDDLE - _NEAR, _MIDDLE + _NEAR + 1)
    peaks[near, near] = 0
    if cv2.connectedComponents(peaks)[0] - 1 < _LEAST_PEAKS:
        return tiled
    return _twins(local.codes, local.frames, rows, _TWIN_BITS, cv2.dilate(peaks, np.ones((3, 3), np.uint8)))[
        1
    ]


@kernel
def _twins(
    codes: np.ndarray, frames: np.ndarray, rows: np.ndarray, bits: int, wanted: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """How many like codes of the same size lie at each shift from the `rows`, and which rows have one at a
    `wanted` shift."""
    order, starts = counting_order(frames[2].astype(np.int64), 256)
    by_size, xs, ys = codes[order], frames[0][order], frames[1][order]
    votes, found = np.zeros((_SIDE, _SIDE), np.float32), np.zeros(len(rows), np.bool_)
    eights = np.empty(len(codes) // 8 + 1, np.int64)  # Few are alike, so they are sought eight at a time.
    alike = eights.view(np.uint8)
    for n, i in enumerate(rows):
        start, code = starts[frames[2, i]], codes[i]
        others = by_size[start : starts[frames[2, i] + 1]]
        eights[len(others) // 8] = 0
        for j in range(len(others)):
            alike[j] = distance(code, others[j]) <= bits
        left, top = np.int64(frames[0, i]) - _OFFSET, np.int64(frames[1, i]) - _OFFSET
        for group in range(len(others) // 8 + 1):
            flags = eights[group]
            while flags:
                k = np.uint64(start + 8 * group + distance(flags, flags - 1) // 8)
                y, x, flags = (ys[k] - top) // _CELL, (xs[k] - left) // _CELL, flags & (flags - 1)
                votes[y, x] += 1
                found[n] |= wanted[y, x] > 0
    return votes, found
