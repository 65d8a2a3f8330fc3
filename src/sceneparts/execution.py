"""The one parallel map, and how long work reports on itself."""

import math
import numbers
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import Context, ContextVar, copy_context
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import islice
from typing import TypeVar

import cv2
import joblib
from threadpoolctl import threadpool_limits

from sceneparts.cache import Cache
from sceneparts.errors import ScenepartsWarning, SettingsError

Item = TypeVar("Item")
Result = TypeVar("Result")
Progress = Callable[[str, int, int | None], None]
"""Called with a stage's name, the items finished, and their total if it is known."""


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


@contextmanager
def _limit_library_threads() -> Iterator[None]:
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1, user_api="blas"):
            yield
    finally:
        cv2.setNumThreads(before)


serial_libraries = ProcessWide(_limit_library_threads)
"""Keeps BLAS and OpenCV on the calling thread. Sums then run in one order whatever the job count."""


current_device: ContextVar[str] = ContextVar("device", default="auto")
"""Inside a task, the device of the `Run` that started it."""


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

    def __post_init__(self) -> None:
        if self.jobs is not None and (not isinstance(self.jobs, numbers.Integral) or self.jobs == 0):
            raise SettingsError(
                f"The number of jobs cannot be {self.jobs!r}; give a count, or -1 for all cores."
            )

    @property
    def workers(self) -> int:
        jobs = self.jobs or 1
        return jobs if jobs > 0 else max(joblib.cpu_count() + 1 + jobs, 1)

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
        self, function: Callable[[Item], Result], items: Iterable[Item], stage: str = ""
    ) -> Iterator[Result]:
        """Yield results in order, working only a few items ahead so that memory stays bounded."""
        total = len(items) if isinstance(items, Sized) else None
        workers = self.workers if total is None else min(self.workers, total)
        context = copy_context()
        context.run(current_device.set, self.device)
        task = partial(_in_context, context, function)
        with serial_libraries:
            results = _threaded(task, items, workers) if workers > 1 else map(task, items)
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


def _in_context(context: Context, function: Callable[[Item], Result], item: Item) -> Result:
    return context.copy().run(function, item)


def _threaded(function: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    waiting = iter(items)
    pool = ThreadPoolExecutor(workers, thread_name_prefix="sceneparts")
    try:
        pending: deque[Future[Result]] = deque(pool.submit(function, i) for i in islice(waiting, 3 * workers))
        while pending:
            result = pending.popleft().result()
            pending.extend(pool.submit(function, item) for item in islice(waiting, 1))
            yield result
    finally:
        pool.shutdown(cancel_futures=True)


def spans(count: int, size: int) -> list[slice]:
    """Cut `range(count)` into slices of `size`. They never depend on the job count, so neither do results."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]
