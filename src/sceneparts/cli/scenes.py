"""The commands of scene classification."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from sceneparts.cli.options import (
    Changes,
    Device,
    Format,
    Images,
    Jobs,
    ListFile,
    OutputFormat,
    Preset,
    Report,
    Scheduler,
    Seed,
    parse_changes,
)
from sceneparts.cli.output import emit, print_table, say
from sceneparts.cli.progress import reporting, write_report
from sceneparts.errors import InputError, NothingReadableError, UnreadablePhotoError

if TYPE_CHECKING:
    from sceneparts.classify.evaluation import Evaluation
    from sceneparts.images import Photo
    from sceneparts.parts.bank import Detection, PartBank
    from sceneparts.report.part_views import Found
    from sceneparts.runtime.execution import Run

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file made by `sceneparts train`.")]
Top = Annotated[int, typer.Option("--top", min=1, metavar="N", help="Results for each photo.")]

_WIDEST_CONFUSION_TABLE = 20


def train(
    folder: Annotated[
        Path, typer.Argument(metavar="FOLDER", help="Holds a subfolder of photos for each class.")
    ],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model to write.")],
    listing: ListFile = None,
    encoding: Annotated[
        str | None,
        typer.Option(
            "--encoding",
            metavar="bop+fisher",
            help="Any of bop, vq, kcb, llc, fisher, vlad, colour, cls and mean, joined by +.",
        ),
    ] = None,
    preset: Preset = None,
    changes: Changes = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    device: Device = "auto",
    scheduler: Scheduler = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Learn parts and a classifier from labelled photos."""
    from sceneparts.classify.model_file import check_model_destination, describe_model, save_model
    from sceneparts.classify.settings import classifier_settings
    from sceneparts.classify.train import training
    from sceneparts.images.labelled import labelled_photos

    settings = classifier_settings(preset or "default", parse_changes(changes), encoding)
    check_model_destination(output)
    with reporting(jobs, device, scheduler) as run:
        model = training.train(*labelled_photos(folder, listing, run.warn), settings, seed, run)
    save_model(model, output)
    summary = describe_model(model)
    row = [str(output), summary["images"], len(summary["classes"]), summary["parts"]]
    emit(form, {"model": str(output), **summary}, ["model", "images", "classes", "parts"], [row])


def classify(
    path: Model,
    images: Images,
    top: Top = 3,
    into: Annotated[
        Path | None,
        typer.Option("--into", metavar="FOLDER", help="Copy each photo into a subfolder for its class."),
    ] = None,
    min_probability: Annotated[
        float,
        typer.Option(
            "--min-probability", min=0, max=1, metavar="P", help="Below this, a photo is set apart as unsure."
        ),
    ] = 0,
    report: Report = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    form: OutputFormat = Format.TABLE,
) -> None:
    """Say what kind of place each photo shows, and which parts say so."""
    from sceneparts.classify.model import answer_document
    from sceneparts.classify.model_file import load_model
    from sceneparts.classify.sorting import check_sorting_folder, sort_photo

    model = load_model(path)
    if into is not None:
        check_sorting_folder(into, model.classes.tolist())
    with reporting(jobs, device) as run:
        photos, entries, answered = _photos(images, run, into), [], []
        for photo, answer in zip(photos, model.answers(photos, run, heat=bool(report)), strict=True):
            if report:
                answered.append((photo, answer))
            entry = answer_document(photo, answer, top, min_probability)
            if isinstance(answer, UnreadablePhotoError):
                run.warn(str(answer))
            elif into is not None:
                entry["copy"] = str(sort_photo(answer, into, min_probability))
            entries.append(entry)
    _emit_entries(form, entries, "labels", ["label", "probability"])
    write_report(report, path, jobs, lambda sections, run: [sections.answers(answered, run, min_probability)])


def parts(
    path: Model,
    images: Annotated[
        list[Path] | None, typer.Argument(metavar="[IMAGES]...", help="Photos in which to find the parts.")
    ] = None,
    top: Top = 10,
    report: Report = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    form: OutputFormat = Format.TABLE,
) -> None:
    """List a model's parts, or find them in photos."""
    from sceneparts.classify.model_file import load_model

    with reporting(jobs, device) as run:
        bank, photos = load_model(path).parts(run), _photos(images, run) if images else []
        found = run.map(partial(_detections, bank, top), photos, "Finding parts")
    if images:
        _emit_entries(
            form, [_found_entry(*item) for item in found], "parts", ["part", "label", "score", "box"]
        )
    else:
        listed = bank.document()
        emit(form, listed, list(listed[0]), [list(part.values()) for part in listed])
    write_report(report, path, jobs, lambda sections, run: sections.all_of_parts(bank, found, run))


def evaluate_model(
    path: Path, folder: Path, listing: Path | None, jobs: int, device: str, form: Format
) -> "Evaluation":
    from sceneparts.classify.evaluation import evaluate
    from sceneparts.classify.model_file import load_model
    from sceneparts.images.labelled import labelled_photos

    model = load_model(path)
    with reporting(jobs, device) as run:
        evaluation = evaluate(model, *labelled_photos(folder, listing, run.warn), run)
    document = evaluation.document()
    counts = dict(zip(evaluation.classes, document["confusion"], strict=True))
    rows = [
        [name, sum(counts[name]), rate, document["per_class_ap"][name]]
        for name, rate in document["per_class"].items()
    ]
    rows.append(["(mean)", document["images"], document["accuracy"], document["mean_ap"]])
    emit(form, document, ["class", "images", "accuracy", "average_precision"], rows)
    if form is Format.TABLE and len(counts) <= _WIDEST_CONFUSION_TABLE:
        print()
        numbered = [[f"{number} {name}", *row] for number, (name, row) in enumerate(counts.items(), 1)]
        print_table(["true class, and taken for", *map(str, range(1, len(counts) + 1))], numbered)
    return evaluation


def _photos(images: list[Path], run: "Run", into: Path | None = None) -> "list[Photo]":
    from sceneparts.images import as_photos, find_files

    found = find_files(images, lambda _, message: run.warn(message))
    for message in found.unread:
        run.warn(message)
    paths = found.files
    if into is not None and not any(path.resolve().is_relative_to(into.resolve()) for path in images):
        # An earlier run's copies may lie inside the folder that is being sorted.
        paths = [path for path in paths if not path.parent.resolve().is_relative_to(into.resolve())]
    if not paths:
        raise InputError(f"There are no photos in {', '.join(map(str, images))}; check the path.")
    return as_photos(paths)


def _detections(bank: "PartBank", top: int, photo: "Photo") -> "Found":
    from sceneparts.images import try_photo

    return photo, try_photo(lambda readable: bank.detect(readable)[:top], photo)


def _found_entry(photo: "Photo", outcome: "Sequence[Detection] | Exception") -> dict[str, Any]:
    if isinstance(outcome, Exception):
        say(str(outcome))
        return {"image": photo.name, "parts": [], "error": str(outcome)}
    return {"image": photo.name, "parts": [asdict(detection) for detection in outcome]}


def _emit_entries(form: Format, entries: list[dict[str, Any]], ranked: str, columns: list[str]) -> None:
    """A row for each item in each photo's `ranked` list. A run with nothing readable then fails."""
    header = ["image", "rank", *columns]
    header += [name for name in ("unsure", "copy", "error") if any(name in entry for entry in entries)]
    rows = []
    for entry in entries:
        rows += [{**entry, **item, "rank": rank} for rank, item in enumerate(entry[ranked], 1)] or [entry]
    emit(form, entries, header, [[row.get(name) for name in header] for row in rows])
    if all("error" in entry for entry in entries):
        raise NothingReadableError
