"""The order in which photos and frames were taken. It never depends on their ids."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TypeVar

import numpy as np
from natsort import natsort_keygen, ns

from sceneparts.images.capture import read_capture
from sceneparts.images.video import is_video
from sceneparts.retrieve.store.sources import Entry
from sceneparts.retrieve.store.writing import Store

Item = TypeVar("Item")

natural_order = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)


def routes_of(entries: Iterable[Entry], warn: Callable[[str], None]) -> list[list[Entry]]:
    """A route for what was given one by one, then one for each folder's photos and each video."""
    routes = defaultdict(list)
    for entry in entries:
        folder = "" if entry.source.given else str(Path(entry.image).parent)
        routes[folder if entry.time is None else entry.image].append(entry)
    if waiting := sum(
        e.is_file and e.source.examined is None and e.time is None for route in routes.values() for e in route
    ):
        warn(f"The index lacks the times of {waiting} photos, so they go by name; run index again.")
    return [_in_order(routes[name]) for name in sorted(routes, key=natural_order)]


def files_in_order(files: Sequence[Path], given: Sequence[Path]) -> list[Path]:
    """The `files` found for the `given` paths, in that order. Those in a folder go as in an index."""
    places, routes = {path: place for place, path in enumerate(dict.fromkeys(given))}, defaultdict(list)
    for path in files:
        place = next(places[above] for above in (path, *path.parents) if above in places)
        routes[place, natural_order(path if is_video(path) else path.parent)].append(path)
    ordered = []
    for _, route in sorted(routes.items()):
        route.sort(key=natural_order)
        ordered += _by_time(route, (read_capture(path).taken for path in route)) if route[1:] else route
    return ordered


def _in_order(route: list[Entry]) -> list[Entry]:
    if route[0].source.given:
        return sorted(route, key=lambda entry: (entry.source.given, entry.time or 0))
    route.sort(key=lambda entry: (natural_order(entry.image), entry.time or 0))
    return _by_time(route, (entry.taken for entry in route))


def _by_time(route: list[Item], taken: Iterable[datetime | None]) -> list[Item]:
    """Unchanged, unless each has a time."""
    times = []
    for time in taken:
        if time is None:
            return route
        times.append(time)
    if not all(time.tzinfo for time in times):  # Then only the cameras' own clocks compare.
        times = [time.replace(tzinfo=None) for time in times]
    return [route[place] for place in sorted(range(len(route)), key=times.__getitem__)]


class RouteMap:
    """An index's routes end to end, with a slot for each entry. Later entries are put at the end."""

    def __init__(self, store: Store, warn: Callable[[str], None]) -> None:
        self._store, self._warn = store, warn
        self.ids, self._slots = np.zeros(0, np.int64), dict[int, int]()
        self._newest = 0

    def slots_of(self, ids: Sequence[int]) -> np.ndarray:
        """−1 for an entry that was removed before it had one."""
        if max(ids, default=0) > self._newest:
            added = [
                e.id for route in routes_of(self._store.entries(self._newest), self._warn) for e in route
            ]
            self._slots |= {entry_id: slot for slot, entry_id in enumerate(added, len(self.ids))}
            self.ids, self._newest = np.append(self.ids, np.array(added, np.int64)), max(*ids, *added, 0)
        return np.array([self._slots.get(entry_id, -1) for entry_id in ids], np.int64)

    def ids_at(self, slots: np.ndarray) -> np.ndarray:
        return self.ids[slots[(slots >= 0) & (slots < len(self.ids))]]
