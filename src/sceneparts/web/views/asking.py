"""The photo that a page is about: one that was sent, an indexed one or a sample."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Annotated, TypeVar

from fastapi import Depends, HTTPException

from sceneparts.images import Photo
from sceneparts.report.page_images import PagePhotos
from sceneparts.retrieve.store.sources import Entry
from sceneparts.runtime.execution import Run
from sceneparts.web.choosing import Choice, EntryId, Served, catalogue_of, entry_in_reach
from sceneparts.web.thumbnails import LARGE_PIXELS, TILE_PIXELS
from sceneparts.web.uploads import Upload

Result = TypeVar("Result")

GET_OR_POST = ["GET", "POST"]
SAMPLES_SHOWN = 8
SAMPLES = {
    name: Photo(Path(str(resources.files(package) / name)), name)
    for package, names in {
        "sklearn.datasets.images": ["china.jpg"],
        "skimage.data": ["motorcycle_left.png", "rocket.jpg", "coffee.png"],
    }.items()
    for name in names
}
"""Photos that come with our dependencies, for a server that has none of the user's."""


@dataclass
class _Asked:
    """A `brief` answer is one tile among those of several photos."""

    served: Served
    upload: Upload
    index: Choice = None
    entry: EntryId = None
    sample: str | None = None
    brief: bool = False

    def __bool__(self) -> bool:
        return self.upload.is_sent or self.entry is not None or self.sample is not None

    async def answer(self, function: Callable[[Photo, Entry | None], Result]) -> Result:
        if self.upload.is_sent:
            return await self.upload.handle(lambda photo: function(photo, None))
        return await self.served.work(lambda: function(*self._named()))

    def pictures(self, photo: Photo) -> PagePhotos:
        return PagePhotos([photo], Run(1), pixels=TILE_PIXELS if self.brief else LARGE_PIXELS)

    def _named(self) -> tuple[Photo, Entry | None]:
        if self.entry is not None:
            entry, photo = entry_in_reach(catalogue_of(self.served, self.index).index, self.entry)
            return photo, entry
        if self.sample not in SAMPLES:
            raise HTTPException(404, f"There is no sample {self.sample}; choose a photo.")
        return SAMPLES[self.sample], None


Asked = Annotated[_Asked, Depends()]
