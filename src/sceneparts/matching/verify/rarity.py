"""How distinctive each of a query's codes is: rare among other places, and rare in the query itself.

The query's candidates show what look-alikes match. A place counts once however often it was
photographed, and never against itself.
"""

import numpy as np

from sceneparts.matching.verify.correspondences import Correspondences, QueryCodes
from sceneparts.matching.verify.spread import SIDE, beside_best_thing, by_cell
from sceneparts.runtime.kernels import kernel

_SURELY_THE_PLACE = 70.0  # Weight of rough matches.
_FROM_NEIGHBOURS = np.float32(0.5)
_ASSUMED_PLACES, _ASSUMED_RATE = 12.0, 0.006  # What a small index is taken to hold besides.
_COMMON_RATE = 0.003  # A code that this share of other places match counts half.
_REPEAT_POWER = 0.55


class Rarity:
    """Of the photos whose rough matches were `found`, the `reference` are the query's best candidates in the
    whole index. `alike` (reference, reference) says how surely each two of those are one view.
    """

    def __init__(
        self, query: QueryCodes, found: Correspondences, reference: np.ndarray, alike: np.ndarray
    ) -> None:
        self._query, self._matched = query, np.zeros((len(query.sample), len(reference)), np.float32)
        stops = np.cumsum(found.counts)[reference]
        matches = found.rows, found.weights, found.clear, stops - found.counts[reference], stops
        support = _enter(*matches, query.in_sample, query.repeats, query.cells, self._matched)
        _blend_within_cells(self._matched, query.cells[query.sample])
        elsewhere = 1 / (1 + (support / _SURELY_THE_PLACE) ** 4)
        self._votes = elsewhere / np.maximum(alike.sum(axis=1), 1)
        self._matching, self._discounts = self._matched @ self._votes, query.repeats**-_REPEAT_POWER

    def of(self, found: Correspondences, alike: np.ndarray) -> np.ndarray:
        """(n,) in 0..1 for the matches of photos that are so `alike` (photos, reference) the reference."""
        rows = self._query.in_sample[found.rows]
        return _rarities(
            rows, found.counts, self._discounts, self._matched, self._matching, self._votes, alike
        )


@kernel
def _blend_within_cells(matched: np.ndarray, cells: np.ndarray) -> None:
    """Move each code's row toward the mean of its cell's."""
    sums, counts = np.zeros((SIDE**2, matched.shape[1]), np.float32), np.zeros(SIDE**2, np.float32)
    for row, cell in enumerate(cells):
        counts[cell] += 1
        for place in range(matched.shape[1]):
            sums[cell, place] += matched[row, place]
    for row, cell in enumerate(cells):
        for place in range(matched.shape[1]):
            matched[row, place] += _FROM_NEIGHBOURS * (sums[cell, place] / counts[cell] - matched[row, place])


@kernel
def _rarities(
    rows: np.ndarray,
    counts: np.ndarray,
    discounts: np.ndarray,
    matched: np.ndarray,
    matching: np.ndarray,
    votes: np.ndarray,
    alike: np.ndarray,
) -> np.ndarray:
    """`matching` sums each code's `matched` over the `votes`, from which the few `alike` places are taken."""
    rarities, start = np.empty(len(rows), np.float32), 0
    for photo, count in enumerate(counts):
        own, places = np.flatnonzero(alike[photo]), (votes * (np.float32(1) - alike[photo])).sum()
        for n in range(start, start + count):
            others = matching[rows[n]]
            for place in own:
                others -= matched[rows[n], place] * votes[place] * alike[photo, place]
            rate = (others + _ASSUMED_PLACES * _ASSUMED_RATE) / (places + _ASSUMED_PLACES)
            rarities[n] = _COMMON_RATE / (_COMMON_RATE + rate) * discounts[rows[n]]
        start += count
    return rarities


@kernel
def _enter(
    rows: np.ndarray,
    weights: np.ndarray,
    clear: np.ndarray,
    starts: np.ndarray,
    stops: np.ndarray,
    in_sample: np.ndarray,
    repeats: np.ndarray,
    cell_of: np.ndarray,
    matched: np.ndarray,
) -> np.ndarray:
    """Put each place's matches into `matched`, and return its weight.

    That leaves out any one thing, so that a stranger with the same watermark does not pass for the place.
    """
    support = np.empty(len(starts), np.float32)
    for place in range(len(starts)):
        own = slice(starts[place], stops[place])
        for n in range(starts[place], stops[place]):
            matched[in_sample[rows[n]], place] = weights[n]
        cells = by_cell(
            cell_of[rows[own]], clear[own] * weights[own] / np.sqrt(repeats[in_sample[rows[own]]])
        )
        support[place] = (cells * beside_best_thing(cells)).sum()
    return support
