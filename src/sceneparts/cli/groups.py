"""The command that groups a collection by place, or finds its duplicates."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sceneparts.cli.indexes import Index, Inside, Outside, open_index
from sceneparts.cli.options import Changes, Format, Jobs, OutputFormat, Report, Scheduler
from sceneparts.cli.output import emit, say, tabulated, with_coordinates
from sceneparts.cli.progress import reporting, write_report

if TYPE_CHECKING:
    from sceneparts.runtime.execution import Run


def group(
    path: Index,
    duplicates: Annotated[
        bool, typer.Option("--duplicates", help="List the copies of each shot instead.")
    ] = False,
    into: Annotated[
        Path | None,
        typer.Option("--into", metavar="FOLDER", help="Copy each group into a subfolder of this."),
    ] = None,
    inside: Inside = None,
    outside: Outside = None,
    report: Report = None,
    changes: Changes = None,
    jobs: Jobs = -1,
    scheduler: Scheduler = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """List the indexed photos that show one place, or that are copies of one shot."""
    from sceneparts.retrieve.groups.laying_out import check_groups_folder, copy_groups

    if into:
        check_groups_folder(into)
    with reporting(jobs, scheduler=scheduler) as run, open_index(path, run, changes) as places:
        found = places.groups(duplicates, inside=inside or (), outside=outside or ())
    documents = [group.document() for group in found]
    rows = [
        with_coordinates(document) | {"group": number, "image": image, "cover": not place}
        for number, document in enumerate(documents, 1)
        for place, image in enumerate(document["images"])
    ]
    if found or form is not Format.TABLE:
        header = ["group", "image", "cover", "latitude", "longitude", "east", "north"]
        emit(form, documents, *tabulated(rows, header, form))
    else:
        say("No photo is a copy of another." if duplicates else "No two photos show the same place.")
    if into:
        with reporting(jobs) as run:
            count = copy_groups(found, into, run)
        say(f"Photos copied into {into}: {count}.")

    def page(sections: Any, run: "Run") -> list[Any]:
        with open_index(path, run) as places:
            return [sections.groups(found, places, run, duplicates)]

    write_report(report, path, jobs, page)
