"""One query against its candidates, in two rounds: roughly with a sample of its codes, and closely."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.matching.verify.correspondences import Correspondences, QueryCodes
from sceneparts.matching.verify.evidence import Evidence, scores
from sceneparts.matching.verify.rarity import Rarity
from sceneparts.runtime.execution import Run, spans
from sceneparts.settings import setting

_MOST_AT_ONCE = 256  # Photos, whose codes are copied together.
_ROUGH_SCALE, _SCORE_SCALE = 4, 10  # Against the shortlist's score, which is about 1 at best.
_WORTH_A_CLOSE_LOOK = 1.9  # In rough strength.


@dataclass(frozen=True)
class VerificationOptions:
    candidates: int = setting(0, "Shortlisted photos to verify.", most=100_000)
    finalists: int = setting(20, "The best candidates, ranked again with all the query's codes.")
    caution: float = setting(1.0, "Multiplies the evidence that a same_place claim needs.", least=0.01)


class Verification:
    """`stored` holds the candidates' codes by id. The `reference` among them shows what is common, and
    `alike` gives each candidate's likeness to each of those.

    A candidate's evidence depends on the reference and on nothing else, such as the other candidates.
    """

    def __init__(
        self,
        query: QueryCodes,
        stored: Mapping[int, LocalCodes],
        reference: Sequence[int],
        alike: np.ndarray,
        run: Run,
    ) -> None:
        self._query, self._stored, self._alike = query, stored, alike
        self._numbers = {entry_id: number for number, entry_id in enumerate(stored)}
        self._rough, self._close = dict[int, Evidence](), dict[int, Evidence]()
        self._found, self._reference = self._meet(list(stored), run), self._numbers_of(reference)
        self._rarity = Rarity(query, self._found, self._reference, alike[self._reference])
        self._rarities = self._rarity.of(self._found, alike)
        self._scores = scores(query, self._found, self._rarities)

    @property
    def usual_score(self) -> float:
        """The rough score of a middling look-alike."""
        return float(np.median(self._scores[self._reference])) if len(self._reference) else 0

    def rough_score(self, entry_id: int) -> float:
        return self._scores[self._numbers[entry_id]]

    def rough(self, entry_id: int) -> Evidence:
        if entry_id not in self._rough:
            found, own = self._found.of_photo(self._numbers[entry_id])
            self._rough[entry_id] = Evidence(
                self._query, self._stored[entry_id], found, self._rarities[own], self.rough_score(entry_id)
            )
        return self._rough[entry_id]

    def look_closely(self, entry_ids: Sequence[int], run: Run) -> None:
        found = self._meet(entry_ids, run, closely=True)
        rarities = self._rarity.of(found, self._alike[self._numbers_of(entry_ids)])
        for number, (i, score) in enumerate(
            zip(entry_ids, scores(self._query, found, rarities), strict=True)
        ):
            matches, own = found.of_photo(number)
            self._close[i] = Evidence(
                self._query, self._stored[i], matches, rarities[own], score, self.rough(i)
            )

    def close(self, entry_id: int) -> Evidence:
        if entry_id not in self._close:
            self.look_closely([entry_id], Run(1))
        return self._close[entry_id]

    def so_far(self, entry_id: int) -> Evidence:
        """The close round's if it has been made, and else the rough one's."""
        return self._close.get(entry_id) or self.rough(entry_id)

    def evidence(self, entry_id: int) -> Evidence:
        """The close round's, unless the rough one found nothing to go on."""
        rough = self.rough(entry_id)
        return self.close(entry_id) if rough.strength > _WORTH_A_CLOSE_LOOK else rough

    def _numbers_of(self, entry_ids: Sequence[int]) -> np.ndarray:
        return np.array([self._numbers[i] for i in entry_ids], np.int64)

    def _meet(self, entry_ids: Sequence[int], run: Run, *, closely: bool = False) -> Correspondences:
        photos, meet = [self._stored[i] for i in entry_ids], partial(self._query.meet, closely=closely)
        size = min(-(-len(photos) // run.workers), _MOST_AT_ONCE)
        if size == len(photos):
            return meet(photos)
        return Correspondences.join(run.map(meet, [photos[span] for span in spans(len(photos), size)]))


def compare(query: QueryCodes, stored: LocalCodes) -> Evidence:
    """Two photos alone, with no index to say what is common."""
    return _alone(query, {0: stored}).close(0)


def compare_roughly(query: QueryCodes, stored: Mapping[int, LocalCodes]) -> dict[int, Evidence]:
    """Likewise for several, in the first round only. None bears on another's evidence."""
    verification = _alone(query, stored)
    return {i: verification.rough(i) for i in stored}


def _alone(query: QueryCodes, stored: Mapping[int, LocalCodes]) -> Verification:
    return Verification(query, stored, [], np.zeros((len(stored), 0), np.float32), Run(1))


def best_scores(verified: Mapping[int, Verification], finalists: int, run: Run) -> np.ndarray:
    """Each candidate's score: the close round's for the finalists, which all stay ahead of the rest."""
    ids = np.array(list(verified), np.int64)
    found = _ROUGH_SCALE * np.array([verified[i].rough_score(i) for i in verified])
    best = np.argsort(-found, kind="stable")[:finalists]
    chosen = ids[best].tolist()
    for verification in dict.fromkeys(verified[i] for i in chosen):
        verification.look_closely([i for i in chosen if verified[i] is verification], run)
    closer = np.array([verified[i].close(i).score for i in chosen])
    found[best] = _SCORE_SCALE * closer + found[best].min(initial=np.inf)
    return found
