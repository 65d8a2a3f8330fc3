"""One query against an index: shortlist every entry, then verify the best."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.matching.verify.evidence import Evidence, VerificationSettings, same_place_threshold, verify
from sceneparts.retrieve.describe import PlaceDescriber, PlaceDescription
from sceneparts.retrieve.store.rows import Store
from sceneparts.retrieve.store.summaries import Snapshot
from sceneparts.runtime.execution import Run, serial_libraries, spans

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
    views: Sequence[PlaceDescription],
    snapshot: Snapshot,
    allowed: np.ndarray,
    describer: PlaceDescriber,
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
        queries = [view.codes for view in views if view.codes]
        if not (settings.candidates and queries):
            return Ranking(ids[order], scores[order])
        shortlist = order[: settings.candidates]
        view_of = dict(zip(ids[shortlist].tolist(), by_view[:, shortlist].argmax(axis=0), strict=True))
        evidence, threshold = _verify_shortlist(queries, view_of, settings, store, run)

    # Adding to the shortlist's score keeps every candidate above the entries that missed the shortlist.
    scores[np.searchsorted(ids, list(evidence))] += [item.score for item in evidence.values()]
    rows = np.sort(shortlist)
    places = np.flatnonzero(allowed)[rows]
    boosts = [describer.ranker.boosts(view.summary, snapshot.blocks, places) for view in views]
    scores[rows] *= np.choose(by_view[:, rows].argmax(axis=0), boosts)
    order[: len(shortlist)] = shortlist[np.lexsort((shortlist, -scores[shortlist]))]
    return Ranking(ids[order], scores[order], evidence, threshold)


def _verify_shortlist(
    queries: Sequence[LocalCodes],
    view_of: dict[int, int],
    settings: VerificationSettings,
    store: Store,
    run: Run,
) -> tuple[dict[int, Evidence], float]:
    """Evidence by entry id, and the support that a `same_place` claim needs.

    A first round thins the query's codes as the stored ones are; only the finalists meet them all.
    """
    stored = store.codes(view_of)

    def verified(ids: list[int], codes: Sequence[LocalCodes]) -> dict[int, Evidence]:
        def task(span: slice) -> list[Evidence]:
            return [verify(codes[view_of[i]], stored[i]) for i in ids[span]]

        found = run.map(task, spans(len(ids), _CANDIDATES_PER_TASK))
        return dict(zip(ids, chain.from_iterable(found), strict=True))

    evidence = verified(list(stored), [codes.thinned(settings.spacing) for codes in queries])
    threshold = same_place_threshold(np.array([item.support for item in evidence.values()]), settings.caution)
    finalists = sorted(evidence, key=lambda i: -evidence[i].score)[: settings.finalists]
    for i, closer in verified(finalists, queries).items():
        evidence[i] = max(closer, evidence[i], key=lambda item: item.score)
    return evidence, threshold
