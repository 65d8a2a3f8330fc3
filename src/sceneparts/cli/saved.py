"""The commands that take either a model or an index."""

from pathlib import Path
from typing import Annotated

import typer

from sceneparts.cli import scenes
from sceneparts.cli.indexes import Fps, InSequence, Offset, Positions, Zone, open_index, positions_from
from sceneparts.cli.options import (
    Changes,
    Device,
    Format,
    Jobs,
    LabelTable,
    ListFile,
    OutputFormat,
    Preset,
    Report,
)
from sceneparts.cli.output import emit, say
from sceneparts.cli.progress import reporting, write_report
from sceneparts.errors import InputError
from sceneparts.storage.kinds import INDEX, MODEL, check_kind

Saved = Annotated[Path, typer.Argument(metavar="MODEL_OR_INDEX", help="A file made by train or index.")]


def evaluate(
    path: Saved,
    images: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="FOLDER_OR_QUERIES...", help="Class folders for a model; queries for an index."
        ),
    ] = None,
    listing: ListFile = None,
    table: LabelTable = None,
    truth: Annotated[
        Path | None, typer.Option("--truth", metavar="CSV", help="A table of correct query,database pairs.")
    ] = None,
    positions: Positions = None,
    zone: Zone = None,
    offset: Offset = None,
    sequence: InSequence = False,
    radius: Annotated[
        float | None,
        typer.Option("--radius", metavar="METRES", help="A photo this near the query is correct."),
    ] = None,
    fps: Fps = None,
    report: Report = None,
    changes: Changes = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    form: OutputFormat = Format.TABLE,
) -> None:
    """Measure a model on labelled photos, or an index on queries with known answers."""
    if not (images := images or []) and table is None:
        raise typer.BadParameter("give the photos to test, or --labels.", param_hint="FOLDER_OR_QUERIES")
    if check_kind(path, MODEL, INDEX) == INDEX:
        if listing or table:
            option = "--list" if listing else "--labels"
            raise InputError(f"{option} is for a model, but {path} is an index; use --truth or --positions.")
        from sceneparts.retrieve.evaluation import evaluate

        with open_index(path, None, changes) as index:
            with reporting(jobs, device) as index.run:
                known = positions_from(positions, zone, offset)
                ranked = evaluate(index, images, truth, known, radius, fps=fps, sequence=sequence)
            document = ranked.document()
            emit(
                form,
                document,
                ["measure", "value"],
                [row for row in document.items() if not isinstance(row[1], list | None)],
            )
            write_report(
                report,
                path,
                jobs,
                lambda sections, run: [
                    *([sections.judged_alignment(ranked, index.routes())] if sequence else []),
                    sections.place_evaluation(ranked, index, run),
                ],
            )
        return
    for_an_index = {
        "--truth": truth,
        "--positions": positions,
        "--clock-zone": zone,
        "--clock-offset": offset,
        "--sequence": sequence or None,
        "--radius": radius,
        "--fps": fps,
        "--set": changes,
    }
    for option, value in for_an_index.items():
        if value is not None:
            raise InputError(f"{option} is for an index, which {path} is not; leave it out.")
    if len(images) > 1:
        raise InputError("A model is evaluated on one folder; give the one that holds the class folders.")
    measured = scenes.evaluate_model(path, next(iter(images), None), listing, table, jobs, device, form)
    write_report(report, path, jobs, lambda sections, run: [sections.evaluation(measured, run)])


def info(path: Saved, form: OutputFormat = Format.TABLE) -> None:
    """Show what a model or an index holds, and its settings."""
    if check_kind(path, MODEL, INDEX) == INDEX:
        with open_index(path) as index:
            document = index.info()
    else:
        from sceneparts.classify.model_file import describe_model, load_model

        document = describe_model(load_model(path))
    facts = {name: value for name, value in document.items() if name != "settings"} | document["settings"]
    rows = [
        [name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)]
        for name, value in facts.items()
    ]
    emit(form, document, ["name", "value"], [row for row in rows if row[1] not in ("", "None")])


def serve(
    paths: Annotated[
        list[Path],
        typer.Argument(
            metavar="FOLDER_MODEL_OR_INDEX...",
            help="Folders or videos to index, and files from train or index.",
        ),
    ],
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", metavar="INDEX", help="Keep the folders' index here, not in the cache."
        ),
    ] = None,
    preset: Preset = None,
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8000,
    jobs: Jobs = -1,
    device: Device = "auto",
) -> None:
    """Classify, search and browse in a web app that only this computer can reach.

    The address that it prints holds a random token, or SCENEPARTS_TOKEN. Scripts send that as
    Authorization: Bearer TOKEN.
    """
    from sceneparts.runtime.cache import Cache
    from sceneparts.runtime.execution import Run
    from sceneparts.web import app
    from sceneparts.web.folders import index_for, is_collection

    folders = [path for path in paths if is_collection(path)]
    files = [path for path in paths if path not in folders]
    for path in files:
        check_kind(path, MODEL, INDEX)
    if not folders and (output or preset):
        raise InputError("--output and --preset are for a folder to index; give one, or leave them out.")
    with app.listening(port) as listener:  # A taken port is found before the long work.
        if folders:
            files.insert(0, output or index_for(folders, preset))
            _index_folders(folders, files[0], preset, jobs, device)
        run = Run(jobs, warn=say, cache=Cache.of_user(), device=device)
        app.serve(files, listener, run, lambda url: say(f"Serving on {url} (Ctrl+C stops it)"))


def _index_folders(folders: list[Path], path: Path, preset: str | None, jobs: int, device: str) -> None:
    from sceneparts.report.wording import counted
    from sceneparts.retrieve.index import update_index
    from sceneparts.retrieve.update.sync import SyncOptions

    say(f"Indexing {', '.join(map(str, folders))}. The index is kept in {path}")
    with reporting(jobs, device) as run:
        changes = update_index(path, folders, preset, {}, SyncOptions(), run)
    say(f"It holds {counted(changes.images, 'photo')}: {changes.added:,} new, {changes.removed:,} removed.")
