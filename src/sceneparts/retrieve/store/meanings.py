"""The summaries that words are compared with, held in memory and kept in step with the file."""

from dataclasses import dataclass

import numpy as np

from sceneparts.retrieve.store.rows import MEANING, Rows
from sceneparts.retrieve.store.schema import intact

_ALL = f"SELECT id, data FROM summaries WHERE kind = ? AND {intact('summaries')} ORDER BY id"
_COUNTS = """SELECT (SELECT count(*) FROM summaries WHERE kind = ?), (SELECT count(*) FROM entries),
    (SELECT max(value) FROM meta WHERE name = 'removals')"""


@dataclass(frozen=True, eq=False)
class HeldMeanings:
    """Rising `ids`, their int8 `rows` (ids, depth), and how many other entries are `lacking` one."""

    ids: np.ndarray
    rows: np.ndarray
    lacking: int


class Meanings:
    """Unlike a place's summary, one may come long after its entry, so any change has them all read again."""

    def __init__(self, store: Rows) -> None:
        self.store = store
        self._held: tuple[object, HeldMeanings] | None = None

    def current(self, depth: int) -> HeldMeanings:
        with self.store.reading() as sql:
            count, entries, _ = state = sql.execute(_COUNTS, (MEANING,)).fetchone()
            if self._held is None or self._held[0] != state:
                self._held, ids, data = None, [], bytearray()
                for entry_id, row in sql.execute(_ALL, (MEANING,)):
                    if not isinstance(row, bytes) or len(row) != depth:
                        raise self.store.damaged("a photo's summary for words has the wrong length")
                    ids.append(entry_id)
                    data += row
                rows = np.frombuffer(data, np.int8).reshape(-1, depth)
                self._held = state, HeldMeanings(np.array(ids, np.int64), rows, entries - count)
            return self._held[1]
