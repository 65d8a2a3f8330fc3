"""The summaries that words are compared with, kept in step with the index.

Those of a large index are copied to a temporary file, since reading them from SQLite takes many times as long
as scanning them, and would keep writers waiting.
"""

import tempfile
import weakref
from array import array
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from sceneparts.errors import StorageError
from sceneparts.retrieve.store.rows import MEANING, Rows
from sceneparts.retrieve.store.schema import intact

_ALL = f"SELECT id, data FROM summaries WHERE kind = ? AND {intact('summaries')} ORDER BY id"
_COUNTS = """SELECT (SELECT count(*) FROM summaries WHERE kind = ?), (SELECT count(*) FROM entries),
    (SELECT max(value) FROM meta WHERE name = 'removals')"""
_MOST_IN_MEMORY = 100_000


class RowsOnDisk:
    """int8 (rows, depth) in a file with no name. A slice is mapped only for as long as it is in use."""

    def __init__(self, rows: Iterable[bytes], depth: int) -> None:
        try:
            self._file = tempfile.TemporaryFile(prefix="sceneparts-")  # noqa: SIM115
            weakref.finalize(self, self._file.raw.close)  # A search may outlive its index's next change.
            self._file.writelines(rows)
            self._file.flush()
        except OSError as error:
            raise StorageError(
                f"Cannot write a temporary file to search by words ({error.strerror}); "
                "free space, or set TMPDIR to another folder."
            ) from error
        self._count, self._depth = self._file.tell() // depth, depth

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, span: slice) -> np.ndarray:
        shape = span.stop - span.start, self._depth
        return np.asarray(np.memmap(self._file, np.int8, "r", span.start * self._depth, shape))


@dataclass(frozen=True, eq=False)
class HeldMeanings:
    """Rising `ids`, their int8 `rows` (ids, depth), and how many other entries are `lacking` one."""

    ids: np.ndarray
    rows: np.ndarray | RowsOnDisk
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
                self._held = None  # Frees the old ones first.
                with closing(sql.execute(_ALL, (MEANING,))) as found:  # An open cursor locks out writers.
                    self._held = state, self._read(found, depth, count, entries)
            return self._held[1]

    def _read(self, found: Iterable[tuple[int, bytes]], depth: int, count: int, entries: int) -> HeldMeanings:
        ids = array("q")

        def checked() -> Iterator[bytes]:
            for entry_id, row in found:
                if not isinstance(row, bytes) or len(row) != depth:
                    raise self.store.damaged("a photo's summary for words has the wrong length")
                ids.append(entry_id)
                yield row

        rows = _in_memory(checked(), depth) if count <= _MOST_IN_MEMORY else RowsOnDisk(checked(), depth)
        return HeldMeanings(np.array(ids, np.int64), rows, entries - count)


def _in_memory(rows: Iterable[bytes], depth: int) -> np.ndarray:
    data = bytearray()
    for row in rows:
        data += row
    return np.frombuffer(data, np.int8).reshape(-1, depth)
