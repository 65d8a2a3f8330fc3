"""Gathering the copies of each shot, with the best one first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import compress, product

import numpy as np

from sceneparts.matching.copies.deciding import Copy, Decoded, as_copy
from sceneparts.matching.copies.decoding import CodeDecoder
from sceneparts.matching.shortlist.ranker import Ranker
from sceneparts.retrieve.groups.collection import Collection
from sceneparts.retrieve.groups.layouts import fit_by_view
from sceneparts.retrieve.groups.memory import Memory, Pair, PairValues, Values
from sceneparts.retrieve.groups.nearest import Nearest
from sceneparts.retrieve.ranking import EntryRanker
from sceneparts.retrieve.store.rows import Rows
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run

_BY_LAYOUT, _BY_SUMMARY = 3, 2
_ALIKE_LAYOUT, _POSSIBLE_LAYOUT = 0.84, 0.5  # The second suffices if the summaries are of one view.
_VIEW_SLACK, _MOST_VIEWS = 0.04, 2  # A corridor's layout is nearly its mirror's.
_WHOLE, _WITNESSES, _BYTES_POWER = 0.985, 32, 0.08
_ZONE_SECONDS, _MOST_ZONES = 900, 56


def gather_copies(
    collection: Collection,
    summaries: Nearest,
    layouts: Nearest,
    searcher: EntryRanker,
    memory: Memory,
    run: Run,
) -> list[list[int]]:
    """The rows of each shot, best copy first. Most shots have one."""
    shots, one_view = _Shots(collection, searcher.describer.ranker), searcher.describer.ranker.one_view[0]

    def suspects(members: Sequence[int]) -> Iterator[Pair]:
        row, others = (
            members[0],
            [*layouts.outside(members, _BY_LAYOUT), *summaries.outside(members, _BY_SUMMARY)],
        )
        needed = np.where(summaries.between(row, others) >= one_view, _POSSIBLE_LAYOUT, _ALIKE_LAYOUT)
        for other in compress(others, layouts.between(row, others) >= needed):
            if shots.may_join(row, other):
                yield min(row, other), max(row, other)

    assert searcher.describer.decoder
    measure = partial(_compared, searcher.store, searcher.describer.decoder)
    found = PairValues("Comparing copies", measure, collection, memory)
    # Each shot that has just gained a copy looks for more, from its best one.
    growing = [[row] for row in range(len(collection))]
    while growing:
        pairs = sorted({pair for members in growing for pair in suspects(members)})
        found.take(pairs, run)
        copies = [(Copy(*found[pair]), pair) for pair in pairs if any(found[pair])]
        copies.sort(key=lambda link: (link[0].share != 1, link))
        growing = shots.best_first([pair[0] for copy, pair in copies if shots.join(*pair, copy.share)])
    found.save()
    return shots.best_first(range(len(collection)))


def better_copy(entry: Entry) -> tuple:
    """Sorts exact copies: one with a position, and then the name that has had no "copy" added."""
    return entry.position is None, len(entry.image), entry.image


class _Shots:
    """Rows that are known to be copies of each other."""

    def __init__(self, collection: Collection, ranker: Ranker) -> None:
        from scipy.cluster.hierarchy import DisjointSet

        self._collection, self._ranker, self._sets = collection, ranker, DisjointSet(range(len(collection)))
        self._shares = np.ones(len(collection))  # Of each row's shot, how much the row holds.
        self._moments = [_moments(same[0]) for same in collection.entries]

    def may_join(self, row: int, other: int) -> bool:
        """Not if they were taken at different times, however little a fixed camera's view has changed."""
        ours, theirs = self._moments[self._sets[row]], self._moments[self._sets[other]]
        return not any(_differ(*both) for both in product(ours, theirs))

    def join(self, row: int, other: int, share: float) -> bool:
        """Make one shot of two, if it can be. A crop has one original, even if it fits another shot."""
        if (share, self._shares[other]) > (1, self._shares[row]):
            row, other, share = other, row, 1 / share
        if self._sets.connected(row, other) or self._shares[row] < 1 or not self.may_join(row, other):
            return False
        if (factor := share * self._shares[other]) < 1:
            self._shares[list(self._sets.subset(row))] *= factor
        moments = self._moments[self._sets[row]] | self._moments[self._sets[other]]
        self._sets.merge(row, other)
        self._moments[self._sets[row]] = moments
        return True

    def best_first(self, rows: Iterable[int]) -> list[list[int]]:
        """The shots that hold these rows."""
        return [
            self._ranked(sorted(self._sets.subset(root))) for root in sorted({self._sets[r] for r in rows})
        ]

    def _ranked(self, rows: list[int]) -> list[int]:
        """Uncropped, then largest, then with its metadata. An original is more like its edits than they are
        like each other, and less compressed."""
        if len(rows) == 1:
            return rows
        summaries = self._collection.summaries[rows]
        likeness = self._ranker.likeness(summaries, summaries[:_WITNESSES]).astype(float)
        np.fill_diagonal(likeness[:_WITNESSES], np.nan)
        typical = dict(zip(rows, np.nanmean(likeness, axis=1) + 1e-9, strict=True))

        def merit(row: int) -> tuple:
            entry = self._collection.entries[row][0]
            facts = (
                self._shares[row] >= _WHOLE,
                math.prod(entry.size),
                bool(entry.position),
                bool(entry.taken),
            )
            return *facts, typical[row] * max(entry.source.size, 1) ** _BYTES_POWER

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


def _compared(store: Rows, decoder: CodeDecoder, first: int, others: Sequence[int]) -> list[Values]:
    """The `Copy` that each of the others is, or zeros."""
    stored = store.codes([first, *others])
    photos = {
        i: Decoded(stored[i], math.prod(entry.size), entry.source.size, decoder)
        for i in stored
        if (entry := store.entry(i))
    }
    layouts = {i: decoder.layout(local) for i, local in stored.items()}

    def compare(other: int) -> Copy | None:
        fits = fit_by_view(layouts[first], layouts[other])
        fits[0] += _VIEW_SLACK  # Most copies are upright.
        views = np.argsort(-fits, kind="stable")[:_MOST_VIEWS]
        return as_copy(
            photos[first], photos[other], views[fits[views] >= fits.max() - 2 * _VIEW_SLACK].tolist()
        )

    return [(compare(other) if {first, other} <= photos.keys() else None) or (0.0, 0.0) for other in others]
