"""Copying photos into a folder for each class. Nothing is ever moved or overwritten."""

import re
from pathlib import Path
from typing import Any

from sceneparts.classify.model import Explanation
from sceneparts.storage.writing import check_writable, copy_into

UNSURE, UNKNOWN = "_unsure", "_none_of_these"

_NOT_IN_A_NAME = re.compile(r'[/\\:*?"<>|\x00-\x1f]')


def check_sorting_folder(into: Path, labels: list[Any]) -> None:
    for name in (UNSURE, UNKNOWN, *map(_folder_name, labels)):
        check_writable(into / name / "photo.jpg")


def sort_photo(answer: Explanation, into: Path, min_probability: float) -> Path:
    """Copy a photo into its class's folder, or one for unknown or unsure photos. Returns the copy's path."""
    folder = UNSURE if answer.is_unsure(min_probability) else _folder_name(answer.label)
    return copy_into(Path(answer.image), into / (UNKNOWN if answer.known is False else folder))


def _folder_name(label: Any) -> str:
    """A label as one harmless path component, which is never hidden and never one of our own folders."""
    name = re.sub(r"^\.", "_", _NOT_IN_A_NAME.sub("_", str(label))) or "_"
    return f"{name}_" if name.lower() in (UNSURE, UNKNOWN) else name
