"""Running long work, with a bar on a terminal or occasional lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sceneparts.cli.output import say
from sceneparts.text import printable

if TYPE_CHECKING:
    from sceneparts.runtime.execution import Run

_SECONDS_BEFORE_LOGGING = 2
_SECONDS_BETWEEN_LINES = 15


@contextmanager
def reporting(jobs: int, device: str = "auto", scheduler: str | None = None) -> Iterator["Run"]:
    """A `Run` whose progress and warnings reach the user. Print results after leaving it."""
    from rich import progress
    from rich.console import Console

    from sceneparts.runtime.cache import Cache
    from sceneparts.runtime.execution import Run
    from sceneparts.runtime.kernels import before_compiling

    run = Run(jobs, _Log().update, say, Cache.of_user(), device, scheduler)
    compiling = before_compiling(lambda: say("Compiling for this processor; later runs will start sooner."))
    if not sys.stderr.isatty():
        with compiling:
            yield run
        return
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task("Starting", total=None)

    def update(stage: str, done: int, total: int | None) -> None:
        nonlocal task
        if done == 0:
            bar.remove_task(task)
            task = bar.add_task(printable(stage), total=total)
        bar.update(task, completed=done)

    with bar, compiling:
        yield replace(run, progress=update)


def write_report(
    path: Path | None, subject: Path, jobs: int, make: "Callable[[Any, Run], list[Any]]"
) -> None:
    """`make` is given `report.sections`, which loads Matplotlib and so is imported only for a report."""
    if path:
        from sceneparts.report import sections, write_page

        with reporting(jobs) as run:
            write_page(path, subject.name, make(sections, run))
        say(f"Report written to {path}.")


class _Log:
    def __init__(self) -> None:
        self._started = self._next_line = time.monotonic()

    def update(self, stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if done == 0:
            self._started, self._next_line = now, now + _SECONDS_BEFORE_LOGGING
        elif now >= self._next_line:
            self._next_line = now + _SECONDS_BETWEEN_LINES
            if total is None:
                say(f"{stage}: {done} done")
            else:
                left = timedelta(seconds=round((now - self._started) * (total - done) / done))
                say(f"{stage}: {done}/{total}, {left} remaining")
