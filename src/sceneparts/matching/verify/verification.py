"""One query against its candidates, in two rounds: roughly with a sample of its codes, and closely."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.matching.verify.correspondences import Correspondences, QueryCodes
from sceneparts.matching.verify.evidence import Evidence
from sceneparts.matching.verify.rarity import Rarity
from sceneparts.runtime.execution import Run, spans
from sceneparts.settings import setting

_CANDIDATES_PER_TASK = 10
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
        self._query, self._stored, self._close = query, stored, dict[int, Evidence]()
        self._alike = dict(zip(stored, alike, strict=True))
        rough = dict(zip(stored, _in_batches(self._meet, list(stored), run), strict=True))
        among = np.reshape([self._alike[i] for i in reference], (len(reference), len(reference)))
        self._rarity = Rarity(query, [rough[i] for i in reference], among)
        self.rough = {i: self._weighed(i, found) for i, found in rough.items()}
        self._reference = reference

    @property
    def usual_score(self) -> float:
        """The rough score of a middling look-alike."""
        return float(np.median([self.rough[i].score for i in self._reference] or [0]))

    def so_far(self, entry_id: int) -> Evidence:
        """The close round's if it has been made, and else the rough one's."""
        return self._close.get(entry_id) or self.rough[entry_id]

    def close(self, entry_id: int) -> Evidence:
        if entry_id not in self._close:
            self._close[entry_id] = replace(
                self._weighed(entry_id, self._meet(entry_id, closely=True)), rough=self.rough[entry_id]
            )
        return self._close[entry_id]

    def evidence(self, entry_id: int) -> Evidence:
        """The close round's, unless the rough one found nothing to go on."""
        rough = self.rough[entry_id]
        return self.close(entry_id) if rough.strength > _WORTH_A_CLOSE_LOOK else rough

    def _meet(self, entry_id: int, *, closely: bool = False) -> Correspondences:
        return self._query.meet(self._stored[entry_id], closely=closely)

    def _weighed(self, entry_id: int, found: Correspondences) -> Evidence:
        return Evidence(
            self._query, self._stored[entry_id], found, self._rarity.of(found, self._alike[entry_id])
        )


def compare(query: QueryCodes, stored: LocalCodes) -> Evidence:
    """Two photos alone, with no index to say what is common."""
    return _alone(query, {0: stored}).close(0)


def compare_roughly(query: QueryCodes, stored: Mapping[int, LocalCodes]) -> dict[int, Evidence]:
    """Likewise for several, in the first round only. None bears on another's evidence."""
    return _alone(query, stored).rough


def _alone(query: QueryCodes, stored: Mapping[int, LocalCodes]) -> Verification:
    return Verification(query, stored, [], np.zeros((len(stored), 0), np.float32), Run(1))


def best_scores(verified: Mapping[int, Verification], finalists: int, run: Run) -> np.ndarray:
    """Each candidate's score: the close round's for the finalists, which all stay ahead of the rest."""
    ids = np.array(list(verified), np.int64)
    scores = _ROUGH_SCALE * np.array([verified[i].rough[i].score for i in verified])
    best = np.argsort(-scores, kind="stable")[:finalists]
    closer = _in_batches(lambda i: verified[i].close(i).score, ids[best].tolist(), run)
    scores[best] = _SCORE_SCALE * np.array(closer) + scores[best].min(initial=np.inf)
    return scores


def _in_batches(function: Callable[[int], Any], ids: Sequence[int], run: Run) -> list[Any]:
    size = min(_CANDIDATES_PER_TASK, len(ids) // (2 * run.workers) or 1)
    batches = run.map(lambda span: list(map(function, ids[span])), spans(len(ids), size))
    return [result for batch in batches for result in batch]
