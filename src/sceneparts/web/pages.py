"""The app's pages, and the pieces of HTML that its script asks for. Results are sections of reports."""

from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import HTMLResponse
from jinja2 import ChoiceLoader, PackageLoader

from sceneparts.images import Photo, or_raise
from sceneparts.report import page, sections
from sceneparts.report.part_views import parts_by_class
from sceneparts.web.searching import EntryPhoto, Paging, Search
from sceneparts.web.served import ChosenBank, ChosenModel, Served, ServedFiles
from sceneparts.web.uploads import MOST_BYTES, TOO_LARGE, Upload

router = APIRouter(default_response_class=HTMLResponse, include_in_schema=False)

_templates = page.templates.overlay(
    loader=ChoiceLoader([PackageLoader("sceneparts.web"), PackageLoader("sceneparts.report")])
)


@router.get("/")
def home(served: Served) -> str:
    return render("home.html", served=served, most_bytes=MOST_BYTES, too_large=TOO_LARGE)


@router.get("/docs")
def docs(request: Request) -> str:
    """FastAPI's own page would load its script from the internet."""
    return render("docs.html", api=request.app.openapi(), address=str(request.base_url).rstrip("/"))


@router.get("/style.css")
def style() -> Response:
    return Response(render("app.css"), media_type="text/css")


@router.post("/view/classify")
async def classify(served: Served, model: ChosenModel, upload: Upload) -> str:
    def view(photo: Photo) -> str:
        (answer,) = model.answers([photo], served.run, heat=True)
        return _live(sections.answers([(photo, or_raise(answer))], served.run))

    return await upload.handle(view)


@router.get("/view/parts")
async def parts(served: Served, bank: ChosenBank, group: Annotated[int, Query(ge=0)] = 0) -> str:
    labels = list(parts_by_class(bank))
    if group >= len(labels):
        raise HTTPException(404, f"There is no class number {group}; choose one below {len(labels)}.")
    shown = await served.work(lambda: _live(sections.parts(bank, served.run, [labels[group]])))
    return render("classes.html", labels=labels, chosen=group) + shown


@router.post("/view/search")
async def search(served: Served, search: Search, upload: Upload) -> str:
    return await upload.handle(lambda photo: _matches(served, search, photo))


@router.get("/view/search/{entry}")
async def search_from_entry(served: Served, search: Search, photo: EntryPhoto) -> str:
    return await served.work(_matches, served, search, photo)


@router.get("/view/collection")
def collection(paging: Paging, index: int) -> str:
    entries = paging.entries(extra=1)
    return render(
        "collection.html",
        entries=entries[: paging.count],
        more=len(entries) > paging.count,
        total=len(paging.places),
        after=paging.after,
        index=index,
    )


def _matches(served: ServedFiles, search: Search, photo: Photo) -> str:
    return _live(sections.searches([search.result(photo)], served.run, search.corners))


def _live(section: page.Section) -> str:
    return "".join(section.html(live=True))


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values)
