"""Scoring training photos as if they were new, to choose C and the names' weight and to calibrate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sceneparts.classify.settings import SvmSettings
from sceneparts.classify.train.calibration import Calibration, calibrate
from sceneparts.classify.train.gram import Stack
from sceneparts.classify.train.svm import fit_rows, leave_each_out
from sceneparts.runtime.execution import Run

_CANDIDATE_CS = (1.0, 4.0, 16.0)  # For vectors scaled to a total variance of 1.
_LEAST_C = 1e-9
_NAME_WEIGHTS = (4.0, 8.0, 16.0, 32.0)
_NAMES_MUST_GAIN = 3.0  # In log likelihood over all the photos; meaningless names gain less by chance.


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For photos with these `labels`: each encoding's `terms`, and the `biases`, all (photos, classes)."""

    labels: np.ndarray
    terms: dict[str, np.ndarray]
    biases: np.ndarray

    @property
    def scores(self) -> np.ndarray:
        return sum(self.terms.values(), self.biases)


@dataclass(frozen=True, eq=False)
class Choice:
    """`name_weight` multiplies how well each class's name fits, and `held_out` leaves that out."""

    c: float
    name_weight: float
    calibration: Calibration
    held_out: HeldOut
    loss: float


def cross_validate(
    stacks: Sequence[Stack],
    labels: np.ndarray,
    folds: np.ndarray,
    scored: np.ndarray,
    settings: SvmSettings,
    run: Run,
    name_fits: np.ndarray | None = None,
) -> Choice:
    """The C whose held-out scores calibrate best, and then the best weight for (scored, classes) `name_fits`.

    `folds` (rows,) is the fold in which each row is held out, or −1 for never. Held-out rows are
    scored where `scored` is true.
    """

    def judged(c: float, held_out: HeldOut, name_weight: float = 0) -> Choice:
        scores = held_out.scores + (0 if name_fits is None else name_weight * name_fits)
        calibration = calibrate(scores, held_out.labels, settings.calibration)
        return Choice(c, name_weight, calibration, held_out, calibration.loss(scores, held_out.labels))

    cs = (max(settings.c, _LEAST_C),) if settings.c else _CANDIDATE_CS
    tried = [
        judged(c, _held_out(stacks, labels, folds, scored, c, settings, run))
        for c in run.track(cs, "Choosing C")
    ]
    best = min(tried, key=lambda choice: choice.loss)
    if name_fits is None:
        return best
    best = replace(best, loss=best.loss - _NAMES_MUST_GAIN / scored.sum())
    named = [judged(best.c, best.held_out, weight) for weight in _NAME_WEIGHTS]
    return min([best, *named], key=lambda choice: choice.loss)


def _held_out(
    stacks: Sequence[Stack],
    labels: np.ndarray,
    folds: np.ndarray,
    scored: np.ndarray,
    c: float,
    settings: SvmSettings,
    run: Run,
) -> HeldOut:
    terms: dict[str, np.ndarray] = {}
    biases = np.zeros((scored.sum(), labels.max() + 1))
    alone = np.bincount(labels)[labels[scored]] == 1  # Nothing is left to learn such a photo's class from.
    for stack in stacks:
        if settings.loss == "squares" and (scored == (folds >= 0)).all():  # No mirror is held out beside it.
            found = leave_each_out(stack, labels, scored, c)
        else:
            found = _leave_folds_out(stack, labels, folds, scored, c, settings.loss, run)
        shares = np.where(alone, 0, stack.share)[:, None]
        terms |= {name: shares * term for name, term in found[0].items()}
        biases += shares * found[1]
    return HeldOut(labels[scored], terms, biases)


def _leave_folds_out(
    stack: Stack, labels: np.ndarray, folds: np.ndarray, scored: np.ndarray, c: float, loss: str, run: Run
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    biases = np.zeros((scored.sum(), labels.max() + 1))
    terms = {name: np.zeros_like(biases) for name in stack.products}
    for fold in np.unique(folds[scored]):
        kept = np.flatnonzero(
            (folds != fold) | (np.bincount(labels[folds != fold], minlength=biases.shape[1]) == 0)[labels]
        )
        held_out = np.flatnonzero(folds[scored] == fold)
        machines = fit_rows(stack, kept, labels[kept], c, loss, run)
        biases[held_out] = machines.biases
        for name, products in stack.products.items():
            terms[name][held_out] = products[np.ix_(held_out, kept)] @ machines.coefficients.T
    return terms, biases
