"""Finding groups of matches that move together from one photo to the other.

Points are (3, n) float32: x and y in units that make a photo's area 1, and log₂ of the patch's side.
"""

import numpy as np

from sceneparts.runtime.kernels import kernel

MOTIONS = 3
"""A street has about this many depths: two sides and the distance."""

_NEIGHBOURHOOD = np.float32(0.15)
_SLACK_PER_DISTANCE = np.float32(0.22)
ROUGH, CLOSE = (0.03, 0.0, 6.0), (0.0125, 1.0, 8.0)
"""A neighbour's slack, the neighbours that chance gives, and the further ones that give a full weight.
All of a query's codes place a match more exactly than a sample of them."""
_SAME_SIZE_OCTAVES, _ZOOMED_WEIGHT = 0.2, 0.8
_SCALE_TOLERANCE_OCTAVES = np.float32(0.55)
_SCALES_PER_OCTAVE = 4
_TILTS = (0.0, -0.25, 0.25)  # Radians; the shift's own tolerance covers the angles between.
_SHIFT_CELL = 0.04
_CELLS = 64  # Shifts wrap round a table this wide, which is more than two photos across.


@kernel
def match_weights(
    source: np.ndarray, target: np.ndarray, strictness: tuple[float, float, float]
) -> np.ndarray:
    """(n,) float32 in 0..1: how well each match's neighbours keep their places around it.

    A match between patches of different sizes counts for less, so that of two views of one place
    the one from the nearer viewpoint wins.
    """
    count, least_slack = source.shape[1], np.float32(strictness[0])
    octaves = target[2] - source[2]
    scales = np.exp2(octaves)
    x, y, u, v = source[0], source[1], target[0], target[1]
    weights = np.empty(count, np.float32)
    for i in range(count):
        neighbours = np.float32(-1)  # The match itself always agrees.
        for j in range(count):
            across, down = u[i] - u[j], v[i] - v[j]
            apart = across * across + down * down
            scale = np.float32(0.5) * (scales[i] + scales[j])
            off_across, off_down = across - scale * (x[i] - x[j]), down - scale * (y[i] - y[j])
            slack = least_slack * least_slack + _SLACK_PER_DISTANCE * _SLACK_PER_DISTANCE * apart
            neighbours += np.float32(
                (apart <= _NEIGHBOURHOOD * _NEIGHBOURHOOD)
                & (abs(octaves[i] - octaves[j]) <= _SCALE_TOLERANCE_OCTAVES)
                & (off_across * off_across + off_down * off_down < slack)
            )
        weight = min(max(float(neighbours) - strictness[1], 0.0) / strictness[2], 1.0)
        weights[i] = weight if abs(octaves[i]) < _SAME_SIZE_OCTAVES else _ZOOMED_WEIGHT * weight
    return weights


@kernel
def group_by_motion(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n,): the motion that each match follows, strongest first from 0, or `MOTIONS` for none."""
    motions = np.full(len(weights), MOTIONS)
    for motion in range(MOTIONS):
        free = np.flatnonzero((motions == MOTIONS) & (weights > 0))
        if len(free):
            for i in _strongest_motion(source, target, weights, free):
                motions[i] = motion
    return motions


@kernel
def _strongest_motion(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, free: np.ndarray
) -> np.ndarray:
    """Hough voting: for each scale and tilt, matches vote for the 2 × 2 cells around their shift."""
    octaves = target[2] - source[2]
    votes = np.zeros(_CELLS * _CELLS, np.float32)
    voters, cells = np.empty_like(free), np.empty((len(free), 4), np.uint32)
    most, winners, winner_count = np.float32(0), np.empty_like(free), 0
    lowest, highest = octaves[free].min() * _SCALES_PER_OCTAVE, octaves[free].max() * _SCALES_PER_OCTAVE
    for step in range(round(lowest) - 1, round(highest) + 2):
        octave, count, total = step / _SCALES_PER_OCTAVE, 0, np.float32(0)
        for i in free:
            if abs(octaves[i] - octave) <= _SCALE_TOLERANCE_OCTAVES:
                voters[count], count, total = i, count + 1, total + weights[i]
        if total <= most:
            continue
        scale = 2.0**octave
        per_cell = 1 / (_SHIFT_CELL * np.sqrt(scale))
        for tilt in _TILTS:
            cos, sin, peak = scale * np.cos(tilt), scale * np.sin(tilt), -1
            for n in range(count):
                i = voters[n]
                x = int(np.floor((target[0, i] - cos * source[0, i] + sin * source[1, i]) * per_cell))
                y = int(np.floor((target[1, i] - sin * source[0, i] - cos * source[1, i]) * per_cell))
                for corner in range(4):
                    cell = np.uint32((y - corner // 2) % _CELLS * _CELLS + (x - corner % 2) % _CELLS)
                    cells[n, corner] = cell
                    votes[cell] += weights[i]
                    if votes[cell] > most:
                        most, peak = votes[cell], int(cell)
            winner_count = 0 if peak >= 0 else winner_count
            for n in range(count):
                for corner in range(4):
                    votes[cells[n, corner]] = 0
                    if cells[n, corner] == peak:
                        winners[winner_count], winner_count = voters[n], winner_count + 1
    return winners[:winner_count]
