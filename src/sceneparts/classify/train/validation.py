"""Scoring training photos as if they were new, to choose how to train and to calibrate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.classify.encode.table import PARTS
from sceneparts.classify.names import contrasts, names_suit
from sceneparts.classify.settings import SvmSettings
from sceneparts.classify.train.calibration import Calibration, calibrate
from sceneparts.classify.train.dataset import FEWEST_PHOTOS
from sceneparts.classify.train.gram import Stack
from sceneparts.classify.train.mixing import Mixing, learn_mixing
from sceneparts.classify.train.svm import Machines, fit_rows, leave_each_out
from sceneparts.runtime.execution import Run

_CANDIDATE_CS = (1.0, 4.0, 16.0)  # For vectors scaled to a total variance of 1.
_LEAST_C = 1e-9
_ENOUGH_UNSEEN = 100
_NAME_WEIGHTS = (16.0, 4.0, 8.0, 32.0)  # The first, unless the photos speak for another.
_MUST_GAIN = 3.0  # In log likelihood over all the photos; a useless addition gains less by chance.


@dataclass(frozen=True, eq=False)
class Folds:
    """All (rows,). `folds` is the one in which each row is held out, or −1 for never.

    Held-out rows are scored where `scored` is true. The parts have never met those that are `unseen`.
    """

    labels: np.ndarray
    folds: np.ndarray
    scored: np.ndarray
    unseen: np.ndarray

    def among(self, rows: np.ndarray) -> "Folds":
        return Folds(self.labels[rows], self.folds[rows], self.scored[rows], self.unseen[rows])


@dataclass(frozen=True, eq=False)
class HeldOut:
    """For photos with these `labels`: each encoding's `terms`, and the `biases`, all (photos, classes).

    Where rows were left out one at a time, `all_scores` (rows, classes) has those that are not scored too,
    and `machines` has each stack's fit to all rows, which comes with them.
    """

    labels: np.ndarray
    terms: dict[str, np.ndarray]
    biases: np.ndarray
    all_scores: np.ndarray | None = None
    machines: Sequence[Machines] = ()

    @property
    def scores(self) -> np.ndarray:
        return sum(self.terms.values(), self.biases)


@dataclass(frozen=True, eq=False)
class Choice:
    """`name_weight` multiplies how well each class's name fits. `scores` have that, and `held_out` not."""

    c: float
    mixing: Mixing
    name_weight: float
    calibration: Calibration
    held_out: HeldOut
    scores: np.ndarray
    loss: float


def cross_validate(
    stacks: Sequence[Stack], rows: Folds, settings: SvmSettings, run: Run, name_fits: np.ndarray | None = None
) -> Choice:
    """The C whose held-out scores calibrate best, then any mixing, then the best weight for `name_fits`.

    Those are (scored, classes). Rows that the parts have met lack their say, and count if others are few.
    """
    judging = rows.unseen[rows.scored] | (rows.unseen.sum() < _ENOUGH_UNSEEN)

    def judged(c: float, mixing: Mixing, held_out: HeldOut, name_weight: float = 0) -> Choice:
        scores = held_out.scores + (0 if name_fits is None else name_weight * contrasts(name_fits, 1))
        sample = scores[judging], held_out.labels[judging]
        calibration = calibrate(*sample, settings.calibration)
        return Choice(c, mixing, name_weight, calibration, held_out, scores, calibration.loss(*sample))

    def improved(plain: Choice, *others: Choice) -> Choice:
        other = min(others, key=lambda choice: choice.loss)
        return other if other.loss < plain.loss - _MUST_GAIN / judging.sum() else plain

    cs, sizes = (max(settings.c, _LEAST_C),) if settings.c else _CANDIDATE_CS, np.bincount(rows.labels)
    tried = [
        judged(c, Mixing.none(len(sizes)), _held_out(stacks, rows, c, settings, run))
        for c in run.track(cs, "Choosing C")
    ]
    best = min(tried, key=lambda choice: choice.loss)
    if settings.mixing and best.held_out.all_scores is not None and sizes.min() >= FEWEST_PHOTOS:
        best = improved(best, judged(best.c, *_mixed(best.held_out, rows)))
    if name_fits is None:
        return best
    named = [judged(best.c, best.mixing, best.held_out, weight) for weight in _NAME_WEIGHTS]
    # Names that describe their photos need no proof, which a few photos could not give.
    apt = names_suit(name_fits, best.held_out.labels)
    return improved(improved(*named), best) if apt else improved(best, improved(*named))


def _mixed(plain: HeldOut, rows: Folds) -> tuple[Mixing, HeldOut]:
    """The mixing that all rows give, and each fold's scores under the one that the other rows give."""
    assert plain.all_scores is not None
    terms, biases = {name: term.copy() for name, term in plain.terms.items()}, plain.biases.copy()
    for fold in np.unique(rows.folds[rows.scored]):
        others, own = rows.folds != fold, rows.folds[rows.scored] == fold
        mixing = learn_mixing(plain.all_scores[others], rows.labels[others])
        biases[own] = mixing(biases[own])
        for term in terms.values():
            term[own] = term[own] @ mixing.matrix.T
    return learn_mixing(plain.all_scores, rows.labels), HeldOut(
        plain.labels, terms, biases, None, plain.machines
    )


def _held_out(stacks: Sequence[Stack], rows: Folds, c: float, settings: SvmSettings, run: Run) -> HeldOut:
    terms: dict[str, np.ndarray] = {}
    labels, all_scores, machines = rows.labels[rows.scored], [], []
    biases = np.zeros((len(labels), rows.labels.max() + 1))
    alone = np.bincount(rows.labels)[labels] == 1  # Nothing is left to learn such a photo's class from.
    for stack in stacks:
        if settings.loss == "squares" and (rows.scored == (rows.folds >= 0)).all():  # No row has a mirror.
            own_terms, fitted, scores = leave_each_out(stack, rows.labels, rows.scored, c, run)
            own_biases = fitted.biases
            machines.append(fitted)
            all_scores.append(stack.share * scores)
        else:
            own_terms, own_biases = _leave_folds_out(stack, rows, c, settings.loss, run)
        shares = np.where(alone, 0, stack.share)[:, None]
        terms |= {name: shares * term for name, term in own_terms.items()}
        biases += shares * own_biases
    if PARTS in terms:
        terms[PARTS][~rows.unseen[rows.scored]] = 0
    return HeldOut(labels, terms, biases, np.sum(all_scores, axis=0) if all_scores else None, machines)


def _leave_folds_out(
    stack: Stack, rows: Folds, c: float, loss: str, run: Run
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    biases = np.zeros((rows.scored.sum(), rows.labels.max() + 1))
    terms = {name: np.zeros_like(biases) for name in stack.products}
    for fold in np.unique(rows.folds[rows.scored]):
        others, held_out = rows.folds != fold, np.flatnonzero(rows.folds[rows.scored] == fold)
        kept = np.flatnonzero(others | ~np.isin(rows.labels, rows.labels[others]))
        machines = fit_rows(stack, kept, rows.labels[kept], c, loss, run)
        biases[held_out] = machines.biases
        for name, products in stack.products.items():
            terms[name][held_out] = products[np.ix_(held_out, kept)] @ machines.coefficients.T
    return terms, biases
