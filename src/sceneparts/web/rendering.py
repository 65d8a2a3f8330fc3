"""Filling the app's templates, and the addresses in them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import Depends, Query, Request
from jinja2 import ChoiceLoader, PackageLoader

from sceneparts.report import page
from sceneparts.report.page_images import PageImage
from sceneparts.retrieve.store.sources import Entry
from sceneparts.web.choosing import Served
from sceneparts.web.thumbnails import LARGE_PIXELS, TILE_PIXELS

_FILES = "model", "index"
_QUERY = "upload", "item", "entry", "sample"
_NOT_IN_THE_ADDRESS = "token", "name", "brief"

_templates = page.templates.overlay(
    loader=ChoiceLoader([PackageLoader("sceneparts.web"), PackageLoader("sceneparts.report")])
)


def render(template: str, **values: Any) -> str:
    return _templates.get_template(template).render(values, embedded=page.EmbeddedImages())


class ViewRequest:
    """The view that a request is for. Its options are those after # in the browser's address."""

    def __init__(self, request: Request, served: Served) -> None:
        self.served, self.page = served, request.url.path.split("/")[2]
        self.options = {k: v for k, v in request.query_params.items() if k not in _NOT_IN_THE_ADDRESS}

    def render(self, template: str, **values: Any) -> str:
        return render(template, here=self, **values)

    def to(self, page: str, /, **options: object) -> str:
        """Another page, with the same model and index."""
        return f"#{page}?{_encoded(self._kept(_FILES) | options)}"

    def with_query(self, page: str, /, **options: object) -> str:
        """Another page about the same photo."""
        return self.to(page, **self._kept(_QUERY) | options)

    def but(self, **changes: object) -> str:
        """This page with other options. None removes one."""
        return self.to(self.page, **self.options | changes)

    def data(self, path: str, **options: object) -> str:
        """Where the page's script can get more from the same index."""
        return f"{path}?{_encoded(self._kept(['index']) | options)}"

    def thumbnail(self, entry_id: int, pixels: int = TILE_PIXELS) -> str:
        return self.data(f"/api/entries/{entry_id}/photo", pixels=pixels)

    def picture(self, entry: Entry | None) -> PageImage | None:
        if not (entry and entry.available):
            return None
        return PageImage(b"", entry.size, self.thumbnail(entry.id, LARGE_PIXELS))

    def _kept(self, names: Sequence[str]) -> dict[str, object]:
        return {name: self.options[name] for name in names if name in self.options}


Here = Annotated[ViewRequest, Depends()]
PageNumber = Annotated[int, Query(ge=1)]


@dataclass(frozen=True)
class Pages:
    """One page of `total` items. A number past the end means the last."""

    total: int
    size: int
    wanted: int

    @property
    def last(self) -> int:
        return max(math.ceil(self.total / self.size), 1)

    @property
    def number(self) -> int:
        return min(self.wanted, self.last)

    @property
    def span(self) -> slice:
        return slice((self.number - 1) * self.size, self.number * self.size)


def _encoded(options: dict[str, object]) -> str:
    given = {name: value for name, value in options.items() if value not in (None, "")}
    return urlencode(given, safe=",/", errors="replace")
