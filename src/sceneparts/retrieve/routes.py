"""The order in which an index's photos and frames were taken. It never depends on their ids."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from natsort import natsort_keygen, ns

from sceneparts.retrieve.store.sources import Entry

_natural = natsort_keygen(alg=ns.PATH | ns.IGNORECASE)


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
    return [_in_order(routes[name]) for name in sorted(routes, key=_natural)]


def _in_order(route: list[Entry]) -> list[Entry]:
    route.sort(key=lambda entry: (entry.source.given or 0, _natural(entry.image), entry.time or 0))
    times = [entry.taken for entry in route if entry.taken]
    if route[0].source.given or len(times) < len(route):
        return route
    if not all(time.tzinfo for time in times):  # Then only the cameras' own clocks compare.
        times = [time.replace(tzinfo=None) for time in times]
    return [route[place] for place in sorted(range(len(route)), key=times.__getitem__)]
