"""Which model, index and entry a request means. The API and the pages share these."""

from collections.abc import Sequence
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Query, Request
from fastapi import Path as InPath

from sceneparts.classify.model import Model
from sceneparts.errors import InputError
from sceneparts.images import Photo
from sceneparts.parts.bank import PartBank
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.store.sources import Entry
from sceneparts.web.catalogue import Catalogue
from sceneparts.web.served import ServedFile, ServedFiles

Item = TypeVar("Item")

LARGEST_ID = 2**63 - 1

Choice = Annotated[
    str | None, Query(description="Its id or name in /api/info; by default, the first of its kind.")
]
EntryId = Annotated[int | None, Query(ge=0, le=LARGEST_ID)]


def _served(request: Request) -> ServedFiles:
    return request.app.state.served


Served = Annotated[ServedFiles, Depends(_served)]


def _model(served: Served, model: Choice = None) -> Model:
    return _chosen(served.models, model, "model")


def catalogue_of(served: Served, index: Choice = None) -> Catalogue:
    return _chosen(served.indexes, index, "index")


def _chosen(files: Sequence[ServedFile[Item]], choice: str | None, kind: str) -> Item:
    if not files:
        raise HTTPException(404, f"This server has no {kind}; give one to sceneparts serve.")
    for file in files:
        if choice in (None, file.name, str(file.number)):
            return file.current()
    names = ", ".join(file.name for file in files)
    raise HTTPException(404, f"There is no {kind} {choice} on this server; choose among {names}.")


ChosenModel = Annotated[Model, Depends(_model)]
ChosenCatalogue = Annotated[Catalogue, Depends(catalogue_of)]


def _index(catalogue: ChosenCatalogue) -> PlaceIndex:
    return catalogue.index


ChosenIndex = Annotated[PlaceIndex, Depends(_index)]


def _bank(served: Served, model: ChosenModel) -> PartBank:
    try:
        return model.parts(served.run)
    except InputError as error:
        raise HTTPException(404, str(error)) from error


ChosenBank = Annotated[PartBank, Depends(_bank)]


def entry_in_reach(index: PlaceIndex, entry_id: int) -> tuple[Entry, Photo]:
    if (entry := index.entry(entry_id)) is None:
        raise HTTPException(
            404, f"The index has no entry {entry_id}; take an id from a match or the collection."
        )
    if (photo := entry.photo) is None:
        raise HTTPException(
            404, f"{entry.image} is out of reach or has changed; connect its drive, or index it again."
        )
    return entry, photo


def _entry_in_path(
    index: ChosenIndex, entry: Annotated[int, InPath(ge=0, le=LARGEST_ID, description="An entry's id.")]
) -> tuple[Entry, Photo]:
    return entry_in_reach(index, entry)


ChosenEntry = Annotated[tuple[Entry, Photo], Depends(_entry_in_path)]
