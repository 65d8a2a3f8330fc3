"""A route, indexed or sent: where it lies along the index's routes, and where it returns to a place."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, HTTPException, Query

from sceneparts.errors import InputError
from sceneparts.images import Photo
from sceneparts.report import sections
from sceneparts.report.page_images import PageImage, PagePhotos
from sceneparts.report.place_views import Comparison
from sceneparts.retrieve.index import PlaceIndex
from sceneparts.retrieve.results import Match
from sceneparts.retrieve.routes.loops import find_loops
from sceneparts.retrieve.routes.order import routes_of
from sceneparts.retrieve.routes.visit import DEFAULT_GAP
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.text import printable
from sceneparts.web.catalogue import Catalogue
from sceneparts.web.choosing import ChosenCatalogue
from sceneparts.web.rendering import Here, PageNumber, Pages, ViewRequest
from sceneparts.web.uploads import Upload
from sceneparts.web.views.asking import GET_OR_POST

router = APIRouter()

Job = Literal["alignment", "loops"]
_Routes = dict[str, list[Entry]]

_ROUTES_ON_A_PAGE = 48
_MOST_STEPS = 240
_SENT_PIXELS = 250_000
_ONE_BY_ONE = "Photos given one by one"


@dataclass(frozen=True)
class _Step:
    """A frame, its `number` along the route from 1, and its best match."""

    number: int
    photo: Photo
    match: Match


@dataclass(frozen=True)
class _Followed:
    """The values of the report's section, and all of its `total` steps or an even sample of them."""

    summary: dict[str, Any]
    steps: list[_Step]
    total: int
    warnings: list[str]


@router.api_route("/route", methods=GET_OR_POST)
async def route(
    here: Here,
    catalogue: ChosenCatalogue,
    upload: Upload,
    route: str | None = None,
    job: Job | None = None,
    gap: Annotated[int, Query(ge=0, le=10**6)] = DEFAULT_GAP,
    fps: Annotated[float | None, Query(gt=0, le=30)] = None,
    page: PageNumber = 1,
) -> str:
    tasks, path = here.served.tasks, catalogue.index.path
    if upload.is_sent:
        return await upload.handle_at_length(
            lambda photos, run: _sent(here, catalogue.index, photos, job or "alignment", gap, fps, run)
        )
    version = catalogue.version
    routes = await tasks.shared(("routes", version), lambda run: _named_routes(catalogue, run))
    if route is None:
        pages = Pages(len(routes), _ROUTES_ON_A_PAGE, page)
        return here.render("route_start.html", routes=list(routes.items())[pages.span], pages=pages)
    if route not in routes:
        raise HTTPException(404, f"The index has no route {route}; choose one on the Routes page.")
    own, others = routes[route], [entries for name, entries in routes.items() if name != route]
    if (job := job or ("alignment" if others else "loops")) == "alignment" and not others:
        raise HTTPException(404, "The index has no other route to align this one with; add one to it.")

    def follow(run: Run) -> _Followed:
        files = list(dict.fromkeys(entry.image for entry in own if entry.available))
        if not files:
            raise HTTPException(
                404, "This route's photos are out of reach or were arrays; connect their drive."
            )
        return _follow(path, list(map(Path, files)), job, gap, own[0].source.fps, run, others, own)

    followed = await tasks.shared((job, version, route, gap), follow)
    by_frame = {(entry.image, entry.time): entry for entries in routes.values() for entry in entries}

    def picture(name: str, time: float | None) -> PageImage | None:
        return here.picture(by_frame.get((name, time)))

    jobs = ["alignment", "loops"] if others else ["loops"]
    return await here.served.work(lambda: _page(here, followed, picture, {}, name=route, job=job, jobs=jobs))


def _named_routes(catalogue: Catalogue, run: Run) -> _Routes:
    def name(first: Entry) -> str:
        path = catalogue.short(first.source.name or "")
        if first.time is not None:
            return path
        folder = path.rpartition("/")[0] or printable(Path(first.image).parent.name)
        return _ONE_BY_ONE if first.source.given else folder

    routes: _Routes = {}
    for entries in routes_of(
        run.track(catalogue.index.entries(), "Listing the routes", len(catalogue)), run.warn
    ):
        title = name(entries[0])
        routes[f"{title} ({len(routes) + 1})" if title in routes else title] = entries
    return routes


def _sent(
    here: ViewRequest, index: PlaceIndex, photos: list[Photo], job: Job, gap: int, fps: float | None, run: Run
) -> str:
    names, routes = {str(photo.source): photo.name for photo in photos}, index.routes()

    def renamed(message: str) -> str:
        return reduce(lambda text, name: text.replace(*name), names.items(), message)

    try:
        followed = _follow(index.path, [Path(next(iter(names))).parent], job, gap, fps, run, routes, [])
    except InputError as error:
        raise InputError(renamed(str(error))) from error
    frames = {(step.photo.name, step.photo.time): step.photo for step in followed.steps}
    if job == "loops":
        frames |= {(s.match.image, s.match.time): s.match.photo for s in followed.steps if s.match.photo}
    pictures = PagePhotos(frames.values(), run, pixels=_SENT_PIXELS)
    indexed = {(entry.image, entry.time): entry for entries in routes for entry in entries}

    def picture(name: str, time: float | None) -> PageImage | None:
        return pictures[frames.get((name, time))] or here.picture(indexed.get((name, time)))

    followed = replace(followed, warnings=list(map(renamed, followed.warnings)))
    title = photos[0].name if len(photos) == 1 else ""
    return _page(here, followed, picture, names, name=title, job=job, jobs=["alignment", "loops"])


def _follow(
    index_path: Path,
    files: list[Path],
    job: Job,
    gap: int,
    fps: float | None,
    run: Run,
    routes: Sequence[Sequence[Entry]],
    own: Sequence[Entry],
) -> _Followed:
    """Align the `files` with the `routes`, leaving out their `own` entries; or find their loops."""
    warnings: list[str] = []
    run = replace(run, warn=warnings.append)
    if job == "loops":
        loops = find_loops(files, gap, fps, run=run)
        steps = [_Step(loop.frames[0] + 1, loop.photo, loop.match) for loop in loops]
        section = sections.loop_chart(loops)
    else:
        barred = {entry.image for entry in own if entry.is_file}
        with PlaceIndex(index_path, run=run, create=False) as index:
            results = list(index.search_all(files, 1, fps=fps, sequence=True, outside=barred))
        steps = [_Step(n, r.photo, r.matches[0]) for n, r in enumerate(results, 1) if r.matches]
        section = sections.alignment(results, routes)
    kept = np.linspace(0, len(steps) - 1, min(len(steps), _MOST_STEPS)).round().astype(int)
    return _Followed(dict(section.values), [steps[row] for row in kept], len(steps), warnings)


def _page(
    here: ViewRequest,
    followed: _Followed,
    picture: Callable[[str, float | None], PageImage | None],
    names: dict[str, str],
    **values: Any,
) -> str:
    """`names` are what the user calls the files that were sent."""
    steps = [
        (
            number,
            replace(photo, name=names.get(photo.name, photo.name)),
            Comparison.of(
                picture(photo.name, photo.time),
                replace(match, image=names.get(match.image, match.image)),
                picture(match.image, match.time),
            ),
        )
        for number, photo, match in (vars(step).values() for step in followed.steps)
    ]
    return here.render("followed.html", followed=followed, steps=steps, gap=DEFAULT_GAP, **values)
