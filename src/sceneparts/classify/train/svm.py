"""One-against-rest linear SVMs, with C by cross-validation (section 3.3).

They are solved in the dual from a Gram matrix, which reaches the optimum that PEGASOS approaches
and makes the search for C cheap however long the vectors are.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sceneparts.classify.settings import SvmSettings
from sceneparts.classify.train.calibration import Calibration, calibrate
from sceneparts.classify.train.gram import Stack
from sceneparts.runtime.execution import Run

_CANDIDATE_CS = (1.0, 4.0, 16.0)  # For vectors scaled to a total variance of 1.
_LEAST_C = 1e-9
_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Machines:
    """A vector's scores are `coefficients` (classes, rows) times its dot products, plus `biases`."""

    coefficients: np.ndarray
    biases: np.ndarray

    def scores(self, products: np.ndarray) -> np.ndarray:
        return products @ self.coefficients.T + self.biases


def cross_validate(
    stacks: Sequence[Stack],
    labels: np.ndarray,
    folds: np.ndarray,
    scored: np.ndarray,
    settings: SvmSettings,
    run: Run,
) -> tuple[float, Calibration]:
    """The C whose held-out scores calibrate best, and that calibration.

    `folds` (rows,) is the fold in which each row is held out, or −1 for never. Held-out rows are
    scored where `scored` is true.
    """
    cs = (max(settings.c, _LEAST_C),) if settings.c else _CANDIDATE_CS
    scores = np.zeros((len(cs), len(labels), labels.max() + 1))
    for fold in run.track(np.unique(folds[scored]), "Choosing C"):
        kept, held_out = np.flatnonzero(folds != fold), np.flatnonzero((folds == fold) & scored)
        scores[:, held_out] = held_out_scores(stacks, kept, labels[kept], held_out, cs, settings.loss, run)
    calibrations = [calibrate(table[scored], labels[scored], settings.calibration) for table in scores]
    losses = [
        fit.loss(table[scored], labels[scored]) for fit, table in zip(calibrations, scores, strict=True)
    ]
    best = int(np.argmin(losses))
    return cs[best], calibrations[best]


def held_out_scores(
    stacks: Sequence[Stack],
    rows: np.ndarray,
    labels: np.ndarray,
    held_out: np.ndarray,
    cs: Sequence[float],
    loss: str,
    run: Run,
) -> np.ndarray:
    """(cs, held out, classes) from SVMs fitted to `rows`, whose `labels` are given."""
    scores = np.zeros((len(cs), len(held_out), labels.max() + 1))
    for stack in stacks:
        square, products = _square(stack.gram, rows), stack.gram[np.ix_(held_out, rows)]
        for c, table in zip(cs, scores, strict=True):
            table += stack.share * fit_machines(square, labels, c, loss, run).scores(products)
    return scores


def fit_machines(gram: np.ndarray, labels: np.ndarray, c: float, loss: str, run: Run) -> Machines:
    counts = np.bincount(labels)
    balance = counts.mean() / counts[labels]
    if loss == "squares":
        return _least_squares(gram, labels, c * balance)
    solving = partial(_hinge, np.asarray(gram, np.float64), labels, c, balance)
    coefficients, biases = zip(*run.map(solving, range(len(counts))), strict=True)
    return Machines(np.stack(coefficients), np.array(biases))


def _least_squares(gram: np.ndarray, labels: np.ndarray, costs: np.ndarray) -> Machines:
    """Solve (K + 1/C) a + b = ±1 with Σ a = 0, for all classes at once (Suykens and Vandewalle 1999)."""
    system = np.array(gram, np.float64)
    system[np.diag_indices_from(system)] += 1 / costs
    targets = np.where(labels[:, None] == np.arange(labels.max() + 1), 1.0, -1.0)
    solved = np.linalg.solve(system, np.c_[targets, np.ones(len(labels))])
    biases = solved[:, :-1].sum(axis=0) / solved[:, -1].sum()
    return Machines((solved[:, :-1] - solved[:, -1:] * biases).T, biases)


def _square(gram: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The float64 that the solver needs, with no float32 copy on the way."""
    square = np.empty((len(rows), len(rows)))
    for target, row in zip(square, rows, strict=True):
        target[:] = gram[row, rows]
    return square


def _hinge(
    gram: np.ndarray, labels: np.ndarray, c: float, balance: np.ndarray, label: int
) -> tuple[np.ndarray, float]:
    from sklearn import config_context
    from sklearn.svm import SVC

    with config_context(assume_finite=True):
        solver = SVC(C=c, kernel="precomputed", tol=_TOLERANCE, random_state=0).fit(
            gram, labels == label, balance
        )
    coefficients = np.zeros(len(gram))
    coefficients[solver.support_] = solver.dual_coef_[0]
    return coefficients, solver.intercept_[0]
