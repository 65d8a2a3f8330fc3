"""The models and indexes that a server offers, and the few threads that work with them."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, TypeVar

from fastapi import Depends, HTTPException, Query, Request

from sceneparts.classify.model import Model
from sceneparts.classify.model_file import describe_model, load_model
from sceneparts.errors import InputError
from sceneparts.parts.bank import PartBank
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.runtime.execution import Run
from sceneparts.storage import INDEX, MODEL, check_kind

Item = TypeVar("Item")

MOST_WORKERS = 4
"""Photos in memory at once. Further requests wait their turn."""


class ServedFiles:
    """Files are numbered from 0 in the order given. Each request has one thread, so `run` has one job."""

    def __init__(self, paths: Sequence[Path], run: Run) -> None:
        self.run, self.names = replace(run, jobs=1), [path.name for path in paths]
        self.models: dict[int, Model] = {}
        self.indexes: dict[int, PlaceIndex] = {}
        with ExitStack() as opened:
            for number, path in enumerate(paths):
                if check_kind(path, MODEL, INDEX) == INDEX:
                    self.indexes[number] = opened.enter_context(PlaceIndex(path, run=self.run, create=False))
                else:
                    self.models[number] = load_model(path)
            self._workers = opened.enter_context(ThreadPoolExecutor(min(run.workers, MOST_WORKERS)))
            self._opened = opened.pop_all()

    def close(self) -> None:
        self._opened.close()

    async def work(self, function: Callable[..., Item], *arguments: Any) -> Item:
        return await asyncio.wrap_future(self._workers.submit(function, *arguments))

    def document(self) -> list[dict[str, Any]]:
        return [
            {"id": n, "name": name}
            | (describe_model(self.models[n]) if n in self.models else self.indexes[n].info())
            for n, name in enumerate(self.names)
        ]


def _served(request: Request) -> ServedFiles:
    return request.app.state.served


Served = Annotated[ServedFiles, Depends(_served)]
_Choice = Annotated[int | None, Query(description="Its id in /api/info; by default, the first of its kind.")]


def _model(served: Served, model: _Choice = None) -> Model:
    return _chosen(served.models, model, "model")


def _index(served: Served, index: _Choice = None) -> PlaceIndex:
    return _chosen(served.indexes, index, "index")


def _chosen(items: Mapping[int, Item], number: int | None, kind: str) -> Item:
    if not items:
        raise HTTPException(404, f"This server has no {kind}; give one to sceneparts serve.")
    if number is not None and number not in items:
        raise HTTPException(404, f"There is no {kind} {number}; take an id from /api/info.")
    return items[min(items) if number is None else number]


ChosenModel = Annotated[Model, Depends(_model)]
ChosenIndex = Annotated[PlaceIndex, Depends(_index)]


def _bank(served: Served, model: ChosenModel) -> PartBank:
    try:
        return model.parts(served.run)
    except InputError as error:
        raise HTTPException(404, str(error)) from error


ChosenBank = Annotated[PartBank, Depends(_bank)]
