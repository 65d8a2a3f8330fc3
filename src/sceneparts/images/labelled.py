"""Labelled photos as users keep them: one folder for each class, perhaps with a list of the ones to use."""

import os
from collections.abc import Callable
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.images.finding import PHOTO_SUFFIXES, class_folders, photos_directly_in
from sceneparts.images.photo import Photo, as_photo
from sceneparts.text import folded


def labelled_photos(
    folder: Path, listing: Path | None, warn: Callable[[str], None]
) -> tuple[list[Photo], list[str]]:
    """The photos under `folder` and their classes, in sorted order; only those in `listing` if given."""
    classes = class_folders(folder)
    labels = {path: name for name, paths in classes.items() for path in paths}
    if listing is not None:
        listed = _listed(folder, listing, list(labels))
        labels = {path: name for path, name in labels.items() if path in listed}
    elif empty := [name for name, paths in classes.items() if not paths]:
        warn(f"There are no photos in {', '.join(empty)}; an empty folder is not a class, so it is left out.")
    if listing is None and (loose := photos_directly_in(folder)):
        warn(f"Photos in {folder} itself, such as {loose[0].name}, have no class and are left out.")
    return [as_photo(path) for path in labels], list(labels.values())


def _listed(folder: Path, listing: Path, paths: list[Path]) -> set[Path]:
    """Read one class/photo on each line, as in the MIT Indoor 67 split files."""
    try:
        lines = listing.read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n")
    except OSError as error:
        raise InputError(f"Cannot open {listing} ({error.strerror}); check the path.") from error
    exact = {_as_utf8(path.relative_to(folder)): path for path in paths}
    loose: dict[str, list[Path]] = {}
    for name, path in exact.items():
        loose.setdefault(folded(name), []).append(path)
    classes = tuple({name.partition("/")[0] + "/" for name in loose})
    listed: set[Path] = set()
    missing: list[str] = []
    for number, line in enumerate(lines, 1):
        name = line.strip(' \t\xa0",;').replace("\\", "/")
        is_a_name = Path(name).suffix.lower() in PHOTO_SUFFIXES or folded(name).startswith(classes)
        if not name or not (listed or missing or is_a_name):
            continue  # A blank line, or a title above the names.
        relative = Path(os.path.relpath(folder / name, folder)).as_posix()
        matches = [exact[relative]] if relative in exact else loose.get(folded(relative), [])
        if len(matches) > 1:
            raise InputError(
                f"Line {number} of {listing} fits several photos; spell {name} in its exact case."
            )
        listed.update(matches)
        if not matches and not name.startswith("#"):
            missing.append(f"line {number}, {name}")
    if missing:
        raise InputError(
            f"{len(missing)} of the names in {listing} match no photo in {folder} (first on "
            f"{missing[0]}); give the folder that holds the class folders, or correct the list."
        )
    if not listed:
        raise InputError(
            f"{listing} names no photos; write one class/photo.jpg on each line and save it as UTF-8."
        )
    return listed


def _as_utf8(path: Path) -> str:
    """A name as the list spells it, whatever the locale."""
    return os.fsencode(path.as_posix()).decode("utf-8", "surrogateescape")
