"""Finding a photo from a crop or a tilted copy of it, and a crop from the whole."""

from pathlib import Path

import numpy as np
from PIL import Image
from places_accuracy import NO_PARTS, UNVERIFIED
from places_sets import Bench, percent

from sceneparts import PlaceIndex

QUERIES = 200
# Mean grey-level difference between neighbouring pixels, at 200 × 150: sky and bare walls have less.
TEXTURED = 3


def views(bench: Bench) -> dict:
    """On the campus walk a frame within two of the source counts, since neighbours look alike."""
    results = {}
    for name, folder, slack in (("sun8", "sun8/train", 0), ("campus", "gardens_point/database", 2)):
        with bench.index(bench.data / folder) as index:
            paths = [entry.image for entry in index.entries()]
            rows = np.linspace(0, len(paths) - 1, QUERIES).astype(int)
            for change in (quarter, tilted):
                rng = np.random.default_rng(0)
                best = [
                    (row, index.search(view, 1)[0])
                    for row in rows
                    if (view := change(_open(paths[row]), rng)) is not None
                ]
                found = [abs(paths.index(match.image) - row) <= slack for row, match in best]
                results[f"{name} {change.__name__}"] = {
                    "found_first": percent(found),
                    "same_place": percent([match.same_place for _, match in best]),
                    "queries": len(found),
                }
    return results


def partial_overlap(bench: Bench) -> dict:
    """Index a quarter of each street photo, and search with later photos of the whole scene."""
    correct, rng = bench.correct("streets"), np.random.default_rng(0)
    paths = sorted((bench.folder("streets") / "database").iterdir())
    results = {}
    with PlaceIndex(bench.work / "quarters.index") as index:
        crops = {path: crop for path in paths if (crop := quarter(_open(path), rng)) is not None}
        index.add(crops.values(), keys=crops)
    for row, tuned in {
        "dense": NO_PARTS | UNVERIFIED,
        "dense + parts": UNVERIFIED,
        "dense + verification": NO_PARTS,
        "dense + parts + verification": {},
    }.items():
        with PlaceIndex(bench.work / "quarters.index") as index:
            hits = [
                [Path(match.image) in correct[Path(result.query)] for match in result.matches]
                for result in index.tune(tuned).search_all(list(correct), top=20)
            ]
        results[row] = {
            "recall_at_1": percent([h[0] for h in hits]),
            "recall_at_20": percent([any(h) for h in hits]),
        }
    return results


def quarter(image: Image.Image, rng: np.random.Generator) -> Image.Image | None:
    """A textured crop of a quarter of the area, if a few tries find one."""
    width, height = image.width // 2, image.height // 2
    for _ in range(5):
        x, y = rng.integers(width + 1), rng.integers(height + 1)
        crop = image.crop((x, y, x + width, y + height))
        if np.abs(np.diff(np.asarray(crop.convert("L").resize((200, 150)), float))).mean() >= TEXTURED:
            return crop
    return None


def tilted(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image.rotate(rng.choice([-15, 15]), Image.Resampling.BICUBIC)


def _open(path: str | Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")
