"""The geometry of two views, from the quickest seeds that give enough of it, and how sure that is."""

from sceneparts.matching.geometry.growing import grown
from sceneparts.matching.geometry.models import Models, fit_models
from sceneparts.matching.geometry.overlays import OverlayFinder
from sceneparts.matching.geometry.seeds import DescribeDensely, Seeds
from sceneparts.matching.geometry.views import NO_MATCHES, PointMatches, View
from sceneparts.matching.verify.evidence import CLAIMED
from sceneparts.runtime.execution import Run

_LEAST_SIDE, _MOST_ASPECT = 16, 30
_PLENTY = 30.0  # Of support.
_USUAL_VARIETY = 0.25
_EVEN_STRENGTH, _SLOPE = 0.5, 2.5


def estimate(first: View, second: View, describe: DescribeDensely, run: Run) -> tuple[Models, float]:
    """The models, and the probability that the views show one place. Without a claim there are no models."""
    if any(view.size.min() < max(_LEAST_SIDE, view.size.max() / _MOST_ASPECT) for view in (first, second)):
        return Models(), 0.0
    seeds, attempts = Seeds(first, second, describe, run), _Attempts(first, second)
    by_keypoints = attempts.grow(seeds.from_keypoints())
    if by_keypoints.support >= _PLENTY:
        return by_keypoints, _probability(by_keypoints.support)

    def confidence() -> float:
        return _confidence(attempts.best.support, seeds)

    by_dense = attempts.grow(seeds.from_dense())
    # Where the light has defeated keypoints, slanting them would not help.
    if confidence() < CLAIMED or by_keypoints.support > by_dense.support / 2:
        attempts.grow(seeds.from_slanted_keypoints())
    if confidence() < CLAIMED:
        attempts.grow(seeds.from_turned_dense())
    if (sure := confidence()) < CLAIMED:
        return Models(), sure
    if attempts.best.support < _PLENTY:  # Each kind of seed may have reached other surfaces.
        attempts.grow(sum((models.matches for models in attempts.fitted), NO_MATCHES))
    return attempts.best, sure


class _Attempts:
    """The models that each set of seeds has led to, away from any overlay."""

    def __init__(self, first: View, second: View) -> None:
        self._views, self._finder = (first, second), OverlayFinder(first, second)
        self._overlays = self._finder.fixed()
        self.fitted: list[Models] = []

    @property
    def best(self) -> Models:
        return max(self.fitted, key=lambda models: models.support)

    def grow(self, seeds: PointMatches) -> Models:
        matches, step = grown(*self._views, self._clear(seeds))
        self._overlays += self._finder.pasted(self._clear(matches))
        self.fitted.append(fit_models(*self._views, self._clear(matches), step))
        return self.fitted[-1]

    def _clear(self, matches: PointMatches) -> PointMatches:
        for overlay in self._overlays:
            matches = overlay.clear(matches)
        return matches


def _confidence(support: float, seeds: Seeds) -> float:
    """A search's evidence is at about 1 for strangers and for turned views alike, so it can only add."""
    evidence = seeds.evidence
    return _probability(
        support * max(evidence.strength, 1) * min(evidence.query.variety / _USUAL_VARIETY, 1) ** 2
    )


def _probability(strength: float) -> float:
    return 1 - 1 / (1 + (strength / _EVEN_STRENGTH) ** _SLOPE)
