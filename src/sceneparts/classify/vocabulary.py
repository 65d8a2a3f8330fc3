"""Learning the visual words, PCA and Gaussians of the dense encodings from unlabelled photos."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sceneparts.cache import Arrays
from sceneparts.classify.dense import features_in_context, reduced
from sceneparts.classify.settings import HISTOGRAMS, ClassifierSettings, FisherSettings, SiftSettings
from sceneparts.encoding.codebook import learn_projection, learn_words
from sceneparts.encoding.fisher import learn_fisher
from sceneparts.errors import InputError
from sceneparts.execution import Run
from sceneparts.images import Photo, decode

_SAMPLED_PHOTOS = 200
_SAMPLING_STEP = 8
_CONSTANT = 1e-3


def learn_vocabulary(photos: Sequence[Photo], settings: ClassifierSettings, seed: int, run: Run) -> Arrays:
    """The arrays that `DenseCoder` needs for the encodings named in `settings`."""
    chosen = [photos[i] for i in np.random.default_rng(seed).permutation(len(photos))[:_SAMPLED_PHOTOS]]
    # Samples are scattered anyway, so one vocabulary serves every step.
    sparse = replace(settings.fisher, step=_SAMPLING_STEP)
    sample = partial(_sample, chosen, settings.sift, sparse, seed, run)
    key = [photo.digest for photo in chosen], settings.sift, seed
    vocabulary: Arrays = {}
    if set(HISTOGRAMS) & set(settings.stack.names):
        count = settings.words.count
        vocabulary |= run.cache.remember(("words", key, count), partial(_words, sample, count, seed))
    if {"fisher", "vlad"} & set(settings.stack.names):
        vocabulary |= run.cache.remember(
            ("mixture", key, sparse), partial(_mixture, sample, sparse, seed, run)
        )
    return vocabulary


def _words(sample: Callable[[], tuple[np.ndarray, np.ndarray]], count: int, seed: int) -> Arrays:
    descriptors, _ = sample()
    return {"words": learn_words(descriptors, count, seed)}


def _mixture(
    sample: Callable[[], tuple[np.ndarray, np.ndarray]], settings: FisherSettings, seed: int, run: Run
) -> Arrays:
    descriptors, context = sample()
    projection = learn_projection(descriptors, settings.dimensions, settings.whitening)
    # A model trained on grey photos must ignore colour, not treat it as far from everything it knows.
    arrays = {
        "pca_mean": projection.mean,
        "pca_axes": projection.axes,
        "varied": context.std(axis=0) > _CONSTANT,
    }
    mixture = learn_fisher(reduced(descriptors, context, arrays, settings), settings.gaussians, seed, run)
    return {**arrays, "means": mixture.means, "variances": mixture.variances, "priors": mixture.priors}


def _sample(
    photos: Sequence[Photo], sift: SiftSettings, settings: FisherSettings, seed: int, run: Run
) -> tuple[np.ndarray, np.ndarray]:
    """Descriptors and their context, in random order."""
    rng = np.random.default_rng(seed)
    sampling = partial(_sample_photo, sift, settings, -(-sift.samples // len(photos)))
    pieces = run.map(sampling, list(zip(photos, rng.spawn(len(photos)), strict=True)), "Sampling descriptors")
    descriptors, context = (np.concatenate(arrays) for arrays in zip(*pieces, strict=True))
    if len(descriptors) == 0:
        raise InputError(
            "No photo has room for a descriptor; use photos of an ordinary shape or raise sift.pixels."
        )
    order = rng.permutation(len(descriptors))
    return descriptors[order], context[order]


def _sample_photo(
    sift: SiftSettings, settings: FisherSettings, count: int, task: tuple[Photo, np.random.Generator]
) -> tuple[np.ndarray, np.ndarray]:
    photo, rng = task
    features, context = features_in_context(decode(photo, sift.pixels, enlarge=True), sift, settings)
    rows = rng.permutation(len(features))[:count]
    return features.descriptors[rows], context[rows]
