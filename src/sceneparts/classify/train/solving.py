"""From the training photos' stored vectors to the weights of a model (section 3.3)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sceneparts.classify.encode.table import PARTS, TOKEN
from sceneparts.classify.familiarity import Profiles
from sceneparts.classify.names import contrasts
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.classify.train.dataset import FEWEST_PHOTOS, Dataset, Roles
from sceneparts.classify.train.gram import Stack, Vectors, stacks
from sceneparts.classify.train.svm import fit_machines
from sceneparts.classify.train.validation import Choice, Folds, cross_validate
from sceneparts.images import Photo
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run

MOST_ROWS_AT_ONCE = 14_000
"""A Gram matrix grows with the square of its rows, so larger sets are solved in equal shares."""
_ENOUGH_HELD_OUT = 3000


@dataclass(frozen=True, eq=False)
class TrainingRows(Folds):
    """What the SVMs train on: the photos, then any mirrors, each with the number of its original."""

    photos: list[Photo]
    originals: np.ndarray


def training_rows(dataset: Dataset, roles: Roles, settings: ClassifierSettings, seed: int) -> TrainingRows:
    count, stack, rng = len(dataset.photos), settings.stack, np.random.default_rng(seed)
    held_out, unseen = rng.permutation(roles.calibrating), np.isin(np.arange(count), roles.calibrating)
    if stack.parts_apart and stack.names != [PARTS]:  # The other encodings can then be judged on any photo.
        seen = rng.permutation(np.flatnonzero(~unseen))
        held_out = np.r_[held_out, seen[: max(_ENOUGH_HELD_OUT - len(held_out), 0)]]
    folds = np.full(count, -1)
    folds[_by_class(held_out, dataset.labels)] = np.arange(len(held_out)) % settings.svm.folds
    photos = dataset.photos + [photo.mirror() for photo in dataset.photos if stack.mirror and stack.has_parts]
    # A mirror is held out with its original, and never scored itself.
    originals = np.arange(len(photos)) % count
    scored = (folds[originals] >= 0) & (np.arange(len(photos)) < count)
    return TrainingRows(
        dataset.labels[originals], folds[originals], scored, scored & unseen[originals], photos, originals
    )


@dataclass(frozen=True, eq=False)
class Solution:
    """For each encoding, `weights` (classes, width) and `means` (width,).

    `profiles` are those of the rows `profiled`, each while it was held out.
    """

    weights: Arrays
    means: Arrays
    baselines: np.ndarray
    choice: Choice
    profiles: Profiles
    profiled: np.ndarray


def solve(
    vectors: Mapping[str, Vectors],
    rows: TrainingRows,
    settings: ClassifierSettings,
    run: Run,
    directions: np.ndarray | None = None,
) -> Solution:
    """Shares' weights are averaged. The first share chooses C, and the weight of any names' `directions`."""
    weights: Arrays = {}
    means: Arrays = {}
    shares, baselines, validated = equal_shares(rows), np.zeros(rows.labels.max() + 1), None
    for share in shares:
        stacked = stacks_of(vectors, rows, share, settings, run)
        validated = validated or validate(stacked, vectors, rows, share, settings, run, directions)
        c, ready = validated[0].c, validated[0].held_out.machines if share is shares[0] else ()
        fitted = ready or [
            fit_machines(s.gram, rows.labels[share], c, settings.svm.loss, run) for s in stacked
        ]
        for stack, machines in zip(stacked, fitted, strict=True):
            weight, mixing = stack.share / len(shares), validated[0].mixing
            baselines += weight * mixing(machines.biases)
            coefficients = weight * mixing.matrix @ machines.coefficients
            for name, scale in stack.scales.items():
                # Each class's coefficients add up to zero, so the rows need no centring here.
                factors = np.vstack([scale * coefficients, np.full(len(share), 1 / len(share))])
                sums = vectors[name].combine(share, factors, run)
                baselines += sums[:-1] @ (means.setdefault(name, sums[-1].copy()) - sums[-1])
                weights[name] = weights.get(name, 0) + sums[:-1]
    assert validated is not None
    if directions is not None:
        prior = validated[0].name_weight * contrasts(directions)
        weights[TOKEN] += prior
        baselines += prior @ means[TOKEN]
    return Solution(weights, means, baselines, *validated, shares[0][rows.scored[shares[0]]])


def stacks_of(
    vectors: Mapping[str, Vectors],
    rows: TrainingRows,
    share: np.ndarray,
    settings: ClassifierSettings,
    run: Run,
) -> list[Stack]:
    return stacks(
        lambda name: vectors[name].gram(share, len(share), run),
        len(share),
        rows.scored[share],
        settings.stack,
    )


def validate(
    stacked: list[Stack],
    vectors: Mapping[str, Vectors],
    rows: TrainingRows,
    share: np.ndarray,
    settings: ClassifierSettings,
    run: Run,
    directions: np.ndarray | None,
) -> tuple[Choice, Profiles]:
    scored = rows.scored[share]
    fits = None if directions is None else vectors[TOKEN].products(share, directions, run)
    choice = cross_validate(
        stacked, rows.among(share), settings.svm, run, None if fits is None else fits[scored]
    )
    terms = dict(choice.held_out.terms)
    if fits is not None:
        terms[TOKEN] = terms[TOKEN] + choice.name_weight * contrasts(fits - fits.mean(axis=0), 1)[scored]
    # A photo that is left out lies further from the mean of the others.
    own, stretch = (np.arange(scored.sum()), np.flatnonzero(scored)), (len(share) / (len(share) - 1)) ** 2
    distances = {
        n: stretch * p[own] / stack.scales[n] for stack in stacked for n, p in stack.products.items()
    }
    return choice, Profiles.of(terms, distances)


def _by_class(numbers: np.ndarray, labels: np.ndarray) -> np.ndarray:
    return numbers[np.argsort(labels[numbers], kind="stable")]


def equal_shares(rows: TrainingRows) -> list[np.ndarray]:
    """Deal each class's photos out in turn. A small class goes whole into every share."""
    count = -(-len(rows.labels) // MOST_ROWS_AT_ONCE)
    photo_count = rows.originals.max() + 1
    labels = rows.labels[:photo_count]
    dealt = np.empty(photo_count, int)
    dealt[np.lexsort((rows.folds[:photo_count], labels))] = np.arange(photo_count) % count
    few_scored = np.bincount(rows.labels[rows.unseen]) < count
    small = (few_scored | (np.bincount(labels) < FEWEST_PHOTOS * count))[rows.labels]
    return [np.flatnonzero((dealt[rows.originals] == share) | small) for share in range(count)]
