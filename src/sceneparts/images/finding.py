"""Finding photos in folders, and classes in folders of folders."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from sceneparts.errors import InputError

PHOTO_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".webp", ".avif", ".heic", ".heif", ".hif"}
    | {".tif", ".tiff", ".bmp", ".gif", ".ppm", ".pgm", ".pbm", ".pnm"}
)
_SYSTEM_FOLDERS = frozenset({"__macosx", "@eadir", "#recycle", "$recycle.bin", "system volume information"})
_SPLIT_NAMES = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})

OnUnlisted = Callable[[Path, str], None]
"""Told of each folder that cannot be listed, with a message."""


def refuse_unlisted(_: Path, message: str) -> None:
    raise InputError(message)


def find_photos(
    paths: Iterable[str | os.PathLike[str]],
    on_unlisted: OnUnlisted = refuse_unlisted,
    suffixes: frozenset[str] = PHOTO_SUFFIXES,
) -> list[Path]:
    """Named files as they are, and the photos under named folders in sorted order. Links are followed."""
    found: list[Path] = []
    for path in map(Path, paths):
        if is_folder(path):
            found += _walk(path, on_unlisted, suffixes, frozenset())
        elif path.suffix.lower() in suffixes or path.exists():
            found.append(path)  # A missing photo is reported with the unreadable ones.
        else:
            raise InputError(f"There is no file or folder {path}; check the path.")
    return list(dict.fromkeys(found))


def class_folders(folder: Path) -> dict[str, list[Path]]:
    """The photos under each subfolder, by its name. One that holds none maps to an empty list."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}; give one that holds a subfolder of photos per class.")
    subfolders = [Path(entry.path) for entry in _entries(folder, refuse_unlisted) if is_folder(entry)]
    above = frozenset({folder.resolve(), *folder.resolve().parents})
    classes = {
        path.name: list(_walk(path, refuse_unlisted, PHOTO_SUFFIXES, above))
        for path in subfolders
        if path.resolve() not in above
    }
    filled = [name for name, photos in classes.items() if photos]
    if not filled:
        raise InputError(f"{folder} has no subfolders of photos; put each class's photos in one of its own.")
    splits = [name for name in filled if _SPLIT_NAMES.intersection(re.split(r"[\W_]", name.lower()))]
    # Train stations and test rigs are classes too, but seldom hold subfolders of photos.
    nested = [name for name in splits if all(path.parent != folder / name for path in classes[name])]
    if len(nested) >= min(2, len(filled)) or {"train", "test"} <= {name.lower() for name in splits}:
        raise InputError(
            f"{folder} holds the splits {', '.join(splits)} rather than classes; give one of them instead."
        )
    return classes


def photos_directly_in(folder: Path) -> list[Path]:
    return [
        path for path in map(Path, _entries(folder, refuse_unlisted)) if path.suffix.lower() in PHOTO_SUFFIXES
    ]


def is_folder(path: os.PathLike[str]) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 - false on any error, such as a loop of links


def _walk(
    folder: Path, on_unlisted: OnUnlisted, suffixes: frozenset[str], above: frozenset[Path]
) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # A link back to a folder that we are inside.
        return
    for entry in _entries(folder, on_unlisted):
        path = folder / entry.name
        if is_folder(entry):
            yield from _walk(path, on_unlisted, suffixes, above | {real, *real.parents})
        elif path.suffix.lower() in suffixes and os.path.isfile(entry):  # noqa: PTH113 - false on any error
            yield path


def _entries(folder: Path, on_unlisted: OnUnlisted) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            entries = [e for e in listing if e.name[0] != "." and e.name.lower() not in _SYSTEM_FOLDERS]
    except OSError as error:
        on_unlisted(folder, f"Cannot list {folder} ({error.strerror}); check its permissions.")
        return []
    return sorted(entries, key=lambda entry: entry.name)
