"""Which entries are correct for a query: from a file of pairs, from positions, or from folders."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images import Photo
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.names import Names, existing_file, report_names
from sceneparts.retrieve.queries import Query, query_name
from sceneparts.retrieve.search import check_metres
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.tables import read_table

DEFAULT_RADIUS = 25.0
_PAIR = {
    "query": ("query", "queries", "queryimage", "queryfile", "querypath"),
    "database": ("database", "db", "reference", "match", "databaseimage", "databasefile", "databasepath"),
}


@dataclass(frozen=True)
class Truth:
    """`correct` gives a query's entry ids, or None where nothing is known about the query."""

    kind: str
    correct: Callable[[Query], Sequence[int] | None]


def find_truth(
    index: PlaceIndex,
    queries: Sequence[Photo],
    pairs: Path | None,
    positions: Path | None,
    radius: float | None,
) -> Truth:
    """Use what is given. With nothing given, use folders if they are places, or else positions."""
    entries = list(index.entries())
    if not entries:
        raise InputError(f"{index.path} holds no photos; index some first.")
    names = [query_name(photo) for photo in queries]
    if pairs:
        if positions or radius is not None:
            raise InputError("Pairs and positions are two kinds of ground truth; give only one of them.")
        return _from_pairs(pairs, names, entries, index.run)
    if positions is None and radius is None:
        places = _grouped(entries, lambda entry: Path(entry.image).parent.name)
        if len(places) > 1 and any(Path(name).parent.name in places for name in names):
            return Truth("folders", lambda query: places.get(Path(query.name).parent.name, []))
    return _from_positions(index, queries, entries, positions, DEFAULT_RADIUS if radius is None else radius)


def _from_pairs(path: Path, queries: Sequence[str], entries: Sequence[Entry], run: Run) -> Truth:
    table = read_table(path, [_PAIR], "query,database")
    ids = _grouped(entries, lambda entry: entry.image)
    query_names, entry_names = Names(queries), Names(ids)
    correct: dict[str, list[int]] = defaultdict(list)
    unknown, unindexed = [], []
    for row, (query, match) in enumerate(zip(table.columns["query"], table.columns["database"], strict=True)):
        if not query:
            raise table.fault(row, "names no query; fill it in or delete the row")
        if (name := query_names.find(query, path)) is None:
            if not existing_file(query, path):  # A real photo is just not among this run's queries.
                unknown.append(query)
        elif match and (found := entry_names.find(match, path)):
            correct[name] += ids[found]
        elif match:
            unindexed.append(match)
    report_names(unknown, path, "match no query", run)
    report_names(unindexed, path, "match no indexed photo", run)
    if not correct:
        raise InputError(
            f"No row of {path} pairs one of these queries with an indexed photo; check its names."
        )
    return Truth("pairs", lambda query: correct.get(query.name, []))


def _from_positions(
    index: PlaceIndex, queries: Sequence[Photo], entries: Sequence[Entry], table: Path | None, radius: float
) -> Truth:
    check_metres(radius)
    listed = index.positions_in(table, queries)
    placed = [(entry.id, at) for entry in entries if (at := listed.get(entry.image) or entry.position)]
    if not placed:
        raise InputError(
            "There is no ground truth; give --truth or --positions, "
            "or keep each place's photos in a folder of one name."
        )
    if len(placed) < len(entries):
        index.run.warn(
            f"{len(entries) - len(placed)} indexed photos have no position, so they count as wrong."
        )
    ids, points = np.array([i for i, _ in placed]), np.array([at.xy for _, at in placed])
    geographic = np.array([at.geographic for _, at in placed])

    def correct(query: Query) -> list[int] | None:
        position = query.position(index.store, listed)
        if position is None or not (alike := geographic == position.geographic).any():
            return None
        return list(ids[alike][position.metres_to(points[alike]) <= radius].tolist())

    return Truth(f"positions within {radius:g} m", correct)


def _grouped(entries: Sequence[Entry], key: Callable[[Entry], str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry.id)
    return dict(groups)
