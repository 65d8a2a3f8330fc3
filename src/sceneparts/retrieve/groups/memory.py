"""What the last run worked out, by the pictures' keys. It saves time and never changes a result."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, filterfalse

import numpy as np

from sceneparts.retrieve.groups.collection import Collection
from sceneparts.runtime.cache import Arrays, Cache
from sceneparts.runtime.execution import Run, spans

Pair = tuple[int, int]
Values = Sequence[float]
Measure = Callable[[int, Sequence[int]], Sequence[Values]]
"""Gives a few numbers for one entry against each of some others, by their ids."""

_ROWS_PER_TASK = 16


class Memory:
    """One entry of the cache for each stage. `identity` names the index and all that its content means."""

    def __init__(self, cache: Cache, identity: object) -> None:
        self._cache, self._identity = cache, identity

    def recall(self, stage: str) -> Arrays | None:
        return self._cache.recall((self._identity, stage))

    def keep(self, stage: str, arrays: Arrays) -> None:
        self._cache.keep((self._identity, stage), arrays)


class PairValues:
    """A `measure` of ordered pairs of rows, each taken once."""

    def __init__(self, stage: str, measure: Measure, collection: Collection, memory: Memory) -> None:
        self._stage, self._measure, self._collection, self._memory = stage, measure, collection, memory
        self._values: dict[Pair, Values] = {}
        if earlier := memory.recall(stage):
            kept = ((rows := collection.rows_of(earlier["pairs"])) >= 0).all(axis=1)
            self._values = dict(
                zip(map(tuple, rows[kept].tolist()), earlier["values"][kept].tolist(), strict=True)
            )
        self._recalled = len(self._values)

    def save(self) -> None:
        if len(self._values) > self._recalled:
            pairs, values = self._collection.keys[np.array(list(self._values))], list(self._values.values())
            self._memory.keep(self._stage, {"pairs": pairs, "values": np.array(values)})

    def __getitem__(self, pair: Pair) -> Values:
        if pair not in self._values:
            self.take([pair], Run(1))
        return self._values[pair]

    def take(self, pairs: Iterable[Pair], run: Run) -> None:
        """Measure those that are new, on all cores or on the cluster."""
        missing: dict[int, list[int]] = defaultdict(list)
        for row, other in filterfalse(self._values.__contains__, pairs):
            missing[row].append(other)
        if not missing:
            return
        id_of = self._collection.id_of
        jobs = [(id_of(row), list(map(id_of, others))) for row, others in missing.items()]
        batches = [jobs[span] for span in spans(len(jobs), _ROWS_PER_TASK)]
        found = chain.from_iterable(run.stream(partial(_measured, self._measure), batches, portable=True))
        for values, row in zip(run.track(found, self._stage, len(jobs)), missing, strict=True):
            self._values.update(zip([(row, other) for other in missing[row]], values, strict=True))


def _measured(measure: Measure, jobs: Sequence[tuple[int, Sequence[int]]]) -> list[Sequence[Values]]:
    return [measure(*job) for job in jobs]
