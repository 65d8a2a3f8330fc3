"""Finding the training photos whose labels look wrong."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sceneparts.classify.names import name_directions
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.classify.train.dataset import Dataset, assign_roles, checked_dataset, fewest_photos
from sceneparts.classify.train.solving import equal_shares, stacks_of, training_rows, validate
from sceneparts.classify.train.training import learn_describer, learning, stored_vectors
from sceneparts.errors import SettingsError
from sceneparts.images import Photo
from sceneparts.runtime.execution import Run
from sceneparts.settings import override


@dataclass(frozen=True)
class Suspect:
    """The other photos give `photo` the `suggested` class with this `probability`.

    `copies` names the identical files that have another label.
    """

    photo: Photo
    label: Any
    suggested: Any
    probability: float
    copies: list[str]

    @property
    def image(self) -> str:
        return self.photo.name

    def document(self) -> dict[str, Any]:
        return {
            name: getattr(self, name) for name in ("image", "label", "suggested", "probability", "copies")
        }


@learning()
def audit(
    photos: Sequence[Photo], labels: Iterable[Any], settings: ClassifierSettings, seed: int, run: Run
) -> list[Suspect]:
    """The most suspect first.

    Parts are left out, since they would learn a wrong label from the photo itself.
    """
    settings = override(
        settings.without_parts(), {"svm.loss": "squares", "svm.calibration": "softmax"}
    ).pinned(run)
    if settings.stack.has_parts:
        raise SettingsError("An audit cannot use parts alone; add a dense encoding such as fisher.")
    dataset = checked_dataset(photos, labels, run, settings.picture_areas, fewest_photos(settings))
    settings = dataset.suited(settings)
    classes, roles = dataset.classes.tolist(), assign_roles(dataset.labels, settings, seed)
    rows, copies = training_rows(dataset, roles, settings, seed), _copies_elsewhere(dataset)
    directions = name_directions(classes, settings, run) if settings.stack.prior else None
    probabilities = np.empty((len(rows.labels), len(classes)))
    with stored_vectors(learn_describer(dataset, roles, settings, seed, run), rows.photos, run) as vectors:
        for share in equal_shares(rows):
            stacked = stacks_of(vectors, rows, share, settings, run)
            choice, _ = validate(stacked, vectors, rows, share, settings, run, directions)
            probabilities[share] = choice.calibration.probabilities(choice.scores)
    suspects = []
    for number, (photo, label) in enumerate(zip(dataset.photos, dataset.labels.tolist(), strict=True)):
        own = probabilities[number]
        if not _looks_right(number, copies[number], probabilities, dataset.labels):
            suggested = int(np.where(np.arange(len(own)) == label, -1, own).argmax())
            names = [dataset.photos[other].name for other in copies[number]]
            suspects.append(Suspect(photo, classes[label], classes[suggested], float(own[suggested]), names))
    return sorted(suspects, key=lambda suspect: -suspect.probability)


def _looks_right(number: int, copies: list[int], probabilities: np.ndarray, labels: np.ndarray) -> bool:
    """Copies pull each other to their own labels, so the one that holds out best is taken as right."""
    group = sorted([number, *copies])
    firmest = group[probabilities[group, labels[group]].argmax()]
    return firmest == number and probabilities[number].argmax() in labels[group]


def _copies_elsewhere(dataset: Dataset) -> list[list[int]]:
    """A dataset holds one copy of a photo in each class, so any other copy has another label."""
    by_digest = defaultdict(list)
    for number, photo in enumerate(dataset.photos):
        by_digest[photo.digest].append(number)
    return [[other for other in by_digest[p.digest] if other != n] for n, p in enumerate(dataset.photos)]
