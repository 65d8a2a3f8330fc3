"""Every entry's summary, held in memory for the shortlist and kept in step with the file."""

import math
from dataclasses import dataclass

import numpy as np

from sceneparts.matching.shortlist.ranker import Ranker, gathered
from sceneparts.retrieve.store.connection import Database
from sceneparts.retrieve.store.schema import intact

PLACE = "place"
"""The kind of summary that the shortlist scans."""

_NEWER = f"SELECT id, data FROM summaries WHERE id > ? AND kind = ? AND {intact('summaries')} ORDER BY id"
_BLOCK_BYTES = 2**22


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Rising `ids`, and their summaries in `blocks`. It never changes, so searches need no lock."""

    ids: np.ndarray
    blocks: tuple[np.ndarray, ...]
    removals: int

    def of(self, ids: np.ndarray) -> np.ndarray:
        """These entries' summaries, in the order given. One that has been removed gets a neighbour's."""
        rows, places = np.unique(
            np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1), return_inverse=True
        )
        return gathered(self.blocks, rows)[places]


_EMPTY = Snapshot(np.zeros(0, np.int64), (), -1)


class Summaries:
    """Blocks let it grow without copying. All but the last are full, however the index was built."""

    def __init__(self, database: Database, ranker: Ranker, kind: str = PLACE) -> None:
        self._kind = kind
        self._database, self._ranker, self._snapshot = database, ranker, _EMPTY
        self._row_bytes = math.prod(ranker.shape) * np.dtype(ranker.dtype).itemsize

    def current(self) -> Snapshot:
        """What is committed now, by any process. Ids only rise, so additions are read on their own."""
        with self._database.reading() as sql:
            (removals,) = sql.execute("SELECT max(value) FROM meta WHERE name = 'removals'").fetchone()
            if removals != self._snapshot.removals:
                self._snapshot = _EMPTY
            ids, blocks = [self._snapshot.ids], list(self._snapshot.blocks)
            newest = int(ids[0][-1]) if len(ids[0]) else 0
            cursor = sql.execute(_NEWER, (newest, self._kind))
            full = max(_BLOCK_BYTES // self._row_bytes, 1)
            while rows := cursor.fetchmany(full - (len(blocks[-1]) % full if blocks else 0)):
                ids.append(np.array([row[0] for row in rows], np.int64))
                block = self._block([row[1] for row in rows])
                if blocks and len(blocks[-1]) < full:
                    block = np.concatenate([blocks.pop(), block])
                blocks.append(block)
            added = sql.execute("SELECT count(*) FROM entries WHERE id > ?", (newest,)).fetchone()[0]
            if added != sum(map(len, ids[1:])):
                raise self._database.damaged("its photos and their summaries differ in number")
            self._snapshot = Snapshot(np.concatenate(ids), tuple(blocks), removals)
            return self._snapshot

    def _block(self, rows: list[bytes]) -> np.ndarray:
        if not all(isinstance(row, bytes) and len(row) == self._row_bytes for row in rows):
            raise self._database.damaged("a photo's summary has the wrong length")
        return self._ranker.from_bytes(bytearray().join(rows))
