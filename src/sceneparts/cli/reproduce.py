"""The `reproduce` command."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sceneparts.cli.options import (
    Changes,
    Device,
    Format,
    Jobs,
    OutputFormat,
    Report,
    Scheduler,
    Seed,
    parse_changes,
)
from sceneparts.cli.output import emit, print_table, say
from sceneparts.cli.progress import reporting
from sceneparts.errors import InputError

if TYPE_CHECKING:
    from sceneparts.report.page import ResultTable
    from sceneparts.runtime.execution import Run


def reproduce(
    dataset: Annotated[
        Path,
        typer.Argument(
            metavar="DATASET", help="Holds train/ and test/, class folders, or database/ and queries/."
        ),
    ],
    lists: Annotated[
        list[Path] | None,
        typer.Option("--list", metavar="FILE", help="Give twice: the training photos, then the test photos."),
    ] = None,
    preset: Annotated[
        str, typer.Option("--preset", metavar="NAME", help="paper, default or deep.")
    ] = "paper",
    changes: Changes = None,
    seed: Seed = 0,
    report: Report = None,
    jobs: Jobs = -1,
    device: Device = "auto",
    scheduler: Scheduler = None,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Measure the papers' tables on a dataset. An interrupted run resumes."""
    with reporting(jobs, device, scheduler) as run:
        tables = _tables(dataset, lists or [], preset, parse_changes(changes), seed, run)
    _print(tables, form)
    if report:
        from sceneparts.report import write_tables

        write_tables(report, dataset.resolve().name, tables)
        say(f"Report written to {report}.")


def _print(tables: "list[ResultTable]", form: Format) -> None:
    if form is Format.TABLE:
        for table in tables:
            print(f"{table.title}\n{table.note}\n")
            print_table(table.header, table.rows)
            print()
        return
    rows = [{"table": t.title, **dict(zip(t.header, row, strict=True))} for t in tables for row in t.rows]
    header = list(dict.fromkeys(name for row in rows for name in row))
    emit(
        form,
        [asdict(table) for table in tables],
        header,
        [[row.get(name) for name in header] for row in rows],
    )


def _tables(
    dataset: Path, lists: list[Path], preset: str, changes: dict[str, str], seed: int, run: "Run"
) -> "list[ResultTable]":
    from sceneparts.classify.settings import classifier_settings
    from sceneparts.classify.train.training import learning
    from sceneparts.experiments.datasets import holds_places, train_and_test
    from sceneparts.experiments.places import place_tables
    from sceneparts.experiments.scenes import scene_tables
    from sceneparts.experiments.trials import Trials

    if holds_places(dataset):
        if lists:
            raise InputError(f"--list is for class folders, but {dataset} holds places; leave it out.")
        return list(place_tables(dataset, preset, {"vocabulary.seed": seed, **changes}, run))
    settings = classifier_settings(preset, changes).pinned(run)
    with learning():
        trials = Trials(*train_and_test(dataset, lists, seed, run.warn), seed, run)
        return list(scene_tables(trials, settings))
