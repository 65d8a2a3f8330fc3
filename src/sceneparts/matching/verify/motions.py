"""Finding groups of matches that move together from one photo to the other.

Points are (3, n) float32: x and y in units that make a photo's area 1, and log₂ of the patch's side.
"""

import math

import numpy as np

from sceneparts.matching.hamming import distance
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.lanes import bits_at_least
from sceneparts.runtime.simd import LANES, aligned, counting_negatives, greater, load, store
from sceneparts.runtime.sorting import counting_order

MOTIONS = 3
"""A street has about this many depths: two sides and the distance."""

_NEIGHBOURHOOD = np.float32(0.15)
_BANDS, _BAND = 64, _NEIGHBOURHOOD / 7.9
_BANDS_IN_REACH, _OUTSIDE = 8, 1e4
_SLACK_PER_DISTANCE = np.float32(0.22)
Strictness = tuple[float, float, float, float]
"""A neighbour's slack, the neighbours that chance gives, the further ones that give a full weight, and the
weight up to which a match may follow a motion but does not vote for one."""
# All of a query's codes place a match more exactly than a sample, where most with one neighbour are chance.
ROUGH, CLOSE = (0.03, 0.0, 6.0, 0.18), (0.0125, 1.0, 8.0, 0.0)
_SAME_SIZE_OCTAVES, _ZOOMED_WEIGHT = 0.2, 0.8
_SCALE_TOLERANCE_OCTAVES = np.float32(0.55)
_SCALES_PER_OCTAVE = 4
# Radians; the shift's own tolerance covers the angles between.
_TURNS = tuple((math.cos(tilt), math.sin(tilt)) for tilt in (0.0, -0.25, 0.25))
_SHIFT_CELL = 0.04
_CELLS = 64  # Shifts wrap round a table this wide, which is more than two photos across.
_WRAP = _CELLS - 1
_UNKNOWN = np.float32(1e9)


@kernel
def match_weights(source: np.ndarray, target: np.ndarray, strictness: Strictness) -> np.ndarray:
    """(n,) float32 in 0..1: how well each match's neighbours keep their places around it.

    A match between patches of different sizes counts for less, so that of two views of one place
    the one from the nearer viewpoint wins.
    """
    count, least_slack = source.shape[1], np.float32(strictness[0]) ** 2
    bands = np.empty(count, np.int64)
    for n in range(count):
        bands[n] = min(max(int(target[1, n] * (1 / _BAND)), 0), _BANDS - 1)
    order, starts = counting_order(bands, _BANDS)
    places = -(-count // LANES)
    table = aligned(7 * places).reshape(7, places * LANES)
    table[:, count:], table[6] = _OUTSIDE, 0
    x, y, u, v, octaves, halves, neighbours = (
        table[0],
        table[1],
        table[2],
        table[3],
        table[4],
        table[5],
        table[6],
    )
    for n in range(count):
        i = np.uint64(order[n])
        x[n], y[n], u[n], v[n] = source[0, i], source[1, i], target[0, i], target[1, i]
        octaves[n] = target[2, i] - source[2, i]
        halves[n] = np.float32(0.5) * np.exp2(octaves[n])
    for place in range(places):
        following = min((place + 1) * LANES, count)
        total, last = load(neighbours, place), min(bands[order[following - 1]] + _BANDS_IN_REACH + 1, _BANDS)
        for j in range(np.uint64(place * LANES), np.uint64(starts[last])):
            across, down = load(u, place) - u[j], load(v, place) - v[j]
            apart, scale = across * across + down * down, load(halves, place) + halves[j]
            off_across = across - scale * (load(x, place) - x[j])
            off_down = down - scale * (load(y, place) - y[j])
            off = off_across * off_across + off_down * off_down - _SLACK_PER_DISTANCE**2 * apart
            zoom = load(octaves, place) - octaves[j]
            excess = greater(apart - _NEIGHBOURHOOD**2, zoom * zoom - _SCALE_TOLERANCE_OCTAVES**2)
            excess = greater(excess, off - least_slack)
            total = counting_negatives(total, excess)
            # Each pair meets once. Within this place, `total` counts for both and overwrites this.
            neighbours[j] += np.float32(LANES - distance(bits_at_least(excess, 0), 0))
        store(neighbours, place, total)
    weights = np.empty(count, np.float32)
    for n in range(count):
        # The match itself always agrees.
        weight = min(max(float(neighbours[n]) - 1 - strictness[1], 0.0) / strictness[2], 1.0)
        neighbours[n] = weight if abs(octaves[n]) < _SAME_SIZE_OCTAVES else _ZOOMED_WEIGHT * weight
    for n in range(count):  # Apart, so that the loop above is vectorised.
        weights[np.uint64(order[n])] = neighbours[n]
    return weights


@kernel
def group_by_motion(source: np.ndarray, target: np.ndarray, weights: np.ndarray, least: float) -> np.ndarray:
    """(n,): the motion that each match follows, strongest first from 0, or `MOTIONS` for none.

    Hough voting: for each scale and tilt, matches vote for the 2 × 2 cells around their shift. Taking
    a motion's matches out raises no peak, so most scales and tilts need not vote again.
    """
    motions, followers = np.full(len(weights), MOTIONS), _above(weights, 0.0)
    rows = _above(weights, least)
    if not len(rows):
        return motions
    low, high = _UNKNOWN, -_UNKNOWN
    for i in rows:
        low, high = min(low, target[2, i] - source[2, i]), max(high, target[2, i] - source[2, i])
    lowest = round(low * _SCALES_PER_OCTAVE) - 1
    peaks = np.full((round(high * _SCALES_PER_OCTAVE) + 2 - lowest, len(_TURNS)), _UNKNOWN)
    votes, cells = np.zeros(_CELLS * _CELLS, np.float32), np.empty((4, len(followers)), np.uint32)
    near, table = np.empty_like(followers), np.empty((5, len(followers)), np.float32)
    for motion in range(MOTIONS):
        most, winner = np.float32(0), (0.0, 0, 0)
        likeliest = peaks.argmax() // len(_TURNS) if motion else min(max(-lowest, 0), len(peaks) - 1)
        for attempt in range(-1, len(peaks)):
            step = likeliest if attempt < 0 else attempt
            if attempt == likeliest or max(peaks[step, 0], peaks[step, 1], peaks[step, 2]) <= most:
                continue
            octave = (lowest + step) / _SCALES_PER_OCTAVE
            count, total = _at_scale(source, target, weights, rows, octave, near, table)
            for turn in range(len(_TURNS)):
                peaks[step, turn] = min(peaks[step, turn], total)
                if peaks[step, turn] > most:
                    _shift_cells(table, count, octave, _TURNS[turn], cells)
                    peaks[step, turn], cell = _highest_vote(cells, table, count, votes)
                    if peaks[step, turn] > most:
                        most, winner = peaks[step, turn], (octave, turn, cell)
        if not most:
            break
        octave, turn, cell = winner
        count, _ = _at_scale(source, target, weights, followers, octave, near, table)
        _shift_cells(table, count, octave, _TURNS[turn], cells)
        for n in range(count):
            if cell in (cells[0, n], cells[1, n], cells[2, n], cells[3, n]):
                motions[near[n]] = motion
        rows = _without_motion(rows, motions)
        followers = _without_motion(followers, motions)
    return motions


@kernel
def _above(values: np.ndarray, least: float) -> np.ndarray:
    """Their rows. Which they are cannot be foreseen, so this has no branch."""
    rows, count = np.empty(len(values), np.int64), 0
    for row in range(len(values)):
        rows[np.uint64(count)], count = row, count + (values[row] > least)
    return rows[:count]


@kernel
def _without_motion(rows: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Likewise, overwriting `rows`."""
    count = 0
    for row in rows:
        rows[np.uint64(count)], count = row, count + (motions[np.uint64(row)] == MOTIONS)
    return rows[:count]


@kernel
def _at_scale(
    source: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    octave: float,
    near: np.ndarray,
    table: np.ndarray,
) -> tuple[int, np.float32]:
    """Put the rows `near` a scale into a `table` of x, y, u, v and weight. Returns their count and weight."""
    count, total = 0, np.float32(0)
    for n in range(len(rows)):
        near[np.uint64(count)] = i = np.uint64(rows[n])
        count += abs(target[2, i] - source[2, i] - np.float32(octave)) <= _SCALE_TOLERANCE_OCTAVES
    for n in range(count):
        i = np.uint64(near[n])
        table[0, n], table[1, n], table[2, n], table[3, n] = (
            source[0, i],
            source[1, i],
            target[0, i],
            target[1, i],
        )
        table[4, n], total = weights[i], total + weights[i]
    return count, total


@kernel
def _shift_cells(
    table: np.ndarray, count: int, octave: float, turn: tuple[float, float], cells: np.ndarray
) -> None:
    """The four `cells` that each match of a table votes for."""
    scale = np.exp2(np.float32(octave))
    per_cell = np.float32(1 / _SHIFT_CELL) / np.sqrt(scale)
    cos, sin = scale * np.float32(turn[0]), scale * np.float32(turn[1])
    for n in range(count):
        x, y, u, v = table[0, n], table[1, n], table[2, n], table[3, n]
        column = np.int32(np.floor((u - cos * x + sin * y) * per_cell))
        row = np.int32(np.floor((v - sin * x - cos * y) * per_cell))
        for corner in range(4):
            cells[corner, n] = ((row - corner // 2) & _WRAP) * _CELLS + ((column - corner % 2) & _WRAP)


@kernel
def _highest_vote(
    cells: np.ndarray, table: np.ndarray, count: int, votes: np.ndarray
) -> tuple[np.float32, int]:
    """And the cell that first reached it. `votes` is zero before and after."""
    most = 0  # A positive float's bits sort as it does, so one maximum finds both, without a branch.
    for n in range(count):
        own, later = table[4, n], 4 * n
        for corner in range(4):
            votes[cells[corner, n]] = held = votes[cells[corner, n]] + own
            most = max(most, (int(np.float32(held).view(np.int32)) << 32) - later - corner)
    for n in range(count):
        for corner in range(4):
            votes[cells[corner, n]] = 0
    place = -most & 0xFFFFFFFF
    return np.int32((most + place) >> 32).view(np.float32), int(cells[place % 4, place // 4])
