"""The pictures to group, in an order that follows from their content and from nothing else."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.retrieve.ranking import EntryRanker
from sceneparts.retrieve.store.sources import Entry


@dataclass(frozen=True, eq=False)
class Collection:
    """A row for each distinct picture, by rising `keys`. Its `entries` are the exact copies that hold it."""

    keys: np.ndarray
    entries: list[list[Entry]]
    summaries: np.ndarray

    def __len__(self) -> int:
        return len(self.keys)

    def id_of(self, row: int) -> int:
        return self.entries[row][0].id

    def rows_of(self, keys: np.ndarray) -> np.ndarray:
        """The row that has each key, or −1."""
        rows = np.searchsorted(self.keys, keys).clip(max=len(self) - 1)
        return np.where(self.keys[rows] == keys, rows, -1)


def collect(
    searcher: EntryRanker, entries: Iterable[Entry], preferred: Callable[[Entry], tuple]
) -> Collection:
    """Exact copies are sorted by `preferred`."""
    by_key: dict[int, list[Entry]] = defaultdict(list)
    uncoded = searcher.store.without_codes()
    for entry in entries:
        content = entry.source.digest + repr((entry.time, entry.source.id in uncoded)).encode()
        by_key[int.from_bytes(hashlib.sha256(content).digest()[:8], signed=True)].append(entry)
    keys = sorted(by_key)
    copies = [sorted(by_key[key], key=preferred) for key in keys]
    return Collection(np.array(keys, np.int64), copies, _summaries(searcher, [same[0].id for same in copies]))


def _summaries(searcher: EntryRanker, ids: Sequence[int]) -> np.ndarray:
    snapshot = searcher.summaries.holding(np.array(ids))
    return snapshot.of(np.array(ids)) if ids and len(snapshot.ids) else np.zeros((len(ids), 0))
