"""Photos' names: as users give them in tables and arguments, and as other tools want them."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.images.positions import Position, read_positions
from sceneparts.retrieve.frame_names import ByFrame, frame_name, split_frame
from sceneparts.retrieve.store.sources import Source, absolute, is_under, relative_to, unnamed
from sceneparts.retrieve.store.writing import Store
from sceneparts.runtime.execution import Run
from sceneparts.text import folded, name_some


class Names:
    """Absolute paths and keys, to be found however a table spells them."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = dict.fromkeys(names)

    def find_all(self, texts: Iterable[str], table: Path) -> dict[str, str | None]:
        """Each is a key; a path from the table's folder or the current one; or the end of just one path.

        Where the table's other names from that folder are paths, so is this one, even if its photo is gone.
        """
        found = {text: self._exactly(text, table) for text in dict.fromkeys(texts)}
        holding = {_folded_parts(name)[:-1] for name in self._names}
        paths = {
            _folded_parts(text)[:-1]
            for text, name in found.items()
            if name != text and (name or existing_file(text, table))
        }
        for text in [text for text, name in found.items() if name is None]:
            spelt = [_folded_parts(path) for path in spelt_paths(text, table)]
            is_path = _folded_parts(text)[:-1] in paths or (len(spelt) > 0 and spelt[0][:-1] in holding)
            found[text] = self._by_ending(text, table, spelt if is_path else None)
        return found

    def _exactly(self, text: str, table: Path) -> str | None:
        if text in self._names:
            return text
        for path in spelt_paths(text, table):
            if found := path if path in self._names else self._by_real_path.get(os.path.realpath(path)):
                return found
        return None

    def _by_ending(self, text: str, table: Path, only: Collection[tuple[str, ...]] | None) -> str | None:
        ending = _folded_parts(text)
        named = self._by_file_name.get(ending[-1], [])
        fits = [name for name, parts in named if (parts in only if only else parts[-len(ending) :] == ending)]
        if len(fits) > 1:
            raise InputError(
                f"{text} in {table} could be {fits[0]} or {fits[1]}; give its path from the table's folder."
            )
        return fits[0] if fits else None

    def through_links(self, path: str) -> list[str]:
        """The names that lead to this file, or into this folder, once links are followed."""
        real = os.path.realpath(path)
        return [
            name for target, name in self._by_real_path.items() if target == real or is_under(target, real)
        ]

    @cached_property
    def _by_real_path(self) -> dict[str, str]:
        return {os.path.realpath(name): name for name in self._names if Path(name).is_absolute()}

    @cached_property
    def _by_file_name(self) -> dict[str, list[tuple[str, tuple[str, ...]]]]:
        grouped = defaultdict(list)
        for name in self._names:
            parts = _folded_parts(name)
            grouped[parts[-1]].append((name, parts))
        return grouped


def spelt_paths(text: str, table: Path) -> list[str]:
    if "\0" in text:
        return []
    spellings = dict.fromkeys([text, text.replace("\\", "/")])
    return [absolute(folder / spelling) for folder in (table.parent, Path()) for spelling in spellings]


def existing_file(text: str, table: Path) -> str | None:
    return next(filter(os.path.isfile, spelt_paths(text, table)), None)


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


def report_names(names: Sequence[str], table: Path, problem: str, run: Run) -> None:
    if distinct := list(dict.fromkeys(names)):
        run.warn(f"Names in {table} that {problem} were left out: {name_some(distinct)}.")


def _folded_parts(name: str) -> tuple[str, ...]:
    parts = folded(name).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".")) or ("",)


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
