"""Photos' names: as users give them in tables and arguments, and as other tools want them."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sceneparts.errors import InputError
from sceneparts.images.positions import Position, read_positions
from sceneparts.images.spelling import Names, absolute, existing_file, is_under, report_names
from sceneparts.retrieve.frame_names import ByFrame, frame_name, split_frame
from sceneparts.retrieve.store.sources import Source, relative_to, unnamed
from sceneparts.retrieve.store.writing import Store
from sceneparts.runtime.execution import Run


def several(items: Any) -> list[Any]:
    """An argument that takes several names, as a list, even if it was given just one."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def listed_positions(table: Path, names: Names, run: Run) -> ByFrame[Position]:
    """A table's positions, with those of files outside `names`, which may be queries later."""
    rows, positions, unknown = (
        [(*split_frame(text), at) for text, at in read_positions(table)],
        ByFrame[Position](),
        [],
    )
    found = names.find_all((text for text, _, _ in rows), table)
    for text, time, position in rows:
        if (name := found[text] or existing_file(text, table)) is None:
            unknown.append(text)
        elif positions.setdefault(name, time, position) != position:
            raise InputError(f"{table} gives two positions for {frame_name(name, time)}; keep only one.")
    if not any(found.values()):
        raise InputError(f"No name in {table} matches these photos; give paths from the table's folder.")
    report_names(unknown, table, "match no photo", run)
    return positions


def sources_named(store: Store, images: Iterable[str | os.PathLike[str]]) -> list[Source]:
    """The sources of these keys, files and folders, whether or not they still exist. Each must have one."""
    named = defaultdict(list)
    for source in store.sources():
        for name in source.places(store.home) or [source.name or unnamed(store.frames_of(source)[0][0])]:
            named[name].append(source)
    spellings, chosen = Names(named), []
    for given in images:
        image = os.fsdecode(given) if isinstance(given, str | os.PathLike) else ""
        if not image:  # An unset shell variable would otherwise name the whole current folder.
            raise InputError(
                f"Cannot remove {given!r}; give a path or a key as text, such as a match's image."
            )
        path = absolute(image)
        names = [name for name in (image, path) if name in named]
        names = names or [name for name in named if is_under(name, path)] or spellings.through_links(path)
        if not names:
            raise InputError(f"{image} is not in {store.path}, so nothing was removed; check the name.")
        chosen += [source for name in names for source in named[name]]
    return chosen


def names_from_root(paths: Iterable[str], root: Path | None) -> dict[str, str]:
    """Each absolute path as seen from `root`, with forward slashes. The default is their common folder."""
    paths = list(paths)
    if not paths:
        return {}
    try:
        folder = absolute(root) if root else os.path.commonpath([Path(path).parent for path in paths])
    except ValueError as error:
        raise InputError("The photos are on different drives; gather them under one folder.") from error
    return {path: _from_root(path, folder) for path in paths}


def check_utf8(name: str, file: Path) -> None:
    try:
        name.encode()
    except UnicodeEncodeError:
        raise InputError(
            f"{file} cannot hold the name {name}, which is not valid UTF-8; rename it and index again."
        ) from None


def _from_root(path: str, root: str) -> str:
    real = str(Path(path).parent.resolve() / Path(path).name), os.path.realpath(root)
    for name, folder in ((path, root), real):
        if is_under(name, folder):
            return relative_to(name, Path(folder))
    raise InputError(f"{path} is not under {root}; give a --root that holds every photo.")
