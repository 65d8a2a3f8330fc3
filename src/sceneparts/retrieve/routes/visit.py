"""Which of a camera's own frames it may close a loop with: those of places that it has since left."""

from array import array

import numpy as np

from sceneparts.matching.verify.verification import compare
from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.search import Searcher, check_count

DEFAULT_GAP = 10

_RISE, _SAME_VIEW_STRENGTH = 1.35, 20
_FIRST_LOOK = 64  # Frames.


class Visit:
    """Standing still, or driving towards a far hill, is not a return. Looking back from the present
    frame, earlier ones grow less like it. They are held back until that likeness rises again."""

    def __init__(self, gap: int) -> None:
        check_count("gap", gap, 0)
        self._gap, self._passed = gap, array("q")

    def held_back(self, query: PlaceDescription, searcher: Searcher) -> np.ndarray:
        """The ids that the next frame may not match."""
        look = _FIRST_LOOK
        while (count := _in_view(query, self._newest(look), searcher)) == look:
            look *= 4
        return self._newest(max(count, self._gap))

    def _newest(self, count: int) -> np.ndarray:
        return np.array(self._passed[: -count - 1 : -1], np.int64)

    def passed(self, entry_id: int) -> None:
        self._passed.append(entry_id)


def _in_view(query: PlaceDescription, ids: np.ndarray, searcher: Searcher) -> int:
    """How many of these frames, newest first, belong to the present visit."""
    from scipy.ndimage import median_filter

    ranker, snapshot = searcher.describer.ranker, searcher.summaries.holding(ids)
    if not (len(ids) and len(snapshot.ids)):
        return 0
    summaries = snapshot.of(ids)
    shown = np.flatnonzero(summaries.reshape(len(ids), -1).any(axis=1))  # A covered lens is no departure.
    likeness = ranker.likeness(query.summary[:1], summaries[shown])[0]
    smooth = median_filter(likeness, 3, mode="nearest")  # Nor is one blurred frame.
    lowest, below = np.minimum.accumulate(smooth), np.inf
    while len(rises := np.flatnonzero((likeness[1:] > _RISE * lowest[:-1]) & (lowest[:-1] < below))):
        valley = shown[likeness[: rises[0] + 2].argmin()]
        if not _is_same_view(query, int(ids[valley]), summaries[[valley]], searcher):
            return int(shown[rises[0] + 1])
        below = lowest[rises[0]] / _RISE
    return len(ids)


def _is_same_view(query: PlaceDescription, entry_id: int, summary: np.ndarray, searcher: Searcher) -> bool:
    """A shaking camera's likeness wavers. Summaries cannot tell that from two places under one overlay."""
    ranker = searcher.describer.ranker
    if ranker.alike(ranker.as_stored(query.summary), summary).item() < 1:
        return False
    stored = searcher.store.codes([entry_id]).get(entry_id)
    return stored is not None and compare(query.prepared, stored).strength > _SAME_VIEW_STRENGTH
