"""Which of a camera's own frames it may close a loop with: those of places that it has since left."""

from collections import deque

import numpy as np

from sceneparts.matching.verify.evidence import AT_CHANCE
from sceneparts.matching.verify.verification import unaided
from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.search import check_count
from sceneparts.retrieve.store.writing import Store
from sceneparts.runtime.execution import Run

DEFAULT_GAP = 10


class Visit:
    """Standing still, or driving towards a far hill, is not a return. So a frame is held back until it is
    more than `gap` frames old and has gone out of view."""

    def __init__(self, gap: int) -> None:
        check_count("gap", gap, 0)
        self._gap, self._now = gap, 0
        self._in_view = deque[tuple[int, int]]()  # Each frame's number, and its entry's id.
        self._left = deque[tuple[int, int]]()  # The number at which each is due, and the id.

    def held_back(self, query: PlaceDescription, store: Store) -> np.ndarray:
        """The ids that the next frame may not match."""
        count = len(self._in_view)
        for place in sorted({0, count // 4, count // 2}) if count else ():
            entry_id = self._in_view[place - count][1]
            found = unaided(query.prepared, store.codes([entry_id]), Run(1)).rough.get(entry_id)
            if found and found.confidence >= AT_CHANCE:
                break
            while len(self._in_view) >= count - place:
                number, entry_id = self._in_view.popleft()
                # A place fades slowly, so it must stay away for as long as it stayed in view.
                away = self._now + min(self._now - number - 1, self._gap)
                self._left.append((max(number + self._gap + 1, away), entry_id))
        while self._left and self._left[0][0] <= self._now:
            self._left.popleft()
        return np.array([entry_id for _, entry_id in (*self._left, *self._in_view)], np.int64)

    def passed(self, entry_id: int) -> None:
        self._in_view.append((self._now, entry_id))
        self._now += 1
