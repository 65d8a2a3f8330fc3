"""Finding photos in folders, and classes in folders of folders."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.images.kinds import (
    CAMERA_SUFFIXES,
    CLIP_SUFFIXES,
    MEDIA_SUFFIXES,
    PHOTO_SUFFIXES,
    RAW_SUFFIXES,
    UNSUPPORTED,
    VIDEO_SUFFIXES,
    is_media,
)
from sceneparts.images.raw import has_rawpy
from sceneparts.images.video.lengths import is_short_clip
from sceneparts.text import name_some

_SYSTEM_FOLDERS = frozenset({"__macosx", "@eadir", "#recycle", "$recycle.bin", "system volume information"})
_SPLIT_NAMES = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})

OnUnlisted = Callable[[Path, str], None]
"""Told of each folder that cannot be listed, with a message."""


def refuse_unlisted(_: Path, message: str) -> None:
    raise InputError(message)


@dataclass(frozen=True)
class Found:
    """The files to read, each twin that was passed over with the still that stands for it, and the rest.

    `unread` has a sentence for each kind of file that looks like a photo or video and will not be read.
    """

    files: list[Path]
    twins: dict[Path, Path]
    unread: list[str]


def find_files(
    paths: Iterable[str | os.PathLike[str]],
    on_unlisted: OnUnlisted = refuse_unlisted,
    *,
    videos: bool = False,
) -> Found:
    """Named files as they are, and those under named folders in sorted order. Links are followed."""
    found: list[Path] = []
    named: list[Path] = []
    for path in map(Path, paths):
        if is_folder(path):
            found += _walk(path, on_unlisted, frozenset())
        elif path.suffix.lower() in MEDIA_SUFFIXES or path.exists():
            found.append(path)  # A missing photo is reported with the unreadable ones.
            named.append(path)
        else:
            raise InputError(f"There is no file or folder {path}; check the path.")
    return sift(list(dict.fromkeys(found)), named, videos=videos)


def find_photos(paths: Iterable[str | os.PathLike[str]]) -> list[Path]:
    return find_files(paths).files


def find_twins(files: Sequence[Path], named: Iterable[Path] = ()) -> dict[Path, Path]:
    """Each RAW file and Live Photo clip that is one shot with a still among `files`, and that still.

    A file that was `named` by itself is never a twin.
    """
    others = [path for path in files if path.suffix.lower() in RAW_SUFFIXES | CLIP_SUFFIXES]
    stills = {_shot(p): p for p in reversed(files) if others and p.suffix.lower() in CAMERA_SUFFIXES}
    wanted = set(map(os.path.abspath, named if others else ()))
    return {
        path: stills[_shot(path)]
        for path in others
        if _shot(path) in stills
        and os.path.abspath(path) not in wanted  # noqa: PTH100 - `absolute` would keep any ".."
        and (path.suffix.lower() in RAW_SUFFIXES or is_short_clip(path))
    }


def sift(files: Sequence[Path], named: Collection[Path] = (), *, videos: bool = False) -> Found:
    """Set apart twins and the kinds that cannot be read, except for files that were `named` by themselves."""
    twins, wanted = find_twins(files, named), set(named)
    unsupported = dict(UNSUPPORTED)
    if not has_rawpy():
        unsupported |= dict.fromkeys(RAW_SUFFIXES, ("RAW", "install the raw extra"))
    if not videos:
        unsupported |= dict.fromkeys(
            VIDEO_SUFFIXES, ("video", "this takes only photos, so save frames as JPEG")
        )
    kept: list[Path] = []
    unread: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for path in files:
        if path not in twins:
            why = None if path in wanted else unsupported.get(path.suffix.lower())
            (unread[why] if why else kept).append(path)
    return Found(kept, twins, [_passed_over(*why, paths) for why, paths in unread.items()])


def _shot(path: Path) -> tuple[Path, str]:
    return path.parent, path.stem


def _passed_over(kind: str, remedy: str, paths: list[Path]) -> str:
    files = "file" if len(paths) == 1 else "files"
    return f"Passed over {len(paths)} {kind} {files} ({name_some(list(map(str, paths)))}); {remedy}."


def class_folders(
    folder: Path, choose: Callable[[list[Path]], Iterable[Path]] = list
) -> dict[str, list[Path]]:
    """The files under each subfolder, by its name. One that holds none maps to an empty list.

    `choose` picks those that count from all that look like photos or videos.
    """
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}; give one that holds a subfolder of photos per class.")
    subfolders = [Path(entry.path) for entry in _entries(folder, refuse_unlisted) if is_folder(entry)]
    above = frozenset({folder.resolve(), *folder.resolve().parents})
    classes = {
        path.name: list(_walk(path, refuse_unlisted, above))
        for path in subfolders
        if path.resolve() not in above
    }
    chosen = set(choose([path for paths in classes.values() for path in paths]))
    classes = {name: [path for path in paths if path in chosen] for name, paths in classes.items()}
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


def _walk(folder: Path, on_unlisted: OnUnlisted, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # A link back to a folder that we are inside.
        return
    for entry in _entries(folder, on_unlisted):
        path = folder / entry.name
        if is_folder(entry):
            yield from _walk(path, on_unlisted, above | {real, *real.parents})
        elif is_media(path):
            yield path


def _entries(folder: Path, on_unlisted: OnUnlisted) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as listing:
            entries = [e for e in listing if e.name[0] != "." and e.name.lower() not in _SYSTEM_FOLDERS]
    except OSError as error:
        on_unlisted(folder, f"Cannot list {folder} ({error.strerror}); check its permissions.")
        return []
    return sorted(entries, key=lambda entry: entry.name)
