"""The commands of place search."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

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
from sceneparts.errors import UnusablePhotoError

if TYPE_CHECKING:
    from sceneparts.retrieve.index import PlaceIndex
    from sceneparts.retrieve.results import SearchResult
    from sceneparts.runtime.execution import Run

Index = Annotated[Path, typer.Argument(metavar="INDEX", help="A file made by `sceneparts index`.")]
Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
Top = Annotated[int, typer.Option("--top", min=1, metavar="N", help="Matches for each photo.")]
Positions = Annotated[
    Path | None,
    typer.Option("--positions", metavar="CSV", help="A table of file,latitude,longitude or file,east,north."),
]
Fps = Annotated[
    float | None,
    typer.Option("--fps", metavar="N", help="Frames to take from each second of video; 1 at first."),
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
            output, images, preset, settings, SyncOptions(positions, fps, prune), run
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
    images: Images,
    top: Top = 5,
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
    fps: Fps = None,
    report: Report = None,
    changes: Changes = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    form: OutputFormat = Format.TABLE,
) -> None:
    """Find the indexed photos that show the same place as each query."""
    from sceneparts.geometry import checked_box

    corners = None if box is None else checked_box(box).tolist()
    results, failure = [], None
    with reporting(jobs, device) as run, open_index(path, run, changes) as places:
        try:
            for result in places.search_all(
                images, top, box=corners, same_place=same_place, within=within, positions=positions, fps=fps
            ):
                results.append(result)
        except UnusablePhotoError as error:  # No query was usable, but each keeps its entry.
            failure = error
    emit(form, [result.document() for result in results], *_match_rows(results, form))
    if failure:
        raise failure
    write_report(report, path, jobs, lambda sections, run: [sections.searches(results, run, corners)])


def pairs(
    path: Index,
    output: Output,
    queries: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[QUERIES]...", help="Photos to pair; by default, the indexed ones."),
    ] = None,
    top: Top = 20,
    root: Root = None,
    changes: Changes = None,
    jobs: Jobs = -1,
    device: Device = "auto",
) -> None:
    """Write the pairs of overlapping photos that COLMAP and hloc should match."""
    from sceneparts.retrieve.pairs import write_pairs

    with reporting(jobs, device) as run, open_index(path, run, changes) as places:
        count = write_pairs(places, output, queries or None, top, root)
    say(f"Pairs written to {output}: {count}.")


def export(path: Index, output: Output, root: Root = None) -> None:
    """Write each entry's global descriptor to FILE.npz, or to FILE.h5 for hloc."""
    from sceneparts.retrieve.export import export_descriptors

    with reporting(1) as run, open_index(path, run) as places:
        count = export_descriptors(places, output, root)
    say(f"Descriptors written to {output}: {count}.")


def open_index(path: Path, run: "Run | None" = None, changes: list[str] | None = None) -> "PlaceIndex":
    from sceneparts.retrieve.index import PlaceIndex

    return PlaceIndex(path, run=run, create=False).tune(parse_changes(changes))


def _match_rows(results: "list[SearchResult]", form: Format) -> tuple[list[str], list[list[Any]]]:
    """A row for each match, and for each query without one. A table leaves out columns that say nothing."""
    rows: list[dict[str, Any]] = []
    for result in results:
        query = {"query": result.query, "query_time": result.photo.time, "error": result.error}
        rows += [
            {
                **query,
                **match.document(),
                "rank": rank,
                **(match.position.document() if match.position else {}),
            }
            for rank, match in enumerate(result.matches, 1)
        ] or [query]
    header = ["query", "query_time", "rank", "image", "time", "score", "same_place", "available"]
    header += ["latitude", "longitude", "east", "north", "error", "confidence"]
    if form is Format.TABLE:
        header.insert(header.index("same_place"), header.pop())
        here = f"{Path.cwd()}{os.sep}"
        for row in rows:
            row |= {name: f"{row[name]:.6f}" for name in ("latitude", "longitude") if name in row}
            row["image"] = row.get("image", "" if row["error"] else "(no match)").removeprefix(here)
        header = [name for name in header if any(row.get(name) is not None for row in rows)]
    return header, [[row.get(name) for name in header] for row in rows]
