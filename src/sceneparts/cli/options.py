"""Options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from sceneparts.errors import SettingsError


class Format(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"


Images = Annotated[
    list[Path], typer.Argument(metavar="IMAGES...", help="Photos, or folders read recursively.")
]
Preset = Annotated[
    str | None, typer.Option("--preset", metavar="NAME", help="default, paper, deep or language.")
]
Changes = Annotated[
    list[str] | None, typer.Option("--set", metavar="STAGE.NAME=VALUE", help="Change a setting; may repeat.")
]
Seed = Annotated[
    int, typer.Option("--seed", min=0, max=2**32 - 1, help="The same seed gives the same result.")
]
ListFile = Annotated[
    Path | None,
    typer.Option("--list", metavar="FILE", help="Use only these photos: one class/photo.jpg a line."),
]
LabelTable = Annotated[
    Path | None,
    typer.Option("--labels", metavar="CSV", help="A table of file,label rows, in place of class folders."),
]
Jobs = Annotated[int, typer.Option("--jobs", "-j", help="Cores to use; -1 for all.")]
Device = Annotated[
    str, typer.Option("--device", metavar="NAME", help="Where a network runs: auto, cpu, cuda or mps.")
]
Scheduler = Annotated[
    str | None, typer.Option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask cluster.")
]
Camera = Annotated[
    str | None,
    typer.Option("--camera", metavar="FX,FY,CX,CY", help="In pixels, for the pose; by default, from EXIF."),
]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the results.")]


def _checked_report(path: Path | None) -> Path | None:
    if path is not None:
        from sceneparts.report import check_destination

        check_destination(path)
    return path


Report = Annotated[
    Path | None,
    typer.Option(
        "--report", metavar="FILE.html", callback=_checked_report, help="Also write a page of pictures."
    ),
]


def parse_changes(changes: list[str] | None) -> dict[str, str]:
    parsed = {}
    for change in changes or []:
        name, equals, value = change.partition("=")
        if not equals:
            raise SettingsError(f"--set {change} has no value; write it as stage.name=value.")
        parsed[name.strip()] = value
    return parsed
