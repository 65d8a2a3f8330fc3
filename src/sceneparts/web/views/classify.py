"""What kind of place a photo shows; with no photo, what the model knows."""

from typing import Annotated

from fastapi import APIRouter, Query

from sceneparts.classify.model import Model
from sceneparts.classify.model_file import describe_model
from sceneparts.images import Photo, or_raise
from sceneparts.report import part_views, scene_views
from sceneparts.report.charts import LABELS_SHOWN
from sceneparts.report.page_images import PagePhotos
from sceneparts.retrieve.store.sources import Entry
from sceneparts.web.choosing import ChosenModel, catalogue_of
from sceneparts.web.rendering import Here, ViewRequest
from sceneparts.web.thumbnails import TILE_PIXELS
from sceneparts.web.views.asking import GET_OR_POST, SAMPLES, SAMPLES_SHOWN, Asked

router = APIRouter()


@router.api_route("/classify", methods=GET_OR_POST)
async def classify(
    here: Here,
    model: ChosenModel,
    asked: Asked,
    top: Annotated[int, Query(ge=1)] = LABELS_SHOWN,
    min_percent: Annotated[float, Query(ge=0, le=100)] = 0,
) -> str:
    def answer(photo: Photo, entry: Entry | None) -> str:
        (outcome,) = model.answers([photo], here.served.run, heat=not asked.brief)
        (view,) = scene_views.answer_views(
            [(photo, or_raise(outcome))], pictures := asked.pictures(photo), min_percent / 100
        )
        if asked.brief:
            return here.render("brief.html", headline=view.headline, photo=photo, picture=pictures[photo])
        note = part_views.thumbnail_note(model.bank)
        return here.render("classify.html", view=view, top=top, note=note, entry=entry)

    return await (asked.answer(answer) if asked else here.served.work(_start, here, model, asked.index))


def _start(here: ViewRequest, model: Model, index: str | None) -> str:
    facts, bank = describe_model(model), model.bank
    best = {label: parts[0] for label, parts in part_views.parts_by_class(bank).items()} if bank else {}
    strips = part_views.exemplar_strips(bank, best.values()) if bank else {}
    classes = [
        (label, list(best).index(label) if label in best else None, strips.get(best.get(label, -1)))
        for label in facts["classes"]
    ]
    entries = catalogue_of(here.served, index).samples(SAMPLES_SHOWN) if here.served.indexes else []
    pictures = PagePhotos([] if entries else SAMPLES.values(), here.served.run, pixels=TILE_PIXELS)
    samples = {} if entries else {name: pictures[photo] for name, photo in SAMPLES.items()}
    return here.render("classify_start.html", facts=facts, classes=classes, entries=entries, samples=samples)
