"""The commands of place search."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sceneparts.cli.indexes import (
    Fps,
    Index,
    InSequence,
    Inside,
    Offset,
    Outside,
    Positions,
    Zone,
    open_index,
    positions_from,
    until_none_usable,
)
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
from sceneparts.cli.output import emit, say, tabulated, with_coordinates
from sceneparts.cli.progress import reporting, write_report
from sceneparts.errors import InputError

if TYPE_CHECKING:
    from sceneparts.runtime.execution import Run

Output = Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="The file to write.")]
Top = Annotated[int, typer.Option("--top", min=1, metavar="N", help="Matches for each photo.")]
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
    sequence: InSequence = False,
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
