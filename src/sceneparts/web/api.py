"""The JSON API. Its documents are those that the commands print with `--format json`."""

from contextlib import suppress
from itertools import islice
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from sceneparts.classify.model import answer_document
from sceneparts.images import Photo, or_raise
from sceneparts.text import as_json
from sceneparts.web.choosing import LARGEST_ID, ChosenBank, ChosenEntry, ChosenIndex, ChosenModel, Served
from sceneparts.web.grouping import grouping
from sceneparts.web.searching import Scope, Search, Top
from sceneparts.web.tasks import NotReadyError
from sceneparts.web.thumbnails import entry_jpeg
from sceneparts.web.uploads import PHOTO_BODY, Upload


class Document(JSONResponse):
    def render(self, content: Any) -> bytes:
        return as_json(content).encode()


class Refusal(BaseModel):
    error: str


router = APIRouter(prefix="/api", default_response_class=Document, responses={"4XX": {"model": Refusal}})


@router.get("/info")
def info(served: Served) -> Response:
    """What `sceneparts info` prints for each model and index, with its `id` and `name`."""
    return Document(served.document())


@router.post("/classify", openapi_extra=PHOTO_BODY)
async def classify(
    served: Served,
    model: ChosenModel,
    upload: Upload,
    top: Annotated[int, Query(ge=1, description="The most labels.")] = 3,
    min_probability: Annotated[
        float, Query(ge=0, le=1, description="Below this, the answer is marked unsure.")
    ] = 0,
) -> Response:
    """What `sceneparts classify` prints: `[{image, labels: [{label, probability}], parts: [{part, box,
    score}]}]`."""

    def document(photo: Photo) -> dict[str, Any]:
        (answer,) = model.answers([photo], served.run)
        return answer_document(photo, or_raise(answer), top, min_probability)

    return Document([await upload.handle(document)])


@router.get("/parts")
def parts(bank: ChosenBank) -> Response:
    """What `sceneparts parts` prints: `[{part, label, round, entropy}]`."""
    return Document(bank.document())


@router.post("/search", openapi_extra=PHOTO_BODY)
async def search(search: Search, upload: Upload) -> Response:
    """What `sceneparts search` prints: `[{query, matches: [{id, image, score, confidence, same_place, time,
    position, available, parts: [{query_box, box, share}]}]}]`."""
    return Document([(await upload.handle(search.result)).document()])


@router.get("/words")
async def search_by_words(
    served: Served,
    scope: Scope,
    text: Annotated[str, Query(description="A description in English, such as: a red bridge.")],
    top: Top = 5,
) -> Response:
    """What `sceneparts search --text` prints. The index needs the language preset."""
    return Document([(await served.work(scope.search_text, text, top)).document()])


@router.get("/groups")
async def groups(
    served: Served,
    scope: Scope,
    duplicates: Annotated[bool, Query(description="List the copies of each shot instead.")] = False,
) -> Response:
    """What `sceneparts group` prints: `[{images, cover, position}]`. The first call can take minutes."""
    while True:
        with suppress(NotReadyError):
            return Document([g.document() for g in (await grouping(served.tasks, scope, duplicates)).groups])


@router.get("/entries")
def entries(
    index: ChosenIndex,
    after: Annotated[int, Query(ge=0, le=LARGEST_ID, description="Start after the entry with this id.")] = 0,
    count: Annotated[int, Query(ge=1, le=1000, description="The most entries.")] = 60,
) -> Response:
    """The indexed photos and frames, oldest first: `[{id, image, time, position, available}]`."""
    return Document(
        [
            {
                "id": entry.id,
                "image": entry.image,
                "time": entry.time,
                "position": entry.position and entry.position.document(),
                "available": entry.available,
            }
            for entry in islice(index.entries(after), count)
        ]
    )


@router.get("/entries/{entry}/search")
async def search_from_entry(served: Served, search: Search, entry: ChosenEntry) -> Response:
    """Search with an indexed photo or frame, leaving out its own entry."""
    return Document([(await served.work(search.result, entry[1])).document()])


@router.get(
    "/entries/{entry}/photo", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}}
)
async def entry_photo(
    served: Served,
    entry: ChosenEntry,
    pixels: Annotated[int, Query(ge=1, le=4_000_000, description="Shrink it to this area.")] = 1_000_000,
) -> Response:
    """An indexed photo or frame as an upright JPEG, without its metadata."""
    return Response(await served.work(entry_jpeg, *entry, pixels), media_type="image/jpeg")
