"""One-against-rest linear SVMs, with C by cross-validation (section 3.3).

They are solved in the dual from a Gram matrix, which reaches the optimum that PEGASOS approaches
and makes the search for C cheap however long the vectors are.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sceneparts.classify.calibration import Calibration, calibrate
from sceneparts.classify.settings import SvmSettings
from sceneparts.execution import Run

_CANDIDATE_CS = (0.3, 3.0, 30.0)  # For vectors scaled to a total variance of 1.
_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Machines:
    """A vector's scores are `coefficients` (classes, rows) times its dot products, plus `biases`."""

    coefficients: np.ndarray
    biases: np.ndarray

    def scores(self, products: np.ndarray) -> np.ndarray:
        return products @ self.coefficients.T + self.biases


def cross_validate(
    gram: np.ndarray,
    labels: np.ndarray,
    folds: np.ndarray,
    judged: np.ndarray,
    settings: SvmSettings,
    run: Run,
) -> tuple[float, Calibration]:
    """The C whose held-out scores calibrate best, and that calibration.

    `folds` (rows,) is the fold in which each row is held out, or −1 for never. Held-out rows are
    scored where `judged` is true.
    """
    cs = (settings.c,) if settings.c else _CANDIDATE_CS
    scores = np.zeros((len(cs), len(gram), labels.max() + 1))
    for fold in run.track(np.unique(folds[judged]), "Choosing C"):
        kept, held_out = np.flatnonzero(folds != fold), np.flatnonzero((folds == fold) & judged)
        products = _square(gram, kept)
        for c, table in zip(cs, scores, strict=True):
            table[held_out] = fit_machines(products, labels[kept], c, run).scores(
                gram[np.ix_(held_out, kept)]
            )
    calibrations = [calibrate(table[judged], labels[judged], settings.calibration) for table in scores]
    losses = [
        fit.loss(table[judged], labels[judged]) for fit, table in zip(calibrations, scores, strict=True)
    ]
    best = int(np.argmin(losses))
    return cs[best], calibrations[best]


def fit_machines(gram: np.ndarray, labels: np.ndarray, c: float, run: Run) -> Machines:
    solving = partial(_solve, np.asarray(gram, np.float64), labels, c)
    coefficients, biases = zip(*run.map(solving, range(labels.max() + 1)), strict=True)
    return Machines(np.stack(coefficients), np.array(biases))


def _square(gram: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The float64 that the solver needs, with no float32 copy on the way."""
    square = np.empty((len(rows), len(rows)))
    for target, row in zip(square, rows, strict=True):
        target[:] = gram[row, rows]
    return square


def _solve(gram: np.ndarray, labels: np.ndarray, c: float, label: int) -> tuple[np.ndarray, float]:
    from sklearn import config_context
    from sklearn.svm import SVC

    counts = np.bincount(labels)
    balance = counts.mean() / counts[labels]
    with config_context(assume_finite=True):
        solver = SVC(C=c, kernel="precomputed", tol=_TOLERANCE, random_state=0).fit(
            gram, labels == label, balance
        )
    coefficients = np.zeros(len(gram))
    coefficients[solver.support_] = solver.dual_coef_[0]
    return coefficients, solver.intercept_[0]
