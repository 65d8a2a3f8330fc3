"""One graph over an index: each entry's best matches among the others."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from sceneparts.images import try_photo
from sceneparts.images.positions import Position
from sceneparts.matching.verify.evidence import AT_CHANCE
from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.ranking import Allowed, Focus, Ranking
from sceneparts.retrieve.search import Searcher
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run

_RUNNERS_UP = 100
_SCOUTS = 16
# A point needs three views before a group of cameras can join another, so one pair is too few.
_BRIDGES = 6
_FAR_METRES, _FAR_TIMES = 1000, 10  # The second is of the distance to the last of the nearest.

Neighbours = tuple[np.ndarray, np.ndarray]
"""Rows of other entries, best first, and their scores."""


class EntryPositions:
    """Lets positions help to find overlapping photos, where there are any."""

    def __init__(self, entries: Sequence[Entry]) -> None:
        self._by_units = {
            geographic: np.reshape(
                [
                    (e.id, *e.position.xy)
                    for e in entries
                    if e.position and e.position.geographic == geographic
                ],
                (-1, 3),
            )
            for geographic in (False, True)
        }

    def rank(
        self,
        searcher: Searcher,
        views: Sequence[PlaceDescription],
        among: Allowed,
        at: Position | None,
        top: int,
        run: Run,
    ) -> Ranking:
        """Photos that match come first, then the nearest. A look-alike that is far away comes last."""
        placed = self._by_units[at.geographic] if at else np.zeros((0, 3))
        placed = placed[among.among(placed[:, 0])]
        if not (at and len(placed)):
            return searcher.rank(views, among, run)
        metres, ids = at.metres_to(placed[:, 1:]), placed[:, 0].astype(np.int64)
        order = np.argsort(metres, kind="stable")[:top]
        # Photos that share one position, as a video's frames may, are no nearer than each other.
        nearest = ids[order] if (metres <= metres[order[-1]]).sum() <= 2 * top else ids[:0]
        far = ids[metres > max(_FAR_METRES, _FAR_TIMES * metres[order[-1]])]
        ranking = searcher.rank(views, among, run, Focus(searcher.describer.options.verification, nearest))
        matching = [i for i in ranking.ids[: 2 * top].tolist() if (ranking.verdict(i)[0] or 0) >= AT_CHANCE]
        tiers = [np.isin(ranking.ids, chosen) for chosen in (far, matching, nearest)]
        order = np.argsort(np.select(tiers, [3, 0, 1], 2), kind="stable")
        return Ranking(ranking.ids[order], np.minimum.accumulate(ranking.scores[order]))


class NeighbourGraph:
    """`neighbours` holds the `top` best and some runners-up for each row of `entries`, which rise by id."""

    def __init__(self, searcher: Searcher, entries: Sequence[Entry], top: int, run: Run) -> None:
        self._searcher, self._entries, self._top, self._run = searcher, entries, top, run
        self._ids, self._offline = np.array([entry.id for entry in entries]), set[str]()
        self._positions = EntryPositions(entries)
        self.neighbours = self._searched(lambda row: self._search(row, [row]), range(len(entries)), "Pairing")
        if self._offline:
            run.warn(
                f"{len(self._offline)} photos, such as {min(self._offline)}, are offline or changed, "
                "so they were paired from the index alone, which misses other angles."
            )

    def connected_pairs(self) -> Iterator[tuple[int, int]]:
        """Each row's `top` neighbours, then the best pairs out of each group until there is one (Borůvka)."""
        from scipy.cluster.hierarchy import DisjointSet

        found, groups = self.neighbours, DisjointSet(range(len(self.neighbours)))
        pairs = [(row, int(other)) for row, (others, _) in enumerate(found) for other in others[: self._top]]
        while pairs:
            for pair in pairs:
                groups.merge(*pair)
                yield pair
            group_of, pairs = np.array([groups[row] for row in range(len(found))]), []
            for members in sorted(map(sorted, groups.subsets()), key=lambda rows: (len(rows), rows[0]))[:-1]:
                bridges = _best_outward(members, [found[row] for row in members], group_of)
                if not bridges:  # Its runners-up all lie within it.
                    scouts = members[:: -(-len(members) // _SCOUTS)]
                    further = self._searched(partial(self._search, barred=members), scouts)
                    bridges = _best_outward(scouts, further, group_of)
                pairs += bridges

    def _searched(
        self, search: Callable[[int], tuple[Neighbours, bool]], rows: Sequence[int], stage: str = ""
    ) -> list[Neighbours]:
        found = list(self._run.stream(search, rows, stage, portable=True))
        self._offline |= {
            self._entries[row].image for row, (_, seen) in zip(rows, found, strict=True) if not seen
        }
        return [neighbours for neighbours, _ in found]

    def _search(self, row: int, barred: list[int]) -> tuple[Neighbours, bool]:
        """Its neighbours, and whether its photo could be read."""
        entry, searcher, kept = self._entries[row], self._searcher, slice(self._top + _RUNNERS_UP)
        views = try_photo(searcher.describer.for_every_turn, photo) if (photo := entry.photo) else None
        seen = isinstance(views, list)
        if not isinstance(views, list):
            views = [view] if (view := searcher.stored_description(entry.id)) else []
        allowed = Allowed(self._ids[barred], self._ids)
        ranking = self._positions.rank(searcher, views, allowed, entry.position, self._top, Run(1))
        rows = np.searchsorted(self._ids, ranking.ids[kept])
        return (rows.astype(np.int32), ranking.scores[kept].astype(np.float32)), seen


def _best_outward(
    rows: Sequence[int], found: Sequence[Neighbours], group_of: np.ndarray
) -> list[tuple[int, int]]:
    links = [
        (-scores[place], row, int(others[place]))
        for row, (others, scores) in zip(rows, found, strict=True)
        for place in np.flatnonzero(group_of[others] != group_of[row])[:_BRIDGES]
    ]
    return [(row, other) for _, row, other in sorted(links)[:_BRIDGES]]
