"""Learning the visual words, PCA and Gaussians of the dense encodings from unlabelled photos."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sceneparts.classify.encode.patches import CHANNELS, Patches
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.encoding.codebook import learn_projection, learn_words
from sceneparts.encoding.fisher import learn_fisher
from sceneparts.encoding.lifting import learn_lifting
from sceneparts.errors import InputError
from sceneparts.features.learned.backbone import Backbone
from sceneparts.features.learned.pretrained import backbone_for
from sceneparts.images import Photo, decode
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run
from sceneparts.settings import override

_SAMPLED_PHOTOS = 200
_SAMPLING_STEP = 8
_NEGLIGIBLE_DEVIATION = 0.005  # Of the first axis's.


def learn_codebooks(photos: Sequence[Photo], settings: ClassifierSettings, seed: int, run: Run) -> Arrays:
    """The arrays that `DenseCoder` needs for the encodings named in `settings`."""
    chosen = [photos[i] for i in np.random.default_rng(seed).permutation(len(photos))[:_SAMPLED_PHOTOS]]
    # Samples are scattered anyway, so one vocabulary serves every step.
    settings = override(settings, {"fisher.step": _SAMPLING_STEP})
    key = [photo.digest for photo in chosen], settings.stack.feature, settings.sift, settings.backbone, seed
    vocabulary: Arrays = {}
    if settings.stack.encoding_of("words"):
        learning = partial(_words, chosen, settings, seed, run)
        vocabulary |= run.cache.remember(("words", key, settings.words.count), learning)
    for channel in filter(settings.stack.encoding_of, CHANNELS):
        learning = partial(_mixture, channel, chosen, settings, seed, run)
        vocabulary |= run.cache.remember(
            (channel, key, getattr(settings, channel), settings.fisher.cutoff), learning
        )
    for source, stage in (("lifted", settings.backbone), ("companion", settings.companion)):
        if settings.stack.encoding_of(source):
            reading = partial(_class_token, backbone_for(stage, run.device), settings.sift.pixels)
            arrays = learn_lifting(np.stack(run.map(reading, chosen, "Sampling descriptors")), seed)
            vocabulary |= {f"{source}.{name}": array for name, array in arrays.items()}
    return vocabulary


def _class_token(backbone: Backbone, pixels: int, photo: Photo) -> np.ndarray:
    return backbone.tokens([decode(photo, pixels, enlarge=True)])[0].whole


def _words(photos: Sequence[Photo], settings: ClassifierSettings, seed: int, run: Run) -> Arrays:
    sample = _sample("fisher", photos, settings, seed, run)
    return {"words": learn_words(sample.descriptors, settings.words.count, seed)}


def _mixture(
    channel: str, photos: Sequence[Photo], settings: ClassifierSettings, seed: int, run: Run
) -> Arrays:
    sample, stage = _sample(channel, photos, settings, seed, run), getattr(settings, channel)
    projection = learn_projection(sample.descriptors, stage.dimensions, stage.whitening)
    # A model trained on grey photos must ignore colour, not find it far from everything that it knows.
    deviations = projection(sample.descriptors).std(axis=0)
    projection = replace(
        projection, axes=projection.axes[:, deviations >= _NEGLIGIBLE_DEVIATION * deviations[0]]
    )
    mixture = learn_fisher(
        sample.projected(projection), stage.gaussians, seed, run, cutoff=settings.fisher.cutoff
    )
    arrays = {"pca_mean": projection.mean, "pca_axes": np.ascontiguousarray(projection.axes)}
    arrays |= {"means": mixture.means, "variances": mixture.variances, "priors": mixture.priors}
    return {f"{channel}.{name}": array for name, array in arrays.items()}


def _sample(
    channel: str, photos: Sequence[Photo], settings: ClassifierSettings, seed: int, run: Run
) -> Patches:
    """Patches from all the photos, in random order."""
    rng = np.random.default_rng(seed)
    backbone = (
        backbone_for(settings.backbone, run.device)
        if (channel, settings.stack.feature) == ("fisher", "dino")
        else None
    )
    # A vocabulary fitted to a few photos describes those unlike any other, which would spoil calibration.
    turned = settings.sift.turn_few and len(photos) < _SAMPLED_PHOTOS
    count = -(-settings.sift.samples // len(photos))
    sampling = partial(_sample_photo, channel, settings, backbone, count, turned)
    pieces = run.map(sampling, list(zip(photos, rng.spawn(len(photos)), strict=True)), "Sampling descriptors")
    if not any(len(piece.descriptors) for piece in pieces):
        raise InputError("No photo has room for a descriptor; raise sift.pixels or lower sift.size.")
    columns = zip(*((piece.descriptors, piece.centres, piece.context) for piece in pieces), strict=True)
    places = np.argsort(rng.permutation(sum(len(piece.descriptors) for piece in pieces)))
    descriptors, centres, context = (_scattered(column, places) for column in columns)
    return Patches(descriptors, centres, context, pieces[0].unit)


def _scattered(pieces: Sequence[np.ndarray], places: np.ndarray) -> np.ndarray:
    """The pieces' rows at their `places`. Joining them first would take as much memory again."""
    rows, start = np.empty((len(places), pieces[0].shape[1]), np.float32), 0
    for piece in pieces:
        rows[places[start : start + len(piece)]] = piece
        start += len(piece)
    return rows


def _sample_photo(
    channel: str,
    settings: ClassifierSettings,
    backbone: Backbone | None,
    count: int,
    turned: bool,
    task: tuple[Photo, np.random.Generator],
) -> Patches:
    photo, rng = task
    picture = decode(photo, settings.sift.pixels, enlarge=True)
    if turned:
        picture = replace(picture, rgb=np.ascontiguousarray(np.rot90(picture.rgb, int(rng.integers(1, 4)))))
    tokens = backbone.tokens([picture])[0] if backbone else None
    return _some_of(CHANNELS[channel](picture, tokens, settings), count, rng)


def _some_of(patches: Patches, count: int, rng: np.random.Generator) -> Patches:
    rows = rng.permutation(len(patches.descriptors))[:count]
    return Patches(patches.descriptors[rows], patches.centres[rows], patches.context[rows], patches.unit)
