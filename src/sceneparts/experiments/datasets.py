"""Recognising how a dataset is laid out."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError
from sceneparts.experiments.trials import Labelled
from sceneparts.images.labelled import labelled_photos

_MIT_LISTS = ("TrainImages.txt", "TestImages.txt")
_TEST_SHARE = 0.2


@dataclass(frozen=True)
class QuerySet:
    """Queries and their ground truth: a table of pairs, one of positions, or else the files' own."""

    name: str
    folder: Path
    truth: Path | None
    positions: Path | None


def holds_places(dataset: Path) -> bool:
    return (dataset / "database").is_dir() and (dataset / "queries").is_dir()


def query_sets(dataset: Path) -> list[QuerySet]:
    """One for each truth_NAME.csv beside a queries/NAME folder, or else one for all of queries."""
    queries = dataset / "queries"
    named = {truth.stem.removeprefix("truth_"): truth for truth in sorted(dataset.glob("truth_*.csv"))}
    if sets := [
        QuerySet(name, queries / name, truth, None)
        for name, truth in named.items()
        if (queries / name).is_dir()
    ]:
        return sets
    truth, positions = (
        path if path.is_file() else None for path in (dataset / "truth.csv", dataset / "positions.csv")
    )
    return [QuerySet("queries", queries, truth, None if truth else positions)]


def train_and_test(
    dataset: Path, lists: list[Path], seed: int, warn: Callable[[str], None]
) -> tuple[Labelled, Labelled]:
    """By two lists, by train and test folders, or else by holding out a random fifth of each class."""
    if not lists and all((dataset / name).is_file() for name in _MIT_LISTS):
        lists = [dataset / name for name in _MIT_LISTS]
    if lists:
        if len(lists) != 2:
            raise InputError("A split needs two lists; give --list TRAIN.txt --list TEST.txt in that order.")
        folder = dataset / "Images" if (dataset / "Images").is_dir() else dataset
        return labelled_photos(folder, lists[0], warn), labelled_photos(folder, lists[1], warn)
    if (dataset / "train").is_dir() and (dataset / "test").is_dir():
        return labelled_photos(dataset / "train", None, warn), labelled_photos(dataset / "test", None, warn)
    photos, labels = labelled_photos(dataset, None, warn)
    rng, tested = np.random.default_rng(seed), np.zeros(len(photos), bool)
    for label in dict.fromkeys(labels):
        members = rng.permutation(np.flatnonzero(np.array(labels) == label))
        tested[members[: max(round(_TEST_SHARE * len(members)), 1)]] = True
    train, test = (
        ([photos[i] for i in np.flatnonzero(chosen)], [labels[i] for i in np.flatnonzero(chosen)])
        for chosen in (~tested, tested)
    )
    return train, test
