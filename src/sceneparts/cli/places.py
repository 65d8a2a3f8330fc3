"""The commands of place search."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from sceneparts.cli.options import (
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
from sceneparts.cli.output import emit, say
from sceneparts.cli.progress import reporting, write_report
from sceneparts.errors import InputError, UnusablePhotoError

if TYPE_CHECKING:
    from sceneparts.images.tracks import Track
    from sceneparts.retrieve.index import PlaceIndex
    from sceneparts.runtime.execution import Run

Result = TypeVar("Result")
Index = Annotated[Path, typer.Argument(metavar="INDEX", help="A file made by `sceneparts index`.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
Top = Annotated[int, typer.Option("--top", min=1, metavar="N", help="Matches for each photo.")]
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
Sequence = Annotated[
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
Root = Annotated[
    Path | None,
    typer.Option("--root", metavar="FOLDER", help="Name photos from here, not from their common folder."),
]


def index(
    images: Images,
    output: Annotated[
        Path, typer.Option("--output", "-o", metavar="INDEX", help="The index to make or update.")
    ],
    method: Annotated[
        str | None,
        typer.Option("--method", metavar="psd|vlad|bow", help="Salient parts (the default), or a baseline."),
    ] = None,
    positions: Positions = None,
    zone: Zone = None,
    offset: Offset = None,
    fps: Fps = None,
    prune: Annotated[
        bool, typer.Option("--prune", help="Drop missing photos even if they may only be offline.")
    ] = False,
    preset: Preset = None,
    changes: Changes = None,
    seed: Annotated[int | None, typer.Option("--seed", min=0, help="Seed for learning a vocabulary.")] = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    scheduler: Scheduler = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Index photos and videos, or bring an index up to date with them."""
    from sceneparts.retrieve.index import update_index
    from sceneparts.retrieve.opening import requested_changes
    from sceneparts.retrieve.update.sync import SyncOptions

    settings = requested_changes(parse_changes(changes), method, seed)
    with reporting(jobs, device, scheduler) as run:
        document = update_index(
            output,
            images,
            preset,
            settings,
            SyncOptions(positions_from(positions, zone, offset), fps, prune),
            run,
        ).document()
    emit(form, document, list(document), [list(document.values())])


def remove(
    path: Index,
    images: Annotated[
        list[str], typer.Argument(metavar="IMAGES...", help="Photos, videos, folders or keys.")
    ],
) -> None:
    """Remove entries from an index. The photos themselves are untouched."""
    with open_index(path) as places:
        say(f"Entries removed: {places.remove(images)}; left: {len(places)}.")


def search(
    path: Index,
    images: Annotated[
        list[Path] | None, typer.Argument(metavar="[IMAGES]...", help="Photos, or folders read recursively.")
    ] = None,
    text: Annotated[
        str | None,
        typer.Option(
            "--text", metavar="WORDS", help="Find photos by description; needs the language preset."
        ),
    ] = None,
    top: Top = 5,
    sequence: Sequence = False,
    box: Annotated[
        str | None, typer.Option("--box", metavar="X0,Y0,X1,Y1", help="Search for this region, in pixels.")
    ] = None,
    same_place: Annotated[
        bool, typer.Option("--same-place", help="Keep only matches that show the same place.")
    ] = False,
    within: Annotated[
        float | None,
        typer.Option("--within", metavar="METRES", help="Keep only matches this near the query."),
    ] = None,
    positions: Positions = None,
    zone: Zone = None,
    offset: Offset = None,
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
    """Find the indexed photos that show the same place as each query, or that fit some words."""
    from sceneparts.geometry import checked_box

    if text is not None:
        for_photos = {
            "IMAGES": images or None,
            "--sequence": sequence or None,
            "--box": box,
            "--same-place": same_place or None,
            "--within": within,
            "--positions": positions,
            "--clock-zone": zone,
            "--clock-offset": offset,
            "--fps": fps,
            "--scheduler": scheduler,
        }
        if given := [name for name, value in for_photos.items() if value is not None]:
            raise InputError(
                f"--text cannot be combined with {given[0]}; leave one out, and quote the words."
            )
        from sceneparts.retrieve.results import TextResult

        with reporting(jobs, device) as run, open_index(path, run, changes) as places:
            found = TextResult(
                text, places.search_text(text, top, inside=inside or (), outside=outside or ())
            )
        _emit_searches([found.document()], form)
        write_report(report, path, jobs, lambda sections, run: [sections.words(found, run)])
        return
    if not images:
        raise typer.BadParameter("give photos to search with, or --text WORDS.", param_hint="IMAGES")
    corners = None if box is None else checked_box(box).tolist()
    known = positions_from(positions, zone, offset)
    with reporting(jobs, device, scheduler) as run, open_index(path, run, changes) as places:
        searching = places.search_all(
            images,
            top,
            box=corners,
            same_place=same_place,
            within=within,
            positions=known,
            fps=fps,
            sequence=sequence,
            inside=inside or (),
            outside=outside or (),
        )
        results, failure = until_none_usable(searching)
    _emit_searches([result.document() for result in results], form)
    if failure:
        raise failure

    def page(sections: Any, run: "Run") -> list[Any]:
        searches = sections.searches(results, run, corners)
        if not sequence:
            return [searches]
        with open_index(path, run) as places:
            return [sections.alignment(results, places.routes()), searches]

    write_report(report, path, jobs, page)


def pairs(
    path: Index,
    output: Output,
    queries: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[QUERIES]...", help="Photos to pair; by default, the indexed ones."),
    ] = None,
    top: Top = 20,
    root: Root = None,
    frames: Annotated[
        Path | None,
        typer.Option("--frames", metavar="FOLDER", help="Save the video frames that it names here."),
    ] = None,
    inside: Inside = None,
    outside: Outside = None,
    changes: Changes = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    scheduler: Scheduler = None,
) -> None:
    """Write the pairs of overlapping photos that COLMAP and hloc should match."""
    from sceneparts.retrieve.pairs import write_pairs

    with reporting(jobs, device, scheduler) as run, open_index(path, run, changes) as places:
        count = write_pairs(
            places, output, queries or None, top, root, frames, inside=inside or (), outside=outside or ()
        )
    say(f"Pairs written to {output}: {count}.")


def export(path: Index, output: Output, root: Root = None) -> None:
    """Write each entry's global descriptor to FILE.npz, or to FILE.h5 for hloc."""
    from sceneparts.retrieve.export import export_descriptors

    with reporting(1) as run, open_index(path, run) as places:
        count = export_descriptors(places, output, root)
    say(f"Descriptors written to {output}: {count}.")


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


def with_coordinates(document: dict[str, Any]) -> dict[str, Any]:
    return document | (document["position"] or {})


def tabulated(
    rows: list[dict[str, Any]], header: list[str], form: Format
) -> tuple[list[str], list[list[Any]]]:
    """A table for people has short paths, and leaves out columns that say nothing."""
    if form is Format.TABLE:
        here, rows = f"{Path.cwd()}{os.sep}", [dict(row) for row in rows]
        for row in rows:
            row |= {name: f"{row[name]:.6f}" for name in ("latitude", "longitude") if name in row}
            row["image"] = row.get("image", "" if row.get("error") else "(no match)").removeprefix(here)
        header = [name for name in header if any(row.get(name) is not None for row in rows)]
    return header, [[row.get(name) for name in header] for row in rows]


def _emit_searches(documents: list[dict[str, Any]], form: Format) -> None:
    """As rows, there is one for each match, and for each query without one."""
    rows: list[dict[str, Any]] = []
    for result in documents:
        query = {"query": result["query"], "query_time": result.get("time"), "error": result.get("error")}
        ranked = enumerate(result["matches"], 1)
        rows += [{**query, **with_coordinates(match), "rank": rank} for rank, match in ranked] or [query]
    header = ["query", "query_time", "rank", "image", "time", "score", "same_place", "available"]
    header += ["latitude", "longitude", "east", "north", "error", "confidence"]
    if form is Format.TABLE:
        header.insert(header.index("same_place"), header.pop())
    emit(form, documents, *tabulated(rows, header, form))
