"""What place search knows before it sees a photo: a projection, visual words and a hash."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from importlib import resources

import numpy as np

from sceneparts.encoding.codebook import Projection, learn_projection, learn_words
from sceneparts.errors import InputError, SettingsError
from sceneparts.features.learned.backbone import Backbone
from sceneparts.features.local import FeatureSettings, local_features, place_picture
from sceneparts.images import Photo, try_photo
from sceneparts.matching.hamming import BITS
from sceneparts.runtime.execution import Run, serial_libraries
from sceneparts.settings import setting
from sceneparts.storage.packing import pack, unpack


@dataclass(frozen=True)
class VocabularySettings:
    source: str = setting(
        "learned",
        "Shipped with sceneparts, or learned from the first photos added.",
        choices=("learned", "shipped"),
    )
    words: int = setting(16, "Visual words for VLAD.", least=1, most=4096)
    bow_words: int = setting(2048, "Visual words for the bag of words.", least=1, most=65_536)
    dimensions: int = setting(
        0, "Principal axes that descriptors keep; 0 leaves them as they are.", most=1024
    )
    whitening: float = setting(0.0, "Power of its deviation by which each axis is divided.", most=1)
    sample: int = setting(100_000, "Descriptors to learn from.", least=100, most=10_000_000)
    seed: int = setting(0, "Seed for sampling and k-means.", most=2**32 - 1)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """`words` (count, depth) and `hashing` (depth to 64 values) apply to descriptors after `embed`."""

    projection: Projection | None
    words: np.ndarray
    hashing: Projection

    def embed(self, descriptors: np.ndarray) -> np.ndarray:
        return _embed(descriptors, self.projection)

    def to_bytes(self) -> bytes:
        arrays = {"words": self.words, "hash_mean": self.hashing.mean, "hash_axes": self.hashing.axes}
        if self.projection:
            arrays |= {"mean": self.projection.mean, "axes": self.projection.axes}
        return pack({}, arrays)

    @staticmethod
    def from_bytes(data: bytes) -> "Vocabulary":
        """Raises ValueError for damaged data."""
        arrays = unpack(data)[1]
        projection = Projection(arrays["mean"], arrays["axes"]) if "axes" in arrays else None
        return Vocabulary(projection, arrays["words"], Projection(arrays["hash_mean"], arrays["hash_axes"]))


def shipped_name(bag_of_words: bool) -> str:
    return "bow.safetensors" if bag_of_words else "vlad.safetensors"


def shipped_vocabulary(settings: VocabularySettings, bag_of_words: bool) -> Vocabulary:
    """The one that scripts/make_vocabulary.py learned from scikit-image's photos."""
    file = resources.files("sceneparts.retrieve") / "vocabularies" / shipped_name(bag_of_words)
    vocabulary = Vocabulary.from_bytes(file.read_bytes())
    words, dimensions = vocabulary.words.shape
    if (words, dimensions) != (_word_count(settings, bag_of_words), settings.dimensions):
        raise SettingsError(
            f"The shipped vocabulary has {words} words of {dimensions} dimensions; "
            "set vocabulary.source=learned to have other sizes."
        )
    return vocabulary


def learn_vocabulary(
    photos: Sequence[Photo],
    features: FeatureSettings,
    backbone: Backbone,
    settings: VocabularySettings,
    bag_of_words: bool,
    run: Run,
) -> Vocabulary:
    """PCA, k-means and a random rotation, from an even sample of the readable photos' descriptors."""
    share = -(-settings.sample // max(len(photos), 1))

    def draw(photo: Photo) -> np.ndarray:
        picture = place_picture(photo, features)
        tokens = backbone.tokens([picture])[0] if features.kind == "dino" else None
        descriptors = local_features(picture, tokens, features).descriptors
        return np.random.default_rng(settings.seed).permutation(descriptors)[:share].copy()

    drawn = run.map(partial(try_photo, draw), photos, "Learning a vocabulary")
    samples = [sample for sample in drawn if isinstance(sample, np.ndarray)]
    count = _word_count(settings, bag_of_words)
    if (found := sum(map(len, samples))) < count:
        raise InputError(
            f"The readable photos give {found} descriptors, too few to learn {count} visual words; "
            "start with more photos, or use the default preset."
        )
    sample = np.concatenate(samples)
    with serial_libraries:
        projection = (
            learn_projection(sample, settings.dimensions, settings.whitening) if settings.dimensions else None
        )
        sample = _embed(sample, projection)
        hashing = Projection(sample.mean(axis=0), _rotation(sample.shape[1], settings.seed))
    return Vocabulary(projection, learn_words(sample, count, settings.seed), hashing)


def _word_count(settings: VocabularySettings, bag_of_words: bool) -> int:
    return settings.bow_words if bag_of_words else settings.words


def _embed(descriptors: np.ndarray, projection: Projection | None) -> np.ndarray:
    return projection(descriptors, unit_length=True) if projection else descriptors


def _rotation(depth: int, seed: int) -> np.ndarray:
    """(depth, 64) random orthogonal axes, which spread a descriptor's variance evenly over the bits."""
    side = max(depth, BITS)
    axes = np.linalg.qr(np.random.default_rng(seed).normal(size=(side, side)))[0]
    return np.ascontiguousarray(axes[:depth, :BITS], np.float32)
