"""What the commands that use an index share: their options, opening it, and gathering its answers."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from sceneparts.cli.options import parse_changes
from sceneparts.errors import InputError, UnusablePhotoError

if TYPE_CHECKING:
    from sceneparts.images.tracks import Track
    from sceneparts.retrieve.index import PlaceIndex
    from sceneparts.runtime.execution import Run

Result = TypeVar("Result")

Index = Annotated[Path, typer.Argument(metavar="INDEX", help="A file made by `sceneparts index`.")]
Positions = Annotated[
    Path | None,
    typer.Option(
        "--positions",
        metavar="CSV|GPX",
        help="A table of file,latitude,longitude or file,east,north; or a track with times.",
    ),
]
Zone = Annotated[
    str | None,
    typer.Option(
        "--clock-zone", metavar="ZONE", help="For a track: the camera's zone, as Europe/Paris or +02:00."
    ),
]
Offset = Annotated[
    float | None,
    typer.Option(
        "--clock-offset", metavar="SECONDS", help="For a track: how far the camera's clock is ahead."
    ),
]
InSequence = Annotated[
    bool, typer.Option("--sequence", help="The queries are a route; let their order help to place them.")
]
Fps = Annotated[
    float | None,
    typer.Option("--fps", metavar="N", help="Frames to take from each second of video; 1 at first."),
]
Inside = Annotated[
    list[str] | None,
    typer.Option("--in", metavar="FOLDER", help="Use only the indexed photos under this folder; may repeat."),
]
Outside = Annotated[
    list[str] | None,
    typer.Option("--not-in", metavar="FOLDER", help="Leave out the indexed photos under it; may repeat."),
]


def positions_from(path: Path | None, zone: str | None, offset: float | None) -> "Path | Track | None":
    from sceneparts.images.tracks import Track, track_or_table

    if zone is None and offset is None:
        return None if path is None else track_or_table(path)
    if path is None:
        raise InputError("A clock's zone and offset are for a track; give one with --positions.")
    return Track(path, zone, offset or 0)


def open_index(path: Path, run: "Run | None" = None, changes: list[str] | None = None) -> "PlaceIndex":
    from sceneparts.retrieve.index import PlaceIndex

    return PlaceIndex(path, run=run, create=False).tune(parse_changes(changes))


def until_none_usable(results: Iterable[Result]) -> tuple[list[Result], UnusablePhotoError | None]:
    """Even if no query was usable, each keeps its entry."""
    found: list[Result] = []
    try:
        found.extend(results)
    except UnusablePhotoError as error:
        return found, error
    return found, None
