"""Classifiers from class names, with few labelled photos or none."""

import json
from pathlib import Path

import numpy as np
from scenes_trust import labelled, not_scenes, percent
from timing import command, empty_cache, output, usage

from sceneparts import SceneClassifier
from sceneparts.classify.train.training import learning

WAYS = ("alone", "unlabelled", "absent", "unequal", "1", "4", "meaningless", "all")


def from_names(way: str, photos: np.ndarray, labels: np.ndarray) -> SceneClassifier:
    classes, places = np.unique(labels, return_inverse=True)
    ranks = np.arange(len(labels)) - np.searchsorted(places, places)
    unlabelled = {
        "alone": photos[:0],
        "unlabelled": photos,
        "absent": photos[places % 2 == 0],  # Half of the names match nothing in the folder.
        "unequal": photos[(places % 5 == 0) | (ranks < 5)],
    }
    if way in unlabelled:
        return SceneClassifier.from_names(classes.tolist(), unlabelled[way])
    chosen = ranks < int({"all": len(labels), "meaningless": 4}.get(way, way))
    return SceneClassifier("language").fit(photos[chosen], labels[chosen])


def class_names(bench, sets=("places50",), ways=WAYS) -> dict:
    """`meaningless` has four photos a class, and numbers for names."""
    results = {}
    with learning():  # Each photo then goes through each network once.
        for name in sets:
            (photos, labels), (tests, truth) = (labelled(bench, name, split) for split in ("train", "test"))
            for way in ways:
                given, true = labels, truth
                if way == "meaningless":
                    given, true = (np.searchsorted(np.unique(labels), own) for own in (labels, truth))
                model = from_names(way, photos, given)
                tested = model.evaluate(tests, true)
                things = [image for images in not_scenes().values() for image in images[::4]]
                results[f"{name} {way}"] = {
                    "accuracy": percent(tested.accuracy),
                    "calibration_error": round(tested.calibration_error, 3),
                    "kept": percent(tested.kept),
                    "not scenes rejected": percent(np.logical_not(model.known(things))),
                }
    return results


def naming_speed(bench, sets=("places50",)) -> dict:
    """Making a model from names and classifying the test photos, in two commands, beside the peer."""
    results = {}
    for name in sets:
        with empty_cache() as scratch:
            model, test = Path(scratch, "model"), bench.data / name / "test"
            names = ",".join(folder.name for folder in test.iterdir())
            command("train", "--classes", "warm,up", "-o", model)
            results[f"{name} train"] = usage("train", "--classes", names, "-o", model)
            results[f"{name} classify"] = usage("classify", model, test)
        if bench.peer:
            results[f"{name} peer"] = json.loads(output(*bench.peer, "name", bench.data / name))
    return results
