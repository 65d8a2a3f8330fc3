"""The models and indexes that a server offers, and the few threads that work with them."""

import asyncio
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from sceneparts.classify.model_file import describe_model, load_model
from sceneparts.images.spelling import absolute
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.runtime.execution import Run
from sceneparts.storage.kinds import INDEX, MODEL, check_kind
from sceneparts.text import printable
from sceneparts.web.catalogue import Catalogue
from sceneparts.web.tasks import Tasks

Item = TypeVar("Item")

MOST_WORKERS = 4
"""Photos in memory at once. Further requests wait their turn."""

_heard: ContextVar[Callable[[str], None]] = ContextVar("heard")


@contextmanager
def warnings_kept() -> Iterator[list[str]]:
    """Within the block, the served files' warnings are for this thread's page and not for the terminal."""
    warnings: list[str] = []
    earlier = _heard.set(warnings.append)
    try:
        yield warnings
    finally:
        _heard.reset(earlier)


class ServedFile(Generic[Item]):
    """A file that is opened again whenever it has been changed or replaced."""

    def __init__(self, path: Path, number: int, name: str, opening: Callable[[Path], Item]) -> None:
        self.path, self.number, self.name = path, number, name
        self._opening, self._lock = opening, threading.Lock()
        self._state, self._content = self._on_disk(), opening(path)

    def current(self) -> Item:
        with self._lock:
            if (state := self._on_disk()) != self._state:
                self._state, self._content = state, self._opening(self.path)
            return self._content

    def _on_disk(self) -> tuple[int, ...]:
        with suppress(OSError):  # Opening it will say why.
            status = self.path.stat()
            return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
        return ()


class ServedFiles:
    """Files are numbered from 0 in the order given. Each request has one thread, so `run` has one job."""

    def __init__(self, paths: Sequence[Path], run: Run) -> None:
        self.run = replace(run, jobs=1, warn=lambda message: _heard.get(run.warn)(message))
        self.models, self.indexes = [], []
        for number, (path, name) in enumerate(zip(paths, distinct_names(paths), strict=True)):
            if check_kind(path, MODEL, INDEX) == INDEX:
                self.indexes.append(ServedFile(path, number, name, partial(_open_index, self.run)))
            else:
                self.models.append(ServedFile(path, number, name, load_model))
        self.tasks, self._workers = Tasks(run), ThreadPoolExecutor(min(run.workers, MOST_WORKERS))

    def close(self) -> None:
        self.tasks.close()
        self._workers.shutdown()

    async def work(self, function: Callable[..., Item], *arguments: Any) -> Item:
        return await asyncio.wrap_future(self._workers.submit(function, *arguments))

    def document(self) -> list[dict[str, Any]]:
        facts = [
            *((file.number, file.name, describe_model(file.current())) for file in self.models),
            *((file.number, file.name, file.current().index.info()) for file in self.indexes),
        ]
        return [{"id": number, "name": name} | info for number, name, info in sorted(facts)]


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """Each file's name, with as many of its folders as tell it from the others. None looks like an id."""
    parts, names = [Path(absolute(path)).parts for path in paths], []
    for number, own in enumerate(parts):
        others = [other for other in parts if other != own]
        depth = next(n for n in range(1, len(own) + 1) if all(other[-n:] != own[-n:] for other in others))
        name = printable(Path(*own[-depth:]).as_posix())
        repeat = parts[:number].count(own)
        names.append(f"{name} ({repeat + 1})" if repeat or name.isdigit() else name)
    return names


def _open_index(run: Run, path: Path) -> Catalogue:
    index = PlaceIndex(path, run=run, create=False)
    weakref.finalize(index, index.store.close)  # Once replaced, it lasts while any request still uses it.
    return Catalogue(index)
