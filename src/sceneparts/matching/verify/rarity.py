"""How distinctive each of a query's codes is: rare among other places, and rare in the query itself.

The query's candidates show what look-alikes match. A place counts once however often it was
photographed, and never against itself.
"""

from collections.abc import Sequence

import numpy as np

from sceneparts.matching.verify.correspondences import Correspondences, QueryCodes
from sceneparts.matching.verify.spread import SIDE, beside_best_thing, by_cell
from sceneparts.runtime.kernels import kernel

_IN_THING = 0.1
_ALIKE = 0.3, 0.6  # Cosines at which two candidates begin to count as one place, and wholly do.
_SURELY_THE_PLACE = 70.0  # Weight of rough matches.
_FROM_NEIGHBOURS = 0.5
_ASSUMED_PLACES, _ASSUMED_RATE = 7.0, 0.005  # What a small index is taken to hold besides.
_COMMON_RATE = 0.003  # A code that this share of other places match counts half.
_REPEAT_POWER = 0.6


class Rarity:
    """`reference` holds the rough matches of the query's best candidates in the whole index."""

    def __init__(self, query: QueryCodes, reference: Sequence[Correspondences]) -> None:
        self._query = query
        self._matched, self._patterns = np.zeros((2, len(query.sample), len(reference)), np.float32)
        elsewhere = np.zeros(len(reference), np.float32)
        for number, found in enumerate(reference):
            rows, pattern, support = self._pattern(found)
            self._matched[rows, number], self._patterns[rows, number] = found.weights, pattern
            elsewhere[number] = 1 / (1 + (support / _SURELY_THE_PLACE) ** 4)
        members = ((cells := query.cells[query.sample]) == np.arange(SIDE**2)[:, None]).astype(np.float32)
        nearby = (members @ self._matched / np.maximum(members.sum(axis=1, keepdims=True), 1))[cells]
        self._matched += _FROM_NEIGHBOURS * (nearby - self._matched)
        self._votes = elsewhere / np.maximum(_as_one_place(self._patterns.T @ self._patterns).sum(axis=1), 1)

    def of(self, found: Correspondences, rough: Correspondences) -> np.ndarray:
        """(n,) in 0..1 for a candidate's matches. Its `rough` ones say which others show its place."""
        rows, pattern, _ = self._pattern(rough)
        votes = self._votes * (1 - _as_one_place(pattern @ self._patterns[rows]))
        rows = self._query.in_sample[found.rows]
        rates = (self._matched[rows] @ votes + _ASSUMED_PLACES * _ASSUMED_RATE) / (
            votes.sum() + _ASSUMED_PLACES
        )
        return _COMMON_RATE / (_COMMON_RATE + rates) / self._query.repeats[rows] ** _REPEAT_POWER

    def _pattern(self, rough: Correspondences) -> tuple[np.ndarray, np.ndarray, float]:
        rows = self._query.in_sample[rough.rows]
        weights = rough.weights / np.sqrt(self._query.repeats[rows])
        return rows, *_pattern(self._query.cells[rough.rows], weights, rough.clear)


@kernel
def _pattern(cells: np.ndarray, weights: np.ndarray, clear: np.ndarray) -> tuple[np.ndarray, float]:
    """The matches' weights at unit length, and their sum, both nearly without any one thing.

    Two photos that share only a watermark with the query then do not pass for one place.
    """
    beside, pattern, support = (beside_best_thing(by_cell(cells, weights * clear)), weights.copy(), 0.0)
    for n, cell in enumerate(cells):
        if clear[n] and beside[cell // SIDE, cell % SIDE]:
            support += weights[n]
        else:
            pattern[n] *= _IN_THING
    return pattern / np.float32(max(np.sqrt((pattern * pattern).sum()), 1e-9)), support


def _as_one_place(cosines: np.ndarray) -> np.ndarray:
    return np.minimum(np.maximum((cosines - _ALIKE[0]) / (_ALIKE[1] - _ALIKE[0]), 0), 1)
