"""The one parallel map, and how long work reports on itself."""

import math
import numbers
import re
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from itertools import islice
from typing import Any, TypeVar

import cv2
import joblib
import numpy as np
from threadpoolctl import ThreadpoolController

from sceneparts.errors import ScenepartsWarning, SettingsError
from sceneparts.runtime.cache import Cache
from sceneparts.runtime.cluster import on_cluster

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the items finished, and their total if it is known."""

PHOTOS_PER_TASK = 8
"""Enough photos at once that transforming filters, or a trip to a GPU or a cluster, is a small share."""


# Once glibc has freed a block this large, it keeps smaller ones for reuse. Fetching fresh pages from the
# system for each photo's arrays would take a quarter of the time of indexing.
np.empty(31 * 2**20, np.uint8)


class ProcessWide:
    """Hold a change to global state while any thread needs it, and undo it after the last."""

    def __init__(self, change: Callable[[], AbstractContextManager[object]]) -> None:
        self._change = change
        self._lock = threading.Lock()
        self._holders = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._holders == 0:
                self._undo.enter_context(self._change())
            self._holders += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._holders -= 1
            if self._holders == 0:
                self._undo.close()


@lru_cache(maxsize=1)
def _thread_pools(_modules: int) -> ThreadpoolController:
    """Finding them takes milliseconds, and only an import brings another."""
    return ThreadpoolController()


@contextmanager
def _limit_library_threads() -> Iterator[None]:
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with _thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"):
            yield
    finally:
        cv2.setNumThreads(before)


serial_libraries = ProcessWide(_limit_library_threads)
"""Keeps BLAS and OpenCV on the calling thread. Sums then run in one order whatever the job count."""


def _warn(message: str) -> None:
    warnings.warn(message, ScenepartsWarning, stacklevel=3)


@dataclass(frozen=True)
class Run:
    """Where work happens and who hears of it. Nothing here changes a result, and none of it is saved."""

    jobs: int | None = -1
    progress: Progress | None = None
    warn: Callable[[str], None] = _warn
    cache: Cache = field(default_factory=Cache)
    device: str = "auto"
    scheduler: str | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and (not isinstance(self.jobs, numbers.Integral) or self.jobs == 0):
            raise SettingsError(
                f"The number of jobs cannot be {self.jobs!r}; give a count, or -1 for all cores."
            )
        if not re.fullmatch(r"auto|cpu|mps|cuda(:\d+)?", str(self.device)):
            raise SettingsError(f"There is no device {self.device!r}; choose auto, cpu, cuda, cuda:N or mps.")

    def __reduce__(self) -> tuple[Any, ...]:
        """Sent to a cluster's worker, a run is one quiet thread."""
        return Run, (1, None, _warn, self.cache, self.device)

    @property
    def workers(self) -> int:
        jobs = self.jobs or 1
        return jobs if jobs > 0 else max(joblib.cpu_count() + 1 + jobs, 1)

    def batch_size(self, total: int) -> int:
        """Photos for one task: enough to share its fixed costs, unless that would leave a core idle."""
        return min(PHOTOS_PER_TASK, max(-(-total // self.workers), 1))

    def batches(self, photos: Sequence[Item]) -> list[Sequence[Item]]:
        return [photos[span] for span in spans(len(photos), self.batch_size(len(photos)))]

    def quiet(self) -> "Run":
        return replace(self, progress=None)

    def portion(self, stage: str, start: float, end: float) -> "Run":
        """Report each step of the returned run as the stretch from `start` to `end` of one longer stage."""
        if (progress := self.progress) is None:
            return self

        def report(_: str, done: int, total: int | None) -> None:
            progress(stage, math.ceil(100 * (start + (end - start) * done / (total or 1)) - 1e-9), 100)

        return replace(self, progress=report)

    def map(self, function: Callable[[Item], Result], items: Iterable[Item], stage: str = "") -> list[Result]:
        return list(self.stream(function, items, stage))

    def stream(
        self,
        function: Callable[[Item], Result],
        items: Iterable[Item],
        stage: str = "",
        *,
        portable: bool = False,
    ) -> Iterator[Result]:
        """Yield results in order, working only a few items ahead so that memory stays bounded.

        `portable` work can be pickled and is worth the trip, so it goes to the cluster if there is one.
        """
        total = len(items) if isinstance(items, Sized) else None
        workers = self.workers if total is None else min(self.workers, total)
        task = partial(_serially, function)
        with serial_libraries, ExitStack() as resources:
            if portable and self.scheduler:
                results = _in_order(items, *resources.enter_context(on_cluster(self.scheduler, task)))
            elif workers > 1:
                pool = ThreadPoolExecutor(workers, thread_name_prefix="sceneparts")
                resources.callback(pool.shutdown, cancel_futures=True)
                results = _in_order(items, lambda item: pool.submit(copy_context().run, task, item), workers)
            else:
                results = map(task, items)
            yield from self.track(results, stage, total)

    def track(self, items: Iterable[Item], stage: str, total: int | None = None) -> Iterator[Item]:
        """Report progress through a serial loop. A stage without a name is not reported."""
        if self.progress is None or not stage:
            yield from items
            return
        total = len(items) if isinstance(items, Sized) else total
        self.progress(stage, 0, total)
        for done, item in enumerate(items, 1):
            yield item
            self.progress(stage, done, total)


def _serially(function: Callable[[Item], Result], item: Item) -> Result:
    with serial_libraries:
        return function(item)


def _in_order(
    items: Iterable[Item], submit: Callable[[Item], Future[Result]], workers: int
) -> Iterator[Result]:
    waiting = iter(items)
    pending = deque(map(submit, islice(waiting, 3 * workers)))
    while pending:
        result = pending.popleft().result()
        pending.extend(map(submit, islice(waiting, 1)))
        yield result


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of `size`. They never depend on the job count, so neither do results."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
