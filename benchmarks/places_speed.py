"""How long indexing and searching take, and whole jobs beside their peers."""

import json
import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from PIL import Image
from places_sets import TRUTH, Bench
from timing import SCENEPARTS, command, empty_cache, measured, milliseconds, seconds, usage

from sceneparts import PlaceIndex

QUICK = ["--method=vlad", "--set=verification.candidates=50", "--set=verification.finalists=5"]
AVX2_ALONE = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt,+lzcnt,+f16c",
    "OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}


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


def jobs(bench: Bench, ours=("default", "avx2", "quick", "deep"), peers=("sift", "dense", "dino")) -> dict:
    """Index and search the street set from nothing, through the command line."""
    folder, results = bench.folder("streets"), {}
    for name in ours:
        with mock.patch.dict(os.environ, AVX2_ALONE if name == "avx2" else {}):
            options = {"quick": QUICK, "avx2": []}.get(name, ["--preset", name])
            few = list(bench.correct("streets").items())[:200:20]  # A first run compiles the kernels.
            _job(bench, options, [correct[0] for _, correct in few], [query for query, _ in few])
            results[name] = _job(bench, options, [folder / "database"], [folder / "queries"])
    for peer in peers if bench.peer else ():
        printed, used = measured(*bench.peer, "retrieve", peer, folder, "queries", "truth.csv")
        results[f"peer {peer}"] = {"recall_at_1": json.loads(printed)["verified"]["recall_at_1"]} | used
    return results


def _job(bench: Bench, options: list, photos: list, queries: list) -> dict:
    with empty_cache() as scratch:
        index, truth = Path(scratch, "streets.index"), bench.data / TRUTH["streets"]
        indexing = usage("index", *photos, "-o", index, *options)
        printed, searching = measured(
            *SCENEPARTS, "evaluate", index, *queries, "--truth", truth, "--format=json"
        )
    whole = {key: round(indexing[key] + searching[key], 1) for key in ("s", "core_s")}
    return {"recall_at_1": json.loads(printed)["recall_at_1"], **whole, "indexing_core_s": indexing["core_s"]}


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
