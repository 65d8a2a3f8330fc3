"""Training a scene classifier (sections 2 and 3)."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from sceneparts.classify.encode.codebooks import learn_codebooks
from sceneparts.classify.encode.describer import SceneDescriber
from sceneparts.classify.encode.table import TOKEN
from sceneparts.classify.familiarity import FEWEST_PROFILES, Familiarity, learn_familiarity
from sceneparts.classify.model import Model, short_digest
from sceneparts.classify.names import ClassNames, name_directions, trusted_names
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.classify.train.dataset import (
    FEWEST_PHOTOS,
    Dataset,
    Roles,
    assign_roles,
    checked_dataset,
    fewest_photos,
)
from sceneparts.classify.train.gram import Vectors
from sceneparts.classify.train.meanwhile import meanwhile
from sceneparts.classify.train.prototypes import learn_prototypes
from sceneparts.classify.train.solving import Solution, solve, training_rows
from sceneparts.features.learned.pretrained import backbone_for
from sceneparts.images import Photo
from sceneparts.parts.bank import PartBank
from sceneparts.parts.learning import learn_parts
from sceneparts.runtime.execution import Run, serial_libraries
from sceneparts.runtime.spool import spooling
from sceneparts.text import name_some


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
    dataset = checked_dataset(photos, labels, run, settings.picture_areas, fewest_photos(settings))
    directions = name_directions(dataset.classes.tolist(), settings, run) if settings.stack.prior else None
    return learn_model(dataset, settings, seed, run, directions)[0]


def learn_model(
    dataset: Dataset, settings: ClassifierSettings, seed: int, run: Run, directions: np.ndarray | None = None
) -> tuple[Model, Solution]:
    """Class names' `directions` (classes, depth) are a prior whose weight is chosen on folds."""
    if settings.stack.prior and (np.bincount(dataset.labels) >= FEWEST_PHOTOS).sum() < 2:
        settings = settings.without_parts()
    settings = dataset.suited(settings)
    roles = assign_roles(dataset.labels, settings, seed)
    rows = training_rows(dataset, roles, settings, seed)
    describer = learn_describer(dataset, roles, settings, seed, run)
    with stored_vectors(describer, rows.photos, run) as vectors:
        solution = solve(vectors, rows, settings, run, directions)
        familiarity, prototypes = _learn_known(solution, vectors, dataset.labels, settings, run)
        choice, names = solution.choice, None
        if directions is not None and choice.name_weight:
            fits = vectors[TOKEN].products(np.arange(len(dataset.photos)), directions, run)
            names = ClassNames(directions, trusted_names(fits, dataset.labels) | (familiarity is None))
    learned = solution.weights, solution.means, solution.baselines, choice.calibration, choice.c
    digests = np.array([short_digest(photo) for photo in dataset.photos])
    return Model(describer, dataset.classes, *learned, digests, familiarity, prototypes, names), solution


def _learn_known(
    solution: Solution,
    vectors: Mapping[str, Vectors],
    labels: np.ndarray,
    settings: ClassifierSettings,
    run: Run,
) -> tuple[Familiarity | None, np.ndarray | None]:
    """The familiarity and any prototypes, or neither if too few photos have a classmate."""
    profiles, prototypes, held_out = solution.profiles, None, labels[solution.profiled]
    accompanied = np.bincount(labels)[held_out] > 1
    if accompanied.sum() < FEWEST_PROFILES:
        return None, None
    if settings.prototyped:
        prototypes, closeness = learn_prototypes(vectors[settings.prototyped], labels, run)
        profiles = replace(profiles, closeness=closeness[solution.profiled])
    return learn_familiarity(profiles[accompanied], held_out[accompanied]), prototypes


def learn_describer(
    dataset: Dataset, roles: Roles, settings: ClassifierSettings, seed: int, run: Run
) -> SceneDescriber:
    codebooks = partial(learn_codebooks, dataset.photos, settings, seed)
    if not settings.stack.has_parts:
        return SceneDescriber(settings, None, codebooks(run))
    # A network keeps its device busy alone, and k-means for visual words is too long a step to interrupt.
    networked = settings.grid.feature == "dino" or settings.encodes_tokens
    if networked or settings.stack.encoding_of("companion", "words"):
        return SceneDescriber(settings, _learn_bank(dataset, roles, settings, seed, run), codebooks(run))
    with meanwhile(codebooks, run) as vocabulary:
        return SceneDescriber(settings, _learn_bank(dataset, roles, settings, seed, run), vocabulary())


def _learn_bank(
    dataset: Dataset, roles: Roles, settings: ClassifierSettings, seed: int, run: Run
) -> PartBank:
    backbone = backbone_for(settings.backbone, run.device)
    bank = learn_parts(dataset.photos, dataset.labels, roles.split, settings, backbone, seed, run)
    mined = np.unique(dataset.labels[roles.split.mining])
    if barren := dataset.classes[np.setdiff1d(mined, bank.labels)].tolist():
        names = name_some([*map(repr, barren)])
        run.warn(f"No parts were learned for {names}, whose photos have too little detail.")
    return replace(bank, labels=dataset.classes[bank.labels])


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
