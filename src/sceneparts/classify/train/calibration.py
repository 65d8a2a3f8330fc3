"""Turning one-against-rest scores into probabilities (section 3.3).

Each class's score s becomes a s + b. The paper puts that through a sigmoid fitted for the class
(Platt 1999); the results are then scaled to add up to 1. A softmax with one slope needs far fewer
held-out photos. Classes count equally, so a class is not favoured for having more photos.
"""

from dataclasses import dataclass

import numpy as np

_FLATTEST = 0.05  # A slope stays positive, so that evidence for a class raises its probability.
_OFFSET_PRIOR = 2.0


@dataclass(frozen=True, eq=False)
class Calibration:
    """`slopes` and `offsets` are (classes,)."""

    method: str
    slopes: np.ndarray
    offsets: np.ndarray

    def log_probabilities(self, scores: np.ndarray) -> np.ndarray:
        logs = scores.astype(np.float64) * self.slopes + self.offsets
        if self.method == "sigmoid":
            logs = -np.logaddexp(0, -logs)
        return logs - np.logaddexp.reduce(logs, axis=-1, keepdims=True)

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return np.exp(self.log_probabilities(scores))

    def loss(self, scores: np.ndarray, labels: np.ndarray) -> float:
        logs = self.log_probabilities(scores)[np.arange(len(labels)), labels]
        return float(-np.average(logs, weights=class_balance(labels)))


def calibrate(scores: np.ndarray, labels: np.ndarray, method: str) -> Calibration:
    """Fit to held-out (photos, classes) scores. Every class is among the (photos,) `labels`."""
    if method == "softmax":
        return _fit_softmax(scores, labels)
    fitted = np.array(
        [
            _fit_sigmoid(column, labels == label, class_balance(labels))
            for label, column in enumerate(scores.T)
        ]
    )
    return Calibration(method, fitted[:, 0], fitted[:, 1])


def class_balance(labels: np.ndarray) -> np.ndarray:
    """(photos,) weights with a mean of 1, under which classes count equally."""
    counts = np.bincount(labels)
    return len(labels) / (np.count_nonzero(counts) * counts[labels])


def _fit_sigmoid(scores: np.ndarray, positive: np.ndarray, weights: np.ndarray) -> np.ndarray:
    from scipy.optimize import minimize
    from scipy.special import expit

    # Platt's targets stop short of 0 and 1, so that a perfect split does not give certainty.
    targets = np.where(positive, 1 - 1 / (positive.sum() + 2), 1 / ((~positive).sum() + 2))

    def loss(line: np.ndarray) -> tuple[float, np.ndarray]:
        logits = line[0] * scores + line[1]
        errors = weights * (expit(logits) - targets)
        return weights @ (np.logaddexp(0, logits) - targets * logits), np.array(
            [errors @ scores, errors.sum()]
        )

    return minimize(loss, [1.0, 0.0], jac=True, bounds=[(_FLATTEST, None), (None, None)]).x


def _fit_softmax(scores: np.ndarray, labels: np.ndarray) -> Calibration:
    from scipy.optimize import minimize

    count, classes = scores.shape
    weights = class_balance(labels)[:, None]
    doubt = 1 / (count + 2)  # As Platt's targets: one imagined mistake.
    targets = np.where(labels[:, None] == np.arange(classes), 1 - doubt, doubt / (classes - 1))

    def calibration(values: np.ndarray) -> Calibration:
        return Calibration("softmax", np.full(classes, values[0]), values[1:])

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs, offsets = calibration(values).log_probabilities(scores), values[1:]
        errors = weights * (np.exp(logs) - targets)
        gradient = np.r_[(errors * scores).sum(), errors.sum(axis=0) + 2 * _OFFSET_PRIOR * offsets]
        return -(weights * targets * logs).sum() + _OFFSET_PRIOR * offsets @ offsets, gradient

    bounds = [(_FLATTEST, None), *[(None, None)] * classes]
    return calibration(minimize(loss, np.r_[1.0, np.zeros(classes)], jac=True, bounds=bounds).x)
