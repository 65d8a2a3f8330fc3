"""What stays with the camera: a logo, a frame, a lens's rim, a bonnet, an app's buttons.

It looks the same at the same place in two photos that otherwise differ. Where hardly anything
differs, the two are copies or come from a camera that has not moved, and nothing is set apart.
"""

import numpy as np

from sceneparts.matching.hamming import BITS, distance
from sceneparts.matching.verify.codes import LocalCodes, frame_cell
from sceneparts.runtime.kernels import kernel

STILL = 9
"""How far something fixed may move, in 256ths of the photo. A bonnet shakes."""

_TABLE, _REACH = 128, 2
_MARGIN = _REACH + STILL * _TABLE // 256 + 1
_NOT_TELLING, _NO_CODE = 2 * BITS, 3 * BITS
SAME_BITS, _DIFFERENT_BITS = 10, 25
_STILL_CAMERA_DIFFERENCE = 0.15
_MASK = 64
_CORE = 0.5  # Of a patch's side. Its edges count for little in its code.


def query_places(local: LocalCodes, telling: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For `fixed_mask`: a table of the code at each place, and the codes and what they add to a distance.

    Only `telling` codes mark anything: an edge is alike all along, and often at the same place.
    """
    added = np.append(np.where(telling, 0, _NOT_TELLING), _NO_CODE).astype(np.uint8)
    return _place_table(local.frames), np.append(local.codes, 0), added


@kernel
def _place_table(frames: np.ndarray) -> np.ndarray:
    """By size, row and column. Empty places, and a margin that spares any test of edges, hold the count."""
    levels, side = frames[2].max() // 8 + 1 if frames.size else 0, _TABLE + 2 * _MARGIN
    table = np.full((levels, side, side), frames.shape[1], np.uint32)
    for i in range(frames.shape[1]):
        row, column = frame_cell(frames, i, _TABLE)
        table[frames[2, i] // 8, row + _MARGIN, column + _MARGIN] = i
    return table


@kernel
def fixed_mask(
    places: tuple[np.ndarray, np.ndarray, np.ndarray],
    codes: np.ndarray,
    frames: np.ndarray,
    aspect: float,
    still: np.ndarray,
    drift: np.ndarray,
) -> np.ndarray:
    """Where a photo is fixed against the query's `places`, as the running sums that `fixed_share` reads.

    `still` has each code's distance from a match that lies near its own place, or `BITS`. Those
    lie `drift` 256ths apart on average, so that a nudged camera or a light crop still counts as unmoved.
    """
    mask, compared, different = np.zeros((_MASK + 1, _MASK + 1), np.int32), 0, 0
    table, query_codes, added = places
    across, down = round(drift[0] * _TABLE / 256), round(drift[1] * _TABLE / 256)
    for j, code in enumerate(codes):
        (row, column), level, least = frame_cell(frames, j, _TABLE), frames[2, j] // 8, BITS
        top, left, marking = row + down + _MARGIN - _REACH, column + across + _MARGIN - _REACH, int(still[j])
        for y in range(2 * _REACH + 1 if level < len(table) else 0):
            for x in range(2 * _REACH + 1):
                i = table[np.uint32(level), np.uint32(top + y), np.uint32(left + x)]
                bits = distance(query_codes[i], code) + added[i]
                least, marking = min(least, bits & (_NOT_TELLING - 1)), min(marking, bits)
        compared += least < BITS
        different += _DIFFERENT_BITS <= least < BITS
        if marking <= SAME_BITS:
            top, bottom, left, right = _footprint(frames, aspect, j, _CORE)
            mask[top + 1 : bottom + 1, left + 1 : right + 1] = 1
    if different <= _STILL_CAMERA_DIFFERENCE * compared:
        mask[:] = 0
    for y in range(1, _MASK + 1):
        along = 0
        for x in range(1, _MASK + 1):
            along += mask[y, x]
            mask[y, x] = mask[y - 1, x] + along
    return mask


@kernel
def fixed_share(mask: np.ndarray, frames: np.ndarray, aspect: float, row: int) -> float:
    """How much of a code's patch is fixed."""
    top, bottom, left, right = _footprint(frames, aspect, row, 1.0)
    inside = mask[bottom, right] - mask[top, right] - mask[bottom, left] + mask[top, left]
    return inside / max((bottom - top) * (right - left), 1)


@kernel
def _footprint(frames: np.ndarray, aspect: float, row: int, share: float) -> tuple[int, int, int, int]:
    reach = 2.0 ** (frames[2, row] / -16) * share * _MASK / 2
    across, down = reach / aspect**0.5, reach * aspect**0.5
    x, y = (frames[0, row] + 0.5) * _MASK / 256, (frames[1, row] + 0.5) * _MASK / 256
    top, bottom = max(round(y - down), 0), min(round(y + down), _MASK)
    return top, bottom, max(round(x - across), 0), min(round(x + across), _MASK)
