"""How long indexing and searching take, and whole jobs beside their peers."""

import json
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from places_sets import TRUTH, Bench
from timing import command, document, empty_cache, milliseconds, output, seconds

from sceneparts import PlaceIndex

QUICK = ["--method=vlad", "--set=verification.candidates=50", "--set=verification.finalists=5"]


def speed(bench: Bench) -> dict:
    walk = sorted((bench.folder("day") / "database").iterdir())
    queries = list(bench.correct("streets"))[::10]
    with bench.database("streets") as index:
        index.search(queries[0])
        results = {
            "warm query among 1,000": milliseconds([seconds(index.search, query) for query in queries]),
            "one query in a new process, s": round(seconds(command, "search", index.path, queries[0]), 2),
            "bytes on disk per photo": index.path.stat().st_size // len(index),
        }
    with tempfile.TemporaryDirectory() as scratch:
        for path in walk:
            Image.open(path).resize((640, 480)).save(Path(scratch, path.name), quality=90)
        with PlaceIndex(Path(scratch, "walk.index")) as index:
            results["indexing 640 × 480, ms per photo"] = round(
                1000 * seconds(index.sync, scratch) / len(walk), 1
            )
    return results


def jobs(bench: Bench, ours=("default", "quick", "deep"), peers=("sift", "dense", "dino")) -> dict:
    """Index and search the street set from nothing, through the command line."""
    folder, results = bench.folder("streets"), {}
    for name in ours:
        with empty_cache() as scratch:
            start, index = time.perf_counter(), Path(scratch, "streets.index")
            options = QUICK if name == "quick" else ["--preset", name]
            command("index", folder / "database", "-o", index, *options)
            found = document("evaluate", index, folder / "queries", "--truth", bench.data / TRUTH["streets"])
            results[name] = {"recall_at_1": found["recall_at_1"], "seconds": time.perf_counter() - start}
    for peer in peers if bench.peer else ():
        found = json.loads(output(*bench.peer, "retrieve", peer, folder, "queries", "truth.csv"))
        results[f"peer {peer}"] = {
            "recall_at_1": found["verified"]["recall_at_1"],
            "seconds": found["seconds"],
        }
    return results


def following(bench: Bench, loops=("follow", "follow and add", "search and add")) -> dict:
    """Steps of a 640 × 480 camera among 10,000 entries: 100 frames along the campus, and 50 off the map."""
    paths = bench.route("day", "queries")[:100] + bench.route("streets", "queries")[:50]
    frames = [np.asarray(Image.open(path).convert("RGB").resize((640, 480))) for path in paths]
    with PlaceIndex(bench.work / "following.index") as index:
        others = [
            path for name in ("scene15", "places50") for path in sorted((bench.data / name).rglob("*.jpg"))
        ]
        index.add(bench.route("day", "database") + others if not len(index) else [])
        mirrored = others[: 10_000 - len(index)]
        index.add([np.asarray(Image.open(path).convert("RGB"))[:, ::-1] for path in mirrored])
    results = {}
    for name in loops:
        with PlaceIndex(shutil.copy(index.path, bench.work / "drive.index")) as drive:

            def search_and_add(frame, drive=drive):
                drive.search(frame, top=1, skip_recent=10, same_place=True)
                drive.add([frame])

            step = drive.follow(add="add" in name).step if "follow" in name else search_and_add
            first, *rest = [seconds(step, frame) for frame in frames]
        results[name] = {
            "frames_a_second": round(1 / np.mean(rest), 1),
            "99th_percentile_ms": round(1000 * np.quantile(rest, 0.99)),
            "first_step_s": round(first, 2),
        }
    return results
