"""How distinctive each of a query's codes is: rare among other places, and rare in the query itself.

The query's candidates show what look-alikes match. A place counts once however often it was
photographed, and never against itself.
"""

from collections.abc import Sequence

import numpy as np

from sceneparts.matching.verify.correspondences import Correspondences, QueryCodes
from sceneparts.matching.verify.spread import SIDE, beside_best_thing, by_cell

_SURELY_THE_PLACE = 70.0  # Weight of rough matches.
_FROM_NEIGHBOURS = 0.5
_ASSUMED_PLACES, _ASSUMED_RATE = 12.0, 0.006  # What a small index is taken to hold besides.
_COMMON_RATE = 0.003  # A code that this share of other places match counts half.
_REPEAT_POWER = 0.55


class Rarity:
    """`reference` holds the rough matches of the query's best candidates in the whole index.

    `alike` (reference, reference) says how surely each two of those are one view.
    """

    def __init__(self, query: QueryCodes, reference: Sequence[Correspondences], alike: np.ndarray) -> None:
        self._query, matched = query, np.zeros((len(query.sample), len(reference)), np.float32)
        for number, found in enumerate(reference):
            matched[query.in_sample[found.rows], number] = found.weights
        members = ((cells := query.cells[query.sample]) == np.arange(SIDE**2)[:, None]).astype(np.float32)
        nearby = members @ matched / np.maximum(members.sum(axis=1, keepdims=True), 1)
        self._matched = matched + _FROM_NEIGHBOURS * (nearby[cells] - matched)
        elsewhere = 1 / (
            1 + (np.array([*map(self._support, reference)], np.float32) / _SURELY_THE_PLACE) ** 4
        )
        self._votes = elsewhere / np.maximum(alike.sum(axis=1), 1)

    def of(self, found: Correspondences, alike: np.ndarray) -> np.ndarray:
        """(n,) in 0..1 for the matches of a candidate that is so `alike` each of the reference."""
        votes, rows = self._votes * (1 - alike), self._query.in_sample[found.rows]
        rates = (self._matched[rows] @ votes + _ASSUMED_PLACES * _ASSUMED_RATE) / (
            votes.sum() + _ASSUMED_PLACES
        )
        return _COMMON_RATE / (_COMMON_RATE + rates) / self._query.repeats[rows] ** _REPEAT_POWER

    def _support(self, found: Correspondences) -> float:
        """Without any one thing, so that a stranger with the same watermark does not pass for the place."""
        weights = (
            found.clear * found.weights / np.sqrt(self._query.repeats[self._query.in_sample[found.rows]])
        )
        cells = by_cell(self._query.cells[found.rows], weights)
        return cells[beside_best_thing(cells)].sum()
