"""Whether a photo shows an indexed place; with no photo, what the index holds."""

from dataclasses import replace

from fastapi import APIRouter

from sceneparts.images import Photo
from sceneparts.report import place_views
from sceneparts.retrieve.store.sources import Entry
from sceneparts.web.catalogue import Catalogue
from sceneparts.web.rendering import Here, ViewRequest
from sceneparts.web.searching import MOST_MATCHES, Search
from sceneparts.web.served import warnings_kept
from sceneparts.web.views.asking import GET_OR_POST, SAMPLES_SHOWN, Asked
from sceneparts.web.views.positions import surroundings

router = APIRouter()

_MATCHES = 12


@router.api_route("/search", methods=GET_OR_POST)
async def search(here: Here, search: Search, asked: Asked) -> str:
    search = search if "top" in here.options else replace(search, top=_MATCHES)
    catalogue, index = search.scope.catalogue, search.scope.catalogue.index

    def answer(photo: Photo, entry: Entry | None) -> str:
        with warnings_kept() as warnings:
            result = search.result(photo)
        picture = here.picture(entry) or asked.pictures(photo)[photo]
        view = place_views.query_view(result, picture)
        if asked.brief:
            return here.render("brief.html", headline=view.headline, photo=photo, picture=picture)
        return here.render(
            "search.html",
            view=view,
            picture=picture,
            entry=entry,
            search=search,
            most=MOST_MATCHES,
            around=surroundings(search.scope, result),
            warnings=warnings,
            comparisons=[
                place_views.Comparison.of(picture, match, here.picture(index.entry(match.id)))
                for match in result.matches
            ],
        )

    return await (asked.answer(answer) if asked else here.served.work(_start, here, catalogue))


def _start(here: ViewRequest, catalogue: Catalogue) -> str:
    entries, path = catalogue.samples(SAMPLES_SHOWN), catalogue.index.path.absolute()
    return here.render("search_start.html", total=len(catalogue), entries=entries, path=path)
