"""The table of Salient Part Discovery."""

from collections.abc import Iterator, Mapping
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np

from sceneparts.errors import InputError
from sceneparts.experiments.datasets import QuerySet, query_sets
from sceneparts.images import as_photos, find_photos, try_photo
from sceneparts.report.page import ResultTable
from sceneparts.retrieve.evaluation import evaluate
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run
from sceneparts.storage.temporary import temporary_folder

METHODS: dict[str, dict[str, Any]] = {
    "BoW": {"shortlist.method": "bow"},
    "VLAD": {"shortlist.method": "vlad"},
    # K counts the scene's own descriptor beside those of its parts.
    **{f"PSD, K = {k}": {"shortlist.method": "psd", "regions.count": k - 1} for k in (10, 20, 30, 40)},
}
_FIGURES = ["anr", "recall_at_1", "mean_ap"]


def place_tables(dataset: Path, preset: str, changes: Mapping[str, Any], run: Run) -> Iterator[ResultTable]:
    sets = query_sets(dataset)
    tables = [table for queries in sets for table in (queries.truth, queries.positions) if table]
    files = as_photos([*find_photos([dataset / "database", dataset / "queries"]), *tables])
    digests = run.map(partial(try_photo, attrgetter("digest")), files, "Reading photos")
    key = [
        (str(Path(file.name).relative_to(dataset)), digest)
        for file, digest in zip(files, digests, strict=True)
    ]
    results = {}
    for method, own_changes in METHODS.items():
        settings = {**changes, **own_changes}
        measuring = partial(_measure, dataset / "database", sets, preset, settings, run)
        results[method] = run.cache.remember(("places", key, preset, settings), measuring)["figures"]
    yield ResultTable(
        "Scene retrieval",
        ["queries", "method", *_FIGURES],
        [
            [queries.name, method, *results[method][n].tolist()]
            for n, queries in enumerate(sets)
            for method in METHODS
        ],
        "Table 1 of Salient Part Discovery. A lower average normalised rank (ANR) is better.",
    )


def _measure(
    database: Path, sets: list[QuerySet], preset: str, settings: Mapping[str, Any], run: Run
) -> Arrays:
    figures = []
    with temporary_folder() as folder, PlaceIndex(Path(folder, "index"), preset, settings, run=run) as index:
        index.sync(database)
        for queries in sets:
            document = evaluate(index, [queries.folder], queries.truth, queries.positions).document()
            if not document["queries"]:
                raise InputError(f"No query in {queries.folder} has a correct photo; check the ground truth.")
            figures.append([document[name] for name in _FIGURES])
    return {"figures": np.array(figures)}
