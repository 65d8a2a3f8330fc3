"""The app's frame, its style sheet and the API's own page. `views/` has what fills the frame."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse

from sceneparts.images.kinds import PHOTO_SUFFIXES, RAW_SUFFIXES, VIDEO_SUFFIXES
from sceneparts.web.choosing import Served
from sceneparts.web.rendering import render
from sceneparts.web.uploads import MOST_BYTES, MOST_FILES, TOO_LARGE
from sceneparts.web.views import (
    classify,
    collection,
    compare,
    groups,
    parts,
    positions,
    routes,
    search,
    words,
)

VIEWS = classify, collection, compare, groups, parts, positions, routes, search, words

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)
for module in VIEWS:
    router.include_router(module.router, prefix="/view")

_UPLOADS = {
    "mostBytes": MOST_BYTES,
    "mostFiles": MOST_FILES,
    "tooLarge": TOO_LARGE,
    "photos": sorted(PHOTO_SUFFIXES | RAW_SUFFIXES),
    "videos": sorted(VIDEO_SUFFIXES),
}


@router.get("/")
def home(served: Served) -> str:
    return render("home.html", served=served, uploads=_UPLOADS)


@router.get("/docs")
def docs(request: Request) -> str:
    """FastAPI's own page would load its script from the internet."""
    return render("docs.html", api=request.app.openapi(), address=str(request.base_url).rstrip("/"))


@router.get("/style.css")
def style() -> Response:
    return Response(render("app.css"), media_type="text/css")


@router.get("/view/task/{ticket}")
async def task(served: Served, ticket: str) -> str:
    return await served.tasks.collect(ticket)
