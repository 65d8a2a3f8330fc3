"""Search by words: each class name of places50 as a query, beside SigLIP as users run it."""

import time
from pathlib import Path

import numpy as np
from peers.features import siglip_of_photos, siglip_of_texts
from places_sets import Bench, percent
from timing import milliseconds, seconds

FIRST = 10
PROMPTS = ("{}", "a photo of a {}.")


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
