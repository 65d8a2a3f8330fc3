"""One query against an index: shortlist every entry, then verify the best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sceneparts.matching.shortlist.ranker import gathered
from sceneparts.matching.shortlist.signs import WordSigns
from sceneparts.matching.verify.evidence import Evidence, claimed_from
from sceneparts.matching.verify.verification import Verification, VerificationOptions, best_scores
from sceneparts.retrieve.describe import PlaceDescriber, PlaceDescription
from sceneparts.retrieve.pools import Pool, narrowed_pool, whole_pool
from sceneparts.retrieve.store.recent import RecentCodes
from sceneparts.retrieve.store.sketches import Sketches
from sceneparts.retrieve.store.summaries import Summaries
from sceneparts.retrieve.store.writing import Store
from sceneparts.runtime.execution import Run, serial_libraries

_FEW_CANDIDATES, _FEW_FINALISTS = 20, 2
_WEAK_SCORE = 100  # Above this, local evidence needs no boost from the shortlist to choose between views.


@dataclass(frozen=True, eq=False)
class Ranking:
    """The allowed entries, best first and oldest first among equals. `verified` goes by id.

    So do `confidences`, which a route gives in place of the evidence's own.
    """

    ids: np.ndarray
    scores: np.ndarray
    verified: dict[int, Verification] = field(default_factory=dict)
    caution: float = 1
    confidences: dict[int, float] = field(default_factory=dict)
    views: dict[int, PlaceDescription] = field(default_factory=dict)
    """The view of the query that each entry was verified against."""
    finished: bool = False
    """Asking for evidence verifies nothing further."""
    others: Callable[[], np.ndarray] | None = None
    """In a large index, gives the allowed entries that its sketches left out of `ids`."""

    def whole(self) -> "Ranking":
        """With those too, at a score of 0."""
        if self.others is None:
            return self
        ids = np.append(self.ids, self.others())
        return replace(self, ids=ids, scores=np.pad(self.scores, (0, len(ids) - len(self.ids))), others=None)

    @property
    def best_odds(self) -> float:
        evidence = self.evidence(int(self.ids[0])) if len(self.ids) else None
        return evidence.odds if evidence else 0

    def claims(self, count: int) -> bool:
        """Whether that many of the first entries, or all that there are, are the same place."""
        return all(self.verdict(entry_id)[1] for entry_id in self.ids[:count].tolist())

    def first(self, count: int) -> "Ranking":
        """Its best entries, with their confidences in place of the evidence, which is large."""
        ids, scores = self.ids[:count].copy(), self.scores[:count].copy()
        confidences = {i: found for i in ids.tolist() if (found := self.verdict(i)[0]) is not None}
        return Ranking(ids, scores, {}, self.caution, confidences)

    def led_by(self, candidates: "Ranking") -> "Ranking":
        """With its first entries in the order, and with the scores and confidences, of these."""
        rest = slice(len(candidates.ids), None)
        scores = np.minimum.accumulate(np.append(candidates.scores, self.scores[rest]))
        return replace(candidates, ids=np.append(candidates.ids, self.ids[rest]), scores=scores)

    def evidence(self, entry_id: int) -> Evidence | None:
        if (verification := self.verified.get(entry_id)) is None:
            return None
        with serial_libraries:
            return (verification.so_far if self.finished else verification.evidence)(entry_id)

    def verdict(self, entry_id: int) -> tuple[float, bool] | tuple[None, None]:
        """An entry's confidence and whether it is the same place, if it was verified."""
        confidence = self.confidences.get(entry_id)
        if confidence is None and (evidence := self.evidence(entry_id)):
            confidence = evidence.confidence
        return (None, None) if confidence is None else (confidence, confidence >= claimed_from(self.caution))


@dataclass(frozen=True, eq=False)
class Allowed:
    """The entries that a query may match, by id. `skip_recent` leaves out that many of the newest."""

    without: Sequence[int] | np.ndarray = ()
    only: np.ndarray | None = None
    skip_recent: int = 0

    def among(self, ids: np.ndarray) -> np.ndarray:
        allowed = np.ones(len(ids), bool) if self.only is None else np.isin(ids, self.only)
        if len(self.without):
            allowed &= ~np.isin(ids, self.without)
        allowed[max(len(ids) - self.skip_recent, 0) :] = False
        return allowed


@dataclass(frozen=True, eq=False)
class Focus:
    """For a caller that knows where to look: its own `options`, and `expected` ids to verify as well."""

    options: VerificationOptions
    expected: Sequence[int] | np.ndarray = ()

    @staticmethod
    def narrow(usual: VerificationOptions, most: int = _FEW_CANDIDATES) -> "Focus":
        candidates, finalists = min(usual.candidates, most), min(usual.finalists, _FEW_FINALISTS)
        return Focus(replace(usual, candidates=candidates, finalists=finalists))


class EntryRanker:
    """Safe to use from several threads, and while other processes write."""

    def __init__(self, store: Store, describer: PlaceDescriber) -> None:
        self.store, self.describer = store, describer
        self.summaries, self._codes = Summaries(store, describer.ranker), RecentCodes(store)
        sketched, most = isinstance(describer.ranker, WordSigns), describer.options.shortlist.exact_up_to
        self._sketches = Sketches(store, self.summaries, most) if sketched else None

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker opens the index, and reads the summaries for itself."""
        return type(self), (self.store, self.describer)

    def rank(
        self, views: Sequence[PlaceDescription], among: Allowed, run: Run, focus: Focus | None = None
    ) -> Ranking:
        """Each entry is compared with the view of the query that resembles it most."""
        ranker, run = self.describer.ranker, run.quiet()
        options = focus.options if focus else self.describer.options.verification
        copied = self.store.copies_of(views[0].digest) if views else []
        needed = [*copied, *(focus.expected if focus else ())]
        if not (views and (pool := self._pool(views, among, options.candidates, needed)).allowed.any()):
            return Ranking(np.zeros(0, np.int64), np.zeros(0))
        snapshot, allowed, ids = pool.snapshot, pool.allowed, pool.snapshot.ids

        def scored(compared: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            by_view = np.array([ranker.score(view.summary, snapshot.blocks, compared, run) for view in views])
            return by_view.max(axis=0).astype(np.float64), by_view.argmax(axis=0)

        with serial_libraries:
            if not (options.candidates and all(view.codes for view in views)):
                scores, _ = scored(allowed)
                order = np.flatnonzero(allowed)[np.argsort(-scores[allowed], kind="stable")]
                return Ranking(ids[order], scores[order], others=pool.others)
            (scores, view_of), copies = scored(np.ones_like(allowed)), np.isin(ids, copied)
            everything = np.lexsort((-scores, ~copies))
            order = everything[allowed[everything]]
            # What is common is learned from the whole index, so that a filter changes no confidence.
            if not pool.unfiltered.all():
                everything = np.lexsort((-scored(pool.unfiltered)[0], ~copies, ~pool.unfiltered))
            reference = everything[: options.candidates]
            shortlist = order[: options.candidates]
            if focus:
                # A camera's own last frames may fill a short reference, and they are all one place.
                reference, rest = np.union1d(reference, shortlist), order[len(shortlist) :]
                expected = np.isin(ids[rest], focus.expected)
                shortlist = np.append(shortlist, rest[expected])
                order = np.append(shortlist, rest[~expected])
            verified = self._verify(views, pool, view_of, shortlist, reference, run)
            slots = np.flatnonzero(np.isin(ids[shortlist], list(verified)))  # One without codes stays put.
            if len(rows := np.sort(shortlist[slots])):
                # Adding to the shortlist's score keeps every candidate above the entries that missed it.
                scores[rows] += best_scores(
                    {i: verified[i] for i in ids[rows].tolist()}, options.finalists, run
                )
                boosts = [ranker.boosts(view.summary, snapshot.blocks, rows) for view in views]
                scores[rows] *= np.choose(view_of[rows], boosts) ** (
                    _WEAK_SCORE / (_WEAK_SCORE + scores[rows])
                )
        order[slots] = rows[np.lexsort((-scores[rows], ~copies[rows]))]
        falling = np.maximum.accumulate(scores[order][::-1])[::-1]
        seen_from = {int(ids[row]): views[view_of[row]] for row in rows}
        return Ranking(ids[order], falling, verified, options.caution, views=seen_from, others=pool.others)

    def keep_sketches(self) -> None:
        if self._sketches:
            self._sketches.keep()

    def _pool(
        self, views: Sequence[PlaceDescription], among: Allowed, candidates: int, needed: Sequence[int]
    ) -> Pool:
        if not (sketched := self._sketches and self._sketches.current()):
            return whole_pool(self.summaries.current(), among.among)
        scenes = np.array([view.summary[0] for view in views])
        return narrowed_pool(sketched, self.summaries, scenes, among.among, candidates, needed)

    def _verify(
        self,
        views: Sequence[PlaceDescription],
        pool: Pool,
        view_of: np.ndarray,
        shortlist: np.ndarray,
        reference: np.ndarray,
        run: Run,
    ) -> dict[int, Verification]:
        """For the id of each row in the `shortlist`, the verification of its view."""
        rows, snapshot, ids = np.union1d(shortlist, reference), pool.snapshot, pool.snapshot.ids
        # Where sketches narrow a search, queries seldom share candidates, and memory is short.
        codes_of = self.store.codes if pool.others else self._codes.of
        verified: dict[int, Verification] = {}
        for number in np.unique(view_of[shortlist]):
            stored = codes_of(ids[rows[view_of[rows] == number]].tolist())
            own = rows[np.isin(ids[rows], list(stored))]
            summaries, common = gathered(snapshot.blocks, own), np.isin(own, reference)
            alike = self.describer.ranker.alike(summaries, summaries[common])
            verification = Verification(views[number].prepared, stored, ids[own[common]].tolist(), alike, run)
            verified |= dict.fromkeys(ids[own[np.isin(own, shortlist)]].tolist(), verification)
        return verified
