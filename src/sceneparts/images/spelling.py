"""Finding the photo that a table means, however it spells the path."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.runtime.execution import Run
from sceneparts.text import folded, name_some

FILE_HEADERS = (
    "sourcefile",  # ExifTool's path, which it gives beside the bare file name.
    *("file", "filename", "path", "filepath", "image", "imagename", "imagepath", "photo", "name", "key"),
)


def absolute(path: str | os.PathLike[str]) -> str:
    """Links are not followed, so that a photo keeps the name that its owner gave it."""
    return os.path.abspath(path)  # noqa: PTH100


def is_under(name: str, folder: str) -> bool:
    return name.startswith(folder.rstrip(os.sep) + os.sep)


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


def report_names(names: Sequence[str], table: Path, problem: str, run: Run) -> None:
    if distinct := list(dict.fromkeys(names)):
        run.warn(f"Names in {table} that {problem} were left out: {name_some(distinct)}.")


def _folded_parts(name: str) -> tuple[str, ...]:
    parts = folded(name).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", ".")) or ("",)
