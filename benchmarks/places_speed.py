"""How long indexing and searching take, and whole jobs beside their peers."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from places_sets import TRUTH, Bench

from sceneparts import PlaceIndex


def seconds(function, *arguments, **options) -> float:
    start = time.perf_counter()
    function(*arguments, **options)
    return time.perf_counter() - start


def milliseconds(timings) -> dict:
    return {
        "median_ms": round(1000 * np.median(timings), 1),
        "p95_ms": round(1000 * np.percentile(timings, 95), 1),
    }


def command(*arguments) -> str:
    line = [sys.executable, "-m", "sceneparts", *map(str, arguments)]
    return subprocess.run(line, check=True, capture_output=True, text=True).stdout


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

        frames = [np.asarray(Image.open(Path(scratch, path.name))) for path in walk]
        with PlaceIndex(Path(scratch, "loop.index")) as index:

            def step(frame):
                index.search(frame, top=1, skip_recent=10, same_place=True)
                index.add([frame])

            timings = [seconds(step, frame) for frame in frames + frames[:100]]
        results["loop closure, frames per second"] = {
            "first 200": round(1 / np.mean(timings[:200]), 1),
            "after 200": round(1 / np.mean(timings[200:]), 1),
        }
    return results


def jobs(bench: Bench, peers=("sift", "dense", "dino")) -> dict:
    """Index and search the street set from nothing, through the command line."""
    folder = bench.folder("streets")
    with tempfile.TemporaryDirectory() as scratch:
        start = time.perf_counter()
        command("index", folder / "database", "-o", index := Path(scratch, "streets.index"))
        found = command(
            "evaluate",
            index,
            folder / "queries",
            "--truth",
            bench.data / TRUTH["streets"],
            "--format",
            "json",
        )
        results = {
            "sceneparts": {
                "recall_at_1": json.loads(found)["recall_at_1"],
                "seconds": time.perf_counter() - start,
            }
        }
    for peer in peers if bench.peer else ():
        line = [*bench.peer, "retrieve", peer, str(folder), "queries", "truth.csv"]
        found = json.loads(subprocess.run(line, check=True, capture_output=True, text=True).stdout)
        results[peer] = {"recall_at_1": found["verified"]["recall_at_1"], "seconds": found["seconds"]}
    return results
