"""The commands that close loops and say where photos were taken."""

from pathlib import Path
from typing import Annotated, Any

import typer

from sceneparts.cli.indexes import Fps, Index, InSequence, Inside, Outside, open_index, until_none_usable
from sceneparts.cli.options import (
    Camera,
    Changes,
    Device,
    Format,
    Images,
    Jobs,
    OutputFormat,
    Preset,
    Report,
    Scheduler,
    parse_changes,
)
from sceneparts.cli.output import emit, say, tabulated, with_coordinates
from sceneparts.cli.progress import reporting, write_report
from sceneparts.errors import InputError


def loops(
    images: Images,
    gap: Annotated[
        int, typer.Option("--gap", min=0, metavar="FRAMES", help="A loop spans more frames than this.")
    ] = 10,
    fps: Fps = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="INDEX", help="Keep the frames in this index.")
    ] = None,
    geometry: Annotated[
        bool, typer.Option("--geometry", help="Add each loop's points and pose to the JSON.")
    ] = False,
    camera: Camera = None,
    preset: Preset = None,
    changes: Changes = None,
    report: Report = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    form: OutputFormat = Format.TABLE,
) -> None:
    """Find where a video or a folder of frames returns to a place."""
    from sceneparts.matching.geometry.cameras import checked_cameras
    from sceneparts.retrieve.routes.loops import Loop, find_loops

    if (geometry := geometry or camera is not None) and form is not Format.JSON:
        raise InputError("A loop's geometry does not fit a table; add --format json.")
    if camera is not None:
        checked_cameras(camera)
    with reporting(jobs, device) as run:
        found = find_loops(images, gap, fps, output, preset, parse_changes(changes), run)

        def document(loop: Loop) -> dict[str, Any]:
            wanted = (
                {"geometry": loop.match.photo and loop.geometry(camera, 1).document()} if geometry else {}
            )
            return loop.document() | wanted

        documents = run.map(document, found, "Matching points" if geometry else "")
    if found or form is not Format.TABLE:
        emit(
            form,
            documents,
            *tabulated(documents, ["query", "query_time", "image", "time", "confidence"], form),
        )
    else:
        say("No frame returns to an earlier place.")
    write_report(report, images[0], jobs, lambda sections, run: sections.loops(found, run))


def locate(
    path: Index,
    images: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[IMAGES]...", help="By default, the indexed photos that have no position."),
    ] = None,
    sequence: InSequence = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Also write FILE.geojson or FILE.gpx."),
    ] = None,
    xmp: Annotated[bool, typer.Option("--xmp", help="Write a sidecar for each photo that has none.")] = False,
    fps: Fps = None,
    inside: Inside = None,
    outside: Outside = None,
    report: Report = None,
    changes: Changes = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    scheduler: Scheduler = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Estimate where photos were taken, from the indexed ones that have a position."""
    from sceneparts.retrieve.location_files import check_map_file, write_map_file, write_sidecars

    if output:
        check_map_file(output)
    with reporting(jobs, device, scheduler) as run, open_index(path, run, changes) as places:
        locating = places.locate_all(
            images or None, fps=fps, sequence=sequence, inside=inside or (), outside=outside or ()
        )
        if (output or xmp) and not places.store.count_placed(geographic=True):
            raise InputError(
                f"GeoJSON, GPX and XMP need degrees, but {path} has positions in metres; use --format csv."
            )
        found, failure = until_none_usable(locating)
        known = [entry.position for entry in places.entries() if entry.position] if report else []
    documents = [location.document() for location in found]
    rows = [
        with_coordinates(document) | {"sources": "; ".join(document["sources"])} for document in documents
    ]
    header = ["image", "time", "latitude", "longitude", "east", "north", "radius", "confidence", "error"]
    emit(form, documents, *tabulated(rows, header + ["sources"] * (form is Format.CSV), form))
    if failure:
        raise failure
    say(f"Located {sum(bool(location.position) for location in found)} of {len(found)}.")
    if output:
        say(f"Positions written to {output}: {write_map_file(found, output, sequence=sequence)}.")
    if xmp:
        say(f"Sidecars written: {write_sidecars(found, say)}.")
    write_report(report, path, jobs, lambda sections, run: [sections.locations(found, known, run)])
