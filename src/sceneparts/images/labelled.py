"""Labelled photos as users keep them: one folder for each class, perhaps with a list of the ones to use."""

from collections.abc import Callable
from pathlib import Path

from sceneparts.images.finding import class_folders, photos_directly_in
from sceneparts.images.lists import read_list
from sceneparts.images.photo import Photo, as_photo
from sceneparts.text import name_some


def labelled_photos(
    folder: Path, listing: Path | None, warn: Callable[[str], None]
) -> tuple[list[Photo], list[str]]:
    """The photos under `folder` and their classes, in sorted order; only those in `listing` if given."""
    classes = class_folders(folder)
    labels = {path: name for name, paths in classes.items() for path in paths}
    if listing is not None:
        listed = read_list(listing, folder, list(labels), warn)
        labels = {path: name for path, name in labels.items() if path in listed}
    elif empty := [name for name, paths in classes.items() if not paths]:
        warn(f"There are no photos in {name_some(empty)}; an empty folder is not a class, so it is left out.")
    if listing is None and (loose := photos_directly_in(folder)):
        warn(f"Photos in {folder} itself, such as {loose[0].name}, have no class and are left out.")
    return [as_photo(path) for path in labels], list(labels.values())
