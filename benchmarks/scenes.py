"""The classifier: whole jobs beside their peer, what selection is worth, and memory at full size."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from unittest import mock

import numpy as np
from places_speed import AVX2_ALONE
from timing import command, document, empty_cache, output, peak_megabytes, seconds

from sceneparts import SceneClassifier
from sceneparts.classify.settings import PRESETS
from sceneparts.classify.train.dataset import Dataset, assign_roles
from sceneparts.classify.train.gram import Vectors
from sceneparts.classify.train.solving import solve, training_rows
from sceneparts.images import as_photos
from sceneparts.images.labelled import labelled_photos
from sceneparts.parts import learning
from sceneparts.parts.selection import Selected
from sceneparts.runtime.execution import Run, serial_libraries

SETS = ("sun8", "scene15", "places50")
TORCH_AVX2 = {"ATEN_CPU_CAPABILITY": "avx2", "ONEDNN_MAX_CPU_ISA": "AVX2", "MKL_ENABLE_INSTRUCTIONS": "AVX2"}


def train_and_test(folder: Path, *options: str) -> dict:
    """Through the command line, from an empty cache."""
    with empty_cache() as scratch:
        model, start = Path(scratch, "model"), time.perf_counter()
        training = seconds(command, "train", folder / "train", "-o", model, *options)
        tested = document("evaluate", model, folder / "test")
        total = time.perf_counter() - start
        one_photo = seconds(command, "classify", model, next((folder / "test").glob("*/*")))
        megabytes = model.stat().st_size / 1e6
    figures = {name: round(tested[name], 4) for name in ("accuracy", "mean_ap", "calibration_error", "kept")}
    costs = {"train_s": training, "total_s": total, "one_photo_s": one_photo, "model_mb": megabytes}
    return figures | {name: round(value, 1) for name, value in costs.items()}


def option(variant: str) -> str:
    return f"--preset={variant}" if variant in PRESETS else f"--encoding={variant}"


def classifier(
    bench, sets=SETS, ours=("default", "fisher+colour+blocks", "deep"), peers=("vlfeat-ifv", "dino-probe")
) -> dict:
    results = {}
    for name in sets:
        for variant in ours:
            results[f"{name} {variant}"] = train_and_test(bench.data / name, option(variant))
        for peer in peers if bench.peer else ():
            results[f"{name} peer {peer}"] = json.loads(
                output(*bench.peer, "classify", peer, bench.data / name)
            )
    return results


def without_bfloat16(bench, sets=SETS[:1]) -> dict:
    """`deep` and its peer, with every library held to AVX2."""
    with mock.patch.dict(os.environ, AVX2_ALONE | TORCH_AVX2):
        train_and_test(bench.data / sets[0], "--preset=deep", "--set=backbone.patches=16")  # Compiles.
        return classifier(bench, sets, ("deep",), ("dino-probe",))


def paper_parts(bench, classes=("kitchen", "laundromat", "windmill")) -> dict:
    """The paper's own parameters on a few classes of sun8."""
    with tempfile.TemporaryDirectory() as scratch:
        for split in ("train", "test"):
            Path(scratch, split).mkdir()
            for name in classes:
                Path(scratch, split, name).symlink_to(bench.data / "sun8" / split / name)
        return {"+".join(classes): train_and_test(Path(scratch), "--preset", "paper")}


def random_candidates(candidates, own, _validation, settings, _run) -> Selected:
    count, rounds = candidates.biases.shape
    chosen = np.random.default_rng(own).permutation(count * rounds)[: settings.parts.per_class]
    return Selected(*np.divmod(chosen, rounds), np.zeros((len(chosen), 1), np.float32))


def selection(
    bench, sets=SETS[:2], counts=("3", "40"), seeds=("0",), wanted=("raced", "five stages", "exact", "random")
) -> dict:
    """Parts alone: raced, scored exactly, and drawn at random from the same candidates."""
    ways = {
        "raced": ({}, learning.select_parts),
        "five stages": ({"selection.stages": 5}, learning.select_parts),
        "exact": ({"selection.stages": 1}, learning.select_parts),
        "random": ({}, random_candidates),
    }
    results = {}
    for name, count, seed, way in itertools.product(sets, counts, seeds, wanted):
        train, test = (labelled_photos(bench.data / name / split, None, print) for split in ("train", "test"))
        changes, selecting = ways[way]
        model = SceneClassifier("default", {"parts.per_class": count, **changes}, int(seed), encoding="bop")
        with mock.patch.object(learning, "select_parts", selecting):
            training = seconds(model.fit, *train)
        tested = model.evaluate(*test)
        figures = {"accuracy": round(tested.accuracy, 4), "mean_ap": round(tested.mean_ap, 4)}
        results[f"{name}, {count} parts, seed {seed}, {way}"] = figures | {"train_s": round(training)}
    return results


def solver_memory(_bench) -> dict:
    """In a new process, so that its peak is its own."""
    return {"MIT Indoor 67's size": json.loads(subprocess.check_output([sys.executable, __file__]))}


def solve_at_full_size() -> dict:
    """5,360 photos and their mirrors in 67 classes: 204,800 values, and 16,750 that the χ² map triples."""
    settings, rng, labels = PRESETS["paper"], np.random.default_rng(0), np.repeat(np.arange(67), 80)
    dataset = Dataset(as_photos(map(str, range(len(labels)))), labels, np.arange(67))
    rows = training_rows(dataset, assign_roles(labels, settings, 0), settings, 0)
    with ExitStack() as files, serial_libraries:
        vectors = {name: files.enter_context(closing(Vectors())) for name in ("bop", "fisher")}
        for stored, width in zip(vectors.values(), (3 * 16_750, 204_800), strict=True):
            centres = rng.random((67, width), np.float32) / 10
            for label in rows.labels:
                stored.append((centres[label] + rng.random((1, width), np.float32)) / np.float32(width**0.5))
        solving = seconds(solve, vectors, rows, settings, Run())
    return {"peak_mb": peak_megabytes(), "solve_s": round(solving)}


if __name__ == "__main__":
    print(json.dumps(solve_at_full_size()))
