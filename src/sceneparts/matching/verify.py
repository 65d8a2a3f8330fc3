"""Geometric verification: whether two photos' local codes match in a consistent arrangement."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneparts.geometry import grid_cells
from sceneparts.matching.codes import LocalCodes
from sceneparts.matching.hamming import mutual_matches
from sceneparts.matching.motions import MOTIONS, group_by_motion, match_weights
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
class VerificationSettings:
    candidates: int = setting(0, "Shortlisted photos to verify; 0 stores no local codes.", most=100_000)
    finalists: int = setting(20, "The best candidates, verified again with all the query's codes.")
    spacing: float = setting(0.5, "Distance between stored codes, in patch sides.", least=0.05, most=4)
    caution: float = setting(1.0, "Multiplies the support that a same_place claim needs.", least=0.01)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The matches between two photos: (3, n) points in each, Hamming distances, weights and motions."""

    query_points: np.ndarray
    points: np.ndarray
    distances: np.ndarray
    weights: np.ndarray
    motions: np.ndarray
    extents: np.ndarray

    @cached_property
    def votes(self) -> np.ndarray:
        """The weight of the matches that follow each motion."""
        return np.bincount(self.motions, self.weights, MOTIONS + 1)[:MOTIONS]

    @property
    def support(self) -> float:
        return float(self.votes.sum())

    @cached_property
    def score(self) -> float:
        """Support, favouring a view that explains all of the query, closely and at its own scale.

        A distant building supports every photo along a street; these three pick the nearest of them.
        """
        weights = self.weights * (self.motions < MOTIONS)
        closeness = 1 + np.maximum(_CLOSE_BITS - self.distances, 0)
        cells = grid_cells(self.query_points[:2].T / self.extents[0], _SPREAD_GRID, _SPREAD_GRID)
        # The total weight if it covers the query evenly, and less if it is bunched.
        spread = (np.sqrt(np.bincount(cells, weights * closeness)).sum() / _SPREAD_GRID) ** 2
        zoom = abs(weights @ (self.points[2] - self.query_points[2])) / max(self.support, 1)
        return float(spread * _ZOOM_PENALTY ** -min(zoom, _PENALISED_OCTAVES))

    def box_pairs(self) -> np.ndarray:
        """(pairs, 2, 4): where each main motion's patches lie in the query and in the other photo."""
        pairs = [
            [_bounds(points[:, self.motions == motion]) for points in (self.query_points, self.points)]
            for motion in range(MOTIONS)
            if self.votes[motion] > (_CHANCE_VOTES if motion else 0)
        ]
        return np.reshape(pairs, (-1, 2, 4)) / np.tile(self.extents, 2)


def verify(query: LocalCodes, stored: LocalCodes) -> Evidence:
    """Match codes, weigh each match by its neighbours, and group the matches into a few motions."""
    query_rows, stored_rows = mutual_matches(query.codes, stored.codes)
    source, target = query.points(query_rows), stored.points(stored_rows)
    weights = match_weights(source, target)
    motions = group_by_motion(source, target, weights)
    distances = np.bitwise_count((query.codes[query_rows] ^ stored.codes[stored_rows]).view(np.uint64))
    return Evidence(
        source,
        target,
        distances.astype(np.float32),
        weights,
        motions,
        np.array([query.extent, stored.extent]),
    )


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
