"""The files that a run names."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.images.spelling import absolute
from sceneparts.retrieve.queries import find_media
from sceneparts.runtime.execution import Run


@dataclass(frozen=True)
class Listing:
    """The named folders and files, all photos and videos found, and folders that could not be listed.

    `twins` maps each RAW file and Live Photo clip that was passed over to the still that stands for it.
    """

    folders: list[str]
    named: set[Path]
    files: list[Path]
    unlisted: list[str]
    twins: dict[Path, Path]

    @staticmethod
    def of(paths: Sequence[str | os.PathLike[str]], run: Run) -> "Listing":
        unlisted = []

        def note(folder: Path, message: str) -> None:
            unlisted.append(absolute(folder))
            run.warn(message)

        folders = list(dict.fromkeys(absolute(path) for path in paths if Path(path).is_dir()))
        found = find_media(paths, note, run.warn)
        return Listing(folders, set(map(Path, paths)), found.files, unlisted, found.twins)

    def empty(self, remedy: str) -> InputError:
        return InputError(
            f"There are no photos or videos in {', '.join(self.folders) or 'the list'}; {remedy}."
        )
