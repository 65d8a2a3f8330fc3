"""An index's names, times and positions in memory, so that any page of a large one is found at once."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from sceneparts.errors import InputError
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.store.sources import Entry
from sceneparts.text import folded, printable

Order = Literal["indexed", "newest", "oldest"]

_MOST_TO_CHOOSE_FROM = 500


@dataclass(frozen=True)
class _Columns:
    """A row for each entry, by rising id. `xy` is NaN where there is no position."""

    ids: np.ndarray
    names: list[str]
    taken: list[str]
    xy: np.ndarray
    geographic: np.ndarray


class Catalogue:
    """It is read once, on first use. Folders are named from the one that holds them all, with / between."""

    def __init__(self, index: PlaceIndex) -> None:
        self.index = index
        self.version = object()
        """Stands for this state of the index, without keeping it open."""

    def __len__(self) -> int:
        return len(self._columns.ids)

    @property
    def has_times(self) -> bool:
        return any(self._columns.taken)

    def find(self, words: str = "", folder: str = "", order: Order = "indexed") -> np.ndarray:
        """The ids of the entries under `folder` whose path holds all the `words`."""
        rows: Iterable[int] = range(len(self))
        if folder:
            paths, prefix = self._paths, f"{folder}/"
            rows = [row for row in rows if paths[row].startswith(prefix)]
        for word in folded(words).split():
            paths = self._folded_paths
            rows = [row for row in rows if word in paths[row]]
        if order != "indexed":
            taken = self._columns.taken
            dated = sorted(filter(taken.__getitem__, rows), key=taken.__getitem__, reverse=order == "newest")
            rows = dated + [row for row in rows if not taken[row]]
        return self._columns.ids[np.fromiter(rows, np.int64)]

    def subfolders(self, folder: str = "") -> dict[str, int]:
        """Each folder directly inside this one, and the entries under it."""
        prefix, counts = f"{folder}/" if folder else "", Counter[str]()
        for name, count in self._folder_sizes.items():
            if name.startswith(prefix) and name != folder:
                counts[prefix + name.removeprefix(prefix).partition("/")[0]] += count
        return dict(sorted(counts.items()))

    def folders(self) -> list[str]:
        """To choose from: all of them, or else those nearest the top."""
        names = {name.rsplit("/", up)[0] for name in self._folder_sizes for up in range(name.count("/") + 1)}
        return sorted(sorted(names - {""}, key=lambda name: (name.count("/"), name))[:_MOST_TO_CHOOSE_FROM])

    def path_of(self, folder: str) -> Path:
        """Where a folder is now, even if it has moved with the index."""
        for entry in self.entries(self.find(folder=folder)[:1]):
            below = self.short(entry.source.name or "").removeprefix(folder).count("/")
            return Path(entry.image).parents[below - 1]
        raise InputError(f"The index has no folder {folder}; name one as the Collection page does.")

    def samples(self, count: int) -> list[Entry]:
        """Entries in reach, from across the index."""
        shares = np.array_split(self._columns.ids, count)
        middles = self.entries(ids[len(ids) // 2] for ids in shares if len(ids))
        return [entry for entry in middles if entry.available]

    def entries(self, ids: Iterable[int]) -> list[Entry]:
        return [entry for entry_id in ids if (entry := self.index.entry(int(entry_id)))]

    def placed(self, geographic: bool) -> tuple[np.ndarray, np.ndarray]:
        """The ids and the (n, 2) `xy` of the entries with a position in degrees, or else in metres."""
        columns = self._columns
        rows = columns.geographic == geographic
        return columns.ids[rows], columns.xy[rows]

    def short(self, path: str) -> str:
        """An indexed file's or folder's path from the folder that holds them all."""
        return printable(path.removeprefix(self._root)).replace(os.sep, "/")

    @cached_property
    def _columns(self) -> _Columns:
        return _read(self.index)

    @cached_property
    def _root(self) -> str:
        shared = os.path.commonprefix([name for name in self._columns.names if os.sep in name])  # noqa: RUF071
        return shared[: shared.rfind(os.sep) + 1]

    @cached_property
    def _paths(self) -> list[str]:
        return list(map(self.short, self._columns.names))

    @cached_property
    def _folded_paths(self) -> list[str]:
        return list(map(folded, self._paths))

    @cached_property
    def _folder_sizes(self) -> Counter[str]:
        return Counter(path.rpartition("/")[0] for path in self._paths)


def _read(index: PlaceIndex) -> _Columns:
    """Without checksums, which take most of the time: each entry is checked as it is shown."""
    query = "SELECT entries.id, CAST(ifnull(name, '') AS BLOB), ifnull(taken, ''), x, y, geographic "
    query += "FROM entries JOIN sources ON sources.id = source ORDER BY entries.id"
    with index.store.reading() as sql:
        rows = sql.execute(query).fetchall()
    places = np.array([row[3:] for row in rows], float).reshape(-1, 3)
    ids = np.array([row[0] for row in rows], np.int64)
    names = [os.fsdecode(row[1]) for row in rows]
    return _Columns(ids, names, [row[2] for row in rows], places[:, :2], places[:, 2])
