"""The entries' summaries: all held in memory and kept in step with the file, or some read from it."""

import json
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from sceneparts.matching.shortlist.ranker import Ranker, gathered
from sceneparts.retrieve.store.rows import PLACE, Rows
from sceneparts.retrieve.store.schema import summary_checksum

_ROWS = f"SELECT id, checksum, data FROM summaries WHERE kind = '{PLACE}' AND {{}}"
_BETWEEN, _NO_END = "id >= ? AND id < ?", 2**63 - 1
_LISTED = "{0} IN (SELECT value FROM json_each(?)) AND id = +{0} ORDER BY {0}"
_BLOCK_BYTES = 2**22
_Row = tuple[int, int | None, bytes]


@dataclass(frozen=True, eq=False)
class Snapshot:
    """Rising `ids`, and their summaries in `blocks`. It never changes, so searches need no lock."""

    ids: np.ndarray
    blocks: tuple[np.ndarray, ...]

    def of(self, ids: np.ndarray) -> np.ndarray:
        """These entries' summaries, in the order given. One that has been removed gets a neighbour's."""
        rows, places = np.unique(
            np.searchsorted(self.ids, ids).clip(max=len(self.ids) - 1), return_inverse=True
        )
        return gathered(self.blocks, rows)[places]


_EMPTY = Snapshot(np.zeros(0, np.int64), ())


class Summaries:
    """Blocks let it grow without copying. All but the last are full, however the index was built."""

    def __init__(self, database: Rows, ranker: Ranker) -> None:
        self._database, self._ranker, self._snapshot, self._removals = database, ranker, _EMPTY, -1
        self._numbered_by_id = database.format > 1  # Format 1 is read through a view, which numbers nothing.
        self._row_bytes = math.prod(ranker.shape) * np.dtype(ranker.dtype).itemsize

    def current(self) -> Snapshot:
        """All that is committed now, by any process. Ids only rise, so additions are read on their own."""
        with self._database.reading():
            if (removals := self._database.removals()) != self._removals:
                self.forget()
            newest = int(self._snapshot.ids.max(initial=0))
            self._snapshot = self.between(newest + 1, _NO_END, self._snapshot)
            self._removals = removals
            return self._snapshot

    def forget(self) -> None:
        self._snapshot = _EMPTY

    def holding(self, ids: np.ndarray) -> Snapshot:
        """These entries, or all of them if they are in memory anyway."""
        return self.current() if self._snapshot.blocks else self.read(ids)

    def read(self, ids: np.ndarray) -> Snapshot:
        """These entries, from the file, without any that has been removed."""
        wanted = set(ids.tolist())
        with self._database.reading() as sql:

            def by(key: str) -> Snapshot:
                rows = sql.execute(_ROWS.format(_LISTED.format(key)), (json.dumps(list(wanted)),))
                return self._extended(_EMPTY, rows, _BLOCK_BYTES // 4)

            # In most files a row's number is its entry's id, which spares a quarter of the time.
            if self._numbered_by_id and len((found := by("rowid")).ids) == len(wanted):
                return found
            self._numbered_by_id = False
            return by("id")

    def between(self, start: int, stop: int, after: Snapshot = _EMPTY) -> Snapshot:
        """The entries whose ids are in a range, from the file."""
        with self._database.reading() as sql:
            found = self._extended(after, sql.execute(_ROWS.format(f"{_BETWEEN} ORDER BY id"), (start, stop)))
            (added,) = sql.execute(f"SELECT count(*) FROM entries WHERE {_BETWEEN}", (start, stop)).fetchone()
        if len(after.ids) + added != len(found.ids):
            raise self._database.damaged("its photos and their summaries differ in number")
        return found

    def _extended(
        self, snapshot: Snapshot, rows: Iterator[_Row], block_bytes: int = _BLOCK_BYTES
    ) -> Snapshot:
        ids, blocks = [snapshot.ids], list(snapshot.blocks)
        full = max(block_bytes // self._row_bytes, 1)
        while len((more := self._block(islice(rows, full - (len(blocks[-1]) % full if blocks else 0))))[0]):
            ids.append(more[0])
            joins = blocks and len(blocks[-1]) < full
            blocks.append(np.concatenate([blocks.pop(), more[1]]) if joins else more[1])
        return Snapshot(np.concatenate(ids), tuple(blocks))

    def _block(self, rows: Iterable[_Row]) -> tuple[np.ndarray, np.ndarray]:
        """Ids and summaries. Each row is used while it is still in the processor's cache."""
        ids, joined, kind, size = [], bytearray(), PLACE.encode(), self._row_bytes
        for entry_id, checksum, data in rows:
            if not isinstance(data, bytes) or len(data) != size:
                raise self._database.damaged("a photo's summary has the wrong length")
            if checksum != summary_checksum(entry_id, kind, data) and checksum is not None:
                raise self._database.damaged("a row does not match its checksum")
            ids.append(entry_id)
            joined += data
        return np.array(ids, np.int64), self._ranker.from_bytes(joined)
