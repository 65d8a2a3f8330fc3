"""A classifier from class names, alone or with photos that it labels for itself."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from sceneparts.classify.encode.describer import SceneDescriber
from sceneparts.classify.encode.table import TOKEN
from sceneparts.classify.model import Model
from sceneparts.classify.names import SLOPE, ClassNames, contrasts, listed_names, name_directions
from sceneparts.classify.settings import ClassifierSettings
from sceneparts.classify.train.calibration import Calibration
from sceneparts.classify.train.dataset import FEWEST_PHOTOS, Dataset, readable
from sceneparts.classify.train.training import learn_model, learning
from sceneparts.errors import SettingsError
from sceneparts.images import Photo
from sceneparts.runtime.execution import Run
from sceneparts.settings import override

_SURE, _GOOD_FIT = 0.5, 0.06
_LEAD_REMOVED, _IMAGINED_CLASSES = 0.55, 5
_MOST_CONFIDENCE = 0.999
_MOST_PHOTOS_A_CLASS = 200
_NAME_WEIGHT = 16.0  # Folds would only find that the names predict their own labels.
_HEAD_START = 0.2  # Without it, a class with no photos loses its own to the look-alikes that have some.


@learning()
def train_from_names(
    given: str | Iterable[str], photos: Sequence[Photo], settings: ClassifierSettings, seed: int, run: Run
) -> Model:
    classes = np.array(listed_names(given))
    if not settings.stack.prior:
        raise SettingsError("Only the language preset reads class names; use that one.")
    named = _from_names_alone(classes, override(settings, {"stack.encoding": TOKEN}).pinned(run), run)
    if not photos:
        return named
    photos = list(
        {photos[n].digest: photos[n] for n in readable(photos, run, settings.picture_areas)}.values()
    )
    tokens = np.concatenate([batch[TOKEN] for batch in named.describer.stream_vectors(photos, run)])
    fits = tokens @ named.weights[TOKEN].T
    alone, named = named, replace(named, baselines=-_undue_leads(fits))
    fits = fits + named.baselines
    chosen, present = _confident(tokens, fits, named)
    if len(present) < 2:
        run.warn("Fewer than two of the names fit several of the photos, so the model uses the names alone.")
        return alone
    fits = fits[chosen]
    labels = np.searchsorted(present, fits.argmax(axis=1))
    dataset = Dataset([photos[number] for number in chosen], labels, classes[present])
    learned, solution = learn_model(dataset, settings.pinned(run), seed, run)
    return _with_every_name(learned, named, present, solution.choice.scores, fits[solution.profiled])


def _undue_leads(fits: np.ndarray) -> np.ndarray:
    """(names,): some names fit any photo a little. This is part of their lead on the other names' photos."""
    best = fits.argmax(axis=1)
    others = best[:, None] != np.arange(fits.shape[1])
    leads = fits - np.mean(fits, axis=1, where=others, keepdims=True)
    weights = others / np.bincount(best)[best, None]  # A large class counts no more than a small one.
    return _LEAD_REMOVED * (weights * leads).sum(axis=0) / (weights.sum(axis=0) + _IMAGINED_CLASSES)


def _confident(tokens: np.ndarray, fits: np.ndarray, named: Model) -> tuple[np.ndarray, np.ndarray]:
    """The photos whose best name is sure and fits well, and the classes that have enough of those."""
    assert named.names is not None
    best, fit = fits.argmax(axis=1), (tokens @ named.names.directions.T).max(axis=1)
    sure = (named.calibration.probabilities(fits).max(axis=1) > _SURE) & (fit >= _GOOD_FIT)
    present = np.flatnonzero(np.bincount(best[sure]) >= FEWEST_PHOTOS)
    chosen = [np.flatnonzero(sure & (best == label)) for label in present]
    spread = [
        own[np.linspace(0, len(own) - 1, min(len(own), _MOST_PHOTOS_A_CLASS)).astype(int)] for own in chosen
    ]
    return np.concatenate([np.empty(0, np.int64), *spread]), present


def _with_every_name(
    learned: Model, named: Model, present: np.ndarray, scores: np.ndarray, fits: np.ndarray
) -> Model:
    """Add the names' `fits` (photos, all names) to the learned, held-out `scores` (photos, present).

    A class that got no photos takes the learned score that its name's fit predicts, so it can still win.
    """
    from scipy.optimize import brentq

    rivals = np.argsort(-fits[:, present], axis=1)[:, :2]
    rival_fits, rival_scores = (np.take_along_axis(v, rivals, 1).ravel() for v in (fits[:, present], scores))
    line = np.polyfit(rival_fits, rival_scores, 1)
    count = len(named.classes)
    factors, offsets = np.full(count, _NAME_WEIGHT + max(line[0], 0)), np.full(count, line[1] + _HEAD_START)
    factors[present], offsets[present] = _NAME_WEIGHT, 0
    weights = {name: np.zeros((count, own.shape[1]), np.float32) for name, own in learned.weights.items()}
    for name, own in learned.weights.items():
        weights[name][present] = own
    prior = factors[:, None] * named.weights[TOKEN]
    weights[TOKEN] += prior
    baselines, totals = (
        offsets + factors * named.baselines + prior @ learned.means[TOKEN],
        fits * factors + offsets,
    )
    baselines[present] += learned.baselines
    totals[:, present] += scores

    # Its own labels cannot calibrate it, so it is made as confident as the names are.
    def calibration(slope: float) -> Calibration:
        return replace(named.calibration, slopes=np.full(count, slope))

    wanted = min(named.calibration.probabilities(fits).max(axis=1).mean(), _MOST_CONFIDENCE)
    slope = brentq(lambda slope: calibration(slope).probabilities(totals).max(axis=1).mean() - wanted, 0, 1e4)
    return replace(
        learned,
        classes=named.classes,
        familiarity=None,
        prototypes=None,
        names=named.names,
        weights=weights,
        baselines=baselines,
        calibration=calibration(slope),
    )


def _from_names_alone(classes: np.ndarray, settings: ClassifierSettings, run: Run) -> Model:
    directions, count = name_directions(classes.tolist(), settings, run), len(classes)
    return Model(
        SceneDescriber(settings, None, {}),
        classes,
        weights={TOKEN: contrasts(directions)},
        means={TOKEN: np.zeros(directions.shape[1], np.float32)},
        baselines=np.zeros(count),
        calibration=Calibration("softmax", np.full(count, SLOPE), np.zeros(count)),
        c=0.0,
        digests=np.empty(0, np.uint64),
        names=ClassNames(directions, np.ones(count, bool)),
    )
