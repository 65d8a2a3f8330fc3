"""Limiting a search, or anything built on it, to the entries under some folders."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images.spelling import absolute
from sceneparts.retrieve.names import several
from sceneparts.retrieve.store.rows import Rows
from sceneparts.retrieve.store.sources import Entry, relative_to

Folders = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def ids_in_folders(store: Rows, inside: Folders, outside: Folders) -> np.ndarray | None:
    """The rising ids of the entries under any folder `inside` and none `outside`; None if none is given.

    The photos may be offline. A single photo or video counts as a folder that holds only itself.
    """
    wanted, barred = folder_paths(inside), folder_paths(outside)
    if not (wanted or barred):
        return None
    with store.reading():
        ids = {entry_id for folder in wanted for entry_id in _ids_under(store, folder, may_be_empty=False)}
        ids = ids if wanted else set(store.ids())
        ids -= {entry_id for folder in barred for entry_id in _ids_under(store, folder, may_be_empty=True)}
    if not ids and store.count():
        raise InputError(f"Those folders leave out every photo in {store.path}; check --in and --not-in.")
    return np.array(sorted(ids), np.int64)


def among(entries: Iterable[Entry], only: np.ndarray | None) -> list[Entry]:
    """Those with one of these ids, or all of them."""
    ids = None if only is None else set(only.tolist())
    return [entry for entry in entries if ids is None or entry.id in ids]


def folder_paths(folders: Folders) -> list[str]:
    given = several(folders)
    for folder in given:
        # An unset shell variable would otherwise name the whole current folder.
        if not isinstance(folder, str | os.PathLike) or not os.fspath(folder):
            raise InputError(f"Cannot use {folder!r} as a folder; give its path.")
    return [absolute(folder) for folder in given]


def _ids_under(store: Rows, path: str, may_be_empty: bool) -> Iterator[int]:
    sources = store.sources_like(path, relative_to(path, store.home)) or store.sources_under(path)
    if not sources and not (may_be_empty and Path(path).exists()):
        raise InputError(f"{store.path} holds no photo under {path}; check the path, or index that folder.")
    return (entry_id for source in sources for entry_id, _ in store.frames_of(source))
