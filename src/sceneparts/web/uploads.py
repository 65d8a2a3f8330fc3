"""Photos sent as the body of a request. They wait in private temporary files, and are never kept."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Query, Request
from pydantic import Field, NonNegativeInt, TypeAdapter, ValidationError

from sceneparts.errors import UnreadablePhotoError
from sceneparts.images import Photo
from sceneparts.images.decode import count_pixels
from sceneparts.images.kinds import VIDEO_SUFFIXES
from sceneparts.images.video import is_video
from sceneparts.images.video.container import opened
from sceneparts.runtime.execution import Run
from sceneparts.storage.temporary import temporary_folder
from sceneparts.web.choosing import Served

Result = TypeVar("Result")

MOST_BYTES = 50_000_000
MOST_PIXELS = 64_000_000
MOST_FILES = 2000
TOO_LARGE = f"The upload is over {MOST_BYTES // 10**6} MB; send a smaller copy."

PHOTO_BODY = {
    "requestBody": {
        "required": True,
        "description": f"The photo's file, of at most {MOST_BYTES // 10**6} MB "
        f"and {MOST_PIXELS // 10**6} megapixels.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
"""What OpenAPI says of a route that takes an `Upload`."""

_CONTENTS: TypeAdapter[list[tuple[str, int]]] = TypeAdapter(
    Annotated[list[tuple[str, NonNegativeInt]], Field(min_length=1, max_length=MOST_FILES)]
)


@dataclass
class _Upload:
    request: Request
    served: Served
    name: Annotated[str, Query(max_length=1000, description="What the answer calls the photo.")] = "upload"

    @property
    def is_sent(self) -> bool:
        return self.request.method == "POST"

    async def handle(self, function: Callable[[Photo], Result]) -> Result:
        """Receive the photo and apply `function` in a worker. The file is gone before the answer is sent."""
        return await self._in_worker(lambda path: function(_within_limit(Photo(path, self.name))))

    async def handle_several(self, function: Callable[[list[Photo]], Result]) -> Result:
        """The same for a body that is a line of JSON, `[[name, size], …]`, and then those files' bytes."""
        return await self._in_worker(lambda path: function(_unbundled(path)))

    async def handle_at_length(self, function: Callable[[list[Photo], Run], Result]) -> Result:
        """`handle_several`, as a task that reports its progress."""
        with ExitStack() as held:
            path = await self._receive(held)
            return await self.served.tasks.once(lambda run: function(_unbundled(path), run), held.pop_all())

    async def _in_worker(self, function: Callable[[Path], Result]) -> Result:
        try:
            with ExitStack() as held:
                return await self.served.work(function, await self._receive(held))
        except asyncio.CancelledError:
            raise _stopping() from None

    async def _receive(self, held: ExitStack) -> Path:
        headers = self.request.headers
        if headers.get("content-type", "").startswith("multipart/"):
            raise HTTPException(415, "A form is not a photo; send the file as the whole body of the request.")
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            raise HTTPException(413, TOO_LARGE)
        path = held.enter_context(temporary_folder()) / "upload"
        try:
            with path.open("wb") as file:
                async for chunk in self.request.stream():
                    if file.tell() + len(chunk) > MOST_BYTES:
                        raise HTTPException(413, TOO_LARGE)
                    file.write(chunk)
        except asyncio.CancelledError:
            raise _stopping() from None
        return path


Upload = Annotated[_Upload, Depends()]


def _stopping() -> HTTPException:
    """Uvicorn has run out of patience, and would log a traceback."""
    return HTTPException(503, "The server is stopping; start it and send the photo again.")


def _unbundled(path: Path) -> list[Photo]:
    """Numbered files in a folder of their own. No name that was sent becomes a path."""
    photos, folder = [], path.with_name("files")
    folder.mkdir()
    with path.open("rb") as bundle:
        try:
            contents = _CONTENTS.validate_json(bundle.readline())
        except ValidationError:
            raise HTTPException(422, f"The list of files is unusable; send 1 to {MOST_FILES}.") from None
        if bundle.tell() + sum(size for _, size in contents) != path.stat().st_size:
            raise HTTPException(422, "The files differ in size from their list; send them again.")
        for number, (name, size) in enumerate(contents):
            suffix = next((known for known in VIDEO_SUFFIXES if name.lower().endswith(known)), ".jpg")
            (file := folder / f"{number:05}{suffix}").write_bytes(bundle.read(size))
            photos.append(_within_limit(Photo(file, name)))
    return photos


def _within_limit(photo: Photo) -> Photo:
    if _pixels(photo) > MOST_PIXELS:
        raise HTTPException(
            413, f"{photo.name} is over {MOST_PIXELS // 10**6} megapixels; send a smaller copy."
        )
    return photo


def _pixels(photo: Photo) -> int:
    if not (isinstance(photo.source, Path) and is_video(photo.source)):
        return count_pixels(photo)
    try:
        with opened(photo.source) as stream:
            return stream.codec_context.width * stream.codec_context.height
    except UnreadablePhotoError as error:
        raise UnreadablePhotoError(str(error).replace(str(photo.source), photo.name)) from error
