"""Running one stage beside another, so that each uses the cores that the other leaves idle."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

from sceneparts.runtime.execution import Result, Run


@contextmanager
def meanwhile(stage: Callable[[Run], Result], run: Run) -> Iterator[Callable[[], Result]]:
    """Start `stage`, and give a function that waits for its result.

    Its progress is passed on by that function. It stops at its next step once the block is left.
    """
    if run.workers == 1:
        yield partial(stage, run)
        return
    reports: SimpleQueue[tuple[str, int, int | None] | None] = SimpleQueue()
    abandoned = threading.Event()

    def report(name: str, done: int, total: int | None) -> None:
        if abandoned.is_set():
            raise CancelledError
        reports.put((name, done, total))

    def wait() -> Result:
        while step := reports.get():
            if run.progress:
                run.progress(*step)
        return future.result()

    with ThreadPoolExecutor(1, thread_name_prefix="sceneparts") as pool:
        try:
            future = pool.submit(copy_context().run, stage, replace(run, progress=report))
            future.add_done_callback(lambda _: reports.put(None))
            yield wait
        finally:
            abandoned.set()
