"""Joining each photo to its neighbours, and the groups that this leaves to one another."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from sceneparts.runtime.execution import Run

_SCOUTS = 16
# A point needs three views before a group of cameras can join another, so one pair is too few.
_BRIDGES = 6

Neighbours = tuple[np.ndarray, np.ndarray]
"""Rows of other entries, best first, and their scores."""


def connected_pairs(
    found: Sequence[Neighbours], top: int, search: Callable[..., Neighbours], run: Run
) -> Iterator[tuple[int, int]]:
    """Each row's `top` neighbours, then the best pairs out of each group until there is one (Borůvka).

    `search(row, barred)` finds more neighbours for a group whose runners-up all lie within it.
    """
    groups = DisjointSet(range(len(found)))
    pairs = [(row, int(other)) for row, (others, _) in enumerate(found) for other in others[:top]]
    while pairs:
        for pair in pairs:
            groups.merge(*pair)
            yield pair
        group_of, pairs = np.array([groups[row] for row in range(len(found))]), []
        for members in sorted(map(sorted, groups.subsets()), key=lambda rows: (len(rows), rows[0]))[:-1]:
            bridges = _best_outward(members, [found[row] for row in members], group_of)
            if not bridges:
                scouts = members[:: -(-len(members) // _SCOUTS)]
                bridges = _best_outward(scouts, run.map(partial(search, barred=members), scouts), group_of)
            pairs += bridges


def _best_outward(
    rows: Sequence[int], found: Sequence[Neighbours], group_of: np.ndarray
) -> list[tuple[int, int]]:
    links = [
        (-scores[place], row, int(others[place]))
        for row, (others, scores) in zip(rows, found, strict=True)
        for place in np.flatnonzero(group_of[others] != group_of[row])[:_BRIDGES]
    ]
    return [(row, other) for _, row, other in sorted(links)[:_BRIDGES]]
