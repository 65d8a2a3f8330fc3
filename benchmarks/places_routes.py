"""Routes: aligning two traversals, following live, staying silent off the map, loops and locating."""

import csv
import shutil
import time
from pathlib import Path

import numpy as np
from overlays import OVERLAYS
from PIL import Image
from places_sets import TRUTH, Bench, percent

from sceneparts import PlaceIndex
from sceneparts.images.positions import read_positions
from sceneparts.retrieve.evaluation import PlaceEvaluation, QueryOutcome
from sceneparts.retrieve.routes.loops import find_loops

MODES = ("single", "sequence", "live")


def _first_matches(index: PlaceIndex, queries, mode: str) -> list:
    if mode == "live":
        follower = index.follow()
        return [follower.step(query, top=1)[0] for query in queries]
    return [result.matches[0] for result in index.search_all(queries, 1, sequence=mode == "sequence")]


def _rates(bench: Bench, name: str, queries: list[Path], mode: str) -> dict:
    with bench.route_map(name) as index:
        start, correct = time.perf_counter(), bench.correct(name)
        best = _first_matches(index, queries, mode)
    right = [Path(match.image) in correct[query] for query, match in zip(queries, best, strict=True)]
    outcomes = [
        QueryOutcome(query, [], [1 if hit else 2], 2, match.id, match.same_place, match.confidence)
        for query, hit, match in zip(queries, right, best, strict=True)
    ]
    figures = PlaceEvaluation(outcomes, "pairs", 0).document()
    names = "recall_at_1", "same_place_recall", "recall_at_full_precision"
    return {
        **{name: percent(figures[name]) for name in names},
        "first_half": percent(right[: len(right) // 2]),
        "false_claims": sum(match.same_place and not hit for match, hit in zip(best, right, strict=True)),
        "ms": round(1000 * (time.perf_counter() - start) / len(queries)),
    }


def routes(bench: Bench, sets=tuple(TRUTH), modes=MODES) -> dict:
    return {f"{n} {mode}": _rates(bench, n, bench.route(n, "queries"), mode) for n in sets for mode in modes}


def shuffled_routes(bench: Bench, sets=tuple(TRUTH), modes=MODES[1:]) -> dict:
    shuffled = {name: np.random.default_rng(1).permutation(bench.route(name, "queries")) for name in sets}
    return {f"{n} {mode}": _rates(bench, n, shuffled[n].tolist(), mode) for n in sets for mode in modes}


def off_the_map(bench: Bench, kinds=("plain", "ticker", "cockpit"), modes=MODES[1:]) -> dict:
    """Claims for campus frames 110–199 with 0–89 indexed, and for the railway's ends likewise."""
    results = {}
    for kind in kinds:

        def drawn(paths, kind=kind):
            return [np.asarray(OVERLAYS.get(kind, lambda p: p)(Image.open(p).convert("RGB"))) for p in paths]

        for name in ("day", "night", "railway") if kind == "plain" else ("day",):
            mapped, queries = bench.route(name, "database"), bench.route(name, "queries")
            with PlaceIndex(bench.work / f"start-{bench.folder(name).name}-{kind}.index") as index:
                index.add(drawn(mapped[:90]), keys=mapped[:90])
                for mode in modes:
                    best = _first_matches(index, drawn(queries[110:200]), mode)
                    results[f"{name} {kind} {mode}"] = {
                        "claims": sum(match.same_place for match in best),
                        "most": round(max(match.confidence for match in best), 2),
                    }
    return results


def loop_closure(bench: Bench) -> dict:
    """The office has 44 frames that close a loop. The other drives never return."""
    folder, results = bench.data / "office_loop", {}
    with (folder / "truth.csv").open() as file:
        truth = {(folder / query, folder / earlier) for query, earlier in csv.reader(file)}
    (path := bench.work / "office-live.index").unlink(missing_ok=True)
    with PlaceIndex(path) as index:
        follower, frames = index.follow(add=True), sorted((folder / "frames").iterdir())
        live = [(frame, match) for frame in frames for match in follower.step(frame, 1, same_place=True)]
    command = [(Path(loop.photo.name), loop.match) for loop in find_loops([folder / "frames"])]
    for name, found in (("office, live", live), ("office", command)):
        true = sum((frame, Path(match.image)) in truth for frame, match in found)
        results[name] = {"true": true, "false": len(found) - true}
    one_way = {
        "motorway at 25 fps": (bench.data / "formats" / "video", 25),
        "campus": (bench.folder("day") / "database", None),
        "railway": (bench.folder("railway") / "database", None),
    }
    for name, (frames, fps) in one_way.items():
        results[name] = {"loops": [loop.frames for loop in find_loops([frames], fps=fps)]}
    return results


def locating(bench: Bench) -> dict:
    """The drone's and the street's own photos are each located from the others."""
    folder, results = bench.folder("streets"), {}
    known = {str(folder / name): at for name, at in read_positions(folder / "positions.csv")}
    with PlaceIndex(shutil.copy(bench.route_map("streets").path, bench.work / "placed.index")) as index:
        index.sync(bench.route("streets", "database"), positions=folder / "positions.csv")
        for mode in MODES[:2]:
            found = index.locate_all(bench.route("streets", "queries"), sequence=mode == "sequence")
            results[f"streets {mode}"] = _errors(list(found), known)
    for name in ("drone", "formats/gps"):
        with bench.index(bench.data / name) as index:
            known = {entry.image: entry.position for entry in index.entries()}
            results[name] = _errors(list(index.locate_all(list(known))), known)
    return results


def _errors(found: list, known: dict) -> dict:
    located = [location for location in found if location.position]
    errors = np.array([known[at.image].metres_to(np.array([at.position.xy]))[0] for at in located])
    radii = [location.radius for location in located]
    return {
        "located": round(100 * len(located) / len(found), 1),
        "within_25_m": round(100 * float((errors <= 25).sum()) / len(found), 1),
        "of_located_over_100_m": percent(errors > 100),
        "radius_holds": percent(errors <= radii),
        "median_error_and_radius": [round(float(np.median(values)), 1) for values in (errors, radii)],
    }
