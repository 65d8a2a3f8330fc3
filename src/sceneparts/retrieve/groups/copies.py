"""Gathering the copies of each shot, with the best one first."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import product

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from sceneparts.matching.copies.deciding import Copy, Decoded, as_copy
from sceneparts.matching.copies.decoding import LAYOUT_LENGTH, LAYOUT_SIDE, CodeDecoder
from sceneparts.matching.copies.views import DIRECTIONS, VIEWS, grid_in_view
from sceneparts.retrieve.groups.collection import Collection
from sceneparts.retrieve.groups.memory import Memory, Pair, PairValues
from sceneparts.retrieve.groups.nearest import Nearest, find_nearest
from sceneparts.retrieve.ranking import EntryRanker
from sceneparts.retrieve.store.rows import Rows
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run

_LISTED, _BY_LAYOUT, _BY_SUMMARY = 12, 3, 2
_ALIKE_LAYOUT, _POSSIBLE_LAYOUT = 0.84, 0.5  # The second suffices if the summaries are of one view.
_VIEW_SLACK, _MOST_VIEWS = 0.04, 2  # A corridor's layout is nearly its mirror's.
_WHOLE_AREA, _CENTRAL = 0.985, 0.7
_ZONE_SECONDS, _MOST_ZONES = 900, 56


def gather_copies(
    collection: Collection, summaries: Nearest, ranker: EntryRanker, memory: Memory, run: Run
) -> list[list[int]]:
    """The rows of each shot, best copy first. Most shots have one."""
    if (decoder := ranker.describer.decoder) is None:
        return [[row] for row in range(len(collection))]
    grids = _layouts(collection, ranker.store, decoder, memory, run)
    layouts = find_nearest("Comparing layouts", grids, _in_best_view, _LISTED, collection, memory, run)
    shots = _Shots(collection)

    def suspects(members: Sequence[int]) -> Iterator[Pair]:
        row, one_view = members[0], ranker.describer.ranker.one_view[0]
        others = [*layouts.outside(members, _BY_LAYOUT), *summaries.outside(members, _BY_SUMMARY)]
        by_layout = _in_best_view(grids[[row]], grids[others])[0]
        by_summary = summaries.compare(collection.summaries[[row]], collection.summaries[others])[0]
        for other, layout, summary in zip(others, by_layout, by_summary, strict=True):
            alike = layout >= (_POSSIBLE_LAYOUT if summary >= one_view else _ALIKE_LAYOUT)
            if alike and shots.may_join(row, other):
                yield min(row, other), max(row, other)

    with PairValues(
        "Comparing copies", partial(_compared, ranker.store, decoder), collection, memory
    ) as found:
        # Each shot that has just gained a copy looks for more, from its best one.
        growing = [[row] for row in range(len(collection))] * (len(collection) > 1)
        while growing:
            pairs, wanted = (
                sorted({pair for members in growing for pair in suspects(members)}),
                defaultdict(list),
            )
            for row, other in pairs:
                wanted[row].append(other)
            found.take(wanted, run)
            copies = sorted((Copy(*found[pair]), pair) for pair in pairs if any(found[pair]))
            growing = shots.best_first([pair[0] for copy, pair in copies if shots.join(pair, *copy)])
    return shots.best_first(range(len(collection)))


def better_copy(entry: Entry) -> tuple:
    """Sorts exact copies: one with a position, and then the name that has had no "copy" added."""
    return entry.position is None, len(entry.image), entry.image


class _Shots:
    """Rows that are known to be copies of each other."""

    def __init__(self, collection: Collection) -> None:
        self._entries, self._sets = collection.entries, DisjointSet(range(len(collection)))
        self._links: dict[int, dict[int, tuple[float, float]]] = defaultdict(dict)
        self._moments = {row: _moments(same[0]) for row, same in enumerate(collection.entries)}

    def may_join(self, row: int, other: int) -> bool:
        """Not if they were taken at different times, however little a fixed camera's view has changed."""
        ours, theirs = self._moments[self._sets[row]], self._moments[self._sets[other]]
        return not any(_differ(*both) for both in product(ours, theirs))

    def join(self, pair: Pair, difference: float, area: float) -> bool:
        """Note a link, and return whether it made one shot of two."""
        (row, other), new = pair, not self._sets.connected(*pair)
        if new and not self.may_join(*pair):
            return False
        self._links[row][other], self._links[other][row] = (difference, 1 / area), (difference, area)
        moments = self._moments[self._sets[row]] | self._moments[self._sets[other]]
        self._sets.merge(*pair)
        self._moments[self._sets[row]] = moments
        return new

    def best_first(self, rows: Iterable[int]) -> list[list[int]]:
        """The shots that hold these rows."""
        return [
            self._ranked(sorted(self._sets.subset(root))) for root in sorted({self._sets[r] for r in rows})
        ]

    def _ranked(self, rows: list[int]) -> list[int]:
        """Uncropped, largest, with its metadata, like the most others, and least compressed."""
        areas, reached = {rows[0]: 1.0}, rows[:1]
        for row in reached:
            for other, (_, area) in sorted(self._links.get(row, {}).items()):
                if other not in areas:
                    areas[other] = areas[row] * area
                    reached.append(other)
        support = {row: sum((1 - d) ** 4 for d, _ in self._links.get(row, {}).values()) for row in rows}
        whole, central = _WHOLE_AREA * max(areas.values()), _CENTRAL * max(support.values())

        def merit(row: int) -> tuple:
            entry = self._entries[row][0]
            facts = areas[row] >= whole, math.prod(entry.size), bool(entry.position), bool(entry.taken)
            return *facts, support[row] >= central, entry.source.size

        return sorted(rows, key=merit, reverse=True)


def _moments(entry: Entry) -> set[datetime | tuple[bytes, float]]:
    if entry.time is not None:
        return {(entry.source.digest, entry.time)}
    return {entry.taken} if entry.taken else set()


def _differ(first: datetime | tuple[bytes, float], second: datetime | tuple[bytes, float]) -> bool:
    """A copy may have lost its time's zone or its fraction of a second."""
    if isinstance(first, tuple) or isinstance(second, tuple):
        return isinstance(first, tuple) and isinstance(second, tuple) and first[0] == second[0]
    if not (first.microsecond and second.microsecond):
        first, second = first.replace(microsecond=0), second.replace(microsecond=0)
    if bool(first.tzinfo) == bool(second.tzinfo):
        return first != second
    zones, rest = divmod(
        (first.replace(tzinfo=None) - second.replace(tzinfo=None)).total_seconds(), _ZONE_SECONDS
    )
    return bool(rest) or abs(zones) > _MOST_ZONES


def _layouts(
    collection: Collection, store: Rows, decoder: CodeDecoder, memory: Memory, run: Run
) -> np.ndarray:
    stage = "Reading layouts"
    layouts = np.zeros((len(collection), LAYOUT_SIDE, LAYOUT_SIDE, DIRECTIONS), np.int8)
    missing = np.arange(len(collection))
    if earlier := memory.recall(stage):
        rows = collection.rows_of(earlier["keys"])
        layouts[rows[rows >= 0]], missing = earlier["layouts"][rows >= 0], np.setdiff1d(missing, rows)

    def read(row: int) -> None:
        for local in store.codes([collection.id_of(row)]).values():
            layouts[row] = decoder.layout(local)

    if run.map(read, missing.tolist(), stage):
        memory.keep(stage, {"keys": collection.keys, "layouts": layouts})
    return layouts


def _by_view(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """(views, ours, theirs): the dot products of layouts."""
    views = np.array([grid_in_view(ours, view) for view in range(VIEWS)], np.float32)
    flat = theirs.reshape(len(theirs), ours[0].size).astype(np.float32)
    return (views.reshape(-1, ours[0].size) @ flat.T).reshape(VIEWS, len(ours), len(theirs))


def _in_best_view(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    return _by_view(ours, theirs).max(axis=0) / np.float32(LAYOUT_LENGTH**2)


def _compared(store: Rows, decoder: CodeDecoder, first: int, others: Sequence[int]) -> list[Sequence[float]]:
    """The `Copy` that each of the others is, or zeros."""
    photos = {i: Decoded(local, decoder) for i, local in store.codes([first, *others]).items()}
    layouts = {i: decoder.layout(photo.local)[None] for i, photo in photos.items()}

    def compare(other: int) -> Sequence[float] | None:
        fits = _by_view(layouts[first], layouts[other]).ravel() / LAYOUT_LENGTH**2
        fits[0] += _VIEW_SLACK  # Most copies are upright.
        views = [
            v for v in np.argsort(-fits, kind="stable").tolist() if fits[v] >= fits.max() - 2 * _VIEW_SLACK
        ]
        return as_copy(photos[first], photos[other], views[:_MOST_VIEWS])

    return [(compare(other) if {first, other} <= photos.keys() else None) or (0.0, 0.0) for other in others]
