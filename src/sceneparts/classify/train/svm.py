"""One-against-rest linear SVMs (section 3.3).

They are solved in the dual from a Gram matrix, which reaches the optimum that PEGASOS approaches
and makes the search for C cheap however long the vectors are.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from sceneparts.classify.train.calibration import class_balance
from sceneparts.classify.train.gram import Stack
from sceneparts.runtime.execution import Run, spans

_TOLERANCE = 0.01
_LARGEST_INVERTED_WHOLE = 128
_ROWS_PER_TASK = 320


@dataclass(frozen=True, eq=False)
class Machines:
    """A vector's scores are `coefficients` (classes, rows) times its dot products, plus `biases`."""

    coefficients: np.ndarray
    biases: np.ndarray

    def scores(self, products: np.ndarray) -> np.ndarray:
        return products @ self.coefficients.T + self.biases


def fit_machines(gram: np.ndarray, labels: np.ndarray, c: float, loss: str, run: Run) -> Machines:
    if loss == "squares":
        solved = np.linalg.solve(_system(gram, labels, c), _targets(labels))
        return Machines(solved[:-1].T, solved[-1])
    solving = partial(_hinge, np.asarray(gram, np.float64), labels, c, class_balance(labels))
    coefficients, biases = zip(*run.map(solving, range(labels.max() + 1)), strict=True)
    return Machines(np.stack(coefficients), np.array(biases))


def fit_rows(stack: Stack, rows: np.ndarray, labels: np.ndarray, c: float, loss: str, run: Run) -> Machines:
    """Machines from some `rows` of a stack, whose `labels` are given."""
    return fit_machines(_square(stack.gram, rows), labels, c, loss, run)


def leave_each_out(
    stack: Stack, labels: np.ndarray, scored: np.ndarray, c: float, run: Run
) -> tuple[dict[str, np.ndarray], Machines, np.ndarray]:
    """Each encoding's (scored, classes) terms, the fit to all rows and the (rows, classes) scores.

    A row's terms are from the fit without it. With A the inverse of the squared loss's system and β its
    solution, that fit is β − A[i] β[i] / A[i, i] (Cawley and Talbot 2004). The biases are from all rows:
    without it, a row's class would be the smallest, which among few photos outweighs all evidence.
    """
    count, targets = len(labels), _targets(labels)
    _invert(inverse := _system(stack.gram[:count, :count], labels, c), run)
    solved = inverse @ targets
    steps = solved[:count] / inverse.diagonal()[:count, None]
    scores, rows = targets[:count] - steps * (1 - inverse[:count, -1:]), inverse[:count, :count][scored]
    terms = {
        name: own @ solved[:-1] - np.einsum("ij,ij->i", own, rows)[:, None] * steps[scored]
        for name, own in ((name, products[:, :count]) for name, products in stack.products.items())
    }
    return terms, Machines(solved[:-1].T, solved[-1]), scores


def _system(gram: np.ndarray, labels: np.ndarray, c: float) -> np.ndarray:
    """The squared loss solves (K + 1/C) a + b = ±1 with Σ a = 0 (Suykens and Vandewalle 1999)."""
    system = np.ones((len(gram) + 1,) * 2)
    system[:-1, :-1], system[-1, -1] = gram, 0
    system[np.diag_indices(len(gram))] += 1 / (c * class_balance(labels))
    return system


def _invert(system: np.ndarray, run: Run) -> None:
    """In place, by Schur complements. Symmetry halves the work, and nearly all of it is in products."""
    if len(system) <= _LARGEST_INVERTED_WHOLE:
        system[:] = np.linalg.inv(system)
        return
    half = len(system) // 2
    first, across, last = system[:half, :half], system[:half, half:], system[half:, half:]
    _invert(first, run)
    solved = _product(first, across, run)
    last -= _product(across.T, solved, run)
    _invert(last, run)
    np.negative(_product(solved, last, run), out=across)
    first -= _product(across, solved.T, run)
    system[half:, :half] = across.T


def _product(left: np.ndarray, right: np.ndarray, run: Run) -> np.ndarray:
    product = np.empty((len(left), right.shape[1]))
    run.map(lambda rows: np.matmul(left[rows], right, out=product[rows]), spans(len(left), _ROWS_PER_TASK))
    return product


def _targets(labels: np.ndarray) -> np.ndarray:
    signs = np.where(labels[:, None] == np.arange(labels.max() + 1), 1.0, -1.0)
    return np.vstack([signs, np.zeros_like(signs[0])])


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
