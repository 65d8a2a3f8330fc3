"""Training and testing many variants on one split, each from Gram matrices that others can share."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from typing import Any

import numpy as np

from sceneparts.classify.encode.describer import feature_map
from sceneparts.classify.encode.table import PARTS
from sceneparts.classify.evaluation import Evaluation, warn_of_training_photos
from sceneparts.classify.labels import class_places
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.classify.train.dataset import assign_roles, checked_dataset, readable
from sceneparts.classify.train.gram import Vectors, stacks
from sceneparts.classify.train.solving import MOST_ROWS_AT_ONCE, training_rows
from sceneparts.classify.train.svm import fit_rows
from sceneparts.classify.train.training import append_vectors, learn_describer, stored_vectors
from sceneparts.classify.train.validation import cross_validate
from sceneparts.errors import InputError
from sceneparts.images import Photo
from sceneparts.runtime.cache import Arrays
from sceneparts.runtime.execution import Run
from sceneparts.settings import override
from sceneparts.text import name_some

Labelled = tuple[Sequence[Photo], Iterable[Any]]


class Trials:
    """A Gram matrix here covers the training photos, the test photos, then perhaps the training mirrors."""

    def __init__(self, train: Labelled, test: Labelled, seed: int, run: Run) -> None:
        self.seed, self.run = seed, run
        self.dataset = checked_dataset(*train, run)
        if 2 * len(self.dataset.photos) > MOST_ROWS_AT_ONCE:
            raise InputError(f"The tables allow {MOST_ROWS_AT_ONCE // 2:,} training photos; list a subset.")
        labels, kept = _known_labels(self.dataset.classes.tolist(), test[1]), readable(test[0], run)
        self.test_photos, self.test_labels = [test[0][number] for number in kept], labels[kept]
        self.photos = self.dataset.photos + self.test_photos
        self.key = (
            [photo.digest for photo in self.photos],
            self.dataset.labels.tolist(),
            labels[kept].tolist(),
            seed,
        )
        trained = {photo.digest for photo in self.dataset.photos}
        warn_of_training_photos([photo.digest in trained for photo in self.test_photos], run)

    def dense_pass(self, settings: ClassifierSettings, stacked: Sequence[str]) -> Arrays:
        """Each encoding's figures from one pass over the photos, and "gram.NAME" for the `stacked` ones."""
        roles = assign_roles(self.dataset.labels, settings, self.seed)
        describer = learn_describer(self.dataset, roles, settings, self.seed, self.run)
        results = {}
        with stored_vectors(describer, self.photos, self.run) as vectors:
            for name, stored in vectors.items():
                alone = override(settings, {"stack.encoding": name})
                mirrors = self._mirrors(settings) if name in stacked else []
                append_vectors(vectors, replace(describer, settings=alone), mirrors, self.run)
                gram = self._gram(stored, len(self.photos) + len(mirrors))
                results[name] = self.figures({name: gram}, settings)
                if name in stacked:
                    results[f"gram.{name}"] = gram
        return results

    def part_scores(self, settings: ClassifierSettings) -> tuple[np.ndarray, np.ndarray]:
        """Learn parts. Returns their (rows, regions, parts) scores and each one's place in its class."""
        settings = override(settings, {"stack.encoding": PARTS})
        roles = assign_roles(self.dataset.labels, settings, self.seed)
        bank = learn_describer(self.dataset, roles, settings, self.seed, self.run).bank
        assert bank is not None
        scores = replace(bank, run=self.run).transform(self.photos + self._mirrors(settings))
        places = np.tril(bank.labels[:, None] == bank.labels, -1).sum(axis=1)
        return scores.reshape(len(scores), -1, len(bank)), places

    def part_gram(self, scores: np.ndarray) -> np.ndarray:
        with closing(Vectors()) as vectors:
            for pooled in scores:
                vectors.append(feature_map(PARTS, pooled).reshape(1, -1))
            return self._gram(vectors, len(scores))

    def figures(self, grams: Mapping[str, np.ndarray], settings: ClassifierSettings) -> np.ndarray:
        """Test accuracy and mAP of the classifier that `train` would make from this stack."""
        settings = override(settings, {"stack.encoding": "+".join(grams)})
        rows = training_rows(
            self.dataset, assign_roles(self.dataset.labels, settings, self.seed), settings, self.seed
        )
        count, trained = len(self.dataset.photos), len(rows.labels)
        mirrors = np.arange(trained - count) + len(self.photos)
        order = np.r_[np.arange(count), mirrors, np.arange(count, len(self.photos))]
        stacked = stacks(lambda name: grams[name][np.ix_(order, order)], trained, rows.scored, settings.stack)
        choice = cross_validate(stacked, rows, settings.svm, self.run)
        fitted, tested = np.split(np.arange(len(order)), [trained])
        scores = np.zeros((len(tested), len(self.dataset.classes)))
        for stack in stacked:
            machines = fit_rows(stack, fitted, rows.labels, choice.c, settings.svm.loss, self.run)
            scores += stack.share * machines.scores(stack.gram[np.ix_(tested, fitted)])
        classes = self.dataset.classes.tolist()
        evaluation = Evaluation(
            self.test_photos,
            classes,
            self.test_labels,
            choice.calibration.probabilities(choice.mixing(scores)),
        )
        return np.array([evaluation.accuracy, evaluation.mean_ap])

    def _mirrors(self, settings: ClassifierSettings) -> list[Photo]:
        return [photo.mirror() for photo in self.dataset.photos if settings.stack.mirror]

    def _gram(self, vectors: Vectors, rows: int) -> np.ndarray:
        return vectors.gram(np.arange(rows), len(self.dataset.photos), self.run)


def _known_labels(classes: list[Any], labels: Iterable[Any]) -> np.ndarray:
    places, labels = class_places(classes), list(labels)
    if unknown := [repr(str(label)) for label in dict.fromkeys(labels) if label not in places]:
        raise InputError(
            f"The model has no class {name_some(unknown)}; rename or remove those test photos' folders."
        )
    return np.array([places[label] for label in labels], np.int64)
