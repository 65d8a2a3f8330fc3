"""The classifier from 2 classes to the size of MIT Indoor 67, on crops of the photos at hand."""

import itertools
import time
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image
from timing import empty_cache, peak_megabytes, seconds, usage

from sceneparts.classify.encode.codebooks import learn_codebooks
from sceneparts.classify.encode.describer import SceneDescriber
from sceneparts.classify.settings import PRESETS
from sceneparts.classify.train.dataset import assign_roles
from sceneparts.classify.train.training import stored_vectors, train
from sceneparts.images.labelled import labelled_photos
from sceneparts.parts.learning import PartMiner
from sceneparts.runtime.execution import Run, serial_libraries

CLASSES, TRAINING, TESTING = 67, 80, 20
SIZES = ("2x8", "2x80", "67x8", "2x80 at 12 MP")


def crops(bench, classes: int, count: int, size=(640, 480), seed: int = 0) -> Path:
    """Class folders of distinct crops. Each class draws on its own stretch of one class of sun8."""
    folder = bench.work / f"crops-{classes}x{count}-{size[0]}-{seed}"
    kinds = [sorted(kind.iterdir()) for kind in sorted((bench.data / "sun8").glob("*/*"))]

    def cut(task: tuple[int, int]) -> None:
        label, number = task
        rng, sources = np.random.default_rng([seed, label, number]), kinds[label % len(kinds)]
        with Image.open(sources[(label // len(kinds) * 10 + number % 40) % len(sources)]) as image:
            box = (rng.random(4) / 5 + [0, 0, 0.8, 0.8]) * np.tile(image.size, 2)
            (folder / str(label)).mkdir(parents=True, exist_ok=True)
            image.convert("RGB").resize(size, box=tuple(box)).save(
                folder / f"{label}/{number}.jpg", quality=92
            )

    if not folder.exists():
        Run().map(cut, list(itertools.product(range(classes), range(count))))
    return folder


def training_sizes(bench, sizes=SIZES) -> dict:
    """`train` on so many classes times so many photos."""
    results = {}
    for name in sizes:
        classes, count = map(int, name.split()[0].split("x"))
        folder = crops(bench, classes, count, (4032, 3024) if "12 MP" in name else (640, 480))
        with empty_cache() as scratch:
            results[name] = usage("train", folder, "-o", Path(scratch, "model"))
    return results


def full_size(bench) -> dict:
    """The default preset on as many photos as MIT Indoor 67 has, with the seconds of each stage."""
    stages, last = Counter(), ["Starting", time.perf_counter()]

    def progress(stage: str, *_) -> None:
        stages[last[0]] += time.perf_counter() - last[1]
        last[:] = stage, time.perf_counter()

    training = labelled_photos(crops(bench, CLASSES, TRAINING), None, print)
    testing, _ = labelled_photos(crops(bench, CLASSES, TESTING, seed=1), None, print)
    last[1] = time.perf_counter()
    model = train(*training, PRESETS["default"], 0, Run(progress=progress))
    for _ in model.answers(testing, Run(progress=progress)):
        pass
    return {
        "seconds": {stage: round(spent) for stage, spent in stages.items()},
        "total_s": round(stages.total()),
        "peak_mb": peak_megabytes(),
    }


def paper_slices(bench, labels=("3",)) -> dict:
    """The paper preset at that size: what all classes share, whole classes, and describing some photos."""
    settings, run = PRESETS["paper"], Run()
    photos, names = labelled_photos(crops(bench, CLASSES, TRAINING), None, print)
    numbers = np.array(names, int)
    miner = PartMiner(photos, numbers, assign_roles(numbers, settings, 0).split, settings, None, 0, run)
    results, learned = {}, []
    with serial_libraries:
        results["shared_s"] = round(seconds(lambda: (miner.background, miner.validation)))
        for label in map(int, labels):
            results[f"class_{label}_s"] = round(
                seconds(lambda n=label: learned.append(miner.learn_class(n, run)))
            )
        start = time.perf_counter()
        vocabulary = learn_codebooks(photos, settings, 0, run)
        results["vocabulary_s"] = round(time.perf_counter() - start)
        start = time.perf_counter()
        bank = miner.bank([learned[0]] * CLASSES)
        results["gallery_s"] = round(time.perf_counter() - start)
        describer, start = SceneDescriber(settings, bank, vocabulary), time.perf_counter()
        with stored_vectors(describer, photos[::28], run):
            results["describing_ms"] = round(1000 * (time.perf_counter() - start) / len(photos[::28]))
    return results | {"peak_mb": peak_megabytes()}
