"""Recall of both presets, what each stage adds, and how often `same_place` is right."""

from itertools import product

import numpy as np
from places_sets import SINGLE_SETS, Bench, percent

from sceneparts import PlaceIndex
from sceneparts.images.positions import read_positions
from sceneparts.runtime.execution import Run

UNVERIFIED = {"verification.candidates": 0}
NO_PARTS = {"regions.count": 0}


def accuracy(bench: Bench, sets=SINGLE_SETS, presets=("default", "deep")) -> dict:
    """The presets' values were chosen on the first half of each set of queries."""
    results = {}
    for preset, name in product(presets, sets):
        with bench.database(name, preset) as index:
            evaluation = bench.evaluation(name, index)
        first, second = np.array_split([outcome.ranks[0] == 1 for outcome in evaluation.scored], 2)
        results[f"{name} {preset}"] = {
            "first_half": percent(first),
            "second_half": percent(second),
            **{name: value for name, value in evaluation.document().items() if name != "precision_recall"},
        }
    return results


def paper(bench: Bench, sets=SINGLE_SETS, methods=("psd", "vlad", "bow")) -> dict:
    results = {}
    for name in sets:
        for method in methods:
            with bench.database(name, "paper", {"shortlist.method": method}) as index:
                results[f"{name} {method}"] = _rates(bench, name, index)
    return results


def ablation(bench: Bench, sets=SINGLE_SETS) -> dict:
    """Add one stage at a time. The first row has keypoints, with a vocabulary learned for them."""
    keypoints = {"features.kind": "keypoints", "vocabulary.source": "learned", **UNVERIFIED}
    rows = {
        "keypoints": (keypoints, NO_PARTS),
        "dense": ({}, NO_PARTS | UNVERIFIED),
        "dense + parts": ({}, UNVERIFIED),
        "dense + verification": ({}, NO_PARTS),
    }
    results = {}
    for name in sets:
        for row, (stored, tuned) in rows.items():
            with bench.database(name, changes=stored) as index:
                results[f"{name}: {row}"] = _rates(bench, name, index.tune(tuned))
    return results


def same_place(bench: Bench, presets=("default", "deep")) -> dict:
    return {preset: _false_claims(bench, preset) for preset in presets}


def _false_claims(bench: Bench, preset: str) -> dict:
    """Claims for places that were never indexed but look like those that were."""
    results = {}
    with PlaceIndex(bench.work / f"campus-start-{preset}.index", preset) as index:
        index.add(sorted((bench.folder("day") / "database").iterdir())[:90])
        for name in ("day", "night"):
            queries = list(bench.correct(name))
            claims = [bool(result.matches) for result in index.search_all(queries[110:], same_place=True)]
            results[f"{name}: false claims"] = percent(claims)

    folder = bench.folder("streets")
    positions = {folder / name: position for name, position in read_positions(folder / "positions.csv")}
    with bench.database("streets", preset) as index:
        index.run = Run(1)
        entries = list(index.entries())
        ids = np.array([entry.id for entry in entries])
        points = np.array([positions[folder / entry.image].xy for entry in entries])

        def claimed(query):
            near = ids[positions[query].metres_to(points) <= 100]
            return bool(index.search(query, exclude=near, same_place=True))

        first, second = np.array_split(Run().map(claimed, list(bench.correct("streets"))), 2)
    results["streets: false claims"] = {"first_half": percent(first), "second_half": percent(second)}
    return results


def same_kind(bench: Bench) -> dict:
    """Claims among different rooms and views of the same eight kinds."""
    with bench.index(bench.data / "sun8" / "train") as index:
        results = list(index.search_all(bench.data / "sun8" / "test", top=1, same_place=True))
    claims = [[result.query, result.matches[0].image] for result in results if result.matches]
    return {"sun8": {"queries": len(results), "claims": claims}}


def _rates(bench: Bench, name: str, index: PlaceIndex) -> dict:
    document = bench.evaluation(name, index).document()
    return {key: round(100 * document[key], 2) for key in ("recall_at_1", "recall_at_20", "mean_ap", "anr")}
