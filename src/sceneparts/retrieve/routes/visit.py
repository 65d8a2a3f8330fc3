"""Which of a camera's own frames it may close a loop with: those of places that it has since left."""

from array import array

import numpy as np
from scipy.ndimage import median_filter

from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.search import Searcher, check_count

DEFAULT_GAP = 10

_RISE = 1.35
_FIRST_LOOK = 64  # Frames.


class Visit:
    """Standing still, or driving towards a far hill, is not a return. Looking back from the present
    frame, earlier ones grow less like it. They are held back until that likeness rises again."""

    def __init__(self, gap: int) -> None:
        check_count("gap", gap, 0)
        self._gap, self._passed = gap, array("q")

    def held_back(self, query: PlaceDescription, searcher: Searcher) -> np.ndarray:
        """The ids that the next frame may not match."""
        ranker, snapshot, count = searcher.describer.ranker, searcher.summaries.current(), _FIRST_LOOK
        while len(snapshot.ids) and (ids := self._passed[: -count - 1 : -1]):
            likeness = ranker.likeness(query.summary[:1], snapshot.of(np.array(ids)))[0]
            # One blurred or covered frame is no departure.
            lowest = np.minimum.accumulate(median_filter(likeness, 3, mode="nearest"))
            rises = np.flatnonzero(likeness[1:] > _RISE * lowest[:-1]) + 1
            if len(rises) or count >= len(self._passed):
                count = rises.min(initial=len(ids))
                break
            count *= 4
        return np.array(self._passed[: -max(count, self._gap) - 1 : -1], np.int64)

    def passed(self, entry_id: int) -> None:
        self._passed.append(entry_id)
