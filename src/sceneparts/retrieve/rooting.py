"""Naming photos from one root folder, as reconstruction tools do."""

import os
from collections.abc import Iterable
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.retrieve.sources import absolute, is_under, relative_to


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
