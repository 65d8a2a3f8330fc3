"""One table of results."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class ResultTable:
    """Rates in `rows` are fractions from 0 to 1."""

    title: str
    header: list[str]
    rows: list[list[Any]]
    note: str
