"""The command of two-view geometry."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sceneparts.cli.options import Camera, Format, Jobs, OutputFormat, Report
from sceneparts.cli.output import emit
from sceneparts.cli.progress import reporting, write_report

if TYPE_CHECKING:
    from sceneparts.retrieve.two_views import Geometry


def match(
    first: Annotated[Path, typer.Argument(metavar="FIRST", help="A photo.")],
    second: Annotated[Path, typer.Argument(metavar="SECOND", help="Another, perhaps of the same place.")],
    camera: Camera = None,
    report: Report = None,
    jobs: Jobs = -1,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Find the points that two photos share, and their homography, fundamental matrix and pose."""
    from sceneparts.retrieve import two_views

    with reporting(jobs) as run:
        geometry = two_views.match(first, second, camera, run=run)
    if form is Format.CSV:
        emit(form, None, ["x", "y", "u", "v"], geometry.points.tolist())
    else:
        emit(form, geometry.document(), ["field", "value"], _summary(geometry))
    write_report(report, first, jobs, lambda sections, _: [sections.geometry(geometry)])


def _summary(geometry: "Geometry") -> list[list[Any]]:
    """The count of the points, and a line for each row of a matrix."""
    rows: list[list[Any]] = []
    for name, value in (geometry.document() | {"points": len(geometry.points)}).items():
        if isinstance(value, list):
            lines = [
                " ".join(f"{number:< 13.6g}" for number in row)
                for row in (value if name != "translation" else [value])
            ]
            rows += [["" if number else name, line] for number, line in enumerate(lines)]
        else:
            rows.append([name, "none" if value is None else value])
    return rows
