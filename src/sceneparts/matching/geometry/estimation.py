"""The geometry of two views, from the quickest seeds that give enough of it, and how sure that is."""

from sceneparts.matching.geometry.growing import CRISP, grown
from sceneparts.matching.geometry.models import Models, fit_models
from sceneparts.matching.geometry.overlays import OverlayFinder
from sceneparts.matching.geometry.seeds import DescribeDensely, Seeds
from sceneparts.matching.geometry.views import NO_MATCHES, PointMatches, View
from sceneparts.matching.verify.evidence import CLAIMED, USUAL_VARIETY, Evidence
from sceneparts.runtime.execution import Run

_LEAST_SIDE, _MOST_ASPECT = 16, 30
_PLENTY = 30.0  # Of support.
_FEW = 80  # Matches.
_MOST_PASTED = 10
_VARIETY_POWER = 2.5
_CHANCE_SEEDS, _MOST_BY_SEEDS, _RICH_VARIETY = 12.0, 4.0, 0.5
_EVEN_STRENGTH, _SLOPE = 0.7, 3.0


def estimate(first: View, second: View, describe: DescribeDensely, run: Run) -> tuple[Models, float]:
    """The models, and the probability that the views show one place. Without a claim there are no models."""
    if any(view.size.min() < max(_LEAST_SIDE, view.size.max() / _MOST_ASPECT) for view in (first, second)):
        return Models(), 0.0
    seeds = Seeds(first, second, describe, run)
    attempts = _Attempts(first, second, OverlayFinder(first, second, lambda: seeds.both_tiled))
    by_keypoints = attempts.grow(seeds.from_keypoints)
    if by_keypoints.support >= _PLENTY:
        return by_keypoints, _probability(by_keypoints.support)

    def confidence() -> float:
        return _confidence(attempts.best.support, seeds.evidence, attempts.clear(seeds.from_dense))

    attempts.grow(seeds.from_dense)
    # Where the light has defeated keypoints, slanting them would not help.
    crisp = len(by_keypoints.matches) > 0 and by_keypoints.step == CRISP.step
    if slanting := crisp or confidence() < CLAIMED:
        attempts.grow(seeds.from_slanted_keypoints)
    if confidence() < CLAIMED:
        attempts.grow(seeds.from_turned_dense)
    if (sure := confidence()) < CLAIMED:
        return Models(), sure
    # Each kind of seed may have reached other surfaces.
    if attempts.best.support < _PLENTY and (slanting or len(attempts.best.matches) < _FEW):
        attempts.grow(sum((models.matches for models in attempts.fitted), NO_MATCHES))
    return attempts.best, sure


class _Attempts:
    """The models that each set of seeds has led to, away from any overlay."""

    def __init__(self, first: View, second: View, finder: OverlayFinder) -> None:
        self._views, self._finder = (first, second), finder
        self._overlays = self._finder.fixed()
        self.fitted: list[Models] = []

    @property
    def best(self) -> Models:
        return max(self.fitted, key=lambda models: models.support)

    def grow(self, seeds: PointMatches) -> Models:
        matches, step = grown(*self._views, self.clear(seeds))
        for _ in range(_MOST_PASTED):
            if not (pasted := self._finder.pasted(self.clear(matches))):
                break
            self._overlays += pasted
            self.fitted = [self._fit(models.matches, models.step) for models in self.fitted]
        self.fitted.append(self._fit(matches, step))
        return self.fitted[-1]

    def _fit(self, matches: PointMatches, step: float) -> Models:
        return fit_models(*self._views, self.clear(matches), step)

    def clear(self, matches: PointMatches) -> PointMatches:
        for overlay in self._overlays:
            matches = overlay.clear(matches)
        return matches


def _confidence(support: float, evidence: Evidence, dense: PointMatches) -> float:
    """What dense features say is about 1 for strangers and for turned views alike, so it can only add."""
    variety = evidence.query.variety
    by_seeds = min(dense.scores.sum() / _CHANCE_SEEDS, _MOST_BY_SEEDS) * min(variety / _RICH_VARIETY, 1)
    overall = max(evidence.strength, float(by_seeds), 1)
    return _probability(support * overall * min(variety / USUAL_VARIETY, 1) ** _VARIETY_POWER)


def _probability(strength: float) -> float:
    return 1 - 1 / (1 + (strength / _EVEN_STRENGTH) ** _SLOPE)
