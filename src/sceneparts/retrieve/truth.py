"""Which entries are correct for a query: from a file of pairs, from positions, or from folders."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images import Photo
from sceneparts.images.spelling import Names, existing_file, report_names
from sceneparts.images.tracks import PositionSource
from sceneparts.retrieve.frame_names import ByFrame, frame_name, split_frame
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.queries import Query, is_whole_video, query_name
from sceneparts.retrieve.search import check_metres
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.tables import read_table

DEFAULT_RADIUS = 25.0
_NAME_FRAMES = "name each frame by its time, as in clip.mp4#t=1.5"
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
    positions: PositionSource | None,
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
        return _from_pairs(pairs, queries, entries, index.run)
    if positions is None and radius is None:
        places = _grouped(entries, lambda entry: Path(entry.image).parent.name)
        if len(places) > 1 and any(Path(name).parent.name in places for name in names):
            return Truth("folders", lambda query: places.get(Path(query.name).parent.name, []))
    return _from_positions(index, queries, entries, positions, DEFAULT_RADIUS if radius is None else radius)


def _from_pairs(path: Path, queries: Sequence[Photo], entries: Sequence[Entry], run: Run) -> Truth:
    table, ids = read_table(path, [_PAIR], "query,database"), ByFrame[int]()
    for entry in entries:
        ids.setdefault(entry.image, entry.time, entry.id)
    rates = {entry.image: entry.source.fps for entry in entries if entry.time is not None}
    videos = rates.keys() | {query_name(photo) for photo in queries if is_whole_video(photo)}
    asked, matched = ([split_frame(text) for text in table.columns[side]] for side in _PAIR)
    query_names = Names(map(query_name, queries)).find_all((text for text, _ in asked), path)
    entry_names = Names(ids.names).find_all((text for text, _ in matched if text), path)
    correct, unknown, unindexed = ByFrame[list[int]](), [], []
    for row, ((query, time), (match, shown)) in enumerate(zip(asked, matched, strict=True)):
        if not query:
            raise table.fault(row, "names no query; fill it in or delete the row")
        name, found = query_names[query], entry_names.get(match)
        if (name in videos and time is None) or (found in videos and shown is None):
            raise table.fault(row, f"names a whole video; {_NAME_FRAMES}")
        if name is None:
            unknown.append(query)
        elif entry_id := found and ids.at(found, shown, rates.get(found)):
            correct.setdefault(name, time, []).append(entry_id)
        elif match:
            unindexed.append(frame_name(match, shown))
    # A real photo is just not among this run's queries.
    unknown = [query for query in dict.fromkeys(unknown) if not existing_file(query, path)]
    report_names(unknown, path, "match no query", run)
    report_names(unindexed, path, "match no indexed photo", run)
    if not correct.names:
        raise InputError(
            f"No row of {path} pairs one of these queries with an indexed photo; check its names."
        )
    return Truth("pairs", lambda query: correct.at(query.name, query.photo.time, query.fps) or [])


def _from_positions(
    index: PlaceIndex,
    queries: Sequence[Photo],
    entries: Sequence[Entry],
    table: PositionSource | None,
    radius: float,
) -> Truth:
    check_metres(radius)
    listed = index.positions_in(table, queries)
    positions = [listed.at(e.image, e.time, e.source.fps) or e.position for e in entries]
    placed = [(entry.id, at) for entry, at in zip(entries, positions, strict=True) if at]
    by_video = defaultdict(list)
    for entry, at in zip(entries, positions, strict=True):
        if entry.time is not None and at and listed.frame(entry.image, entry.time, entry.source.fps) is None:
            by_video[entry.image].append(at)
    if whole := [name for name, frames in by_video.items() if len(frames) > len(set(frames)) == 1]:
        raise _one_position(whole[0])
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
        if (
            position
            and query.video
            and not query.own_entries
            and listed.at(query.name, query.photo.time, query.fps) is listed.whole(query.name)
        ):
            raise _one_position(query.name)
        if position is None or not (alike := geographic == position.geographic).any():
            return None
        return list(ids[alike][position.metres_to(points[alike]) <= radius].tolist())

    return Truth(f"positions within {radius:g} m", correct)


def _one_position(video: str) -> InputError:
    return InputError(
        f"{video} has one position for all its frames, which would make them all correct; "
        f"in --positions, {_NAME_FRAMES}."
    )


def _grouped(entries: Sequence[Entry], key: Callable[[Entry], str]) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for entry in entries:
        groups[key(entry)].append(entry.id)
    return dict(groups)
