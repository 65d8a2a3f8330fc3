"""The sketches that a large index holds in memory in place of its summaries.

They follow from the summaries, and the file keeps them, a span of ids to a row, only so that it opens
quickly. Removing an entry deletes its span's row, and a reader makes up for any row that is missing.
"""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sceneparts.errors import StorageError
from sceneparts.matching.shortlist.sketches import (
    GROUP,
    Sketcher,
    as_block,
    block_from_bytes,
    in_block,
    sketch_scores,
)
from sceneparts.retrieve.store.schema import SKETCHED_SPAN, intact
from sceneparts.retrieve.store.summaries import Summaries
from sceneparts.retrieve.store.writing import Store

_SPAN = f"SELECT ids, data FROM sketches WHERE span = ? AND {intact('sketches')}"
_SAMPLE = 4096


class _Block(NamedTuple):
    ids: np.ndarray
    data: np.ndarray


@dataclass(frozen=True, eq=False)
class Sketched:
    """Every entry's rising `ids` and their sketches. It never changes, so searches need no lock."""

    sketcher: Sketcher
    ids: np.ndarray
    blocks: tuple[np.ndarray, ...]
    counts: tuple[int, ...]
    removals: int

    def scores(self, queries: np.ndarray) -> np.ndarray:
        """Each entry's best score by any of these (queries, words) summaries."""
        tables, scores, start = self.sketcher.tables(queries), np.empty(len(self.ids), np.uint16), 0
        for block, count in zip(self.blocks, self.counts, strict=True):
            scores[start : start + count], start = sketch_scores(tables, block)[:count], start + count
        return scores


class Sketches:
    """An index has none until it holds more than `exact_up_to` entries."""

    def __init__(self, store: Store, summaries: Summaries, exact_up_to: int) -> None:
        self._store, self._summaries, self._exact_up_to = store, summaries, exact_up_to
        self._held: Sketched | None = None

    def current(self) -> Sketched | None:
        """What is committed now, by any process."""
        with self._store.reading():
            newest, removals = self._store.newest_id(), self._store.removals()
            if self._held and self._held.removals != removals:
                self._held = None
            if self._held is None and self._is_large():
                self._summaries.forget()
                self._held = self._load(newest, removals)
            elif self._held and newest > self._held.ids[-1]:
                self._held = self._grown(self._held, newest)
            return self._held

    def keep(self) -> None:
        """Write each missing span that can gain no more entries. A file that refuses only opens slowly."""
        with suppress(StorageError):
            with self._store.reading() as sql:
                stored = {span for (span,) in sql.execute("SELECT span FROM sketches")}
                missing = sorted(set(range((self._store.newest_id() + 1) // SKETCHED_SPAN)) - stored)
                if not (missing and self._is_large()):
                    return
                learned = self._sketcher()
            self._store.set_once("sketcher", learned.to_bytes())
            sketcher = self._sketcher()  # Another writer's may have come first.
            for span in missing:
                with self._store.writing() as sql:
                    ids, data = self._derived(sketcher, span * SKETCHED_SPAN, (span + 1) * SKETCHED_SPAN)
                    row = span, ids.astype("<i8").tobytes(), data.tobytes()
                    sql.execute("INSERT OR IGNORE INTO sketches VALUES (?, NULL, ?, ?)", row)

    def _is_large(self) -> bool:
        return self._store.newest_id() > self._exact_up_to and self._store.has_over(self._exact_up_to)

    def _sketcher(self) -> Sketcher:
        """The file's own, or else one learned from an even sample of its entries."""
        if (data := self._store.meta("sketcher")) is None:
            ids = self._store.ids()
            sample = self._summaries.read(np.array(ids[:: -(-len(ids) // _SAMPLE)]))
            return Sketcher.learn(np.concatenate(sample.blocks))
        try:
            return Sketcher.from_bytes(data)
        except (ValueError, TypeError) as error:
            raise self._store.damaged("its sketcher is unreadable") from error

    def _load(self, newest: int, removals: int) -> Sketched:
        sketcher, blocks = self._sketcher(), []
        with self._store.reading() as sql:
            for span, start in enumerate(range(0, newest + 1, SKETCHED_SPAN)):
                row = sql.execute(_SPAN, (span,)).fetchone()
                blocks.append(
                    self._block(sketcher, *row)
                    if row
                    else self._derived(sketcher, start, start + SKETCHED_SPAN)
                )
        ids, data = zip(*blocks, strict=True)
        return Sketched(sketcher, np.concatenate(ids), data, tuple(map(len, ids)), removals)

    def _grown(self, held: Sketched, newest: int) -> Sketched:
        ids, blocks, counts = [held.ids], list(held.blocks), list(held.counts)
        for start in range(int(held.ids[-1]) + 1, newest + 1, SKETCHED_SPAN):
            added, data = self._derived(held.sketcher, start, start + SKETCHED_SPAN)
            ids.append(added)
            count = len(added)
            if counts[-1] + count <= SKETCHED_SPAN:  # A camera adds one entry at a time.
                joined = np.vstack([in_block(blocks.pop())[: counts[-1]], in_block(data)[:count]])
                data, count = as_block(joined), counts.pop() + count
            blocks.append(data)
            counts.append(count)
        return Sketched(held.sketcher, np.concatenate(ids), tuple(blocks), tuple(counts), held.removals)

    def _derived(self, sketcher: Sketcher, start: int, stop: int) -> _Block:
        found = self._summaries.between(start, stop)
        sketches = [np.zeros((0, sketcher.width), np.uint8), *map(sketcher.sketches, found.blocks)]
        return _Block(found.ids, as_block(np.concatenate(sketches)))

    def _block(self, sketcher: Sketcher, ids: bytes, data: bytes) -> _Block:
        try:
            block = _Block(np.frombuffer(ids, "<i8"), block_from_bytes(data, sketcher.width))
        except (ValueError, TypeError) as error:
            raise self._store.damaged("its sketches are unreadable") from error
        if len(block.data) != -(-len(block.ids) // GROUP):
            raise self._store.damaged("its photos and their sketches differ in number")
        return block
