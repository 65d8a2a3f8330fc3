"""What there is to show of a classifier's answers and of its evaluation (Blocks that Shout, figure 6)."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sceneparts.classify.encode.table import ENCODINGS
from sceneparts.classify.evaluation import Evaluation, Verdict
from sceneparts.classify.model import Answer, Explanation
from sceneparts.images import Photo
from sceneparts.report.canvas import Canvas
from sceneparts.report.page_images import PagePhotos
from sceneparts.report.part_views import BoxedPart, closest_strips, exemplar_strips, sightings_on
from sceneparts.report.rasters import heat_overlay
from sceneparts.report.wording import Headline, chance, sentence

_BEST_CLASSES = 5
_PHOTOS_PER_CLASS = 5
_CONFUSED_PAIRS = 10
_MOST_WITH_OWN_STRIPS = 100  # More photos share their exemplars, to keep the page small.
_RIVAL = 0.05
_UNKNOWN = "None of these"
_WHOLE = "The photo as a whole, as a trained network sees it"
_MEANINGS = {
    "parts": "Which learned parts are in the photo, and which are not",
    "words": "Small patterns, counted over the photo",
    "fisher": "Edges and textures all over the photo",
    "descriptors": "The photo's average patch",
    "colour": "Which colours lie where",
    "blocks": "Larger shapes all over the photo",
    "companion": "The photo as a whole, as a second network sees it",
}


@dataclass(frozen=True)
class AnswerView:
    """One photo's answer. An unreadable one has no `explanation`. `boxed` needs its pixels again."""

    photo: Photo
    headline: Headline
    explanation: Explanation | None = None
    boxed: Canvas | None = None
    sightings: list[BoxedPart] = field(default_factory=list)
    heat: Canvas | None = None

    @property
    def terms(self) -> list[tuple[str, float, str]]:
        """Each term of the score, its value and what it means."""
        if self.explanation is None:
            return []
        sources = (ENCODINGS[name].source for name in self.explanation.contributions)
        meanings = ["Where every photo starts", *(_MEANINGS.get(source, _WHOLE) for source in sources)]
        terms = score_terms(self.explanation).items()
        # A model made from names alone has no average photo.
        return [(*term, meaning) for term, meaning in zip(terms, meanings, strict=True) if term[1]]

    @property
    def runner_up(self) -> tuple[Any, float] | None:
        """The likeliest other class, and its score."""
        if (answer := self.explanation) is None:
            return None
        scores = dict(zip(answer.model.classes.tolist(), answer.scores.tolist(), strict=True))
        return next(((x.label, scores[x.label]) for x in answer.labels if x.label != answer.label), None)


def answer_views(
    answers: Sequence[tuple[Photo, Answer]], pictures: PagePhotos, min_probability: float = 0
) -> list[AnswerView]:
    """The answers must come from one model."""
    explained = [answer for _, answer in answers if isinstance(answer, Explanation)]
    bank = explained[0].model.bank if explained else None
    many, parts = (
        len(explained) > _MOST_WITH_OWN_STRIPS,
        (p.part for answer in explained for p in answer.parts),
    )
    shared = exemplar_strips(bank, parts) if bank and many else {}

    def view(photo: Photo, answer: Answer) -> AnswerView:
        if not isinstance(answer, Explanation):
            return AnswerView(photo, Headline("Unreadable", "none", str(answer)))
        said = headline(answer, min_probability)
        if (picture := pictures[photo]) is None:
            return AnswerView(photo, said, answer)
        strips = closest_strips(bank, picture, answer.parts) if bank and not many else shared
        boxed, sightings = sightings_on(picture, answer.parts, strips)
        heat = None if answer.heat is None else boxed.under(heat_overlay(answer.heat, picture.size))
        return AnswerView(photo, said, answer, boxed, sightings, heat)

    return [view(photo, answer) for photo, answer in answers]


def headline(explanation: Explanation, min_probability: float = 0) -> Headline:
    best, *others = explanation.labels
    if explanation.featureless:
        return Headline(_UNKNOWN, "none", "The picture is blank or nearly so, and shows no kind of place.")
    if explanation.known is False:
        return Headline(
            _UNKNOWN, "none", f"It is unlike every class of this model. The nearest is {best.label}."
        )
    if explanation.is_unsure(min_probability):
        detail = f"The likeliest is {best.label}, at {chance(best.probability)}, "
        return Headline("Unsure", "doubt", f"{detail}and you asked for {100 * min_probability:g}%.")
    rivals = [f"{item.label} at {chance(item.probability)}" for item in others if item.probability >= _RIVAL]
    detail = f"It could also be {', or '.join(rivals[:2])}." if rivals else "No other class comes close."
    name = sentence(best.label)
    return Headline(
        f"{name}, {chance(best.probability)}", "found" if best.probability > 0.5 else "doubt", detail, name
    )


def score_terms(explanation: Explanation) -> dict[str, float]:
    """Named terms that add up to the class's score."""
    named = {ENCODINGS[name].title: value for name, value in explanation.contributions.items()}
    return {"Average photo": explanation.baseline, **named}


def best_classes(evaluation: Evaluation) -> dict[Any, list[Verdict]]:
    """For the most accurate classes, the photos most confidently taken for them, rightly or not."""
    accuracies, predicted, best = evaluation.per_class, evaluation.probabilities.argmax(axis=1), {}
    for label in sorted(accuracies, key=lambda name: -accuracies[name])[:_BEST_CLASSES]:
        column = evaluation.classes.index(label)
        rows = np.argsort(-evaluation.probabilities[:, column], kind="stable")
        if taken := rows[predicted[rows] == column][:_PHOTOS_PER_CLASS].tolist():
            best[label] = [evaluation.verdict(row, column) for row in taken]
    return best


def confused_pairs(evaluation: Evaluation) -> list[tuple[Any, Any, int, int]]:
    """Two classes, how often the first was taken for the second, and the reverse. The worst come first."""
    counts, classes = evaluation.confusion, evaluation.classes
    both = np.triu(counts + counts.T, 1)
    worst = sorted(np.argwhere(both).tolist(), key=lambda pair: -both[*pair])[:_CONFUSED_PAIRS]
    ordered = [(i, j) if counts[i, j] >= counts[j, i] else (j, i) for i, j in worst]
    return [(classes[i], classes[j], int(counts[i, j]), int(counts[j, i])) for i, j in ordered]
