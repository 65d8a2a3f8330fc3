"""Training a scene classifier (sections 2 and 3)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sceneparts.classify.encode.codebooks import learn_codebooks
from sceneparts.classify.encode.describer import SceneDescriber
from sceneparts.classify.model import Model, short_digest
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.classify.train.calibration import Calibration
from sceneparts.classify.train.dataset import FEWEST_PHOTOS, Dataset, Roles, assign_roles, checked_dataset
from sceneparts.classify.train.gram import Vectors, stacks
from sceneparts.classify.train.svm import cross_validate, fit_machines
from sceneparts.features.learned.pretrained import backbone_for
from sceneparts.images import Photo
from sceneparts.parts.learning import learn_parts
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run, serial_libraries
from sceneparts.runtime.spool import spooling
from sceneparts.text import name_some

MOST_ROWS_AT_ONCE = 14_000
"""A Gram matrix grows with the square of its rows, so larger sets are solved in equal shares."""


@contextmanager
def learning() -> Iterator[None]:
    """Make sums repeatable, and keep what is slow to compute from a photo for all the stages."""
    with serial_libraries, spooling():
        yield


@learning()
def train(
    photos: Sequence[Photo], labels: Iterable[Any], settings: ClassifierSettings, seed: int, run: Run
) -> Model:
    settings = settings.pinned(run)
    dataset = checked_dataset(photos, labels, run, settings.picture_areas)
    roles = assign_roles(dataset.labels, settings, seed)
    rows = training_rows(dataset, roles, settings, seed)
    describer = learn_describer(dataset, roles, settings, seed, run)
    with stored_vectors(describer, rows.photos, run) as vectors:
        weights, means, baselines, calibration, c = solve(vectors, rows, settings, run)
    digests = np.array([short_digest(photo) for photo in dataset.photos])
    return Model(describer, dataset.classes, weights, means, baselines, calibration, c, digests)


def learn_describer(
    dataset: Dataset, roles: Roles, settings: ClassifierSettings, seed: int, run: Run
) -> SceneDescriber:
    bank = None
    if settings.stack.has_parts:
        backbone = backbone_for(settings.backbone, run.device)
        bank = learn_parts(dataset.photos, dataset.labels, roles.split, settings, backbone, seed, run)
        if barren := np.delete(dataset.classes, bank.labels).tolist():
            names = name_some([*map(repr, barren)])
            run.warn(f"No parts were learned for {names}, whose photos have too little detail.")
        bank = replace(bank, labels=dataset.classes[bank.labels])
    return SceneDescriber(settings, bank, learn_codebooks(dataset.photos, settings, seed, run))


@dataclass(frozen=True, eq=False)
class TrainingRows:
    """What the SVMs train on: the photos, then any mirrors. See `cross_validate` for the arrays."""

    photos: list[Photo]
    labels: np.ndarray
    folds: np.ndarray
    scored: np.ndarray
    originals: np.ndarray


def training_rows(dataset: Dataset, roles: Roles, settings: ClassifierSettings, seed: int) -> TrainingRows:
    count = len(dataset.photos)
    calibrating = _by_class(np.random.default_rng(seed).permutation(roles.calibrating), dataset.labels)
    folds = np.full(count, -1)
    folds[calibrating] = np.arange(len(calibrating)) % settings.svm.folds
    mirrored = settings.stack.mirror and settings.stack.has_parts
    photos = dataset.photos + [photo.mirror() for photo in dataset.photos if mirrored]
    originals = (
        np.arange(len(photos)) % count
    )  # A mirror is held out with its original, and never scored itself.
    scored = (folds[originals] >= 0) & (np.arange(len(photos)) < count)
    return TrainingRows(photos, dataset.labels[originals], folds[originals], scored, originals)


@contextmanager
def stored_vectors(
    describer: SceneDescriber, photos: Sequence[Photo], run: Run
) -> Iterator[dict[str, Vectors]]:
    with ExitStack() as files:
        vectors = {name: files.enter_context(closing(Vectors())) for name in describer.settings.stack.names}
        append_vectors(vectors, describer, photos, run)
        yield vectors


def append_vectors(
    vectors: Mapping[str, Vectors], describer: SceneDescriber, photos: Sequence[Photo], run: Run
) -> None:
    for batch in describer.stream_vectors(photos, run, np.float16):
        for name, values in batch.items():
            vectors[name].append(values)


def solve(
    vectors: Mapping[str, Vectors], rows: TrainingRows, settings: ClassifierSettings, run: Run
) -> tuple[Arrays, Arrays, np.ndarray, Calibration, float]:
    """Weights and means for each encoding, baselines, calibration and C. Shares' weights are averaged."""
    shares = _shares(rows)
    weights: Arrays = {}
    means: Arrays = {}
    baselines, chosen = np.zeros(rows.labels.max() + 1), None
    for share in shares:
        stacked = stacks(partial(_gram, vectors, share, run), len(share), settings.stack)
        labels, folds, scored = rows.labels[share], rows.folds[share], rows.scored[share]
        chosen = chosen or cross_validate(stacked, labels, folds, scored, settings.svm, run)
        for stack in stacked:
            machines = fit_machines(stack.gram, labels, chosen[0], settings.svm.loss, run)
            weight = stack.share / len(shares)
            baselines += weight * machines.biases
            for name, scale in stack.scales.items():
                # Each class's coefficients add up to zero, so the rows need no centring here.
                mixing = np.vstack(
                    [weight * scale * machines.coefficients, np.full(len(share), 1 / len(share))]
                )
                sums = vectors[name].combine(share, mixing, run)
                baselines += sums[:-1] @ (means.setdefault(name, sums[-1].copy()) - sums[-1])
                weights[name] = weights.get(name, 0) + sums[:-1]
    assert chosen is not None
    return weights, means, baselines, chosen[1], chosen[0]


def _gram(vectors: Mapping[str, Vectors], rows: np.ndarray, run: Run, name: str) -> np.ndarray:
    return vectors[name].gram(rows, len(rows), run)


def _by_class(numbers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return numbers[np.argsort(labels[numbers], kind="stable")]


def _shares(rows: TrainingRows) -> list[np.ndarray]:
    """Deal each class's photos out in turn. A small class goes whole into every share."""
    count = -(-len(rows.labels) // MOST_ROWS_AT_ONCE)
    photo_count = rows.originals.max() + 1
    labels = rows.labels[:photo_count]
    dealt = np.empty(photo_count, int)
    dealt[np.lexsort((rows.folds[:photo_count], labels))] = np.arange(photo_count) % count
    few_scored = np.bincount(rows.labels[rows.scored]) < count
    small = (few_scored | (np.bincount(labels) < FEWEST_PHOTOS * count))[rows.labels]
    return [np.flatnonzero((dealt[rows.originals] == share) | small) for share in range(count)]
