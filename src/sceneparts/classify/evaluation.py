"""Measuring a classifier on labelled photos (section 4)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sceneparts.classify.labels import class_places, label_list
from sceneparts.classify.model import Model
from sceneparts.errors import InputError, NothingReadableError, UnreadablePhotoError
from sceneparts.images import Photo
from sceneparts.metrics import average_precision, calibration_error
from sceneparts.runtime.execution import Run
from sceneparts.text import name_some


@dataclass(frozen=True)
class Verdict:
    """A photo of class `label` was taken for `predicted`. `known` is as in an `Explanation`."""

    photo: Photo
    label: Any
    predicted: Any
    probability: float
    known: bool | None

    def document(self) -> dict[str, Any]:
        return {"image": self.photo.name} | {n: value for n, value in vars(self).items() if n != "photo"}


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The true `labels` (photos,) as places in `classes`, and `probabilities` (photos, classes).

    Means are over the classes that have test photos. `known` has an entry for each photo. The `outsiders`
    belong to classes that the model lacks, and count only towards `rejected`.
    """

    photos: list[Photo]
    classes: list[Any]
    labels: np.ndarray
    probabilities: np.ndarray
    seen_in_training: int = 0
    known: Sequence[bool | None] = ()
    outsiders: Sequence[Verdict] = ()

    @property
    def mistakes(self) -> list[Verdict]:
        """Every photo that got a wrong class, the most confident first."""
        wrong = np.flatnonzero(self.probabilities.argmax(axis=1) != self.labels)
        verdicts = [self.verdict(row, self.probabilities[row].argmax()) for row in wrong.tolist()]
        return sorted(verdicts, key=lambda verdict: -verdict.probability)

    def verdict(self, row: int, column: int) -> Verdict:
        label, known = self.classes[self.labels[row]], self.known[row] if self.known else None
        return Verdict(
            self.photos[row], label, self.classes[column], float(self.probabilities[row, column]), known
        )

    @property
    def accepted_outsiders(self) -> list[Verdict]:
        return sorted((v for v in self.outsiders if v.known), key=lambda verdict: -verdict.probability)

    @property
    def kept(self) -> float | None:
        """The share of the photos of the model's own classes that it called known."""
        return _share(True, self.known)

    @property
    def rejected(self) -> float | None:
        return _share(False, [verdict.known for verdict in self.outsiders])

    @property
    def per_class_rejected(self) -> dict[Any, float | None]:
        labels = dict.fromkeys(verdict.label for verdict in self.outsiders)
        return {
            label: _share(False, [v.known for v in self.outsiders if v.label == label]) for label in labels
        }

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
        return {
            self.classes[i]: average_precision(self.probabilities[:, i], self.labels == i)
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
            "mistakes": [verdict.document() for verdict in self.mistakes],
            "kept": self.kept,
            "outsiders": len(self.outsiders),
            "rejected": self.rejected,
            "per_class_rejected": self.per_class_rejected,
            "accepted_outsiders": [verdict.document() for verdict in self.accepted_outsiders],
        }


def evaluate(model: Model, photos: Sequence[Photo], labels: Iterable[Any], run: Run) -> Evaluation:
    classes, labels = model.classes.tolist(), label_list(labels, len(photos))
    places = class_places(classes)
    if lacking := [repr(str(label)) for label in dict.fromkeys(labels) if label not in places]:
        if not any(label in places for label in labels):
            raise InputError(
                f"The model has no class {name_some(lacking)}; test it on some of its own classes too."
            )
        run.warn(f"The model has no class {name_some(lacking)}, so those photos test its 'none of these'.")
    tested, numbers, probabilities, known, outsiders = [], [], [], [], []
    for label, answer in zip(labels, model.answers(photos, run), strict=True):
        if isinstance(answer, UnreadablePhotoError):
            run.warn(f"{answer} It is left out.")
        elif label in places:
            tested.append(answer.photo)
            numbers.append(places[label])
            probabilities.append(answer.probabilities)
            known.append(answer.known)
        else:
            outsiders.append(
                Verdict(answer.photo, label, answer.label, answer.labels[0].probability, answer.known)
            )
    if not tested:
        raise NothingReadableError
    seen = run.map(model.trained_on, tested)
    warn_of_training_photos(seen, run)
    return Evaluation(
        tested, classes, np.array(numbers), np.stack(probabilities), sum(seen), known, outsiders
    )


def _share(wanted: bool, decisions: Sequence[bool | None]) -> float | None:
    return None if not decisions or None in decisions else decisions.count(wanted) / len(decisions)


def warn_of_training_photos(seen: Sequence[bool], run: Run) -> None:
    if any(seen):
        run.warn(
            f"{sum(seen)} of the {len(seen)} test photos were in the training set, so the figures are high."
        )
