"""One frame after another: verify where the camera is expected, and weigh what is found."""

from dataclasses import dataclass, replace

import numpy as np

from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.ranking import Allowed, Focus, Ranking
from sceneparts.retrieve.routes.belief import Belief, Outlook, Sighting
from sceneparts.retrieve.routes.order import RouteMap
from sceneparts.retrieve.search import Searcher, check_verifies
from sceneparts.runtime.execution import Run, serial_libraries

_CANDIDATES_WHEN_SURE = 10
_EXPECTED, _LEAST_EXPECTED, _EXPECTED_FINALISTS = 12, 1e-3, 3
_CLOSE_SCALE, _ROUGH_SCALE = 0.5, 1.04
_CHANCE_SCALE, _LEAST_USUAL_SCORE = 0.88, 0.01
_DECISIVE_STRENGTH, _DECISIVE_GAIN = 4.15, 50.0
_PLAUSIBLE, _RECENT_SHARE = 0.25, 0.1
_BEYOND_NOISE = 1e5  # In likelihood.


@dataclass(frozen=True, eq=False)
class Frame:
    """A frame's candidates, as single search ranks them, with what they and the other frames say."""

    candidates: Ranking
    seen: Sighting
    outlook: Outlook

    def ranked(self) -> Ranking:
        """The candidates by their probability. Shuffled frames keep single search's order."""
        ids, scores = self.candidates.ids, self.candidates.scores
        confidences = dict(
            zip(ids.tolist(), self.outlook.strict.confidences(self.seen).tolist(), strict=True)
        )
        if self.outlook.strict.shuffled:
            scores = scores / max(scores.sum(), 1e-12)
        else:
            scores = self.outlook.probabilities(self.seen)
        order = np.argsort(-scores, kind="stable")
        return replace(self.candidates, ids=ids[order], scores=scores[order], confidences=confidences)


class Tracker:
    """A `patient` one verifies as many candidates as single search whenever it is unsure. One that is
    `mapping` never does, since it is off the map most of the time."""

    def __init__(self, searcher: Searcher, run: Run, *, patient: bool = False, mapping: bool = False) -> None:
        check_verifies(searcher.describer.options.verification)
        self._searcher, self._run, self._patient = searcher, run.quiet(), patient
        self.map, self._belief = RouteMap(searcher.store, run.warn), Belief()
        self._view, self._anchor, self._in_view = 0, np.zeros(0), dict[int, float]()
        self._mapping, self._sure, self._recent = mapping, False, 0.0

    def step(self, query: PlaceDescription, among: Allowed) -> tuple[Ranking, Frame]:
        """Single search's ranking, with the expected entries among its candidates, and the frame."""
        with serial_libraries:
            self._note_view(query)
            outlook = self._belief.expect(self._view)
            ranking = self._searcher.rank([query], among, self._run, self._focus(outlook))
            count = np.flatnonzero(np.isin(ranking.ids, list(ranking.verified))).max(initial=-1) + 1
            candidates = Ranking(
                ranking.ids[:count].copy(), ranking.scores[:count].copy(), {}, ranking.caution
            )
            frame = Frame(candidates, self._sighting(ranking, candidates.ids, outlook), outlook)
            self._belief.update(outlook, frame.seen, len(self.map.ids))
        self._sure = bool(frame.seen.claimed.any())
        self._recent += _RECENT_SHARE * (1 - frame.seen.alone.lost - self._recent)
        return replace(ranking, finished=True), frame

    def _note_view(self, query: PlaceDescription) -> None:
        """A new one begins unless the camera stands still."""
        ranker = self._searcher.describer.ranker
        summary = ranker.as_stored(query.summary)
        if not len(self._anchor) or ranker.alike(summary, self._anchor).item() < 1:
            self._view, self._anchor, self._in_view = self._view + 1, summary, {}

    def _focus(self, outlook: Outlook) -> Focus:
        options = self._searcher.describer.options.verification
        # Frames that are on the map but in no order leave nothing to go on.
        jumping = outlook.strict.shuffled and (self._patient or self._recent > _PLAUSIBLE)
        if (jumping and not self._mapping) or (self._patient and not self._sure):
            focus = Focus(options)
        elif self._sure and not self._patient:
            focus = Focus.narrow(options, _CANDIDATES_WHEN_SURE)
        else:
            focus = Focus.narrow(options)
        return replace(
            focus, expected=self.map.ids_at(outlook.coasting.likeliest(_EXPECTED, _LEAST_EXPECTED))
        )

    def _sighting(self, ranking: Ranking, ids: np.ndarray, outlook: Outlook) -> Sighting:
        slots, listed = self.map.slots_of(ids.tolist()), ids.tolist()
        if not ranking.verified:
            return Sighting(slots, np.zeros(0), np.zeros(0), self._view)
        verification = next(iter(ranking.verified.values()))
        chance = _CHANCE_SCALE * max(verification.usual_score, _LEAST_USUAL_SCORE) ** 0.5

        def measured() -> np.ndarray:
            """(3, candidates): each one's likelihood by its score, its strength and its odds."""
            values = np.zeros((3, len(listed)))
            for row, entry_id in enumerate(listed):
                if entry_id in ranking.verified:
                    found = verification.so_far(entry_id)
                    score = found.score * (_CLOSE_SCALE if found.rough else _ROUGH_SCALE)
                    values[:, row] = (score / chance) ** 3, found.strength, found.odds
            return values

        promising = ids[np.argsort(-outlook.coasting.of(slots) * measured()[0])[:_EXPECTED_FINALISTS]]
        self._run.map(verification.close, [i for i in promising.tolist() if i in ranking.verified])
        by_score, strengths, odds = measured()
        decisive = 1 - 1 / (1 + (strengths / _DECISIVE_STRENGTH) ** 6)
        likelihoods = by_score * (1 + _DECISIVE_GAIN * decisive)
        likelihoods = self._pooled(ids, likelihoods)
        for entry_id, likelihood in zip(listed, likelihoods.tolist(), strict=True):
            self._in_view[entry_id] = max(self._in_view.get(entry_id, 0), likelihood)
        return Sighting(slots, likelihoods, odds, self._view)

    def _pooled(self, ids: np.ndarray, likelihoods: np.ndarray) -> np.ndarray:
        """Where the map's camera stood still, speed tells its frames apart, and noise must not."""
        best = likelihoods.max()
        noise = 1 / (1 + best / _BEYOND_NOISE)
        summaries = self._searcher.summaries.holding(ids).of(ids)
        alike = (
            noise
            * self._searcher.describer.ranker.alike(summaries[[likelihoods.argmax()]], summaries)[0] ** 3
        )
        earlier = np.array([self._in_view.get(entry_id, 0) for entry_id in ids.tolist()])
        pooled = likelihoods ** (1 - alike) * best**alike
        return pooled ** (1 - noise) * np.maximum(pooled, np.minimum(earlier, best)) ** noise
