"""Measuring an index against ground truth."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from sceneparts.errors import NoPositionError
from sceneparts.images import Photo
from sceneparts.images.tracks import PositionSource
from sceneparts.metrics import calibration_error
from sceneparts.retrieve.describe import PlaceDescription
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.queries import Images, Query
from sceneparts.retrieve.ranking import Allowed, Ranking
from sceneparts.retrieve.routes.aligning import Task, answer_each
from sceneparts.retrieve.truth import find_truth

RECALL_DEPTHS = (1, 5, 10, 20)


@dataclass(frozen=True)
class QueryOutcome:
    """`ranks` (from 1, rising) of the `correct` entries among `ranked` ones, and the first match.

    `claimed` is that match's `same_place`, and `confidence` its confidence.
    """

    photo: Photo
    correct: list[int]
    ranks: list[int]
    ranked: int
    best: int | None
    claimed: bool | None
    confidence: float | None

    @property
    def average_precision(self) -> float:
        return float(np.mean(np.arange(1, len(self.ranks) + 1) / self.ranks))


@dataclass(frozen=True)
class PlaceEvaluation:
    """Rates cover the `scored` queries, which are those with a correct photo in the index."""

    outcomes: list[QueryOutcome]
    truth: str
    skipped: int

    @property
    def scored(self) -> list[QueryOutcome]:
        return [outcome for outcome in self.outcomes if outcome.ranks]

    def recall_at(self, depth: int) -> float | None:
        return _mean([outcome.ranks[0] <= depth for outcome in self.scored])

    def precision_recall(self) -> list[dict[str, float]]:
        """For each confidence, highest first, the rates if first matches that reach it were claimed."""
        confidences, right = self._first_matches()
        last = np.flatnonzero(np.diff(confidences, append=-1))
        found, revisits = np.cumsum(right)[last], max(len(self.scored), 1)
        points = zip(
            confidences[last].tolist(),
            (found / (last + 1)).tolist(),
            (found / revisits).tolist(),
            strict=True,
        )
        return [dict(zip(("confidence", "precision", "recall"), point, strict=True)) for point in points]

    def _first_matches(self) -> tuple[np.ndarray, np.ndarray]:
        """The confidences of the verified first matches, falling, and whether each is correct."""
        pairs = [(o.confidence, o.ranks[:1] == [1]) for o in self.outcomes if o.confidence is not None]
        confidences, right = np.reshape(sorted(pairs, reverse=True), (-1, 2)).T
        return confidences, right

    def document(self) -> dict[str, Any]:
        scored, unmatched = self.scored, [outcome for outcome in self.outcomes if not outcome.ranks]
        verified = any(outcome.claimed is not None for outcome in self.outcomes)
        curve = self.precision_recall()
        claims = {
            "same_place_precision": _mean([o.ranks[:1] == [1] for o in self.outcomes if o.claimed]),
            "same_place_recall": _mean([bool(o.claimed) and o.ranks[0] == 1 for o in scored]),
            "same_place_false_rate": _mean([bool(o.claimed) for o in unmatched]),
            "recall_at_full_precision": max((p["recall"] for p in curve if p["precision"] == 1), default=0.0),
            "calibration_error": calibration_error(*self._first_matches()),
            "precision_recall": curve,
        }
        return {
            **{f"recall_at_{depth}": self.recall_at(depth) for depth in RECALL_DEPTHS},
            "mean_ap": _mean([outcome.average_precision for outcome in scored]),
            "anr": _mean([outcome.ranks[0] / outcome.ranked for outcome in scored]),
            "queries": len(scored),
            "queries_without_match": len(unmatched),
            "queries_skipped": self.skipped,
            **{name: rate if verified else None for name, rate in claims.items()},
            "truth": self.truth,
        }


def evaluate(
    index: PlaceIndex,
    queries: Images,
    truth: str | os.PathLike[str] | None = None,
    positions: PositionSource | None = None,
    radius: float | None = None,
    *,
    fps: float | None = None,
    sequence: bool = False,
) -> PlaceEvaluation:
    """Rank the whole index for each query, leaving out the query's own entry.

    The ground truth is a table of `truth` pairs; or positions within `radius` metres, from the
    table `positions`, the index or the files; or else the names of the photos' folders.
    A `sequence` of queries is taken as a route.
    """
    photos = index.queries_in(queries, sequence)
    known = find_truth(index, photos, Path(truth) if truth else None, positions or None, radius)
    searcher = index.searcher

    def prepare(query: Query) -> tuple[PlaceDescription, Allowed]:
        if known.correct(query) is None:
            raise NoPositionError(
                f"{query.photo.name} has no position in the units of the indexed photos; "
                "list it with --positions."
            )
        return searcher.describer.for_query(query.photo), Allowed(query.own_entries)

    def keep(query: Query, _: PlaceDescription, ranking: Ranking) -> Callable[[Ranking | None], QueryOutcome]:
        correct = known.correct(query) or []
        alone = _outcome(query.reference, ranking.whole(), correct)
        return lambda candidates: _led_by(alone, candidates) if candidates else alone

    task = Task("Evaluating", prepare, keep)
    results = [result for _, result in answer_each(task, photos, searcher, index.run, fps, sequence)]
    outcomes = [result for result in results if isinstance(result, QueryOutcome)]
    return PlaceEvaluation(outcomes, known.kind, len(results) - len(outcomes))


def _outcome(photo: Photo, ranking: Ranking, correct: Sequence[int]) -> QueryOutcome:
    hits = np.flatnonzero(np.isin(ranking.ids, correct))
    best = int(ranking.ids[0]) if len(ranking.ids) else None
    confidence, claimed = (None, None) if best is None else ranking.verdict(best)
    found = ranking.ids[hits].tolist(), (hits + 1).tolist()
    return QueryOutcome(photo, *found, len(ranking.ids), best, claimed, confidence)


def _led_by(alone: QueryOutcome, candidates: Ranking) -> QueryOutcome:
    """The outcome once a route has ranked the first entries again."""
    new = _outcome(alone.photo, candidates, alone.correct)
    rest = slice(len(new.ranks), None)
    correct, ranks = new.correct + alone.correct[rest], new.ranks + alone.ranks[rest]
    return replace(new, correct=correct, ranks=ranks, ranked=alone.ranked)


def _mean(values: list[Any]) -> float | None:
    return float(np.mean(values)) if values else None
