"""Each picture's most similar others: an exact scan that compares each pair once, and only new pairs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from sceneparts.retrieve.groups.collection import Collection
from sceneparts.retrieve.groups.memory import Memory
from sceneparts.runtime.execution import Run, spans
from sceneparts.runtime.kernels import kernel

Similarities = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""(rows, columns) from two blocks of descriptions. It must be symmetric."""

_ROWS, _COLUMNS = 256, 256  # A tile's columns stay in the processor's cache.
_TILES_PER_TASK = 16
_NONE = np.float32(-1e30)


@dataclass(frozen=True, eq=False)
class Nearest:
    """`others` (rows, count) are best first, and lowest first among equals. A short list ends in −1."""

    others: np.ndarray
    descriptions: np.ndarray
    compare: Similarities

    def between(self, row: int, others: list[int]) -> np.ndarray:
        return self.compare(self.descriptions[[row]], self.descriptions[others])[0] if others else np.zeros(0)

    def outside(self, members: Sequence[int], count: int) -> list[int]:
        """The first member's nearest among the rows that are not members.

        Where a photo has so many copies that its own list holds little else, it is compared with all again.
        """
        row, barred = members[0], set(members)
        listed = [other for other in self.others[row].tolist() if other >= 0 and other not in barred]
        if len(listed) >= count or self.others[row, -1] < 0:
            return listed[:count]
        blocks = (self.descriptions[span] for span in spans(len(self.others), _TILES_PER_TASK * _COLUMNS))
        found = np.concatenate([self.compare(self.descriptions[[row]], block)[0] for block in blocks])
        best = np.argsort(-found, kind="stable")[: count + len(barred)]
        return [other for other in best.tolist() if other not in barred][:count]


def find_nearest(
    stage: str,
    descriptions: np.ndarray,
    compare: Similarities,
    count: int,
    collection: Collection,
    memory: Memory,
    run: Run,
) -> Nearest:
    others, similarities = (
        np.full((len(collection), count), -1, np.int32),
        np.full((len(collection), count), _NONE),
    )
    fresh = np.ones(len(collection), bool)
    if earlier := memory.recall(stage):
        rows = np.append(collection.rows_of(earlier["keys"]), -1)
        # A list that has lost a picture does not say which comes next.
        whole = (rows[:-1] >= 0) & ((rows[earlier["others"]] >= 0) | (earlier["others"] < 0)).all(axis=1)
        kept = rows[:-1][whole]
        others[kept], similarities[kept] = rows[earlier["others"][whole]], earlier["similarities"][whole]
        fresh[kept] = False
    order = np.argsort(~fresh, kind="stable")

    def tiles(task: tuple[np.ndarray, np.ndarray]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        ours, theirs = descriptions[task[0]], task[1]
        found = [compare(ours, descriptions[theirs[span]]) for span in spans(len(theirs), _COLUMNS)]
        return *task, np.hstack(found).astype(np.float32)

    width = _TILES_PER_TASK * _COLUMNS
    tasks = [
        (order[span], order[start : start + width])
        for span in spans(int(fresh.sum()), _ROWS)
        for start in range(span.start, len(order), width)
    ]
    for tile in run.stream(tiles, tasks, stage):
        _offer_tile(*tile, others, similarities)
    if tasks:
        memory.keep(stage, {"keys": collection.keys, "others": others, "similarities": similarities})
    return Nearest(others, descriptions, compare)


@kernel
def _offer_tile(
    rows: np.ndarray, columns: np.ndarray, tile: np.ndarray, others: np.ndarray, similarities: np.ndarray
) -> None:
    least = np.empty(len(columns), np.float32)  # Kept together, since nearly every offer fails against it.
    for j, column in enumerate(columns):
        least[j] = similarities[column, -1]
    for i, row in enumerate(rows):
        own = similarities[row, -1]
        for j in range(len(columns)):
            if tile[i, j] >= min(own, least[j]) and row != columns[j]:
                own = _offer(others[row], similarities[row], columns[j], tile[i, j])
                least[j] = _offer(others[columns[j]], similarities[columns[j]], row, tile[i, j])


@kernel
def _offer(others: np.ndarray, similarities: np.ndarray, other: int, similarity: np.float32) -> np.float32:
    """Put `other` in its place in one list, unless it is there. Returns the list's last similarity."""
    place = len(others)
    while place and (similarity, -other) > (similarities[place - 1], -others[place - 1]):
        place -= 1
    listed = False
    for held in others:
        listed |= held == other
    if place < len(others) and not listed:
        for k in range(len(others) - 1, place, -1):
            others[k], similarities[k] = others[k - 1], similarities[k - 1]
        others[place], similarities[place] = other, similarity
    return similarities[-1]
