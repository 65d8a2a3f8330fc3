"""What there is to show of a classifier's answers and of its evaluation (Blocks that Shout, figure 6)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sceneparts.classify.encode.table import ENCODINGS
from sceneparts.classify.evaluation import Evaluation
from sceneparts.classify.model import Answer, Explanation
from sceneparts.images import Photo
from sceneparts.report.canvas import Canvas
from sceneparts.report.overlays import heat_overlay
from sceneparts.report.page_images import PagePhotos
from sceneparts.report.part_views import Sighting, exemplar_strips, sightings_on

_BEST_CLASSES = 5
_PHOTOS_PER_CLASS = 5
_MISTAKES = 20


@dataclass(frozen=True)
class AnswerView:
    """One photo's `explanation` or `error`. `boxed` is None if the photo cannot be read again."""

    photo: Photo
    explanation: Explanation | None = None
    boxed: Canvas | None = None
    sightings: list[Sighting] = field(default_factory=list)
    heat: Canvas | None = None
    error: str | None = None


@dataclass(frozen=True)
class Prediction:
    """A test photo's `probability` of class `taken_for`, and its `true` class."""

    photo: Photo
    true: Any
    taken_for: Any
    probability: float


def answer_views(answers: Sequence[tuple[Photo, Answer]], pictures: PagePhotos) -> list[AnswerView]:
    """The answers must come from one model."""
    explained = [answer for _, answer in answers if isinstance(answer, Explanation)]
    bank = explained[0].model.bank if explained else None
    strips = exemplar_strips(bank, (p.part for answer in explained for p in answer.parts)) if bank else {}

    def view(photo: Photo, answer: Answer) -> AnswerView:
        if not isinstance(answer, Explanation):
            return AnswerView(photo, error=str(answer))
        if (picture := pictures[photo]) is None:
            return AnswerView(photo, answer)
        boxed, sightings = sightings_on(picture, answer.parts, strips)
        heat = None if answer.heat is None else boxed.under(heat_overlay(answer.heat, picture.size))
        return AnswerView(photo, answer, boxed, sightings, heat)

    return [view(photo, answer) for photo, answer in answers]


def score_terms(explanation: Explanation) -> dict[str, float]:
    """Named terms that add up to the class's score."""
    named = {ENCODINGS[name].title: value for name, value in explanation.contributions.items()}
    return {"Average photo": explanation.baseline, **named}


def best_classes(evaluation: Evaluation) -> dict[Any, list[Prediction]]:
    """For the most accurate classes, the photos most confidently taken for them, rightly or not."""
    accuracies, predicted, best = evaluation.per_class, evaluation.probabilities.argmax(axis=1), {}
    for label in sorted(accuracies, key=lambda name: -accuracies[name])[:_BEST_CLASSES]:
        column = evaluation.classes.index(label)
        rows = np.argsort(-evaluation.probabilities[:, column], kind="stable")
        if taken := rows[predicted[rows] == column][:_PHOTOS_PER_CLASS].tolist():
            best[label] = [_prediction(evaluation, row, column) for row in taken]
    return best


def confident_mistakes(evaluation: Evaluation) -> list[Prediction]:
    predicted = evaluation.probabilities.argmax(axis=1)
    rows = np.argsort(-evaluation.probabilities.max(axis=1), kind="stable")
    wrong = rows[predicted[rows] != evaluation.labels[rows]]
    return [_prediction(evaluation, row, predicted[row]) for row in wrong[:_MISTAKES]]


def _prediction(evaluation: Evaluation, row: int, column: int) -> Prediction:
    classes, probability = evaluation.classes, float(evaluation.probabilities[row, column])
    return Prediction(evaluation.photos[row], classes[evaluation.labels[row]], classes[column], probability)
