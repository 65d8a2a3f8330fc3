"""Photos at other angles: quarter turns by default, any angle by a setting, and pairs from the air."""

import csv
import shutil
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from places_sets import SINGLE_SETS, Bench, percent

from sceneparts import PlaceIndex
from sceneparts.retrieve.pairs import write_pairs

ANY_ANGLE = {"features.any_angle": True}


def quarter_turns(bench: Bench, sets=SINGLE_SETS) -> dict:
    """Every fifth query, upright and turned one, two or three times in rotation."""
    results = {}
    for name in sets:
        correct = list(bench.correct(name).items())[::5]
        upright = [np.asarray(Image.open(query).convert("RGB")) for query, _ in correct]
        turned = [np.rot90(pixels, 1 + number % 3) for number, pixels in enumerate(upright)]
        with bench.database(name) as index:
            results[name] = {
                kind: percent(
                    [
                        Path(r.matches[0].image) in own
                        for r, (_, own) in zip(index.search_all(queries, 1), correct, strict=True)
                    ]
                )
                for kind, queries in (("upright", upright), ("turned", turned))
            }
    return results


def any_angle(bench: Bench) -> dict:
    """Each flat scene's first photo among the 1,000 streets, from its five others."""
    planes = bench.data / "planes"
    with PlaceIndex(bench.work / "any-angle.index", settings=ANY_ANGLE) as index:
        index.sync([bench.folder("streets") / "database", *sorted(planes.glob("*/1.jpg"))])
        found = index.search_all(sorted(planes.glob("*/[2-6].jpg")), 1)
        missed = [r.query for r in found if Path(r.matches[0].image).parent != Path(r.query).parent]
    return {"planes": {"found_first": 20 - len(missed), "missed": missed}}


def drone_pairs(bench: Bench, kinds=("quarter turns", "any angle", "any angle and GPS")) -> dict:
    """The share of each photo's five strongest overlaps that `pairs --top 10` lists, indexing included."""
    folder, overlaps, results = bench.data / "drone", defaultdict(list), {}
    with (folder / "overlaps.csv").open() as file:
        for first, second, inliers in list(csv.reader(file))[1:]:
            overlaps[first].append((int(inliers), second))
            overlaps[second].append((int(inliers), first))
    (bare := bench.work / "drone").mkdir(exist_ok=True)
    for path in folder.glob("*.jpg"):
        Image.open(path).save(bare / path.name, quality="keep")
    for kind in kinds:
        (path := bench.work / "drone.index").unlink(missing_ok=True)
        (listing := bench.work / f"drone {kind}.txt").unlink(missing_ok=True)
        start = time.perf_counter()
        with PlaceIndex(path, settings=ANY_ANGLE if "any" in kind else {}) as index:
            index.sync(folder if "GPS" in kind else bare)
            count = write_pairs(index, listing, top=10)
        pairs = {frozenset(line.split()) for line in listing.read_text().splitlines()}
        strongest = [{name, other} for name, own in overlaps.items() for _, other in sorted(own)[-5:]]
        listed, seconds = percent([pair in pairs for pair in strongest]), time.perf_counter() - start
        results[kind] = {"listed": listed, "pairs": count, "seconds": round(seconds, 1)}
    return results


def drone_reconstruction(bench: Bench, kinds=("ours", "sequential", "all")) -> dict:
    """The photos in COLMAP's largest model, at 1,000 features each. Run `drone_pairs` first."""
    import pycolmap

    photos, results = bench.work / "drone", {}
    if not (features := bench.work / "drone.db").exists():
        options = pycolmap.FeatureExtractionOptions(sift={"max_num_features": 1000})
        pycolmap.extract_features(
            features, photos, camera_mode=pycolmap.CameraMode.SINGLE, extraction_options=options
        )
    ours = pycolmap.ImportedPairingOptions(match_list_path=bench.work / "drone any angle.txt")
    matchers = {
        "ours": partial(pycolmap.match_image_pairs, pairing_options=ours),
        "sequential": pycolmap.match_sequential,
        "all": pycolmap.match_exhaustive,
    }
    for kind in kinds:
        matchers[kind](database := shutil.copy(features, bench.work / f"drone-{kind}.db"))
        quick = {
            "random_seed": 0,
            "extract_colors": False,
            "ba_global_frames_ratio": 1.5,
            "ba_global_points_ratio": 1.5,
        }
        models = pycolmap.incremental_mapping(database, photos, bench.work / f"models-{kind}", options=quick)
        with pycolmap.Database.open(database) as matched:
            sizes = sorted((model.num_reg_images() for model in models.values()), reverse=True)
            results[kind] = {"pairs": matched.num_matched_image_pairs(), "models": sizes}
    return results
