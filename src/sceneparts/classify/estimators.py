"""The classifier and the encodings as scikit-learn estimators."""

import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sceneparts.classify.audit import Suspect, audit
from sceneparts.classify.encode.codebooks import learn_codebooks
from sceneparts.classify.encode.describer import SceneDescriber
from sceneparts.classify.encode.table import ENCODINGS, PARTS
from sceneparts.classify.evaluation import Evaluation, evaluate
from sceneparts.classify.labels import class_places, label_list, number_labels
from sceneparts.classify.model import Explanation, Model
from sceneparts.classify.model_file import load_model, save_model
from sceneparts.classify.settings import ClassifierSettings, classifier_settings
from sceneparts.classify.train.dataset import assign_roles, checked_dataset, readable
from sceneparts.classify.train.naming import train_from_names
from sceneparts.classify.train.training import learn_describer, learning, train
from sceneparts.errors import InputError, SettingsError
from sceneparts.images import ImageLike, as_photo, as_photos, or_raise
from sceneparts.parts.bank import PartBank
from sceneparts.runtime.cache import Cache
from sceneparts.runtime.execution import Progress, Run
from sceneparts.settings import flatten
from sceneparts.text import name_some


class ImageEstimator(BaseEstimator):
    """Takes lists of paths, PIL images or arrays where scikit-learn takes a matrix."""

    describer_: SceneDescriber

    def __init__(
        self,
        preset: str = "default",
        settings: Mapping[str, Any] | None = None,
        random_state: int | np.random.RandomState | None = 0,
        n_jobs: int | None = -1,
        *,
        encoding: str | None = None,
        device: str = "auto",
        scheduler: str | None = None,
        progress: Progress | None = None,
        cache: str | Path | None = None,
    ) -> None:
        """`settings` changes the preset by dotted name, and `encoding` is short for `stack.encoding`.

        `device` is where the deep preset's backbone runs: auto, cpu, cuda, cuda:N or mps.
        `scheduler` is the address of a Dask cluster to fit on.
        `progress` is called with a stage, the items done and their total. `cache` is a folder in which
        finished stages are kept for later fits.
        """
        self.preset = preset
        self.settings = settings
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.encoding = encoding
        self.device = device
        self.scheduler = scheduler
        self.progress = progress
        self.cache = cache

    @property
    def parts_(self) -> PartBank | None:
        """The learned parts, which follow this estimator's `device` and `n_jobs`. None without any."""
        check_is_fitted(self)
        return self.describer_.bank and replace(self.describer_.bank, run=self._run())

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        return tags

    def _run(self) -> Run:
        return Run(
            self.n_jobs,
            self.progress,
            cache=Cache(Path(self.cache) if self.cache else None),
            device=self.device,
            scheduler=self.scheduler,
        )

    def _seed(self) -> int:
        try:
            state = check_random_state(self.random_state)
        except ValueError:
            raise SettingsError(
                f"random_state cannot be {self.random_state!r}; give 0 to 2**32 - 1."
            ) from None
        return int(
            self.random_state if isinstance(self.random_state, numbers.Integral) else state.randint(2**31)
        )


class SceneClassifier(ClassifierMixin, ImageEstimator):
    """Learns distinctive parts and a classifier from labelled photos.

    After `fit`: `classes_`, `parts_` (a `PartBank`, or None for a stack without parts) and `model_`.
    """

    def fit(self, X: Iterable[ImageLike], y: Iterable[Any]) -> Self:
        """An unreadable photo is left out with a `ScenepartsWarning`."""
        return self._adopt(train(as_photos(X), y, self._settings(), self._seed(), self._run()))

    @classmethod
    def from_names(
        cls, names: str | Iterable[str], images: Iterable[ImageLike] | None = None, **parameters: Any
    ) -> Self:
        """A classifier from class names, which also learns from any unlabelled `images`.

        `names` is a list, text with commas, or "everyday". `parameters` are the constructor's.
        """
        made = cls("language").set_params(**parameters)
        photos = [] if images is None else as_photos(images)
        return made._adopt(train_from_names(names, photos, made._settings(), made._seed(), made._run()))

    def audit(self, images: Iterable[ImageLike], labels: Iterable[Any]) -> list[Suspect]:
        """The photos whose labels look wrong, the most suspect first. It needs no `fit`."""
        return audit(as_photos(images), labels, self._settings(), self._seed(), self._run())

    def predict(self, X: Iterable[ImageLike]) -> np.ndarray:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def decision_function(self, X: Iterable[ImageLike]) -> np.ndarray:
        """(images, classes) scores in the order of the probabilities.

        For two classes, the second's log odds.
        """
        scores = np.array([answer.scores for answer in self._answers(X)]).reshape(-1, len(self.classes_))
        logs = self.model_.calibration.log_probabilities(scores)
        return logs[:, 1] - logs[:, 0] if len(self.classes_) == 2 else logs

    def known(self, images: Iterable[ImageLike]) -> list[bool | None]:
        """False for each image that seems to belong to none of the classes. None if the model cannot tell."""
        return [answer.known for answer in self._answers(images)]

    def predict_proba(self, X: Iterable[ImageLike]) -> np.ndarray:
        """(images, classes) in the order of `classes_`. An unreadable photo raises."""
        return np.array([answer.probabilities for answer in self._answers(X)]).reshape(-1, len(self.classes_))

    def score(
        self, X: Iterable[ImageLike], y: Iterable[Any], sample_weight: ArrayLike | None = None
    ) -> float:
        """The share of images classified rightly. scikit-learn's own refuses tuples and mixed labels."""
        from sklearn.metrics import accuracy_score

        if not (photos := as_photos(X)):
            raise InputError("There are no images to score; give at least one.")
        names, numbers = number_labels(label_list(y, len(photos)))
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
        """Write the model, whole or not at all. Its pieces of training photos go in `path`.thumbnails."""
        save_model(self._model(), Path(path))

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        model = load_model(Path(path))
        return cls(settings=flatten(model.settings))._adopt(model)

    def _settings(self) -> ClassifierSettings:
        return classifier_settings(self.preset, self.settings, self.encoding)

    def _answers(self, images: Iterable[ImageLike]) -> Iterator[Explanation]:
        return map(or_raise, self._model().answers(as_photos(images), self._run()))

    def _adopt(self, model: Model) -> Self:
        self.model_, self.classes_, self.describer_ = model, model.classes, model.describer
        return self

    def _model(self) -> Model:
        check_is_fitted(self)
        return self.model_


class _ImageEncoder(TransformerMixin, ImageEstimator):
    _encodings: ClassVar[tuple[str, ...]]

    @learning()
    def fit(self, X: Iterable[ImageLike], y: Iterable[Any] | None = None) -> Self:
        photos, settings, run = as_photos(X), self._settings(), self._run()
        photos = [photos[number] for number in readable(photos, run, settings.picture_areas)]
        self.describer_ = SceneDescriber(settings, None, learn_codebooks(photos, settings, self._seed(), run))
        return self

    def transform(self, X: Iterable[ImageLike]) -> np.ndarray:
        """(images, values) float32, normalised and through the kernel's feature map."""
        return self._vectors(X)

    def _vectors(self, X: Iterable[ImageLike]) -> np.ndarray:
        """scikit-learn wraps `transform` to give tables; this stays an array."""
        check_is_fitted(self)
        if not (photos := as_photos(X)):
            raise InputError("There are no images to transform; give at least one.")
        batches = self.describer_.stream_vectors(photos, self._run())
        return np.concatenate([np.hstack(list(batch.values())) for batch in batches])

    def get_feature_names_out(self, input_features: object = None) -> np.ndarray:
        """The lower-case class name and a number, as scikit-learn's own transformers give."""
        check_is_fitted(self)
        (batch,) = self.describer_.stream_vectors(
            as_photos([np.zeros((1, 1), np.uint8)]), self._run().quiet()
        )
        width = sum(values.shape[1] for values in batch.values())
        return np.array([f"{type(self).__name__.lower()}{number}" for number in range(width)], object)

    def _settings(self) -> ClassifierSettings:
        encoding = self.encoding or self._encodings[0]
        if encoding not in self._encodings:
            raise SettingsError(
                f"{type(self).__name__} has no encoding {encoding!r}; use {' or '.join(self._encodings)}."
            )
        return classifier_settings(self.preset, self.settings, encoding).pinned(self._run())


class BagOfParts(_ImageEncoder):
    """Learns parts from labelled images, and gives their max-pooled scores through the χ² map.

    The vectors are centred and scaled to a total variance of 1 on the validation images. `parts_` is
    the `PartBank`, whose own `transform` gives the plain scores.
    """

    _encodings = (PARTS,)

    @learning()
    def fit(self, X: Iterable[ImageLike], y: Iterable[Any] | None = None) -> Self:
        if y is None:
            raise InputError("Parts are learned from labelled images; call fit(images, labels).")
        settings, seed, run = self._settings(), self._seed(), self._run()
        dataset = checked_dataset(as_photos(X), y, run, settings.picture_areas)
        roles = assign_roles(dataset.labels, replace(settings, svm=replace(settings.svm, unseen=0)), seed)
        self.describer_ = learn_describer(dataset, roles, settings, seed, run)
        # Every photo's scores share most of their length, which would swamp a regularised model.
        vectors = self._vectors([dataset.photos[number] for number in roles.split.validation])
        self.mean_ = vectors.mean(axis=0)
        self.scale_ = np.float32(np.sqrt(vectors.var(axis=0).sum()) or 1)
        return self

    def transform(self, X: Iterable[ImageLike]) -> np.ndarray:
        return (self._vectors(X) - self.mean_) / self.scale_


class BagOfWords(_ImageEncoder):
    """Spatial histograms of local features through the χ² map. `encoding` is vq (the default), kcb or llc."""

    _encodings = tuple(name for name, encoding in ENCODINGS.items() if encoding.source == "words")


class FisherEncoder(_ImageEncoder):
    """Improved Fisher vectors of local features: dense SIFT, or DINOv2's patches."""

    _encodings = ("fisher",)


class VladEncoder(_ImageEncoder):
    """VLAD, with the descriptors, vocabulary size and regions of the `fisher` settings."""

    _encodings = ("vlad",)
