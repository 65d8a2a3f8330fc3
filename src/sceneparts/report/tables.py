"""A page of plain tables, such as those that `reproduce` makes."""

import os
from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from sceneparts.report.page import Section, write_page


class Table(Protocol):
    @property
    def title(self) -> str: ...
    @property
    def header(self) -> Sequence[str]: ...
    @property
    def rows(self) -> Iterable[Sequence[Any]]: ...
    @property
    def note(self) -> str | None: ...


def write_tables(path: str | os.PathLike[str], title: str, tables: Iterable[Table]) -> None:
    """Write a page of plain tables. None is an empty cell, and a float has three decimals."""
    write_page(path, title, [Section(table.title, "table.html", {"table": table}) for table in tables])
