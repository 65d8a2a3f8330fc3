"""Two photos and the points that they share. Indexed ones come after any that were sent."""

from fastapi import APIRouter, HTTPException

from sceneparts.images import Photo
from sceneparts.report import geometry_views
from sceneparts.report.page_images import PagePhotos
from sceneparts.retrieve.two_views import match
from sceneparts.web.choosing import Choice, EntryId, catalogue_of, entry_in_reach
from sceneparts.web.rendering import Here
from sceneparts.web.served import warnings_kept
from sceneparts.web.uploads import Upload
from sceneparts.web.views.asking import GET_OR_POST, SAMPLES

router = APIRouter()


@router.api_route("/compare", methods=GET_OR_POST)
async def compare(
    here: Here,
    upload: Upload,
    index: Choice = None,
    sample: str | None = None,
    entry: EntryId = None,
    second: EntryId = None,
    camera: str | None = None,
) -> str:
    def answer(sent: list[Photo]) -> str:
        ids = [entry_id for entry_id in (entry, second) if entry_id is not None]
        indexed = [entry_in_reach(catalogue_of(here.served, index).index, i)[1] for i in ids]
        photos = [*sent, *([SAMPLES[sample]] if sample in SAMPLES else []), *indexed]
        if len(photos) > 2:
            raise HTTPException(422, f"A comparison takes two photos, not {len(photos)}; choose two.")
        if len(photos) < 2:
            pictures = PagePhotos(photos, here.served.run)
            return here.render("compare_start.html", given=[(photo, pictures[photo]) for photo in photos])
        with warnings_kept() as warnings:
            found = match(photos[0], photos[1], camera, run=here.served.run)
        return here.render("compare.html", warnings=warnings, **geometry_views.geometry(found).values)

    return await (upload.handle_several(answer) if upload.is_sent else here.served.work(answer, []))
