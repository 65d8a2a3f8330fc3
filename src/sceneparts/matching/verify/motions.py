"""Finding groups of matches that move together from one photo to the other.

Points are (3, n) float32: x and y in units that make a photo's area 1, and log₂ of the patch's side.
"""

import math

import numpy as np

from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import LANES, aligned, greater, is_below, load, store, zeros

MOTIONS = 3
"""A street has about this many depths: two sides and the distance."""

_NEIGHBOURHOOD = np.float32(0.15)
_BANDS, _BAND = 64, _NEIGHBOURHOOD / 7.9
_BANDS_IN_REACH = 8
_SLACK_PER_DISTANCE = np.float32(0.22)
ROUGH, CLOSE = (0.03, 0.0, 6.0), (0.0125, 1.0, 8.0)
"""A neighbour's slack, the neighbours that chance gives, and the further ones that give a full weight.
All of a query's codes place a match more exactly than a sample of them."""
_SAME_SIZE_OCTAVES, _ZOOMED_WEIGHT = 0.2, 0.8
_SCALE_TOLERANCE_OCTAVES = np.float32(0.55)
_SCALES_PER_OCTAVE = 4
# Radians; the shift's own tolerance covers the angles between.
_TURNS = tuple((math.cos(tilt), math.sin(tilt)) for tilt in (0.0, -0.25, 0.25))
_SHIFT_CELL = 0.04
_CELLS = 64  # Shifts wrap round a table this wide, which is more than two photos across.
_WRAP = _CELLS - 1


@kernel
def match_weights(
    source: np.ndarray, target: np.ndarray, strictness: tuple[float, float, float]
) -> np.ndarray:
    """(n,) float32 in 0..1: how well each match's neighbours keep their places around it.

    A match between patches of different sizes counts for less, so that of two views of one place
    the one from the nearer viewpoint wins.
    """
    count, least_slack = source.shape[1], np.float32(strictness[0]) ** 2
    order, bands, starts = _in_bands(target[1])
    places = -(-count // LANES)
    table = aligned(7 * places).reshape(7, places * LANES)
    table[:, count:] = 0
    x, y, u, v, octaves, halves, neighbours = (
        table[0],
        table[1],
        table[2],
        table[3],
        table[4],
        table[5],
        table[6],
    )
    for n, i in enumerate(order):
        x[n], y[n], u[n], v[n] = source[0, i], source[1, i], target[0, i], target[1, i]
        octaves[n] = target[2, i] - source[2, i]
    for n in range(count):
        halves[n] = np.float32(0.5) * np.exp2(octaves[n])
    for place in range(places):
        first, last = bands[order[place * LANES]], bands[order[min((place + 1) * LANES, count) - 1]]
        total = zeros()
        for j in range(
            starts[max(first - _BANDS_IN_REACH, 0)], starts[min(last + _BANDS_IN_REACH + 1, _BANDS)]
        ):
            across, down = load(u, place) - u[j], load(v, place) - v[j]
            apart, scale = across * across + down * down, load(halves, place) + halves[j]
            off_across = across - scale * (load(x, place) - x[j])
            off_down = down - scale * (load(y, place) - y[j])
            off = off_across * off_across + off_down * off_down - _SLACK_PER_DISTANCE**2 * apart
            zoom = load(octaves, place) - octaves[j]
            excess = greater(apart - _NEIGHBOURHOOD**2, zoom * zoom - _SCALE_TOLERANCE_OCTAVES**2)
            total = total + is_below(greater(excess, off - least_slack), 0)
        store(neighbours, place, total)
    weights = np.empty(count, np.float32)
    for n, i in enumerate(order):
        # The match itself always agrees.
        weight = min(max(float(neighbours[n]) - 1 - strictness[1], 0.0) / strictness[2], 1.0)
        weights[i] = weight if abs(octaves[n]) < _SAME_SIZE_OCTAVES else _ZOOMED_WEIGHT * weight
    return weights


@kernel
def _in_bands(heights: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows sorted by band from the top down, each row's band, and where each band starts."""
    bands, order = np.empty(len(heights), np.int64), np.empty(len(heights), np.int64)
    starts = np.zeros(_BANDS + 2, np.int64)
    for i, height in enumerate(heights):
        bands[i] = min(max(int(height / _BAND), 0), _BANDS - 1)
        starts[bands[i] + 2] += 1
    starts = np.cumsum(starts)
    for i, band in enumerate(bands):
        order[starts[band + 1]] = i
        starts[band + 1] += 1
    return order, bands, starts


@kernel
def group_by_motion(source: np.ndarray, target: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(n,): the motion that each match follows, strongest first from 0, or `MOTIONS` for none."""
    motions, free = np.full(len(weights), MOTIONS), np.flatnonzero(weights > 0)
    votes = np.zeros(_CELLS * _CELLS, np.float32)
    for motion in range(MOTIONS):
        if len(free):
            for i in _strongest_motion(source, target, weights, free, votes):
                motions[i] = motion
            free = free[motions[free] == MOTIONS]
    return motions


@kernel
def _strongest_motion(
    source: np.ndarray, target: np.ndarray, weights: np.ndarray, free: np.ndarray, votes: np.ndarray
) -> np.ndarray:
    """Hough voting: for each scale and tilt, matches vote for the 2 × 2 cells around their shift.

    `votes` is zero before and after.
    """
    octaves = np.array([target[2, i] - source[2, i] for i in free])
    voters, cells = np.empty_like(free), np.empty((4, len(free)), np.uint32)
    x, y, u, v, own = [np.empty(len(free), np.float32) for _ in range(5)]
    most, winners, winner_count = np.float32(0), np.empty_like(free), 0
    lowest, highest = octaves.min() * _SCALES_PER_OCTAVE, octaves.max() * _SCALES_PER_OCTAVE
    for step in range(round(lowest) - 1, round(highest) + 2):
        octave, count, total = step / _SCALES_PER_OCTAVE, 0, np.float32(0)
        for n, i in enumerate(free):
            near = abs(octaves[n] - octave) <= _SCALE_TOLERANCE_OCTAVES
            voters[count], count, total = i, count + near, total + weights[i] * np.float32(near)
        if total <= most:
            continue
        for n, i in enumerate(voters[:count]):
            x[n], y[n], u[n], v[n], own[n] = (
                source[0, i],
                source[1, i],
                target[0, i],
                target[1, i],
                weights[i],
            )
        scale = 2.0**octave
        per_cell = 1 / (_SHIFT_CELL * np.sqrt(scale))
        for turn in _TURNS:
            cos, sin, peak = scale * turn[0], scale * turn[1], -1
            for n in range(count):
                column = np.int32(np.floor((u[n] - cos * x[n] + sin * y[n]) * per_cell))
                row = np.int32(np.floor((v[n] - sin * x[n] - cos * y[n]) * per_cell))
                for corner in range(4):
                    cells[corner, n] = ((row - corner // 2) & _WRAP) * _CELLS + (
                        (column - corner % 2) & _WRAP
                    )
            for n in range(count):
                for corner in range(4):
                    votes[cells[corner, n]] = held = votes[cells[corner, n]] + own[n]
                    if held > most:
                        most, peak = held, int(cells[corner, n])
            for n in range(count):
                for corner in range(4):
                    votes[cells[corner, n]] = 0
            if peak >= 0:
                winner_count = 0
                for n in range(count):
                    if peak in (cells[0, n], cells[1, n], cells[2, n], cells[3, n]):
                        winners[winner_count], winner_count = voters[n], winner_count + 1
    return winners[:winner_count]
