"""One query against an index: shortlist every entry, then verify the best."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import numpy as np

from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.matching.verify.evidence import Evidence, same_place_threshold, verify
from sceneparts.retrieve.describe import PlaceDescriber, PlaceDescription
from sceneparts.retrieve.store.rows import Store
from sceneparts.retrieve.store.summaries import Summaries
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


@dataclass(frozen=True, eq=False)
class Allowed:
    """The entries that a query may match, by id. `skip_recent` leaves out that many of the newest."""

    without: Sequence[int] | np.ndarray = ()
    only: np.ndarray | None = None
    skip_recent: int = 0

    def among(self, ids: np.ndarray) -> np.ndarray:
        allowed = ~np.isin(ids, self.without) & (self.only is None or np.isin(ids, self.only))
        allowed[max(len(ids) - self.skip_recent, 0) :] = False
        return allowed


class EntryRanker:
    """Safe to use from several threads, and while other processes write."""

    def __init__(self, store: Store, describer: PlaceDescriber) -> None:
        self.store, self.describer = store, describer
        self.summaries = Summaries(store, describer.ranker)

    def rank(self, views: Sequence[PlaceDescription], among: Allowed, run: Run) -> Ranking:
        """Each entry is compared with the view of the query that resembles it most."""
        snapshot, ranker, run = self.summaries.current(), self.describer.ranker, run.quiet()
        if not (views and (allowed := among.among(snapshot.ids)).any()):
            return Ranking(np.zeros(0, np.int64), np.zeros(0))
        with serial_libraries:
            by_view = np.array(
                [ranker.score(v.summary, snapshot.blocks, allowed, run)[allowed] for v in views]
            )
            ids, scores = snapshot.ids[allowed], by_view.max(axis=0).astype(np.float64)
            order = np.argsort(-scores, kind="stable")
            shortlist = order[: self.describer.options.verification.candidates]
            if not (len(shortlist) and (queries := [view.codes for view in views if view.codes])):
                return Ranking(ids[order], scores[order])
            view_of = dict(zip(ids[shortlist].tolist(), by_view[:, shortlist].argmax(axis=0), strict=True))
            evidence, threshold = self._verify(queries, view_of, run)

            # Adding to the shortlist's score keeps every candidate above the entries that missed it.
            scores[np.searchsorted(ids, list(evidence))] += [item.score for item in evidence.values()]
            rows = np.sort(shortlist)
            boosts = [ranker.boosts(v.summary, snapshot.blocks, np.flatnonzero(allowed)[rows]) for v in views]
        scores[rows] *= np.choose(by_view[:, rows].argmax(axis=0), boosts)
        slots = np.flatnonzero(np.isin(ids[shortlist], list(evidence)))  # One without codes keeps its rank.
        order[slots] = shortlist[slots][np.lexsort((shortlist[slots], -scores[shortlist[slots]]))]
        scores[order] = np.maximum.accumulate(scores[order][::-1])[::-1]
        return Ranking(ids[order], scores[order], evidence, threshold)

    def _verify(
        self, queries: Sequence[LocalCodes], view_of: dict[int, int], run: Run
    ) -> tuple[dict[int, Evidence], float]:
        """Evidence by entry id, and the support that a `same_place` claim needs.

        A first round thins the query's codes as the stored ones are; only the finalists meet them all.
        """
        stored, options = self.store.codes(view_of), self.describer.options.verification

        def verified(ids: list[int], codes: Sequence[LocalCodes]) -> dict[int, Evidence]:
            def task(span: slice) -> list[Evidence]:
                return [verify(codes[view_of[i]], stored[i]) for i in ids[span]]

            found = run.map(task, spans(len(ids), _CANDIDATES_PER_TASK))
            return dict(zip(ids, chain.from_iterable(found), strict=True))

        spacing = self.describer.settings.verification.spacing
        evidence = verified(list(stored), [codes.thinned(spacing) for codes in queries])
        threshold = same_place_threshold(
            np.array([item.support for item in evidence.values()]), options.caution
        )
        finalists = sorted(evidence, key=lambda i: -evidence[i].score)[: options.finalists]
        for i, closer in verified(finalists, queries).items():
            evidence[i] = max(closer, evidence[i], key=lambda item: item.score)
        return evidence, threshold
