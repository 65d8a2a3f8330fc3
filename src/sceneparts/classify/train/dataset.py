"""Labelled photos: checking them before long work, and giving each a role in training."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sceneparts.classify.labels import label_list, number_labels
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.errors import InputError, NothingReadableError, UnreadablePhotoError
from sceneparts.images import Photo, decode, decode_sizes, try_photo
from sceneparts.parts.learning import Split
from sceneparts.runtime.execution import Run
from sceneparts.text import name_some

FEWEST_PHOTOS = 4
_MEASURED_PHOTOS = 50


@dataclass(frozen=True, eq=False)
class Dataset:
    """Distinct, readable photos. `labels` (photos,) index the sorted `classes`."""

    photos: list[Photo]
    labels: np.ndarray
    classes: np.ndarray

    def suited(self, settings: ClassifierSettings) -> ClassifierSettings:
        sample = (
            self.photos[:: -(-len(self.photos) // _MEASURED_PHOTOS)] if settings.adapt.enlargement else []
        )
        areas = [
            math.prod(decode(photo, settings.sift.pixels, enlarge=True).original_size) for photo in sample
        ]
        return settings.adapted(len(self.classes), float(np.median(areas or [0])))


@dataclass(frozen=True, eq=False)
class Roles:
    """`split` is for the parts. Those `calibrating` also choose C, so no part was mined from them."""

    split: Split
    calibrating: np.ndarray


def fewest_photos(settings: ClassifierSettings) -> int:
    return 1 if settings.stack.prior else FEWEST_PHOTOS


def checked_dataset(
    photos: Sequence[Photo],
    given_labels: Iterable[Any],
    run: Run,
    areas: Sequence[int] = (1,),
    fewest: int = FEWEST_PHOTOS,
) -> Dataset:
    """Skip unreadable photos, count copies within a class once, and refuse classes too small to train.

    With copies gone, no class has one photo on both sides of a validation split.
    """
    classes, labels = number_labels(label_list(given_labels, len(photos)))
    if len(classes) < 2:
        found = f"only {classes.tolist()[0]!r}" if len(classes) else "none"
        raise InputError(f"Training needs at least two classes but found {found}; add photos of another.")
    _check_sizes(labels, classes, fewest)
    first_copies: dict[tuple[str, int], int] = {}
    for number in readable(photos, run, areas):
        first_copies.setdefault((photos[number].digest, labels[number]), number)
    kept = list(first_copies.values())
    _check_sizes(labels[kept], classes, fewest)
    counts = Counter(digest for digest, _ in first_copies)
    if shared := [photos[number].name for number in kept if counts[photos[number].digest] > 1]:
        run.warn(f"Some photos have copies in another class, and count for both: {name_some(shared)}.")
    return Dataset([photos[number] for number in kept], labels[kept], classes)


def readable(photos: Sequence[Photo], run: Run, areas: Sequence[int] = (1,)) -> list[int]:
    """The numbers of the photos that decode. The others are named through `run.warn`.

    They are decoded at `areas`, so that a spool has those ready for later stages.
    """
    numbers, inspecting = [], partial(try_photo, partial(_inspect, areas))
    for number, outcome in enumerate(run.stream(inspecting, photos, "Reading photos")):
        if isinstance(outcome, UnreadablePhotoError):
            run.warn(f"{outcome} It is left out.")
        else:
            numbers.append(number)
    if not numbers:
        raise NothingReadableError
    return numbers


def assign_roles(labels: np.ndarray, settings: ClassifierSettings, seed: int) -> Roles:
    rng = np.random.default_rng(seed)
    mining, validation, calibrating = ([np.empty(0, np.int64)] for _ in range(3))
    for label in range(labels.max() + 1):
        members = rng.permutation(np.flatnonzero(labels == label))
        if len(members) < FEWEST_PHOTOS:  # Too few to mine; only a class with a name gets this far.
            calibrating.append(members)
            continue
        share = max(round(settings.selection.share * len(members)), 1)
        validated, rest = np.split(members, [min(share, settings.selection.photos, len(members) - 2)])
        unseen = int(np.ceil(settings.svm.unseen * len(members)))
        mined, rest = np.split(rest, [np.clip(len(rest) - unseen, 1, settings.expansion.photos)])
        mining.append(mined)
        validation.append(validated)
        calibrating.append(rest if unseen else np.concatenate([validated, rest]))
    split = Split(np.concatenate(mining), np.concatenate(validation))
    return Roles(split, np.concatenate(calibrating) if settings.stack.has_parts else np.arange(len(labels)))


def _inspect(areas: Sequence[int], photo: Photo) -> str:
    decode_sizes(photo, areas, enlarge=True)
    return photo.digest


def _check_sizes(labels: np.ndarray, classes: np.ndarray, fewest: int) -> None:
    counts = np.bincount(labels, minlength=len(classes))
    small = [f"{name!r} has {n}" for name, n in zip(classes.tolist(), counts, strict=True) if n < fewest]
    if small:
        raise InputError(
            f"Each class needs at least {fewest} different, readable training photo{'s' * (fewest > 1)}, but "
            f"{name_some(small)}; add photos or remove the class."
        )
