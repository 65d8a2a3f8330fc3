"""Choosing the pairs of photos that a reconstruction should match, in COLMAP's and hloc's format."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images import Photo
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.names import check_utf8, names_from_root
from sceneparts.retrieve.neighbours import NeighbourGraph
from sceneparts.retrieve.queries import Images, Query, for_each_query, is_whole_video, query_name
from sceneparts.retrieve.ranking import Allowed
from sceneparts.retrieve.search import check_count
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.storage import check_writable, is_text, replacing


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
    listed = np.array(list(images))

    def best(query: Query, run: Run) -> list[int]:
        views = searcher.describer.for_every_turn(query.photo)
        return list(searcher.rank(views, Allowed(query.own_entries, listed), run).ids[:top])

    for query, ids in for_each_query(best, photos, index.store, index.run, "Pairing"):
        if isinstance(ids, list):
            yield from ((query.name, images[entry_id]) for entry_id in ids)


def _own_pairs(index: PlaceIndex, entries: Sequence[Entry], top: int) -> Iterator[tuple[str, str]]:
    graph = NeighbourGraph(index.searcher, entries, top, index.run)
    return ((entries[row].image, entries[other].image) for row, other in graph.connected_pairs())
