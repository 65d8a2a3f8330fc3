"""One query against an index: shortlist every entry, then verify the best."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sceneparts.execution import Run, serial_libraries, spans
from sceneparts.matching.codes import LocalCodes
from sceneparts.matching.verify import Evidence, same_place_threshold, verify
from sceneparts.retrieve.describe import Describer, Description
from sceneparts.retrieve.store import Store
from sceneparts.retrieve.summaries import Snapshot

_CANDIDATES_PER_TASK = 10


@dataclass(frozen=True, eq=False)
class Ranking:
    """Every allowed entry, best first and oldest first among equals, with what verification found."""

    ids: np.ndarray
    scores: np.ndarray
    evidence: dict[int, Evidence] = field(default_factory=dict)
    threshold: float = np.inf

    def same_place(self, entry_id: int) -> bool | None:
        return self.evidence[entry_id].support >= self.threshold if entry_id in self.evidence else None


def rank(
    views: Sequence[Description],
    snapshot: Snapshot,
    allowed: np.ndarray,
    describer: Describer,
    store: Store,
    run: Run,
) -> Ranking:
    """Rank the `allowed` entries of `snapshot`. Each is compared with the view that resembles it most."""
    if not allowed.any():
        return Ranking(np.zeros(0, np.int64), np.zeros(0))
    settings = describer.settings.verification
    with serial_libraries:
        by_view = np.array(
            [describer.ranker.score(view.summary, snapshot.blocks, allowed, run)[allowed] for view in views]
        )
        ids, scores = snapshot.ids[allowed], by_view.max(axis=0).astype(np.float64)
        order = np.argsort(-scores, kind="stable")
        full = [view.codes for view in views if view.codes]
        if not (settings.candidates and full):
            return Ranking(ids[order], scores[order])

        shortlist = order[: settings.candidates]
        stored = dict(zip(shortlist.tolist(), store.codes(ids[shortlist].tolist()), strict=True))
        view_of = dict(zip(shortlist.tolist(), by_view[:, shortlist].argmax(axis=0), strict=True))
        stored_codes = {row: data for row, data in stored.items() if data}

        def verified(rows: list[int], queries: list[LocalCodes]) -> dict[int, Evidence]:
            def task(span: slice) -> list[Evidence]:
                return [
                    verify(queries[view_of[row]], store.read_codes(stored_codes[row])) for row in rows[span]
                ]

            found = run.map(task, spans(len(rows), _CANDIDATES_PER_TASK))
            return dict(zip(rows, (item for items in found for item in items), strict=True))

        def score(row: int) -> float:
            # Adding the shortlist's score keeps every candidate above the entries that missed the shortlist.
            return scores[row] + evidence[row].score

        evidence = verified(list(stored_codes), [codes.thinned(settings.spacing) for codes in full])
        threshold = same_place_threshold(
            np.array([item.support for item in evidence.values()]), settings.caution
        )
        finalists = sorted(evidence, key=score, reverse=True)[: settings.finalists]
        for row, closer in verified(finalists, full).items():
            evidence[row] = max(closer, evidence[row], key=lambda item: item.score)

    scores[list(evidence)] = [score(row) for row in evidence]
    order[: len(shortlist)] = shortlist[np.lexsort((shortlist, -scores[shortlist]))]
    return Ranking(
        ids[order], scores[order], {int(ids[row]): item for row, item in evidence.items()}, threshold
    )
