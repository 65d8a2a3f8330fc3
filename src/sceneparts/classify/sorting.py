"""Copying photos into a folder for each class. Nothing is ever moved or overwritten."""

import filecmp
import itertools
import re
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from sceneparts.classify.model import Explanation
from sceneparts.storage import check_writable, replacing

UNSURE = "_unsure"

_NOT_IN_A_NAME = re.compile(r'[/\\:*?"<>|\x00-\x1f]')


def check_sorting_folder(into: Path, labels: list[Any]) -> None:
    for name in (UNSURE, *map(_folder_name, labels)):
        check_writable(into / name / "photo.jpg")


def sort_photo(answer: Explanation, into: Path, min_probability: float) -> Path:
    """Copy a photo into its class's folder, or the one for unsure photos, and return the copy's path."""
    folder = UNSURE if answer.is_unsure(min_probability) else _folder_name(answer.label)
    return _copy_into(Path(answer.image), into / folder)


def _folder_name(label: Any) -> str:
    """A label as one harmless path component, which is never hidden and never the unsure folder."""
    name = re.sub(r"^\.", "_", _NOT_IN_A_NAME.sub("_", str(label))) or "_"
    return f"{name}_" if name.lower() == UNSURE else name


def _copy_into(source: Path, folder: Path) -> Path:
    """Copy under the same name, or a numbered one if that is taken. An identical copy is reused."""
    for number in itertools.count(1):
        target = folder / (source.name if number == 1 else f"{source.stem} ({number}){source.suffix}")
        if not target.exists() and not target.is_symlink():
            with replacing(target) as scratch:
                shutil.copyfile(source, scratch)
            with suppress(OSError):  # Some drives keep no times or permissions.
                shutil.copystat(source, target)
            break
        if target.is_file() and filecmp.cmp(source, target, shallow=False):
            break
    return target
