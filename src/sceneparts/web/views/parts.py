"""A model's parts, class by class, and each on a page of its own."""

from typing import Annotated

from fastapi import APIRouter, HTTPException, Query

from sceneparts.report import part_views
from sceneparts.web.choosing import ChosenBank, ChosenModel
from sceneparts.web.rendering import Here

router = APIRouter()


@router.get("/parts")
async def parts(here: Here, model: ChosenModel, group: Annotated[int, Query(ge=0)] = 0) -> str:
    if (bank := model.bank) is None:
        return here.render("parts_of_class.html", labels=[])
    classes = part_views.parts_by_class(bank)
    if group >= len(classes):
        raise HTTPException(404, f"There is no class number {group}; choose one below {len(classes)}.")
    own = list(classes.values())[group]
    return here.render(
        "parts_of_class.html",
        labels=list(classes),
        chosen=group,
        parts=await here.served.work(part_views.part_views, bank, own, here.served.run),
        most=part_views.most_entropy(bank),
        note=part_views.thumbnail_note(bank),
    )


@router.get("/part")
async def part(here: Here, bank: ChosenBank, part: Annotated[int, Query(ge=0)]) -> str:
    if part >= len(bank):
        raise HTTPException(404, f"The model has no part {part}; choose one below {len(bank)}.")
    classes, label = part_views.parts_by_class(bank), bank.labels.tolist()[part]
    (view,) = await here.served.work(part_views.part_views, bank, [part], here.served.run)
    return here.render(
        "one_part.html",
        part=view,
        label=label,
        group=list(classes).index(label),
        siblings=classes[label],
        most=part_views.most_entropy(bank),
        note=part_views.thumbnail_note(bank),
    )
