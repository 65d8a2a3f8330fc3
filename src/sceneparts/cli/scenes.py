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
    LabelTable,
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
    from sceneparts.report.part_views import PhotoDetections
    from sceneparts.runtime.execution import Run

Model = Annotated[Path, typer.Argument(metavar="MODEL", help="A file made by `sceneparts train`.")]
Folder = Annotated[
    Path | None,
    typer.Argument(
        metavar="[FOLDER]", help="Holds the photos, in a subfolder for each class unless --labels is given."
    ),
]
Top = Annotated[int, typer.Option("--top", min=1, metavar="N", help="Results for each photo.")]

_WIDEST_CONFUSION_TABLE = 20


def train(
    output: Annotated[Path, typer.Option("--output", "-o", metavar="MODEL", help="The model to write.")],
    folder: Folder = None,
    listing: ListFile = None,
    table: LabelTable = None,
    classes: Annotated[
        str | None,
        typer.Option(
            "--classes",
            metavar="NAME,NAME,...",
            help="Learn from these names, or everyday. A FOLDER then needs no labels.",
        ),
    ] = None,
    encoding: Annotated[
        str | None,
        typer.Option(
            "--encoding",
            metavar="bop+fisher",
            help="Encodings such as bop, fisher, colour, llc or cls, joined by +.",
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
    """Learn a classifier from labelled photos, or from the names of its classes."""
    from sceneparts.classify.model_file import check_model_destination, describe_model, save_model
    from sceneparts.classify.settings import classifier_settings
    from sceneparts.classify.train import naming, training

    if classes is not None and (table or listing):
        raise InputError(
            "--classes is for photos without labels; leave it out, or leave out --labels and --list."
        )
    usual = "default" if classes is None else "language"
    settings = classifier_settings(preset or usual, parse_changes(changes), encoding)
    check_model_destination(output)
    with reporting(jobs, device, scheduler) as run:
        if classes is None:
            model = training.train(*_labelled(folder, listing, table, run), settings, seed, run)
        else:
            model = naming.train_from_names(
                classes, _photos([folder], run) if folder else [], settings, seed, run
            )
    save_model(model, output)
    summary = describe_model(model)
    row = [str(output), summary["images"], len(summary["classes"]), summary["parts"]]
    emit(form, {"model": str(output), **summary}, ["model", "images", "classes", "parts"], [row])


def audit(
    folder: Folder = None,
    listing: ListFile = None,
    table: LabelTable = None,
    preset: Preset = None,
    changes: Changes = None,
    seed: Seed = 0,
    report: Report = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    scheduler: Scheduler = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """List the training photos whose labels look wrong, the most suspect first."""
    from sceneparts.classify.audit import audit
    from sceneparts.classify.settings import classifier_settings

    settings = classifier_settings(preset or "default", parse_changes(changes))
    with reporting(jobs, device, scheduler) as run:
        suspects = audit(*_labelled(folder, listing, table, run), settings, seed, run)
    rows = [[s.image, s.label, s.suggested, s.probability, "; ".join(s.copies)] for s in suspects]
    emit(
        form, [s.document() for s in suspects], ["image", "label", "suggested", "probability", "copies"], rows
    )
    if not suspects:
        say("No label looks wrong.")
    write_report(
        report, table or folder or Path(), jobs, lambda sections, run: [sections.suspects(suspects, run)]
    )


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
    path: Path,
    folder: Path | None,
    listing: Path | None,
    table: Path | None,
    jobs: int,
    device: str,
    form: Format,
) -> "Evaluation":
    from sceneparts.classify.evaluation import evaluate
    from sceneparts.classify.model_file import load_model

    model = load_model(path)
    with reporting(jobs, device) as run:
        evaluation = evaluate(model, *_labelled(folder, listing, table, run), run)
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
    if form is Format.TABLE:
        print()
        print_table(["called none of these", "share"], _rejection_rows(evaluation))
    return evaluation


def _rejection_rows(evaluation: "Evaluation") -> list[list[Any]]:
    own = None if evaluation.kept is None else 1 - evaluation.kept
    lacked = [*evaluation.per_class_rejected.items(), ("(classes that it lacks)", evaluation.rejected)]
    return [["(its own classes)", own], *map(list, lacked if evaluation.outsiders else [])]


def _labelled(
    folder: Path | None, listing: Path | None, table: Path | None, run: "Run"
) -> "tuple[list[Photo], list[str]]":
    from sceneparts.images.labelled import labelled_photos, tabled_photos

    if table is not None:
        if listing is not None:
            raise InputError("--labels already says which photos to use; leave out --list.")
        return tabled_photos(folder, table, run)
    if folder is None:
        raise InputError(
            "There are no labelled photos; give a FOLDER with a subfolder for each class, or --labels."
        )
    return labelled_photos(folder, listing, run.warn)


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


def _detections(bank: "PartBank", top: int, photo: "Photo") -> "PhotoDetections":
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
    header += [
        name for name in ("unsure", "copy", "error", "known") if any(name in entry for entry in entries)
    ]
    header = [name for name in header if name != "known" or form is not Format.TABLE]
    rows = []
    for entry in entries:
        if form is Format.TABLE and entry.get("known") is False:
            rows.append({**entry, "label": "(none of these)"})
        rows += [{**entry, **item, "rank": rank} for rank, item in enumerate(entry[ranked], 1)] or [entry]
    emit(form, entries, header, [[row.get(name) for name in header] for row in rows])
    if all("error" in entry for entry in entries):
        raise NothingReadableError
