"""The files beside a photo that say when and where it was taken: XMP, and Google Takeout's JSON."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from sceneparts.images.finding import find_twins
from sceneparts.images.kinds import CAMERA_SUFFIXES, MEDIA_SUFFIXES, RAW_SUFFIXES, is_media
from sceneparts.images.positions import Position
from sceneparts.images.xmp import Xmp
from sceneparts.storage.reading import open_file
from sceneparts.text import folded

_FAILURES = (OSError, ValueError, LookupError, TypeError, ArithmeticError, RecursionError)
# Takeout cuts a name to this many characters before it adds an extension, or the number of a namesake.
_TAKEOUT_LENGTH = 46
_TAKEOUT_STEM = re.compile(
    r"(.*?)(?:-(?:edited|bearbeitet|modifié|ha editado|editado|modificato|bewerkt|編集済み))?(\(\d+\))?",
    re.DOTALL,
)


def sidecar_state(path: Path) -> str:
    """Empty for a file with no sidecar. It changes when one is added, edited or removed."""
    states = []
    for sidecar in _candidates(path):
        with suppress(OSError):
            status = sidecar.stat()
            states.append(f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")
    return ", ".join(states)


def read_sidecars(path: Path) -> Iterator[tuple[datetime | None, Position | None]]:
    """The time and position in each sidecar that is this file's own, the most trusted first."""
    for sidecar, subject in _candidates(path).items():
        with suppress(*_FAILURES), open_file(sidecar) as file:
            if sidecar.suffix != ".json":
                if _owns_xmp(path, sidecar, xmp := Xmp(file.read())):
                    yield xmp.taken, xmp.position
            elif _owns_takeout(subject, sidecar, record := json.load(file)):
                yield _takeout_time(record), _takeout_position(record)
                return  # Takeout writes one. Any other is a namesake's.


def _candidates(path: Path) -> dict[Path, str]:
    """The files named as its sidecars would be, each with the name that it would know the photo by.

    Trying these few names costs far less than listing the folder.
    """
    name, stem, suffix = path.name, path.stem, path.suffix
    names = {base + ending: name for base in (name, stem) for ending in (".xmp", ".XMP")}
    # IMG(1).jpg has IMG.jpg(1).json, and an edited copy has only its original's.
    original, number = _TAKEOUT_STEM.fullmatch(stem).groups("")  # type: ignore[union-attr]
    for start, mark in ((stem, ""), (original, number)):
        for base in (f"{start}{suffix}.supplemental-metadata", start + suffix, start):
            names |= {f"{cut}{mark}.json": start + suffix for cut in (base, base[:_TAKEOUT_LENGTH])}
    folder = str(path).removesuffix(name)
    return {
        Path(folder + sidecar): subject
        for sidecar, subject in names.items()
        if os.path.isfile(folder + sidecar)  # noqa: PTH113 - faster, and false on any error
    }


def _owns_xmp(path: Path, sidecar: Path, xmp: Xmp) -> bool:
    """IMG.xmp is for the file that it says, else for the RAW file, else for the only shot called IMG."""
    if sidecar.stem == path.name:
        return True
    if sidecar.with_suffix("").suffix.lower() in MEDIA_SUFFIXES:  # IMG.jpg.xmp is not for IMG.jpg.png.
        return False
    suffix = path.suffix.lower()
    if xmp.suffix:
        return suffix == xmp.suffix or (suffix in CAMERA_SUFFIXES and xmp.suffix in RAW_SUFFIXES)
    spellings = (spelt for known in MEDIA_SUFFIXES - {suffix} for spelt in (known, known.upper()))
    namesakes = [path, *filter(is_media, map(path.with_suffix, spellings))]
    if any(other.suffix.lower() in RAW_SUFFIXES for other in namesakes):
        return suffix in RAW_SUFFIXES | CAMERA_SUFFIXES
    twins = find_twins(namesakes)
    # Where case is ignored, both spellings find the same file.
    return len({twins.get(other, other).suffix.lower() for other in namesakes}) == 1


def _owns_takeout(subject: str, sidecar: Path, record: Any) -> bool:
    """A name that is cut short or lacks the extension may fit several photos, so the title must agree."""
    if sidecar.name.startswith((f"{subject}.", f"{subject}(")):
        return True
    # In a file's name, Takeout replaces unsafe characters and cuts the stem short too.
    name, title = (Path(re.sub(r"[^\w.]", "_", folded(text))) for text in (subject, record["title"]))
    stem = title.stem[: len(name.stem)] if len(name.stem) >= _TAKEOUT_LENGTH else title.stem
    return (stem, title.suffix) == (name.stem, name.suffix)


def _takeout_time(record: Any) -> datetime | None:
    with suppress(*_FAILURES):
        if seconds := int(record["photoTakenTime"]["timestamp"]):
            return datetime.fromtimestamp(seconds, UTC)
    return None


def _takeout_position(record: Any) -> Position | None:
    for source in ("geoData", "geoDataExif"):  # The first has the owner's corrections.
        with suppress(*_FAILURES):
            if position := Position.of_fix(record[source]["latitude"], record[source]["longitude"]):
                return position
    return None
