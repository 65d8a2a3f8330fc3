"""The entries whose summaries a query meets: all of them, or in a large index the best by their sketches."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.matching.shortlist.sketches import highest
from sceneparts.retrieve.store.sketches import Sketched
from sceneparts.retrieve.store.summaries import Snapshot, Summaries

_PER_CANDIDATE, _LEAST = 16, 400
_UNVERIFIED = 4000


@dataclass(frozen=True, eq=False)
class Pool:
    """Of the entries in the `snapshot`, the `unfiltered` would be there whatever was `allowed`.

    `others` gives the ids of the allowed entries that were left out, best first.
    """

    snapshot: Snapshot
    allowed: np.ndarray
    unfiltered: np.ndarray
    others: Callable[[], np.ndarray] | None = None


def whole_pool(snapshot: Snapshot, among: Callable[[np.ndarray], np.ndarray]) -> Pool:
    return Pool(snapshot, among(snapshot.ids), np.ones(len(snapshot.ids), bool))


def narrowed_pool(
    sketched: Sketched,
    summaries: Summaries,
    queries: np.ndarray,
    among: Callable[[np.ndarray], np.ndarray],
    candidates: int,
    needed: Sequence[int],
) -> Pool:
    """Enough to choose so many `candidates` from, and the `needed` ids."""
    size = max(_PER_CANDIDATE * candidates, _LEAST) if candidates else _UNVERIFIED
    ids, scores, allowed = sketched.ids, sketched.scores(queries), among(sketched.ids)
    best = highest(scores, size)
    # Another process may have just added a copy, which has no sketch yet.
    chosen = unfiltered = np.append(
        best, np.searchsorted(ids, np.array([i for i in needed if i <= ids[-1]], np.int64))
    )
    if allowed[best].sum() < size // 2:
        chosen = np.append(chosen, np.flatnonzero(allowed)[highest(scores[allowed], size)])
    chosen = np.sort(chosen)
    snapshot = summaries.read(chosen_ids := ids[chosen])
    rows = chosen[np.searchsorted(chosen_ids, snapshot.ids)]

    def others() -> np.ndarray:
        """Scanning again is rarely needed, and spares each ranking megabytes."""
        order, left = np.argsort(~sketched.scores(queries), kind="stable"), among(ids)
        left[rows] = False
        return ids[order[left[order]]]

    return Pool(snapshot, allowed[rows], np.isin(rows, unfiltered, kind="table"), others)
