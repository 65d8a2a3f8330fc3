"""Measuring a classifier on labelled photos (section 4)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sceneparts.classify.labels import class_places, label_list
from sceneparts.classify.model import Model
from sceneparts.errors import InputError, NothingReadableError, UnreadablePhotoError
from sceneparts.images import Photo
from sceneparts.metrics import calibration_error
from sceneparts.runtime.execution import Run
from sceneparts.text import name_some


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The true `labels` (photos,) as places in `classes`, and `probabilities` (photos, classes).

    Means are over the classes that have test photos.
    """

    photos: list[Photo]
    classes: list[Any]
    labels: np.ndarray
    probabilities: np.ndarray
    seen_in_training: int = 0

    @property
    def confusion(self) -> np.ndarray:
        """Counts, with a row for each true class and a column for each predicted one."""
        count = len(self.classes)
        pairs = self.labels * count + self.probabilities.argmax(axis=1)
        return np.bincount(pairs, minlength=count**2).reshape(count, count)

    @property
    def per_class(self) -> dict[Any, float]:
        confusion = self.confusion
        return {self.classes[i]: float(confusion[i, i] / confusion[i].sum()) for i in np.unique(self.labels)}

    @property
    def per_class_ap(self) -> dict[Any, float]:
        from sklearn.metrics import average_precision_score

        return {
            self.classes[i]: float(average_precision_score(self.labels == i, self.probabilities[:, i]))
            for i in np.unique(self.labels)
        }

    @property
    def accuracy(self) -> float:
        return float(np.mean(list(self.per_class.values())))

    @property
    def mean_ap(self) -> float:
        return float(np.mean(list(self.per_class_ap.values())))

    @property
    def calibration_error(self) -> float:
        return calibration_error(
            self.probabilities.max(axis=1), self.probabilities.argmax(axis=1) == self.labels
        )

    def document(self) -> dict[str, Any]:
        """The JSON that `evaluate` prints."""
        return {
            "accuracy": self.accuracy,
            "mean_ap": self.mean_ap,
            "calibration_error": self.calibration_error,
            "images": len(self.photos),
            "seen_in_training": self.seen_in_training,
            "classes": self.classes,
            "per_class": self.per_class,
            "per_class_ap": self.per_class_ap,
            "confusion": self.confusion.tolist(),
        }


def evaluate(model: Model, photos: Sequence[Photo], labels: Iterable[Any], run: Run) -> Evaluation:
    classes = model.classes.tolist()
    numbers = known_labels(classes, label_list(labels, len(photos)))
    kept, probabilities = [], []
    for number, answer in enumerate(model.answers(photos, run)):
        if isinstance(answer, UnreadablePhotoError):
            run.warn(f"{answer} It is left out.")
        else:
            kept.append(number)
            probabilities.append(answer.probabilities)
    if not kept:
        raise NothingReadableError
    tested = [photos[number] for number in kept]
    seen = run.map(model.trained_on, tested)
    warn_of_training_photos(seen, run)
    return Evaluation(tested, classes, numbers[kept], np.stack(probabilities), sum(seen))


def warn_of_training_photos(seen: Sequence[bool], run: Run) -> None:
    if any(seen):
        run.warn(
            f"{sum(seen)} of the {len(seen)} test photos were in the training set, so the figures are high."
        )


def known_labels(classes: list[Any], labels: Iterable[Any]) -> np.ndarray:
    places, labels = class_places(classes), list(labels)
    if unknown := [repr(str(label)) for label in dict.fromkeys(labels) if label not in places]:
        raise InputError(
            f"The model has no class {name_some(unknown)}; rename or remove those test photos' folders."
        )
    return np.array([places[label] for label in labels], np.int64)
