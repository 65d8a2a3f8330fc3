"""The `reproduce` command."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sceneparts.cli.options import Changes, Format, Jobs, OutputFormat, Seed, parse_changes
from sceneparts.cli.output import emit, print_table
from sceneparts.cli.progress import reporting
from sceneparts.errors import InputError

if TYPE_CHECKING:
    from sceneparts.execution import Run
    from sceneparts.experiments.table import Table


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
    preset: Annotated[str, typer.Option("--preset", metavar="NAME", help="paper or default.")] = "paper",
    changes: Changes = None,
    seed: Seed = 0,
    jobs: Jobs = -1,
    form: OutputFormat = Format.TABLE,
) -> None:
    """Measure the papers' tables on a dataset. An interrupted run resumes."""
    with reporting(jobs) as run:
        tables = _tables(dataset, lists or [], preset, parse_changes(changes), seed, run)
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
) -> "list[Table]":
    from sceneparts.classify.presets import classifier_settings
    from sceneparts.classify.trials import Trials
    from sceneparts.experiments.datasets import holds_places, train_and_test
    from sceneparts.experiments.places import place_tables
    from sceneparts.experiments.scenes import scene_tables

    if holds_places(dataset):
        if lists:
            raise InputError(f"--list is for class folders, but {dataset} holds places; leave it out.")
        return list(place_tables(dataset, preset, {"vocabulary.seed": seed, **changes}, run))
    settings = classifier_settings(preset, changes)
    return list(scene_tables(Trials(*train_and_test(dataset, lists, seed, run.warn), seed, run), settings))
