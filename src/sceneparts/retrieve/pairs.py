"""Choosing the pairs of photos that a reconstruction should match, in COLMAP's and hloc's format."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import compress, filterfalse, islice
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError, UnreadablePhotoError
from sceneparts.images import Photo, as_photo
from sceneparts.images.kinds import PHOTO_SUFFIXES
from sceneparts.retrieve.folders import Folders, among, ids_in_folders
from sceneparts.retrieve.frame_files import frame_file, write_frames
from sceneparts.retrieve.frame_names import ByFrame
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.names import check_utf8, names_from_root
from sceneparts.retrieve.neighbours import EntryPositions, NeighbourGraph
from sceneparts.retrieve.queries import Images, Query, for_each_query, is_whole_video, query_name
from sceneparts.retrieve.ranking import Allowed
from sceneparts.retrieve.search import check_count
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.storage.reading import open_file
from sceneparts.storage.writing import check_replaceable, replacing
from sceneparts.text import name_some

_LONGEST_LINE = 2**14


def write_pairs(
    index: PlaceIndex,
    path: str | os.PathLike[str],
    queries: Images | None = None,
    top: int = 20,
    root: str | os.PathLike[str] | None = None,
    frames: str | os.PathLike[str] | None = None,
    *,
    inside: Folders = (),
    outside: Folders = (),
) -> int:
    """Pair each query, or else each indexed photo, with its `top` matches. Returns the number of pairs.

    Video frames are saved as photos in the folder `frames`. `inside` and `outside` limit the indexed photos
    to folders.
    """
    check_count("top", top, 1)
    file = Path(path)
    entries = among(index.entries(), ids_in_folders(index.store, inside, outside))
    photos = [] if queries is None else index.queries_in(queries)
    folder = Path(frames) if frames else None
    files = {entry.id: _file_of(entry, folder, file) for entry in entries}
    if folder:
        rates = {entry.image: entry.source.fps for entry in entries}
        photos = [
            p
            for q in photos
            for p in (write_frames(q, rates.get(query_name(q)), folder) if is_whole_video(q) else [q])
        ]
    names = _names_in(file, files.values(), photos, Path(root) if root else None)
    check_replaceable(file, "a list of pairs", partial(_holds_pairs, set(names.values())))
    if len(entries) < (1 if photos else 2):
        raise InputError(f"{index.path} holds too few photos to pair; index more.")

    seen: set[tuple[str, ...]] = set()
    with replacing(file) as scratch, scratch.open("w", encoding="utf-8", newline="\n") as lines:
        for query, match in (
            _query_pairs(index, photos, entries, files, top)
            if photos
            else _own_pairs(index, entries, files, top)
        ):
            pair = names[query], names[match]
            # hloc looks a query's matches up by the first column, so there a reversed pair is no repeat.
            if pair[0] != pair[1] and pair not in seen and (photos or pair[::-1] not in seen):
                seen.add(pair)
                lines.write(" ".join(pair) + "\n")
        named = {name for pair in seen for name in pair}
        if folder:
            _write_named(
                [e for e in entries if e.time is not None and names[files[e.id]] in named], files, folder
            )
    return len(seen)


def _file_of(entry: Entry, folder: Path | None, output: Path) -> str:
    if not entry.is_file or (entry.time is not None and folder is None):
        raise _no_photo(entry.image, output)
    if entry.time is None or folder is None:
        return entry.image
    if not entry.available:
        raise InputError(
            f"{entry.image} is offline or changed, so its frames cannot be saved; index it again."
        )
    return frame_file(folder, entry.image, entry.source.digest, entry.time)


def _write_named(entries: Sequence[Entry], files: Mapping[int, str], folder: Path) -> None:
    for video, fps in {entry.image: entry.source.fps for entry in entries}.items():
        # A cut video raises after its last good frame, and indexing has said so.
        with suppress(UnreadablePhotoError):
            write_frames(as_photo(video), fps, folder, (files[e.id] for e in entries if e.image == video))


def _no_photo(name: str, output: Path) -> InputError:
    return InputError(
        f"{output} can name only photo files, and {name} is not one; for video, give a --frames folder."
    )


def _holds_pairs(names: Collection[str], path: Path) -> bool:
    """Whether every line is two photos: any of `names`, or others with a photo's extension."""
    with open_file(path) as file:
        lines = iter(partial(file.readline, _LONGEST_LINE), b"")
        rows = (line.decode(errors="replace").rstrip("\r\n").split(" ") for line in lines)
        return all(
            len(row) == 2
            and all(name in names or Path(name).suffix.lower() in PHOTO_SUFFIXES for name in row)
            for row in rows
        )


def _names_in(
    file: Path, indexed: Iterable[str], photos: Sequence[Photo], root: Path | None
) -> dict[str, str]:
    """How `file` spells each photo's path. One that its format cannot hold is refused."""
    for photo in photos:
        if is_whole_video(photo) or not isinstance(photo.source, Path):
            raise _no_photo(photo.name, file)
    names = names_from_root([*indexed, *map(query_name, photos)], root)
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
    index: PlaceIndex, photos: list[Photo], entries: Sequence[Entry], images: Mapping[int, str], top: int
) -> Iterator[tuple[str, str]]:
    searcher, positions = index.searcher, EntryPositions(entries)
    listed, store = np.array(list(images)), index.store

    frames = {images[entry.id]: [entry.id] for entry in entries if entry.time is not None}

    def best(query: Query, run: Run) -> list[int] | None:
        views = searcher.describer.for_every_turn(query.photo)
        if searcher.describer.is_blank(views[0]):
            return None
        allowed, at = (
            Allowed([*query.own_entries, *frames.get(query.name, ())], listed),
            query.position(store, ByFrame()),
        )
        ranked = map(int, positions.rank(searcher, views, allowed, at, top, run).ids)
        return list(islice(filterfalse(searcher.is_blank, ranked), top))

    for query, ids in for_each_query(best, photos, store, index.run, "Pairing", portable=True):
        if ids is None:
            index.run.warn(
                f"{query.photo.name} shows too little to overlap with another photo, so it has no pairs."
            )
        elif isinstance(ids, list):
            yield from ((query.name, images[entry_id]) for entry_id in ids)


def _own_pairs(
    index: PlaceIndex, entries: Sequence[Entry], images: Mapping[int, str], top: int
) -> Iterator[tuple[str, str]]:
    blank = index.run.map(lambda entry: index.searcher.is_blank(entry.id), entries)
    if names := [entry.image for entry in compress(entries, blank)]:
        index.run.warn(
            f"Photos that show too little to overlap with another have no pairs: {name_some(names)}."
        )
    entries = [entry for entry, left_out in zip(entries, blank, strict=True) if not left_out]
    graph = NeighbourGraph(index.searcher, entries, top, index.run)
    return ((images[entries[row].id], images[entries[other].id]) for row, other in graph.connected_pairs())
