"""Whether `same_place` can be trusted: overlays, look-alikes, repeated photos and matching parts."""

import shutil
from pathlib import Path

import cv2
import numpy as np
from overlays import BLANKS, OVERLAYS
from PIL import Image
from places_sets import Bench, percent

from sceneparts import PlaceIndex
from sceneparts.geometry import iou
from sceneparts.images.positions import read_positions
from sceneparts.runtime.execution import Run

STRANGERS = 20
FAR_METRES = 300


def _drawn(paths, overlay):
    return Run().map(lambda path: np.asarray(overlay(Image.open(path).convert("RGB"))), paths)


def overlay_claims(bench: Bench, kinds=(*OVERLAYS, *BLANKS)) -> dict:
    """False claims among 20 queries of other places that carry the same thing as some indexed photos."""
    rng, results = np.random.default_rng(1), {}
    rooms = rng.permutation(sorted((bench.data / "sun8" / "train").glob("*/*")))[:120].tolist()
    strangers = list(bench.correct("day"))[5 :: 200 // STRANGERS]
    with bench.database("streets") as streets, PlaceIndex(bench.work / "rooms.index") as plain:
        plain.add(rooms[40:])
    for kind in kinds:
        overlay = (OVERLAYS | BLANKS)[kind]
        queries, marked, results[kind] = _drawn(strangers, overlay), _drawn(rooms, overlay), {}
        for case, others, count in (
            ("all", None, 120),
            ("a third", plain.path, 40),
            ("3 of 1,000", streets.path, 3),
        ):
            (path := bench.work / "marked.index").unlink(missing_ok=True)
            with PlaceIndex(shutil.copy(others, path) if others else path) as index:
                index.add(marked[:count])
                found = index.search_all(queries, top=1, same_place=True)
                results[kind][case] = sum(bool(result.matches) for result in found)
    return results


def overlay_recall(bench: Bench, kinds=tuple(OVERLAYS)) -> dict:
    """Recall@1, and revisits claimed, when every campus photo carries the overlay."""
    results, walk = {}, sorted((bench.folder("day") / "database").iterdir())
    for kind in kinds:
        with PlaceIndex(bench.work / f"campus-{kind}.index") as index:
            index.add(_drawn(walk, OVERLAYS[kind]), keys=walk)
            for name in ("day", "night"):
                correct = bench.correct(name)
                best = [result.matches[0] for result in index.search_all(_drawn(correct, OVERLAYS[kind]), 1)]
                right = np.array(
                    [Path(m.image) in own for m, own in zip(best, correct.values(), strict=True)]
                )
                claimed = right & [match.same_place for match in best]
                results[f"{kind} {name}"] = {"recall_at_1": percent(right), "claimed": percent(claimed)}
    return results


def far_claims(bench: Bench) -> dict:
    """Indexed street photos that are claimed for another over 300 m away."""
    folder = bench.folder("streets")
    positions = {str(folder / name): at for name, at in read_positions(folder / "positions.csv")}
    with bench.database("streets") as index:
        far = [
            result.query
            for result in index.search_all(folder / "database", top=200, same_place=True)
            for points in [np.reshape([positions[match.image].xy for match in result.matches], (-1, 2))]
            if (positions[result.query].metres_to(points) > FAR_METRES).any()
        ]
    return {"streets": {"of_1000": len(far), "photos": [Path(name).name for name in far]}}


def more_evidence(bench: Bench) -> dict:
    """Claims before and after 120 near-identical frames of each query's spot, and with a filter."""
    rng, rows = np.random.default_rng(0), []
    for name in ("day", "night"):
        for query, correct in list(bench.correct(name).items())[105::20]:
            with (
                bench.database(name) as campus,
                PlaceIndex(shutil.copy(campus.path, bench.work / "more")) as index,
            ):
                before = campus.search(query, top=1)[0]
                spot = np.asarray(Image.open(before.image), np.float32)
                frames = [
                    np.roll(spot, rng.integers(-4, 5, 2), (0, 1)) + rng.normal(0, 3, spot.shape)
                    for _ in range(120)
                ]
                added = set(index.add([frame.clip(0, 255).astype(np.uint8) for frame in frames]))
                after = {match.id: match for match in index.search(query, top=200)}
                confirmed = sum(bool(match.same_place) for i, match in after.items() if i in added)
                rows.append(
                    [Path(before.image) in correct, before.confidence, after[before.id].confidence, confirmed]
                )
    return {"right, confidence before and after, frames confirmed": rows}


def matching_parts(bench: Bench) -> dict:
    """Whether parts agree with the true homography, and how much the confidence rests on them."""
    overlaps = []
    with PlaceIndex(bench.work / "planes.index") as index:
        index.add(sorted((bench.data / "planes").glob("*/[2-6].jpg")))
        for result in index.search_all(sorted((bench.data / "planes").glob("*/1.jpg")), top=20):
            for match in result.matches:
                path = Path(match.image)
                homography = np.loadtxt(path.with_name(f"1to{path.stem}.txt"))
                for part in match.parts:
                    corners = np.array(part.query_box)[[[0, 1], [2, 1], [2, 3], [0, 3]]]
                    moved = cv2.perspectiveTransform(corners[None], homography)[0]
                    overlap = iou(np.r_[moved.min(axis=0), moved.max(axis=0)], np.array(part.box))
                    overlaps.append(overlap * (path.parent == Path(result.query).parent))
    results = {"planes": {"pairs": len(overlaps), "over_half_iou": percent(np.greater(overlaps, 0.5))}}
    for name in ("day", "night", "streets"):
        with bench.database(name) as index:
            falls = np.array(
                [fall for query in list(bench.correct(name))[::5] if (fall := _falls(index, query))]
            )
        results[name] = {
            "queries": len(falls),
            "fall_in_confidence": falls.mean(axis=0).round(3).tolist(),
            "parts_cost_more": percent(falls[:, 0] > falls[:, 1]),
        }
    return results


def _falls(index: PlaceIndex, query: Path) -> list[float] | None:
    """What the best match loses when its parts are painted out, and when as much is elsewhere."""
    pixels, best = np.asarray(Image.open(query).convert("RGB")), index.search(query, top=1)[0]
    mask = np.zeros(pixels.shape[:2], bool)
    for x0, y0, x1, y1 in np.int32([part.query_box for part in best.parts]).reshape(-1, 4):
        mask[y0:y1, x0:x1] = True
    others = [entry.id for entry in index.entries() if entry.id != best.id]
    elsewhere = np.roll(mask, np.array(mask.shape) // 2, (0, 1))
    painted = [
        np.where(where[..., None], pixels.mean(axis=(0, 1)).astype(np.uint8), pixels)
        for where in (mask, elsewhere)
    ]
    return (
        [best.confidence - index.search(photo, 1, others)[0].confidence for photo in painted]
        if mask.any()
        else None
    )
