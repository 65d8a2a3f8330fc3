"""A photo sent as the body of a request. It waits in a private temporary file, and is never kept."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException, Query, Request

from sceneparts.images import Photo
from sceneparts.images.decode import count_pixels
from sceneparts.storage import temporary_folder
from sceneparts.web.served import Served

Result = TypeVar("Result")

MOST_BYTES = 50_000_000
MOST_PIXELS = 64_000_000
TOO_LARGE = f"The photo is over {MOST_BYTES // 10**6} MB; send a smaller copy."

PHOTO_BODY = {
    "requestBody": {
        "required": True,
        "description": f"The photo's file, of at most {MOST_BYTES // 10**6} MB "
        f"and {MOST_PIXELS // 10**6} megapixels.",
        "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
    }
}
"""What OpenAPI says of a route that takes an `Upload`."""


@dataclass
class _Upload:
    request: Request
    served: Served
    name: Annotated[str, Query(max_length=1000, description="What the answer calls the photo.")] = "upload"

    async def handle(self, function: Callable[[Photo], Result]) -> Result:
        """Receive the photo and apply `function` in a worker. The file is gone before the answer is sent."""
        try:
            async with self._received() as path:
                return await self.served.work(lambda: function(_within_limit(Photo(path, self.name))))
        except asyncio.CancelledError:  # Uvicorn has run out of patience, and would log a traceback.
            raise HTTPException(503, "The server is stopping; start it and send the photo again.") from None

    @asynccontextmanager
    async def _received(self) -> AsyncIterator[Path]:
        headers = self.request.headers
        if headers.get("content-type", "").startswith("multipart/"):
            raise HTTPException(415, "A form is not a photo; send the file as the whole body of the request.")
        if int(headers.get("content-length", 0)) > MOST_BYTES:
            raise HTTPException(413, TOO_LARGE)
        with temporary_folder() as folder:
            path = folder / "upload"
            with path.open("wb") as file:
                async for chunk in self.request.stream():
                    if file.tell() + len(chunk) > MOST_BYTES:
                        raise HTTPException(413, TOO_LARGE)
                    file.write(chunk)
            yield path


Upload = Annotated[_Upload, Depends()]


def _within_limit(photo: Photo) -> Photo:
    if count_pixels(photo) > MOST_PIXELS:
        raise HTTPException(413, f"The photo is over {MOST_PIXELS // 10**6} megapixels; send a smaller copy.")
    return photo
