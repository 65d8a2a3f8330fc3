"""Work that may take minutes. It runs in the background, and the page asks again until it is done."""

import asyncio
import secrets
import time
from collections.abc import Callable, Hashable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from fastapi import HTTPException

from sceneparts.runtime.execution import Run

Result = TypeVar("Result")

_AT_ONCE, _KEPT = 2, 8
_SECONDS_TO_WAIT = 0.5
_SECONDS_UNASKED = 15


class NotReadyError(Exception):
    """The request is answered with its task's progress, and the `ticket` to ask for, if it has one."""

    def __init__(self, progress: tuple[str, int, int | None], ticket: str | None) -> None:
        self.document = dict(zip(("stage", "done", "total"), progress, strict=True)) | {"ticket": ticket}


@dataclass
class _Task:
    ticket: str | None = None
    future: Future[Any] = field(default_factory=Future)
    progress: tuple[str, int, int | None] = ("Starting", 0, None)
    asked: float = field(default_factory=time.monotonic)

    @property
    def abandoned(self) -> bool:
        return self.ticket is not None and time.monotonic() - self.asked > _SECONDS_UNASKED


class Tasks:
    """Only the server's event loop may start tasks and ask for them."""

    def __init__(self, run: Run) -> None:
        self._run, self._closing = run, False
        self._threads, self._tasks = ThreadPoolExecutor(_AT_ONCE), dict[Hashable, _Task]()

    def close(self) -> None:
        self._closing = True
        self._threads.shutdown(cancel_futures=True)

    async def shared(self, key: Hashable, work: Callable[[Run], Result]) -> Result:
        """The result of `work`, which goes on unattended, and is kept for later requests with this `key`."""
        task = self._tasks.pop(key, None) or self._start(work, _Task())
        for old in [name for name, other in self._tasks.items() if other.future.done()][:-_KEPT]:
            del self._tasks[old]
        self._tasks[key] = task
        return await self._result(key, task)

    async def once(self, work: Callable[[Run], Result], holding: ExitStack) -> Result:
        """For uploads: the result is given once, and the work stops if its page stops asking for it.

        `holding` is closed as the work ends.
        """

        def then_release(run: Run) -> Result:
            with holding:
                return work(run)

        self._tasks = {key: task for key, task in self._tasks.items() if not task.abandoned}
        ticket = secrets.token_hex(8)
        self._tasks[ticket] = task = self._start(then_release, _Task(ticket))
        task.future.add_done_callback(lambda _: holding.close())  # It may be cancelled before it starts.
        return await self._result(ticket, task)

    async def collect(self, ticket: str) -> Any:
        if (task := self._tasks.get(ticket)) is None:
            raise HTTPException(404, "That work has been stopped; reload the page to start it again.")
        return await self._result(ticket, task)

    def _start(self, work: Callable[[Run], Any], task: _Task) -> _Task:
        def report(stage: str, done: int, total: int | None) -> None:
            if self._closing or task.abandoned:
                raise HTTPException(503, "That work has been stopped; reload the page to start it again.")
            task.progress = stage, done, total

        task.future = self._threads.submit(work, replace(self._run, progress=report))
        return task

    async def _result(self, key: Hashable, task: _Task) -> Any:
        task.asked = time.monotonic()
        deadline = task.asked + _SECONDS_TO_WAIT
        while not task.future.done():
            if time.monotonic() > deadline:
                raise NotReadyError(task.progress, task.ticket)
            await asyncio.sleep(0.02)
        if task.ticket or task.future.exception():
            self._tasks.pop(key, None)
        return task.future.result()
