"""Geometric verification: whether two photos' local codes match in a consistent arrangement."""

from dataclasses import dataclass

import numpy as np

from sceneparts.matching.hamming import distance, mutual_matches
from sceneparts.matching.verify.codes import LocalCodes, frame_cell, frame_points
from sceneparts.matching.verify.motions import MOTIONS, group_by_motion, match_weights
from sceneparts.runtime.kernels import kernel
from sceneparts.settings import setting

_SPREAD_GRID = 7
_ZOOM_PENALTY, _PENALISED_OCTAVES = 4.0, 0.2
_CLOSE_BITS = 8  # Codes nearer than this are rare unless they show the very same view.
_STRAY_PERCENT = 4
_CHANCE_VOTES = 12  # Unrelated photos give motions this strong, so later ones under it are not shown.
_MARGIN, _LEAST_SUPPORT, _CERTAIN_SUPPORT = 40, 60, 180
# With fewer candidates than this, the missing ones count as look-alike streets.
_ENOUGH_CANDIDATES, _ASSUMED_CHANCE = 20, 10


@dataclass(frozen=True)
class VerificationOptions:
    candidates: int = setting(0, "Shortlisted photos to verify.", most=100_000)
    finalists: int = setting(20, "The best candidates, verified again with all the query's codes.")
    caution: float = setting(1.0, "Multiplies the support that a same_place claim needs.", least=0.01)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The matches between two photos: their (3, n) points in each, and the motion that each follows.

    `votes` is the weight of each motion's matches, and `support` their sum. See `_score` for `score`.
    """

    photos: tuple[LocalCodes, LocalCodes]
    query_points: np.ndarray
    points: np.ndarray
    motions: np.ndarray
    votes: np.ndarray
    support: float
    score: float

    def box_pairs(self) -> np.ndarray:
        """(pairs, 2, 4): where each main motion's patches lie in the query and in the other photo."""
        pairs = [
            [_bounds(points[:, self.motions == motion]) for points in (self.query_points, self.points)]
            for motion in range(MOTIONS)
            if self.votes[motion] > (_CHANCE_VOTES if motion else 0)
        ]
        return np.reshape(pairs, (-1, 2, 4)) / np.tile([photo.extent for photo in self.photos], 2)


def verify(query: LocalCodes, stored: LocalCodes) -> Evidence:
    found = _verify(query.codes, query.frames, query.aspect, stored.codes, stored.frames, stored.aspect)
    return Evidence((query, stored), *found)


@kernel
def _verify(
    query_codes: np.ndarray,
    query_frames: np.ndarray,
    query_aspect: float,
    codes: np.ndarray,
    frames: np.ndarray,
    aspect: float,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, float, float]:
    """Match codes, weigh each match by its neighbours, and group the matches into a few motions."""
    query_rows, rows = mutual_matches(query_codes, codes)
    source, target = frame_points(query_frames, query_aspect, query_rows), frame_points(frames, aspect, rows)
    weights = match_weights(source, target)
    motions = group_by_motion(source, target, weights)
    votes, by_cell, zoom = np.zeros(MOTIONS), np.zeros((_SPREAD_GRID, _SPREAD_GRID)), 0.0
    for n, motion in enumerate(motions):
        if motion < MOTIONS:
            i, j = query_rows[n], rows[n]
            row, column = frame_cell(query_frames, i, _SPREAD_GRID)
            closeness = 1 + max(_CLOSE_BITS - distance(query_codes[i], codes[j]), 0)
            by_cell[row, column] += weights[n] * closeness
            votes[motion] += weights[n]
            zoom += weights[n] * (target[2, n] - source[2, n])
    support = votes.sum()
    return source, target, motions, votes, support, _score(by_cell, abs(zoom) / max(support, 1))


@kernel
def _score(by_cell: np.ndarray, octaves: float) -> float:
    """Support, favouring a view that explains all of the query, closely and at its own scale.

    A distant building supports every photo along a street; these three pick the nearest of them.
    """
    roots = 0.0
    for weight in by_cell.flat:
        roots += weight**0.5
    # The total weight if it covers the query evenly, and less if it is bunched.
    return (roots / _SPREAD_GRID) ** 2 * _ZOOM_PENALTY ** -min(octaves, _PENALISED_OCTAVES)


def same_place_threshold(supports: np.ndarray, caution: float) -> float:
    """The support that a claim needs, given the first-round supports of all of a query's candidates.

    Most candidates are other places, so their median shows what look-alikes get by chance: much
    for a street among streets, little for a landmark. The ceiling lets a place be claimed even
    when every candidate shows it.
    """
    missing = max(_ENOUGH_CANDIDATES - len(supports), 0)
    chance = np.median(np.pad(supports, (0, missing), constant_values=_ASSUMED_CHANCE))
    return caution * float(np.clip(_MARGIN * np.sqrt(chance), _LEAST_SUPPORT, _CERTAIN_SUPPORT))


def _bounds(points: np.ndarray) -> np.ndarray:
    reach = 2 ** points[2] / 2
    low = np.percentile(points[:2] - reach, _STRAY_PERCENT, axis=1)
    return np.concatenate([low, np.percentile(points[:2] + reach, 100 - _STRAY_PERCENT, axis=1)])
