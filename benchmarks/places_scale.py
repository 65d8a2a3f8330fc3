"""Large indexes: time and memory at 100,000 entries, and what the shortcuts cost at 10,000."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image
from places_sets import Bench, percent
from timing import command, milliseconds, seconds, usage

from sceneparts import PlaceIndex
from sceneparts.encoding.pooling import unit_length
from sceneparts.encoding.vlad import Vlad
from sceneparts.features.local import local_features
from sceneparts.images import as_photo, decode, find_photos
from sceneparts.retrieve.store.sources import Source
from sceneparts.retrieve.store.writing import Record
from sceneparts.runtime.execution import spans

OPEN = "import sys, sceneparts; sceneparts.PlaceIndex(sys.argv[1]).searcher.summaries.current()"


def scale(bench: Bench, sizes=(100_000,)) -> dict:
    """Grow the street index with copies of its codes in which one bit in eight is flipped."""
    queries, results = list(bench.correct("streets"))[::20], {}
    with tempfile.TemporaryDirectory(dir=bench.work) as scratch:
        with bench.database("streets") as index:
            path = Path(shutil.copy(index.path, scratch))
        for size in map(int, sizes):
            with PlaceIndex(path) as index:
                grow(index, size)
            results[size] = _costs(path, queries)
    return results


def memory(bench: Bench) -> dict:
    """Time and peak memory of the commands, for few photos and for many."""
    photos, results = sorted(_distractors(bench, 9000).iterdir()), {}
    for count in (500, 2000, 8000):
        with tempfile.TemporaryDirectory() as scratch:
            for photo in photos[:count]:
                Path(scratch, photo.name).symlink_to(photo)
            path = Path(scratch, "a.index")
            results[count] = {"index": usage("index", scratch, "-o", path)}
            if count <= 2000:  # A short shortlist saves time, and is held for only one query at a time.
                options = "-o", Path(scratch, "pairs.txt"), "--set", "verification.candidates=2"
                results[count]["pairs"] = usage("pairs", path, *options)
    return results


def deep_scale(bench: Bench) -> dict:
    """The deep preset on the streets alone, and among 9,000 other real pictures."""
    queries = list(bench.correct("streets"))[::20]
    with bench.database("streets", "deep") as index:
        path = Path(shutil.copy(index.path, bench.work / "deep-10000.index"))
    indexing = usage("index", _distractors(bench, 9000), "-o", path)
    with PlaceIndex(path) as index:
        found = bench.evaluation("streets", index).document()
    rates = {name: found[name] for name in ("recall_at_1", "recall_at_20")}
    return {"indexing 9,000 more": indexing, "10,000": _costs(path, queries) | rates}


def compression(bench: Bench, rows=("floats", "signs", "verified", "longer")) -> dict:
    """Street queries among 10,000 real pictures: the 1,000 streets, and other photos as distractors.

    The scan is exact, so the shortcuts are sign coding and verifying only a shortlist.
    """
    tunings = {
        "signs": {"regions.count": 0, "verification.candidates": 0},
        "verified": {},
        "longer": {"verification.candidates": 1000},
    }
    results = {}
    for row in rows:
        with bench.index(bench.folder("streets") / "database", changes={"vocabulary.seed": 1}) as index:
            index.sync(_distractors(bench, 9000))
            if row == "floats":
                ranks = _float_ranks(bench, index)
            else:
                evaluation = bench.evaluation("streets", index.tune(tunings[row]))
                ranks = np.array([outcome.ranks[0] for outcome in evaluation.scored])
        results[row] = {f"recall_at_{depth}": percent(ranks <= depth) for depth in (1, 20, 200)}
    return results


def _costs(path: Path, queries: list[Path]) -> dict:
    opening = [sys.executable, "-c", OPEN, path]
    costs = {"open_s": round(seconds(subprocess.run, opening, check=True), 2)}
    if hasattr(os, "posix_fadvise"):
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        costs["open_uncached_s"] = round(seconds(subprocess.run, opening, check=True), 2)
    with PlaceIndex(path) as index:
        summaries = index.searcher.summaries
        tracemalloc.start()
        summaries.current()
        held = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        first = [seconds(index.search, query) for query in queries]
        return costs | {
            "query_with_uncached_codes": milliseconds(first[1:]),
            "warm_query": milliseconds([seconds(index.search, query) for query in queries]),
            "query_in_new_process_s": round(seconds(command, "search", path, queries[0]), 2),
            "disk_bytes_per_entry": path.stat().st_size // len(index),
            "memory_bytes_per_entry": held // len(index),
        }


def grow(index: PlaceIndex, size: int, apart: bool = False) -> None:
    """Add copies of its entries. `apart` flips the same half of the bits throughout each set of copies,
    which then match each other as the originals do, and nothing else."""
    rng, store = np.random.default_rng(0), index.store
    originals = [store.content(entry.id) for entry in index.entries() if entry.is_file]

    def perturbed(codes: np.ndarray, number: int) -> np.ndarray:
        if apart:
            flips = np.frombuffer(np.random.default_rng(number // len(originals)).bytes(8), np.int64)
        else:
            flips = np.bitwise_and.reduce(np.frombuffer(rng.bytes(24 * len(codes)), np.int64).reshape(3, -1))
        return np.where(codes == 0, 0, codes ^ flips)

    def record(number: int) -> Record:
        content = originals[number % len(originals)]
        local, summary = store.read_codes(content.codes), np.frombuffer(content.summary, np.int64)
        codes = replace(local, codes=perturbed(local.codes, number)).to_bytes()
        name = f"copy {number}"
        source = Source(name, None, hashlib.sha256(name.encode()).digest())
        return Record(source, replace(content, summary=perturbed(summary, number).tobytes(), codes=codes))

    numbers = range(len(index), size)
    for span in spans(
        len(numbers), 128
    ):  # The size of indexing's own batches, which sets the layout on disk.
        store.put([record(number) for number in numbers[span]])


def _distractors(bench: Bench, count: int) -> Path:
    """The mirrored streets, which are the hardest, and then the other sets' photos and their mirrors."""
    folder = bench.work / "distractors"
    if not folder.exists():
        folder.mkdir()
        streets = find_photos([bench.folder("streets") / "database"])
        others = find_photos([bench.data / name for name in ("gardens_point", "sun8", "scene15")])
        photos = [as_photo(path).mirror() for path in streets + others] + [as_photo(path) for path in others]
        for number, photo in enumerate(photos[:count]):
            Image.fromarray(decode(photo, 120_000).rgb).save(folder / f"{number}.jpg", quality=92)
    return folder


def _float_ranks(bench: Bench, index: PlaceIndex) -> np.ndarray:
    """The same VLAD without compression, and with unit length for each word: 61 KB a photo."""
    vocabulary, settings = index.searcher.describer.vocabulary, index.settings.stored.features
    encoder, correct = Vlad(vocabulary.words), bench.correct("streets")

    def vector(path: Path) -> np.ndarray:
        descriptors = local_features(
            decode(as_photo(path), settings.pixels, enlarge=True), None, settings
        ).descriptors
        sums = encoder.accumulate(vocabulary.embed(descriptors), np.zeros(len(descriptors)), 1)
        return unit_length(unit_length(sums.reshape(vocabulary.words.shape)).ravel())

    paths = [Path(entry.image) for entry in index.entries()]
    order = np.argsort(
        -np.array(index.run.map(vector, list(correct))) @ np.array(index.run.map(vector, paths)).T
    )
    return np.array(
        [
            next(r for r, i in enumerate(row, 1) if paths[i] in correct[q])
            for q, row in zip(correct, order, strict=True)
        ]
    )
