"""Whether a photo belongs to any of a model's classes.

A photo's profile holds each encoding's score for every class, and how far each encoding lies from the
average training photo. Members of a class have a typical profile, in which the encodings agree. These
measures of doubt are weighed together, each in standard deviations of held-out training photos:

- the Mahalanobis distance to the nearest class's profile, less half of that to the mean of all
  (after Ren et al. 2021);
- how far the best score falls short of what that class's members usually get;
- with a network, how far the photo is from the nearest class's prototype.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import cv2
import numpy as np

from sceneparts.classify.encode.table import PARTS
from sceneparts.images import Picture

KEPT = 0.95
"""The share of real class members that should pass."""
FEWEST_PROFILES = 8

_WEIGHTS = np.array([1, 0.5, 3])
_FOLDS = 20
_IMAGINED_MEMBERS = 8  # A small class's profile leans on what all classes have in common.
_BLANK_SIDE, _BLANK_CONTRAST = 64, 6


def is_featureless(picture: Picture) -> bool:
    """Whether it is one colour or a smooth gradient, give or take a sensor's noise."""
    small = cv2.resize(picture.rgb, (_BLANK_SIDE, _BLANK_SIDE), interpolation=cv2.INTER_AREA)
    return bool(np.abs(cv2.Laplacian(small, cv2.CV_16S)[1:-1, 1:-1]).max() <= 2 * _BLANK_CONTRAST)


def profiled_encodings(names: Iterable[str]) -> list[str]:
    """Parts have met most training photos, so those are no guide to what a new photo gets from them."""
    return sorted(set(names) - {PARTS}) or [PARTS]


@dataclass(frozen=True, eq=False)
class Profiles:
    """Each encoding's `terms` (photos, encodings, classes) of the scores, and its squared `distances`.

    `closeness` (photos, 0 or 1) is the cosine with the nearest prototype, where there are any.
    """

    terms: np.ndarray
    distances: np.ndarray
    closeness: np.ndarray

    @classmethod
    def of(cls, terms: Mapping[str, np.ndarray], distances: Mapping[str, np.ndarray]) -> "Profiles":
        names = profiled_encodings(terms)
        stacked = np.stack([terms[n] for n in names], 1)
        return cls(stacked, np.stack([distances[n] for n in names], 1), np.empty((len(stacked), 0)))

    def __getitem__(self, rows: np.ndarray) -> "Profiles":
        return Profiles(self.terms[rows], self.distances[rows], self.closeness[rows])

    @property
    def scores(self) -> np.ndarray:
        return self.terms.sum(axis=1)

    @property
    def vectors(self) -> np.ndarray:
        return np.hstack([self.terms.reshape(len(self.terms), -1), self.distances])


@dataclass(frozen=True, eq=False)
class Familiarity:
    """`centres` (classes, d) come whitened by `within` (d, d), and `middle` (d,) by `overall` (d, d).

    `tops` (classes,) are the usual best scores, and `members` (classes,) count the profiles. A photo is
    known while its measures of doubt, times `weights`, add up to at most 1 more than `weights` · `usual`.
    """

    centres: np.ndarray
    within: np.ndarray
    middle: np.ndarray
    overall: np.ndarray
    tops: np.ndarray
    members: np.ndarray
    usual: np.ndarray
    weights: np.ndarray

    def knows(self, profiles: Profiles) -> np.ndarray:
        return (self.doubts(profiles) - self.usual) @ self.weights <= 1

    def doubts(self, profiles: Profiles) -> np.ndarray:
        vectors, scores = profiles.vectors, profiles.scores
        whitened = vectors @ self.within
        gaps = (
            (self.centres**2).sum(axis=1) - 2 * whitened @ self.centres.T + (whitened**2).sum(axis=1)[:, None]
        )
        relative = gaps.min(axis=1) - ((vectors @ self.overall - self.middle) ** 2).sum(axis=1) / 2
        shortfall = self.tops[scores.argmax(axis=1)] - scores.max(axis=1)
        return np.column_stack([relative, shortfall, -profiles.closeness])


def learn_familiarity(profiles: Profiles, labels: np.ndarray) -> Familiarity:
    """From held-out photos. The limit is set on photos that the profiles were not fitted to, in turn."""
    from scipy.special import stdtrit

    count, measures = len(labels), 2 + profiles.closeness.shape[1]
    folds, doubts = np.argsort(np.argsort(labels, kind="stable")) % _FOLDS, np.empty((count, measures))
    for fold in np.unique(folds):
        doubts[folds == fold] = _fitted(profiles[folds != fold], labels[folds != fold]).doubts(
            profiles[folds == fold]
        )
    usual, weights = doubts.mean(axis=0), _WEIGHTS[:measures] / np.maximum(doubts.std(axis=0), 1e-9)
    totals = (doubts - usual) @ weights
    limit = np.quantile(totals, KEPT, method="weibull")
    if count * (1 - KEPT) < 2:  # Too few to see the tail, so also allow what Student's interval does.
        limit = max(limit, stdtrit(count - 1, KEPT) * totals.std(ddof=1) * np.sqrt(1 + 1 / count))
    return replace(_fitted(profiles, labels), usual=usual, weights=weights / max(limit, 1e-9))


def _fitted(profiles: Profiles, labels: np.ndarray) -> Familiarity:
    vectors, (count, _, classes) = profiles.vectors, profiles.terms.shape
    own = profiles.terms[np.arange(count), :, labels].mean(axis=0)[:, None]
    others = (profiles.terms.sum(axis=2).mean(axis=0)[:, None] - own) / (classes - 1)
    common = np.where(np.eye(classes, dtype=bool)[:, None], own, others).reshape(classes, -1)
    common = np.hstack([common, np.tile(profiles.distances.mean(axis=0), (classes, 1))])
    centres = _class_means(vectors, labels, common)
    within, overall = _whitening(vectors - centres[labels]), _whitening(vectors - vectors.mean(axis=0))
    best = profiles.scores.max(axis=1, keepdims=True)
    tops = _class_means(best, profiles.scores.argmax(axis=1), np.full((classes, 1), best.mean()))[:, 0]
    middle, members = vectors.mean(axis=0) @ overall, np.bincount(labels, minlength=classes).astype(float)
    return Familiarity(centres @ within, within, middle, overall, tops, members, np.zeros(2), np.ones(2))


def _class_means(values: np.ndarray, labels: np.ndarray, expected: np.ndarray) -> np.ndarray:
    members = labels == np.arange(len(expected))[:, None]
    return (members @ values + _IMAGINED_MEMBERS * expected) / (
        members.sum(axis=1)[:, None] + _IMAGINED_MEMBERS
    )


def _whitening(offsets: np.ndarray) -> np.ndarray:
    """With few photos for their width, correlations are trusted less."""
    count, width = offsets.shape
    deviations = np.maximum(np.sqrt((offsets**2).mean(axis=0)), 1e-6)
    standard, shrinkage = offsets / deviations, width / (width + count)
    variances, axes = np.linalg.eigh(
        (1 - shrinkage) * standard.T @ standard / count + shrinkage * np.eye(width)
    )
    return axes / np.sqrt(variances) / deviations[:, None]
