"""Grouping by place and finding duplicates: how often they are right, and what they cost."""

import re
import shutil
import tempfile
from collections import Counter
from itertools import combinations
from pathlib import Path

import numpy as np
from PIL import Image
from places_collections import EDITS, copies, known_places, strangers
from places_scale import grow
from places_sets import Bench, percent
from timing import empty_cache, usage

from sceneparts import PlaceIndex
from sceneparts.images import find_photos
from sceneparts.images.positions import read_positions

_OFFICE_LAP = 40


def place_groups(bench: Bench, draws=(0, 1)) -> dict:
    """Known places among 2,000 strangers. Groups of strangers are listed, since some are true repeats."""
    places, results = known_places(bench), {}
    for draw in draws:
        with PlaceIndex(bench.work / f"places-{draw}.index") as index:
            index.sync([*places, *strangers(bench, int(draw))])
            groups = [list(map(Path, group.images)) for group in index.groups()]
        labels = [[places.get(photo) for photo in group] for group in groups]
        together = {
            p
            for group, own in zip(groups, labels, strict=True)
            for p in group
            if own.count(places.get(p)) > 1
        }
        results[draw] = {
            "grouped": percent([photo in together for photo in places]),
            "left_out": [str(photo.relative_to(bench.data)) for photo in places if photo not in together],
            "mixed": sum(len(set(own)) > 1 for own in labels),
            "sizes": [f"{own[0]} {len(own)}" for own in labels if any(own)],
            "of_strangers": [
                [str(photo.relative_to(bench.data)) for photo in group]
                for group in groups
                if places.keys().isdisjoint(group)
            ],
        }
    return results


def stretches(
    bench: Bench, names=("gardens_point", "office_loop", "msls_london", "drone", "nordland")
) -> dict:
    """Each route, with all its visits. A group's span is between its two furthest photos."""
    results = {}
    for name in names:
        with PlaceIndex(bench.work / f"{name}.index") as index:
            index.sync(bench.data / name)
            groups, total, apart = index.groups(), len(index), _ruler(bench, name)
            spans = [max(apart(*pair) for pair in combinations(group.entries, 2)) for group in groups]
            results[name] = {
                "grouped": round(100 * sum(len(group.images) for group in groups) / total, 1),
                "groups": len(groups),
                "largest": len(groups[0].images),
                "median_span": round(float(np.median(spans))),
                "longest_spans": [round(span) for span in sorted(spans)[-3:]],
                "duplicates": [len(group.images) for group in index.groups(duplicates=True)],
            }
    return results


def duplicates(bench: Bench, draws=(0, 1, 2, 3)) -> dict:
    """Over the pairs of files in one group. Recall for an edit is of its pair with the original.

    The constants were chosen on draws 0 and 1.
    """
    import imagehash

    results = {}
    for draw in draws:
        photos = find_photos([folder := copies(bench, int(draw))])
        with PlaceIndex(bench.work / f"copies-{draw}.index") as index:
            index.sync(folder)
            groups = index.groups(duplicates=True)
        numbers = {image: number for number, group in enumerate(groups) for image in group.images}
        found = np.array([numbers.get(str(photo), -1 - row) for row, photo in enumerate(photos)])
        covers = Counter(Path(group.cover).stem for group in groups)
        results[f"{draw} sceneparts"] = _scored(photos, found[:, None] == found) | {"covers": covers}
        for name, views in {"phash": [None], "phash of 8 views": [None, *Image.Transpose]}.items():
            images = map(Image.open, photos)
            hashes = np.array(
                [
                    [imagehash.phash(i if v is None else i.transpose(v)).hash.ravel() for v in views]
                    for i in images
                ]
            )
            signs = 2.0 * hashes - 1
            bits = (64 - np.max([signs[:, view] @ signs[:, 0].T for view in range(len(views))], axis=0)) / 2
            rows = [_scored(photos, bits <= most) | {"threshold": most} for most in range(0, 32, 2)]
            results[f"{draw} {name}"] = max(
                rows, key=lambda row: 1 / (1 / row["recall"] + 1 / row["precision"])
            )
    return results


def grouping_cost(bench: Bench, sizes=(100_000,)) -> dict:
    """Real photos, and past 10,000, altered copies of their entries. Run it once the kernels are compiled."""
    sets = (
        "gardens_point",
        "msls_london",
        "office_loop",
        "drone",
        "planes",
        "buildings",
        "sun8",
        "scene15",
        "places50",
    )
    photos = find_photos([bench.data / name for name in sets])
    results = {}
    with tempfile.TemporaryDirectory(dir=bench.work) as scratch:
        (folder := Path(scratch, "photos")).mkdir()
        for number, photo in enumerate(photos[:10_000]):
            shutil.copyfile(photo, folder / f"{number}{photo.suffix}")
        path = Path(scratch, "all.index")
        results["indexing 10000"] = usage("index", folder, "-o", path, "--jobs", 1)
        for number, size in enumerate(map(int, sizes)):
            with PlaceIndex(path) as index:
                grow(index, size)
            with empty_cache():
                results[size] = {"first": usage("group", path, "--jobs", 1)}
                with PlaceIndex(path) as index:
                    index.add(photos[10_000 + 10 * number :][:10])
                results[size]["after adding 10"] = usage("group", path, "--jobs", 1)
    return results


def _scored(photos: list[Path], together: np.ndarray) -> dict:
    shots, edits = (
        np.unique([p.parent.name for p in photos], return_inverse=True)[1],
        np.array([p.stem for p in photos]),
    )
    same, once = shots[:, None] == shots, np.triu(np.ones_like(together), 1)
    with_original = (together & same)[:, edits == "original"].any(axis=1)
    return {
        "recall": round(100 * together[same & once].mean(), 2),
        "precision": round(100 * same[together & once].mean(), 2),
        "by_edit": {edit: percent(with_original[edits == edit]) for edit in ("exact", *EDITS)},
    }


def _ruler(bench: Bench, name: str):
    """Metres where there are positions, and else frames."""
    if name == "drone":
        return lambda first, second: first.position.metres_to(np.array([second.position.xy]))[0]
    if name == "msls_london":
        at = {Path(file).name: p.xy for file, p in read_positions(bench.data / name / "positions.csv")}
        return lambda *both: np.linalg.norm(np.subtract(*(at[Path(entry.image).name] for entry in both)))

    def frames(*both) -> int:
        apart = abs(np.subtract(*(int(re.findall(r"\d+", Path(entry.image).stem)[-1]) for entry in both)))
        return min(apart % _OFFICE_LAP, -apart % _OFFICE_LAP) if name == "office_loop" else int(apart)

    return frames
