"""Choosing the pairs of photos that a reconstruction should match, in COLMAP's and hloc's format."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError, UnreadablePhotoError
from sceneparts.images import Photo, as_photo
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.names import check_utf8, names_from_root
from sceneparts.retrieve.neighbours import Neighbours, connected_pairs
from sceneparts.retrieve.queries import Images, Query, is_whole_video, query_name
from sceneparts.retrieve.search import check_count
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.storage import check_writable, is_text, replacing

_RUNNERS_UP = 100


def write_pairs(
    index: PlaceIndex,
    path: str | os.PathLike[str],
    queries: Images | None = None,
    top: int = 20,
    root: str | os.PathLike[str] | None = None,
) -> int:
    """Pair each query, or else each indexed photo, with its `top` matches. Returns the number of pairs."""
    check_count("top", top, 1)
    _check_destination(file := Path(path))
    entries, photos = list(index.entries()), [] if queries is None else index.queries_in(queries)
    names = _names_in(file, entries, photos, Path(root) if root else None)
    if len(entries) < (1 if photos else 2):
        raise InputError(f"{index.path} holds too few photos to pair; index more.")

    seen: set[frozenset[str]] = set()
    with replacing(file) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as lines:
        for query, match in (
            _query_pairs(index, photos, entries, top) if photos else _own_pairs(index, entries, top)
        ):
            if len(pair := frozenset((names[query], names[match]))) == 2 and pair not in seen:
                seen.add(pair)
                lines.write(f"{names[query]} {names[match]}\n")
    return len(seen)


def _check_destination(file: Path) -> None:
    check_writable(file)
    if file.is_file() and not is_text(file):
        raise InputError(
            f"{file} is a photo, an index or other data that the pairs would replace; choose another name."
        )


def _names_in(
    file: Path, entries: Sequence[Entry], photos: Sequence[Photo], root: Path | None
) -> dict[str, str]:
    """How `file` spells each photo's path. One that its format cannot hold is refused."""
    unnameable = [entry.image for entry in entries if entry.time is not None or not entry.is_file]
    unnameable += [
        photo.name for photo in photos if is_whole_video(photo) or not isinstance(photo.source, Path)
    ]
    if unnameable:
        raise InputError(
            f"{file} can name only photo files, and {unnameable[0]} is not one; save its frames as photos."
        )
    names = names_from_root([*(entry.image for entry in entries), *map(query_name, photos)], root)
    for name in names.values():
        check_utf8(name, file)
        # Both readers split lines at white space, and COLMAP skips one that starts with #.
        if name.split() != [name] or name.startswith("#"):
            raise InputError(
                f"{file} cannot hold the name {name!r}, for its white space or leading #; "
                "rename it and index again."
            )
    return names


def _query_pairs(
    index: PlaceIndex, photos: list[Photo], entries: Sequence[Entry], top: int
) -> Iterator[tuple[str, str]]:
    searcher, images = index.searcher, {entry.id: entry.image for entry in entries}
    snapshot = searcher.summaries.current()
    listed = np.isin(snapshot.ids, list(images))

    def best(query: Query, run: Run) -> list[int]:
        allowed = listed & ~np.isin(snapshot.ids, query.own_entries)
        return list(
            searcher.rank(searcher.describer.for_every_turn(query.photo), snapshot, allowed, run).ids[:top]
        )

    for query, ids in searcher.each(best, photos, index.run, "Pairing"):
        if isinstance(ids, list):
            yield from ((query.name, images[entry_id]) for entry_id in ids)


def _own_pairs(index: PlaceIndex, entries: Sequence[Entry], top: int) -> Iterator[tuple[str, str]]:
    searcher, ids = index.searcher, np.array([entry.id for entry in entries])
    snapshot = searcher.summaries.current()
    listed, offline = np.isin(snapshot.ids, ids), set()

    def neighbours(row: int, barred: Sequence[int]) -> Neighbours:
        entry = entries[row]
        try:
            views = searcher.describer.for_every_turn(as_photo(entry.image))
        except UnreadablePhotoError:
            offline.add(entry.image)
            views = [view] if (view := searcher.stored_description(entry.id)) else []
        allowed = listed & ~np.isin(snapshot.ids, ids[list(barred)]) & bool(views)
        ranking, kept = searcher.rank(views, snapshot, allowed, Run(1)), slice(top + _RUNNERS_UP)
        rows = np.searchsorted(ids, ranking.ids[kept])
        return rows.astype(np.int32), ranking.scores[kept].astype(np.float32)

    found = index.run.map(lambda row: neighbours(row, [row]), range(len(entries)), "Pairing")
    for row, other in connected_pairs(found, top, neighbours, index.run):
        yield entries[row].image, entries[other].image
    if offline:
        index.run.warn(
            f"{len(offline)} photos, such as {min(offline)}, could not be read, so they were paired from the "
            "index alone, which misses quarter turns."
        )
