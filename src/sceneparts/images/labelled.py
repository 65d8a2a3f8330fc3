"""Labelled photos as users keep them: in a folder for each class, perhaps with a list, or in a table."""

import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.images.finding import class_folders, find_files, photos_directly_in, sift
from sceneparts.images.kinds import PHOTO_SUFFIXES
from sceneparts.images.photo import Photo, as_photo
from sceneparts.images.spelling import FILE_HEADERS, Names, absolute, existing_file, report_names
from sceneparts.runtime.execution import Run
from sceneparts.storage.reading import read_text
from sceneparts.tables import check_encoding, read_table
from sceneparts.text import folded, label_key, name_some

# A title can come first and a header need not, so the names themselves show which cell is theirs.
_CELLS = [re.compile(f'"[^"]*"|[^"{delimiter}]+') for delimiter in ",;\t"]
_LABEL_HEADERS = ("label", "class", "category", "scene", "classname", "labels")
_NO_LABEL = re.compile("nan|#?n/a|<na>|null", re.IGNORECASE)


def labelled_photos(
    folder: Path, listing: Path | None, warn: Callable[[str], None]
) -> tuple[list[Photo], list[str]]:
    """The photos under `folder` and their classes, in sorted order; only those in `listing` if given."""

    def readable(paths: list[Path]) -> list[Path]:
        found = sift(paths)
        for message in found.unread:
            warn(message)
        return found.files

    classes = class_folders(folder, readable if listing is None else list)  # A list names each by itself.
    labels = {path: name for name, paths in classes.items() for path in paths}
    if listing is not None:
        listed = read_list(listing, folder, list(labels), warn)
        labels = {path: name for path, name in labels.items() if path in listed}
    elif empty := [name for name, paths in classes.items() if not paths]:
        warn(f"There are no photos in {name_some(empty)}; an empty folder is not a class, so it is left out.")
    if listing is None and (loose := photos_directly_in(folder)):
        warn(f"Photos in {folder} itself, such as {loose[0].name}, have no class and are left out.")
    return [as_photo(path) for path in labels], list(labels.values())


def read_list(listing: Path, folder: Path, paths: Sequence[Path], warn: Callable[[str], None]) -> set[Path]:
    """Those of `paths`, which lie under `folder`, that the list names, one class/photo on each line."""
    lines = read_text(listing).split("\n")
    photos, has_columns = _Photos(folder, paths), False
    listed: set[Path] = set()
    missing: list[str] = []
    for number, line in enumerate(lines, 1):
        name, cells = _bare(line), [_bare(cell) for pattern in _CELLS for cell in pattern.findall(line)]
        if not name or not (listed or missing or any(map(photos.could_be_named, (name, *cells)))):
            continue  # A blank line, or a title above the names.
        if not (matches := photos.named(name)):
            if name.startswith("#"):
                continue
            matches = {path for cell in cells for path in photos.named(cell)}
            has_columns |= bool(matches)
        if len(matches) > 1:
            raise InputError(f"Line {number} of {listing} fits several photos; name one, in its exact case.")
        listed |= matches
        if not matches:
            check_encoding(name, listing, number)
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
    if has_columns:
        warn(f"Every photo that {listing} names is used, in its folder's class; other columns are ignored.")
    return listed


class _Photos:
    """Photos by their paths from a folder, spelt exactly or else in any case."""

    def __init__(self, folder: Path, paths: Sequence[Path]) -> None:
        self._folder = folder
        self._exact = {_as_utf8(path.relative_to(folder)): path for path in paths}
        self._loose: dict[str, set[Path]] = defaultdict(set)
        for name, path in self._exact.items():
            self._loose[folded(name)].add(path)
        self._classes = tuple({name.partition("/")[0] + "/" for name in self._loose})

    def could_be_named(self, text: str) -> bool:
        return Path(text).suffix.lower() in PHOTO_SUFFIXES or folded(text).startswith(self._classes)

    def named(self, text: str) -> set[Path]:
        name = Path(os.path.relpath(self._folder / text, self._folder)).as_posix()
        return {self._exact[name]} if name in self._exact else self._loose.get(folded(name), set())


def _bare(text: str) -> str:
    return text.strip(' \t\xa0",;').replace("\\", "/")


def _as_utf8(path: Path) -> str:
    """A name as the list spells it, whatever the locale."""
    return os.fsencode(path.as_posix()).decode("utf-8", "surrogateescape")


def tabled_photos(folder: Path | None, table: Path, run: Run) -> tuple[list[Photo], list[str]]:
    """The photos that a table of files and labels names, in sorted order.

    Bare names are sought in `folder`.
    """
    rows = read_table(table, [{"file": FILE_HEADERS, "label": _LABEL_HEADERS}], "file,label")
    texts, found = rows.columns["file"], find_files([folder or table.parent], lambda _, text: run.warn(text))
    paths = Names(map(absolute, [*found.files, *found.twins])).find_all(filter(None, texts), table)
    labels: dict[str, str] = {}
    unknown, unlabelled = [], []
    for row, (text, label) in enumerate(zip(texts, map(_tidied, rows.columns["label"]), strict=True)):
        path = paths.get(text) or (None if folder else existing_file(text, table))
        if not label or _NO_LABEL.fullmatch(label):
            unlabelled.append(text)
        elif path is None:
            unknown.append(text or f"(line {rows.lines[row]})")
        elif label_key(labels.setdefault(path, label)) != label_key(label):
            raise rows.fault(row, f"calls {text} {label}, but an earlier line says {labels[path]}; keep one")
    if not labels and not unknown:
        raise InputError(f"{table} holds no labels; give each photo a row with its file and its label.")
    if not labels:
        raise InputError(f"No labelled name in {table} matches a photo; give paths from the table's folder.")
    report_names(unknown, table, "match no photo", run)
    report_names(unlabelled, table, "have no label", run)
    # Kitchen and kitchen are one class, spelt as most rows spell it.
    usual = {label_key(label): label for label, _ in reversed(Counter(labels.values()).most_common())}
    ordered = sorted((usual[label_key(label)], Path(path)) for path, label in labels.items())
    return [as_photo(path) for _, path in ordered], [label for label, _ in ordered]


def _tidied(label: str) -> str:
    return unicodedata.normalize("NFC", " ".join(label.replace("\0", " ").split()))
