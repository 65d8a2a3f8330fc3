"""The indexed photos, filtered by name and folder."""

from typing import Annotated

from fastapi import APIRouter, Query

from sceneparts.web.catalogue import Order
from sceneparts.web.choosing import LARGEST_ID, ChosenCatalogue
from sceneparts.web.rendering import Here, PageNumber, Pages

router = APIRouter()

_MOST_FOLDERS = 200


@router.get("/collection")
def collection(
    here: Here,
    catalogue: ChosenCatalogue,
    filter: str = "",
    folder: str = "",
    order: Order = "indexed",
    page: PageNumber = 1,
    count: Annotated[int, Query(ge=1, le=1000)] = 120,
) -> str:
    ids, folders = catalogue.find(filter, folder, order), list(catalogue.subfolders(folder).items())
    pages = Pages(len(ids), count, page)
    return here.render(
        "collection.html",
        entries=catalogue.entries(ids[pages.span]),
        pages=pages,
        catalogue=catalogue,
        trail=folder.split("/") if folder else [],
        folders=folders[:_MOST_FOLDERS],
        more_folders=len(folders[_MOST_FOLDERS:]),
    )


@router.get("/tiles")
def tiles(
    here: Here,
    catalogue: ChosenCatalogue,
    ids: Annotated[list[Annotated[int, Query(ge=0, le=LARGEST_ID)]], Query(alias="id", max_length=200)],
) -> str:
    return here.render("some_tiles.html", entries=catalogue.entries(ids))
