"""Sections of HTML, and the self-contained page that holds them. Every value is escaped."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from sceneparts.errors import InputError
from sceneparts.report import wording
from sceneparts.report.canvas import COLOURS, Canvas, numbered
from sceneparts.report.page_images import PageImage
from sceneparts.storage.reading import read_head
from sceneparts.storage.writing import check_replaceable, replacing
from sceneparts.text import printable


def _as_text(value: object) -> object:
    return value if isinstance(value, Markup) else printable(str(value))


def _coordinates(values: Iterable[float]) -> str:
    return " ".join(f"{value:.5g}" for value in values)


templates = Environment(
    loader=PackageLoader("sceneparts.report"),
    autoescape=True,
    finalize=_as_text,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters |= {
    function.__name__: function
    for function in (
        wording.short_name,
        wording.file_name,
        wording.folder_name,
        wording.frame_title,
        wording.sentence,
        wording.chance,
        wording.distance,
        wording.percent,
        wording.signed,
        wording.score,
        wording.clock,
        wording.place,
        wording.counted,
        wording.verdict,
    )
}
templates.filters["coordinates"] = _coordinates
templates.globals |= {"COLOURS": COLOURS, "Canvas": Canvas, "numbered": numbered, "zip": zip}


class EmbeddedImages:
    """Remembers which images a document holds already, so that each is embedded once."""

    def __init__(self) -> None:
        self._names: set[str] = set()

    def is_new(self, picture: PageImage) -> bool:
        new = picture.name not in self._names
        self._names.add(picture.name)
        return new


@dataclass(frozen=True)
class Section:
    """One result's share of a page: a `template` and the values that fill it."""

    title: str
    template: str
    values: Mapping[str, Any]

    def html(self, embedded: EmbeddedImages | None = None) -> Iterator[Markup]:
        template = templates.get_template(self.template)
        return map(Markup, template.generate(self.values, embedded=embedded or EmbeddedImages()))


def check_destination(path: Path) -> None:
    """Refuse a report's path before the work that fills it."""
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(
            f"A report is a web page, but {path} does not end in .html; choose a name that does."
        )
    check_replaceable(path, "a sceneparts report", _is_report)


def _is_report(path: Path) -> bool:
    return " · sceneparts</title>".encode() in read_head(path)


def write_page(path: str | os.PathLike[str], title: str, sections: Sequence[Section]) -> None:
    """Write one page that opens offline, whole or not at all."""
    check_destination(Path(path))
    pieces = templates.get_template("page.html").generate(
        title=title, sections=sections, embedded=EmbeddedImages()
    )
    with replacing(Path(path)) as scratch, scratch.open("w", encoding="utf-8") as file:
        file.writelines(pieces)


@dataclass(frozen=True)
class ResultTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]
    note: str | None


def write_tables(path: str | os.PathLike[str], title: str, tables: Iterable[ResultTable]) -> None:
    """Write a page of plain tables. None is an empty cell, and a float has three decimals."""
    write_page(path, title, [Section(table.title, "table.html", {"table": table}) for table in tables])
