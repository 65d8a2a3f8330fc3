"""The encodings as scikit-learn transformers, from images to vectors for a linear model."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from sceneparts.classify.dataset import assign_roles, checked_dataset, readable
from sceneparts.classify.describer import Describer
from sceneparts.classify.estimator import ImageEstimator
from sceneparts.classify.presets import classifier_settings
from sceneparts.classify.settings import HISTOGRAMS, ClassifierSettings
from sceneparts.classify.training import learn_describer, learning_from, with_pinned_weights
from sceneparts.classify.vocabulary import learn_vocabulary
from sceneparts.errors import InputError, SettingsError
from sceneparts.images import ImageLike, as_photos
from sceneparts.spool import spooling


class _ImageEncoder(TransformerMixin, ImageEstimator):
    _encodings: ClassVar[tuple[str, ...]]

    @spooling()
    def fit(self, images: Iterable[ImageLike], y: Iterable[Any] | None = None) -> Self:
        photos, settings, run = as_photos(images), self._settings(), self._run()
        photos = [photos[number] for number in readable(photos, run, settings.picture_areas)]
        with learning_from(photos, settings, run):
            self.describer_ = Describer(settings, None, learn_vocabulary(photos, settings, self._seed(), run))
        return self

    def transform(self, images: Iterable[ImageLike]) -> np.ndarray:
        """(images, values) float32, normalised and through the kernel's feature map."""
        check_is_fitted(self)
        if not (photos := as_photos(images)):
            raise InputError("There are no images to transform; give at least one.")
        batches = self.describer_.stream_vectors(photos, self._run())
        return np.concatenate([np.hstack(list(batch.values())) for batch in batches])

    def _settings(self) -> ClassifierSettings:
        encoding = self.encoding or self._encodings[0]
        if encoding not in self._encodings:
            raise SettingsError(
                f"{type(self).__name__} has no encoding {encoding!r}; use {' or '.join(self._encodings)}."
            )
        return with_pinned_weights(classifier_settings(self.preset, self.settings, encoding), self._run())


class BagOfParts(_ImageEncoder):
    """Learns parts from labelled images, and gives their max-pooled scores through the χ² map.

    The vectors are centred and scaled to a total variance of 1 on the validation images. `parts_` is
    the `PartBank`, whose own `transform` gives the plain scores.
    """

    _encodings = ("bop",)

    @spooling()
    def fit(self, images: Iterable[ImageLike], y: Iterable[Any] | None = None) -> Self:
        if y is None:
            raise InputError("Parts are learned from labelled images; call fit(images, labels).")
        settings, seed, run = self._settings(), self._seed(), self._run()
        dataset = checked_dataset(as_photos(images), y, run, settings.picture_areas)
        roles = assign_roles(dataset.labels, replace(settings, svm=replace(settings.svm, unseen=0)), seed)
        with learning_from(dataset.photos, settings, run):
            self.describer_ = learn_describer(dataset, roles, settings, seed, run)
        self.parts_ = self.describer_.bank
        # Every photo's scores share most of their length, which would swamp a regularised model.
        vectors = super().transform([dataset.photos[number] for number in roles.split.validation])
        self.mean_ = vectors.mean(axis=0)
        self.scale_ = np.float32(np.sqrt(vectors.var(axis=0).sum()) or 1)
        return self

    def transform(self, images: Iterable[ImageLike]) -> np.ndarray:
        return (super().transform(images) - self.mean_) / self.scale_


class BagOfWords(_ImageEncoder):
    """Spatial histograms of local features through the χ² map. `encoding` is vq (the default), kcb or llc."""

    _encodings = HISTOGRAMS


class FisherEncoder(_ImageEncoder):
    """Improved Fisher vectors of local features: dense SIFT, or DINOv2's patches."""

    _encodings = ("fisher",)


class VladEncoder(_ImageEncoder):
    """VLAD, with the descriptors, vocabulary size and regions of the `fisher` settings."""

    _encodings = ("vlad",)
