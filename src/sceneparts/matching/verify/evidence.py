"""What a candidate's matches amount to: a score to rank by, and a confidence to act on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.matching.verify.correspondences import FIXED, Correspondences, QueryCodes
from sceneparts.matching.verify.motions import MOTIONS
from sceneparts.matching.verify.spread import SIDE, beside_best_thing, by_cell
from sceneparts.runtime.kernels import kernel

CLAIMED = 0.9
"""The confidence from which two photos are called the same place."""
AT_CHANCE = 0.5
"""Below this confidence the matches show nothing, and are not drawn."""

_MOTION_WEIGHTS = np.array([1, 0.7, 0.5, 1], np.float32)  # Later motions are more often chance.
_USUAL_OCTAVE = -3.5
# By motion. What is fixed and common is an overlay.
_SCORE_RARITY = np.array([0.8, 0.8, 0.8, 1.2], np.float32)
_STRENGTH_RARITY = 1.45
_FIXED_ALLOWANCE = 4.0
_NEGLIGIBLE = 1.5  # Less weight than this is not worth a search for tiles.
_ZOOM_PENALTY, _PENALISED_OCTAVES, _MEASURABLE_SCORE = 200.0, 0.3, 9.0
_ROUGH_SHARE, _ROUGH_WORTH, _FLOOR = 0.3, 1.6, 0.5
_BESIDE_SHARE, _UPPER_SHARE, _MOST_OVER_BESIDE = 0.3, 0.2, 2.7
USUAL_VARIETY = 0.25  # Photos have more. Pages of text, which match each other all over, have less.
_EVEN_STRENGTH, _SLOPE = 2.95, 4.6


@dataclass(frozen=True, eq=False)
class Evidence:
    """A candidate's matches, with the `rarity` of each, and what `scores` gives them.

    The close round's evidence leans a little on the `rough` round's, whose chance errors are others.
    """

    query: QueryCodes
    stored: LocalCodes
    found: Correspondences
    rarity: np.ndarray
    own_score: float
    rough: "Evidence | None" = None

    @property
    def score(self) -> float:
        return float(self.own_score + (_ROUGH_SHARE * _ROUGH_WORTH * self.rough.score if self.rough else 0))

    @cached_property
    def weights(self) -> np.ndarray:
        """(n,): what each match says for the place. Nothing fixed or tiled counts."""
        found = self.found
        worth = _worth(found.query_points, found.motions)
        weights = found.clear * np.sqrt(found.weights) * self.rarity**_STRENGTH_RARITY * worth
        return weights * ~self.query.tiled[found.rows] if weights.sum() > _NEGLIGIBLE else weights

    @cached_property
    def cells(self) -> np.ndarray:
        """(2, SIDE, SIDE): those weights over the query and over the other photo."""
        own = np.array(
            [by_cell(cells, self.weights) for cells in (self.query.cells[self.found.rows], self.found.cells)]
        )
        return own + _ROUGH_SHARE * (_ROUGH_WORTH * self.rough.cells - own) if self.rough else own

    @cached_property
    def strength(self) -> float:
        """The matches' weight, if it lies in more than one thing and not only on the ground."""
        ours, theirs = self.cells
        beside = _FLOOR + max(cells[beside_best_thing(cells)].sum() for cells in (ours, theirs))
        whole, upper = _FLOOR + ours.sum(), _FLOOR + ours[: self.query.upper].sum()
        strength = whole * (beside / whole) ** _BESIDE_SHARE * (upper / whole) ** _UPPER_SHARE
        return float(min(strength, _MOST_OVER_BESIDE * beside)) * min(self.query.variety / USUAL_VARIETY, 1)

    @property
    def odds(self) -> float:
        return (self.strength / _EVEN_STRENGTH) ** _SLOPE

    @property
    def confidence(self) -> float:
        """The probability that the two photos show the same place."""
        return 1 - 1 / (1 + self.odds)


def scores(query: QueryCodes, found: Correspondences, rarity: np.ndarray) -> np.ndarray:
    """For each photo. They favour the view that explains all of the query at its own scale: the nearest."""
    weights = (
        found.weights * rarity ** _SCORE_RARITY[found.motions] * _worth(found.query_points, found.motions)
    )
    return _scores(
        query.cells[found.rows], found.query_points, found.points, weights, found.motions, found.counts
    )


def claimed_from(caution: float) -> float:
    """The confidence of `caution` times the strength that a claim usually needs."""
    return 1 / (1 + (1 / CLAIMED - 1) * caution**-_SLOPE)


@kernel
def _worth(query_points: np.ndarray, motions: np.ndarray) -> np.ndarray:
    """Larger patches are fewer, so each counts for more."""
    return _MOTION_WEIGHTS[motions] * np.exp2((query_points[2] - _USUAL_OCTAVE) / 2)


@kernel
def _scores(
    cells: np.ndarray,
    source: np.ndarray,
    target: np.ndarray,
    weights: np.ndarray,
    motions: np.ndarray,
    counts: np.ndarray,
) -> np.ndarray:
    found, start = np.empty(len(counts)), 0
    for photo, count in enumerate(counts):
        own, start = slice(start, start + count), start + count
        found[photo] = _score(cells[own], source[:, own], target[:, own], weights[own], motions[own])
    return found


@kernel
def _score(
    cells: np.ndarray, source: np.ndarray, target: np.ndarray, weights: np.ndarray, motions: np.ndarray
) -> float:
    moving = _spread(by_cell(cells, weights * (motions != FIXED)))
    # Between aligned views much that looks fixed is the scene, so it counts, but cannot carry a match.
    fixed, allowance = _spread(by_cell(cells, weights)) - moving, _FIXED_ALLOWANCE + moving
    score = moving + fixed * allowance / (fixed + allowance)
    octaves = min(_zoom(source, target, weights, motions), _PENALISED_OCTAVES)
    return score * _ZOOM_PENALTY ** (-octaves * score / (score + _MEASURABLE_SCORE))


@kernel
def _spread(cells: np.ndarray) -> float:
    """The total weight if it covers the query evenly, and less if it is bunched."""
    return (np.sqrt(cells).sum() / SIDE) ** 2


@kernel
def _zoom(source: np.ndarray, target: np.ndarray, weights: np.ndarray, motions: np.ndarray) -> float:
    """Octaves between the two views, from the patches' sizes and from how far apart they lie."""
    sums = np.zeros((MOTIONS + 1, 8))
    for n, motion in enumerate(motions):
        x, y, u, v = source[0, n], source[1, n], target[0, n], target[1, n]
        for k, value in enumerate(
            (np.float32(1), x, y, u, v, x * x + y * y, u * u + v * v, target[2, n] - source[2, n])
        ):
            sums[motion, k] += weights[n] * value
    octaves = 0.0
    for total, x, y, u, v, before, after, by_size in sums[:MOTIONS]:
        if total > 0:
            stretch = (after - (u * u + v * v) / total + 1e-3 * total) / (
                before - (x * x + y * y) / total + 1e-3 * total
            )
            octaves += (by_size + total * np.log2(stretch) / 2) / 2
    return abs(octaves) / max(sums[:MOTIONS, 0].sum(), 1)
