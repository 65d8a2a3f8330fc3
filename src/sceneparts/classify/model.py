"""A trained classifier, and its answers."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from sceneparts.classify.encode.describer import Backbones, SceneDescriber, SceneDescription
from sceneparts.classify.encode.table import PARTS, TOKEN
from sceneparts.classify.explain import HEAT_SIDE, PartEvidence, heat_map, strongest_parts
from sceneparts.classify.familiarity import Familiarity, Profiles, is_featureless
from sceneparts.classify.names import ClassNames
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.classify.train.calibration import Calibration
from sceneparts.classify.train.products import dot_products
from sceneparts.errors import InputError, UnreadablePhotoError
from sceneparts.images import Photo
from sceneparts.parts.bank import PartBank
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run


@dataclass(frozen=True)
class LabelProbability:
    label: Any
    probability: float


@dataclass(frozen=True, eq=False)
class Explanation:
    """The answer for one photo, with the evidence for class `label`.

    `labels` runs from the most probable down; `probabilities` and `scores` follow the model's
    classes. `baseline` and the `contributions` of the encodings add up to `score`. Those of the
    parts (parts,) and of the `heat` map's cells add up to their encodings'.

    `known` is false for a photo that seems to belong to no class, and None if the model cannot tell.
    A `featureless` picture has no parts and no heat map.
    """

    photo: Photo
    model: "Model"
    size: tuple[int, int]
    labels: list[LabelProbability]
    probabilities: np.ndarray
    scores: np.ndarray
    label: Any
    score: float
    baseline: float
    contributions: dict[str, float]
    parts: list[PartEvidence]
    part_contributions: np.ndarray
    known: bool | None
    featureless: bool
    heat: np.ndarray | None = None

    @property
    def image(self) -> str:
        return self.photo.name

    @property
    def part_share(self) -> float:
        """The parts' share of the evidence, for or against, from 0 to 1."""
        return abs(self.contributions.get(PARTS, 0)) / max(sum(map(abs, self.contributions.values())), 1e-12)

    def is_unsure(self, min_probability: float) -> bool:
        return self.labels[0].probability < min_probability

    def __repr__(self) -> str:
        return f"Explanation(image={self.image!r}, labels={self.labels[:3]}, parts={self.parts})"


Answer = Explanation | UnreadablePhotoError


def answer_document(photo: Photo, answer: Answer, top: int, min_probability: float = 0) -> dict[str, Any]:
    """One entry of the JSON that `classify` prints."""
    if isinstance(answer, UnreadablePhotoError):
        return {"image": photo.name, "known": None, "labels": [], "parts": [], "error": str(answer)}
    labels, parts = ([asdict(item) for item in items] for items in (answer.labels[:top], answer.parts))
    unsure = {"unsure": answer.is_unsure(min_probability)} if min_probability else {}
    return {"image": photo.name, "known": answer.known, "labels": labels, "parts": parts, **unsure}


@dataclass(frozen=True, eq=False)
class Model:
    """For each encoding, `weights` (classes, width) and the training `means` (width,).

    `digests` (photos,) uint64 begin the training photos' SHA-256, and `c` is the SVMs' C. One that was
    loaded has the `file_format` of its file.
    """

    describer: SceneDescriber
    classes: np.ndarray
    weights: Arrays
    means: Arrays
    baselines: np.ndarray
    calibration: Calibration
    c: float
    digests: np.ndarray
    familiarity: Familiarity | None = None
    prototypes: np.ndarray | None = None
    names: ClassNames | None = None
    file_format: int | None = None

    @property
    def settings(self) -> ClassifierSettings:
        return self.describer.settings

    @property
    def bank(self) -> PartBank | None:
        return self.describer.bank

    def parts(self, run: Run) -> PartBank:
        """The bank, set to work as `run` says. A model without one is refused."""
        if self.bank is None:
            raise InputError(f"This model has no parts; train it with an --encoding that includes {PARTS}.")
        return replace(self.bank, run=run)

    def answers(
        self, photos: Sequence[Photo], run: Run, *, heat: bool = False, label: Any = None
    ) -> Iterator[Answer]:
        """Explain the most probable class of each photo, or `label`. A heat map takes longer."""
        classes = self.classes.tolist()
        if label is not None and label not in classes:
            raise InputError(f"The model has no class {label!r}; choose one of its classes.")
        answering = partial(
            self._answer_batch,
            Backbones.of(self.settings, run),
            heat,
            None if label is None else classes.index(label),
        )
        answers = (answer for batch in run.stream(answering, run.batches(photos)) for answer in batch)
        return run.track(answers, "Classifying", len(photos))

    def trained_on(self, photo: Photo) -> bool:
        return short_digest(photo) in self.digests

    def _answer_batch(
        self, backbones: Backbones, heat: bool, target: int | None, photos: Sequence[Photo]
    ) -> list[Answer]:
        if heat and len(photos) > 1:  # Fine statistics are large, so hold one photo's at a time.
            return [
                answer for photo in photos for answer in self._answer_batch(backbones, heat, target, [photo])
            ]
        outcomes = self.describer.describe(photos, backbones, HEAT_SIDE if heat else 1)
        encoded = self._encoded([outcome for outcome in outcomes if isinstance(outcome, SceneDescription)])
        return [
            self._explain(photo, outcome, heat, target, *next(encoded))
            if isinstance(outcome, SceneDescription)
            else outcome
            for photo, outcome in zip(photos, outcomes, strict=True)
        ]

    def _encoded(self, descriptions: Sequence[SceneDescription]) -> Iterator[tuple[Arrays, Arrays, Arrays]]:
        """For each photo and encoding: its mapped values, their offsets from the mean, and their scores."""
        mapped = [{name: description.mapped(name) for name in self.weights} for description in descriptions]
        offsets = {n: np.stack([own[n] for own in mapped]) for n in self.weights}
        for name, values in offsets.items():
            values -= self.means[name].reshape(values.shape[1:])
        scores = {n: dot_products(offsets[n].reshape(len(mapped), -1), w) for n, w in self.weights.items()}
        for i, own in enumerate(mapped):
            yield own, {name: offsets[name][i] for name in own}, {name: scores[name][i] for name in own}

    def _explain(
        self,
        photo: Photo,
        description: SceneDescription,
        heat: bool,
        target: int | None,
        mapped: Arrays,
        offsets: Arrays,
        by_encoding: Arrays,
    ) -> Explanation:
        size, featureless = description.picture.original_size, is_featureless(description.picture)
        scores = self.baselines + np.sum(list(by_encoding.values()), axis=0)
        probabilities, classes = self.calibration.probabilities(scores), self.classes.tolist()
        order = np.argsort(-probabilities, kind="stable").tolist()
        target = order[0] if target is None else target

        def terms(name: str, values: np.ndarray) -> np.ndarray:
            return (self.weights[name][target].reshape(values.shape) * values).sum(axis=2)

        parts, by_part = [], np.zeros(0, np.float32)
        if (bank := self.bank) and (responses := description.responses):
            by_part, present = terms(PARTS, offsets[PARTS]).sum(axis=0), offsets[PARTS][0, :, 0] > 0
            if not featureless:
                own = np.array([label == classes[target] for label in bank.labels.tolist()])
                parts = strongest_parts(by_part, present, responses, bank.labels, own, size)
        explanation = Explanation(
            photo=photo,
            model=self,
            size=size,
            labels=[LabelProbability(classes[i], float(probabilities[i])) for i in order],
            probabilities=probabilities,
            scores=scores,
            label=classes[target],
            score=float(scores[target]),
            baseline=float(self.baselines[target]),
            contributions={name: float(values[target]) for name, values in by_encoding.items()},
            parts=parts,
            part_contributions=by_part,
            known=not featureless and self._knows(mapped, offsets, by_encoding, scores),
            featureless=featureless,
        )
        if featureless or not (heat and (dense := description.accumulated)):
            return explanation
        total = sum(explanation.contributions[name] for name in dense)
        return replace(explanation, heat=heat_map(dense, {n: terms(n, mapped[n]) for n in dense}, total))

    def _knows(self, mapped: Arrays, offsets: Arrays, terms: Arrays, scores: np.ndarray) -> bool | None:
        if self.names and self.names.trusted[scores.argmax()]:
            return self.names.fit(mapped[TOKEN].ravel())
        if self.familiarity is None or not self.familiarity.members[scores.argmax()]:
            return None
        distances = {name: np.array([np.vdot(offset, offset)]) for name, offset in offsets.items()}
        profile = Profiles.of({name: term[None] for name, term in terms.items()}, distances)
        if self.prototypes is not None and (name := self.settings.prototyped):
            profile = replace(profile, closeness=(self.prototypes @ mapped[name].ravel()).max().reshape(1, 1))
        return bool(self.familiarity.knows(profile)[0])


def short_digest(photo: Photo) -> np.uint64:
    return np.uint64(int(photo.digest[:16], 16))
