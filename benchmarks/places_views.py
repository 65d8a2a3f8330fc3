"""Finding a photo from a crop or a tilted copy of it, and a crop from the whole."""

from itertools import product
from pathlib import Path

import numpy as np
from PIL import Image
from places_accuracy import NO_PARTS, UNVERIFIED
from places_sets import Bench, percent

from sceneparts import PlaceIndex

QUERIES = 200
# Mean grey-level difference between neighbouring pixels, at 200 × 150: sky and bare walls have less.
TEXTURED = 3


def views(bench: Bench, presets=("default", "deep")) -> dict:
    """On the campus walk a frame within two of the source counts, since neighbours look alike."""
    results = {}
    sets = ("sun8", "sun8/train", 0), ("campus", "gardens_point/database", 2)
    for preset, (name, folder, slack) in product(presets, sets):
        with bench.index(bench.data / folder, preset) as index:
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
                results[f"{preset} {name} {change.__name__}"] = {
                    "found_first": percent(found),
                    "same_place": percent([match.same_place for _, match in best]),
                    "queries": len(found),
                }
    return results


def partial_overlap(bench: Bench) -> dict:
    """Street queries that match only in part: half hidden, or with a quarter of each photo indexed."""
    correct, rng = bench.correct("streets"), np.random.default_rng(0)
    covers = sorted((bench.folder("day") / "database").iterdir())
    hidden = [half_hidden(_open(query), _open(rng.choice(covers)), rng) for query in correct]
    with bench.database("streets") as whole, PlaceIndex(bench.work / "quarters.index") as quarters:
        crops = {entry.image: quarter(_open(entry.image), rng) for entry in whole.entries()}
        crops = {name: crop for name, crop in crops.items() if crop is not None}
        quarters.add(crops.values(), keys=crops)
    rows = {
        "dense": (NO_PARTS | UNVERIFIED, (1, 20, 200)),
        "dense + parts": (UNVERIFIED, (1, 20, 200)),
        "dense + verification": (NO_PARTS, (1, 20)),
        "dense + parts + verification": ({}, (1, 20)),
    }
    results = {}
    for case, path, queries in (
        ("half hidden", whole.path, hidden),
        ("quarters", quarters.path, list(correct)),
    ):
        for row, (tuned, depths) in rows.items():
            with PlaceIndex(path) as index:
                found = index.tune(tuned).search_all(queries, top=max(depths))
                hits = np.array(
                    [
                        [Path(m.image) in right for m in r.matches]
                        for r, right in zip(found, correct.values(), strict=True)
                    ]
                )
            results[f"{case}: {row}"] = {
                f"recall_at_{depth}": percent(hits[:, :depth].any(axis=1)) for depth in depths
            }
    return results


def half_hidden(image: Image.Image, cover: Image.Image, rng: np.random.Generator) -> Image.Image:
    """The left or right half replaced by that of another photo."""
    left = int(rng.integers(2)) * (image.width // 2)
    half = (left, 0, left + image.width // 2, image.height)
    image.paste(cover.resize(image.size).crop(half), half)
    return image


def quarter(image: Image.Image, rng: np.random.Generator) -> Image.Image | None:
    """A textured crop of a quarter of the area, if a few tries find one."""
    width, height = image.width // 2, image.height // 2
    for _ in range(5):
        x, y = int(rng.integers(width + 1)), int(rng.integers(height + 1))
        crop = image.crop((x, y, x + width, y + height))
        if np.abs(np.diff(np.asarray(crop.convert("L").resize((200, 150)), float))).mean() >= TEXTURED:
            return crop
    return None


def tilted(image: Image.Image, rng: np.random.Generator) -> Image.Image:
    return image.rotate(rng.choice([-15, 15]), Image.Resampling.BICUBIC)


def _open(path: str | Path) -> Image.Image:
    with Image.open(path) as image:
        return image.convert("RGB")
