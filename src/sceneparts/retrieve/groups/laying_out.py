"""Copying each group into a folder of its own. Nothing is ever moved, deleted or overwritten."""

import itertools
import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from sceneparts.errors import InputError, UnreadablePhotoError
from sceneparts.images import as_photo
from sceneparts.retrieve.frame_files import frame_file, write_frames
from sceneparts.retrieve.groups.grouping import Group
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.storage.writing import check_writable, copy_into
from sceneparts.text import name_some


def check_groups_folder(folder: Path) -> None:
    check_writable(folder / "group" / "photo.jpg")


def copy_groups(groups: Sequence[Group], folder: str | os.PathLike[str], run: Run | None = None) -> int:
    """Lay the groups out under `folder`, with videos' frames as photos. Returns the number of photos.

    Each gets a subfolder that is named after its cover. Doing it again adds only what is missing.
    """
    into, run = Path(folder), run or Run()
    check_groups_folder(into)
    present = [[entry for entry in group.entries if entry.available] for group in groups]
    absent = [entry.image for group in groups for entry in group.entries if not entry.available]
    if groups and not any(present):
        raise InputError(
            f"The photos, such as {absent[0]}, are offline or changed; bring them back to copy them."
        )
    used: set[Path] = set()
    for group, entries in run.track(list(zip(groups, present, strict=True)), "Copying"):
        used.add(own := _folder_for(group, into, used))
        _copy(entries, own)
    if absent:
        run.warn(
            f"Photos that are offline or changed were not copied: {name_some(list(dict.fromkeys(absent)))}."
        )
    return sum(map(len, present))


def _folder_for(group: Group, into: Path, used: set[Path]) -> Path:
    """A new one, or one that holds nothing but this group's photos, so that two groups never meet."""
    stem = Path(group.entries[0].image).stem[:60].strip(". ") if group.entries[0].is_file else ""
    names = (
        f"{stem or 'group'} ({number})" if number > 1 else stem or "group" for number in itertools.count(1)
    )
    return next(f for name in names if (f := into / name) not in used and _holds_only(f, group.entries))


def _holds_only(folder: Path, entries: Sequence[Entry]) -> bool:
    if not folder.is_dir():
        return not os.path.lexists(folder)
    digests = {entry.source.digest.hex() for entry in entries}
    frames = {Path(_frame_file(entry, folder)).name for entry in entries if entry.time is not None}
    with suppress(OSError, UnreadablePhotoError):
        # File browsers leave hidden files behind.
        files = [
            path for path in folder.iterdir() if not path.name.startswith(".") and path.name not in frames
        ]
        return all(path.is_file() and as_photo(path).digest in digests for path in files)
    return False


def _copy(entries: Iterable[Entry], folder: Path) -> None:
    frames, copies = defaultdict(list), set[Path]()
    for entry in entries:
        if entry.time is None:
            copies.add(copy_into(Path(entry.image), folder, copies))
        else:
            frames[entry.image, entry.source.fps].append(_frame_file(entry, folder))
    for (video, fps), files in frames.items():
        with suppress(UnreadablePhotoError):  # A cut video raises after its last good frame.
            write_frames(as_photo(video), fps, folder, files)


def _frame_file(entry: Entry, folder: Path) -> str:
    return frame_file(folder, entry.image, entry.source.digest, entry.time or 0)
