"""The scene classifier as a scikit-learn estimator."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from sceneparts.classify.describer import or_raise
from sceneparts.classify.estimator import ImageEstimator
from sceneparts.classify.evaluation import Evaluation, evaluate
from sceneparts.classify.labels import class_places, label_list, number_labels
from sceneparts.classify.model import Explanation, Model
from sceneparts.classify.model_file import load_model, save_model
from sceneparts.classify.presets import classifier_settings
from sceneparts.classify.training import train
from sceneparts.errors import InputError
from sceneparts.images import ImageLike, as_photo, as_photos
from sceneparts.settings import flatten
from sceneparts.text import name_some


class SceneClassifier(ClassifierMixin, ImageEstimator):
    """Learns distinctive parts and a classifier from labelled photos.

    After `fit`: `classes_`, `parts_` (a `PartBank`, or None for a stack without parts) and `model_`.
    """

    def fit(self, images: Iterable[ImageLike], labels: Iterable[Any]) -> Self:
        """An unreadable photo is left out with a `ScenepartsWarning`."""
        settings = classifier_settings(self.preset, self.settings, self.encoding)
        return self._adopt(train(as_photos(images), labels, settings, self._seed(), self._run()))

    def predict(self, images: Iterable[ImageLike]) -> np.ndarray:
        best = self.predict_proba(images).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, images: Iterable[ImageLike]) -> np.ndarray:
        """(images, classes) in the order of `classes_`. An unreadable photo raises."""
        answers = self._model().answers(as_photos(images), self._run())
        return np.array([or_raise(answer).probabilities for answer in answers]).reshape(
            -1, len(self.classes_)
        )

    def score(
        self, images: Iterable[ImageLike], labels: Iterable[Any], sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of images classified rightly. scikit-learn's own refuses tuples and mixed labels."""
        from sklearn.metrics import accuracy_score

        if not (photos := as_photos(images)):
            raise InputError("There are no images to score; give at least one.")
        names, numbers = number_labels(label_list(labels, len(photos)))
        places = class_places(self._model().classes.tolist())
        if unknown := [repr(name) for name in names.tolist() if name not in places]:
            self._run().warn(f"The model has no class {name_some(unknown)}, so those images count as wrong.")
        true = np.array([places.get(name, -1) for name in names.tolist()])[numbers]
        return accuracy_score(true, self.predict_proba(photos).argmax(axis=1), sample_weight=sample_weight)

    def explain(self, image: ImageLike, label: Any = None) -> Explanation:
        """The probabilities, and the evidence for the most probable class or for `label`."""
        (answer,) = self._model().answers([as_photo(image)], self._run(), heat=True, label=label)
        return or_raise(answer)

    def evaluate(self, images: Iterable[ImageLike], labels: Iterable[Any]) -> Evaluation:
        return evaluate(self._model(), as_photos(images), labels, self._run())

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all. It holds small pieces of the training photos."""
        save_model(self._model(), Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        model = load_model(Path(path))
        return cls(settings=flatten(model.describer.settings))._adopt(model)

    def _adopt(self, model: Model) -> Self:
        self.model_, self.classes_, self.parts_ = model, model.classes, model.describer.bank
        return self

    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_
