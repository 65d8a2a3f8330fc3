"""Search by words: each class name of places50 as a query, beside SigLIP as users run it."""

import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from peers.features import siglip_of_photos, siglip_of_texts
from places_scale import fill
from places_sets import Bench, percent
from timing import measured, milliseconds, seconds

from sceneparts import PlaceIndex
from sceneparts.retrieve.store.rows import Content

FIRST = 10
PROMPTS = ("{}", "a photo of a {}.")
# Prints the processor's seconds for the first search of an open index, and for each later one.
SEARCHES = """
import sys, time
from sceneparts import PlaceIndex
with PlaceIndex(sys.argv[1], n_jobs=1) as index:
    for text in ("a red bridge", "a kitchen", "a ski slope", "a harbour"):
        start = time.process_time()
        index.search_text(text)
        print(time.process_time() - start)
"""


def words(bench: Bench, splits=("test",)) -> dict:
    """The precision of the first 10. Our constants were chosen on the training photos."""
    results = {}
    for split in splits:
        folder = bench.data / "places50" / split
        classes = sorted(path.name for path in folder.iterdir())
        names = [name.replace("_", " ") for name in classes]
        for row, (found, facts) in (_ours(bench, folder, names) | _theirs(folder, names)).items():
            folders = np.array([[Path(path).parent.name for path in own] for own in found])
            results[f"{split}: {row}"] = {"precision_at_10": percent(classes == folders.T), **facts}
    return results


def words_scale(bench: Bench, sizes=(1000, 100_000, 1_000_000)) -> dict:
    """Time and peak memory among random meanings. The index has no local codes, and takes 3 GB."""
    results = {}
    with PlaceIndex(bench.work / "words.index", "language") as index:
        index.add([next((bench.folder("streets") / "database").iterdir())])
        real = index.store.content_like(index.entry(1).source.digest)

        def content(number: int) -> Content:
            return replace(real, codes=None, meaning=np.random.default_rng(number).bytes(len(real.meaning)))

        for size in map(int, sizes):
            fill(index, size, content)
            printed, used = measured(sys.executable, "-c", SEARCHES, index.path)
            first, *later = map(float, printed.split())
            times = {"first_core_s": round(first, 2), "later_core_s": round(np.median(later), 2)}
            results[len(index)] = times | {"peak_mb": used["peak_mb"]}
    return results


def _ours(bench: Bench, folder: Path, names: list[str]) -> dict:
    start = time.process_time()
    with bench.index(folder, "language") as index:
        facts = {"index_core_s": round(time.process_time() - start)}
        found = [[match.image for match in index.search_text(name, FIRST)] for name in names]
        facts |= milliseconds([seconds(index.search_text, name, FIRST) for name in names])
    return {"sceneparts": (found, facts)}


def _theirs(folder: Path, names: list[str]) -> dict:
    start, paths = time.process_time(), sorted(folder.glob("*/*"))
    photos = siglip_of_photos(paths)
    facts, results = {"index_core_s": round(time.process_time() - start)}, {}
    for prompt in PROMPTS:
        scores = siglip_of_texts([prompt.format(name) for name in names]) @ photos.T
        found = [[paths[n] for n in np.argsort(-own)[:FIRST]] for own in scores]
        results[f"transformers, {prompt.format('NAME')}"] = found, facts
    return results
