"""A second, linear stage that lets each class's score draw on the others'.

One-against-rest scores ignore that classes share traits: a ski slope also scores well as a snowy
mountain, and badly as a kitchen. Linear discriminant analysis of held-out scores learns those patterns.
Being linear, it folds into the weights, so evidence still adds up and classifying costs no more.
"""

from dataclasses import dataclass

import numpy as np

from sceneparts.classify.train.calibration import class_balance

_SHRINKAGE = 0.3
_PLAIN_SHARE = 1 / 3


@dataclass(frozen=True, eq=False)
class Mixing:
    """Scores s become `matrix` (classes, classes) @ s + `offsets` (classes,)."""

    matrix: np.ndarray
    offsets: np.ndarray

    @classmethod
    def none(cls, classes: int) -> "Mixing":
        return cls(np.eye(classes), np.zeros(classes))

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return scores @ self.matrix.T + self.offsets


def learn_mixing(scores: np.ndarray, labels: np.ndarray) -> Mixing:
    """From held-out (photos, classes) `scores`, with every class among the `labels`."""
    classes = scores.shape[1]
    centres = np.stack([scores[labels == label].mean(axis=0) for label in range(classes)])
    within = np.cov(scores - centres[labels], rowvar=False, aweights=class_balance(labels))
    ridge = _SHRINKAGE * max(within.trace() / classes, 1e-9)
    middle = centres.mean(axis=0)
    matrix = np.linalg.solve((1 - _SHRINKAGE) * within + ridge * np.eye(classes), (centres - middle).T).T
    offsets = -np.einsum("ij,ij->i", matrix, (centres + middle) / 2)
    scale = (1 - _PLAIN_SHARE) * _spread(scores) / max(_spread(Mixing(matrix, offsets)(scores)), 1e-9)
    return Mixing(scale * matrix + _PLAIN_SHARE * np.eye(classes), scale * (offsets - offsets.mean()))


def _spread(scores: np.ndarray) -> float:
    return float(np.sqrt(scores.var(axis=1).mean()))
