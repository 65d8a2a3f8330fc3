"""Results on stdout and messages on stderr. Users' names stay text in both."""

import csv
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from sceneparts.cli.options import Format
from sceneparts.text import as_json, printable

_FORMULA_STARTS = ("=", "+", "-", "@")


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def emit(form: Format, document: Any, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print `document` as JSON, or `rows` as CSV or a table."""
    if form is Format.JSON:
        print(as_json(document, indent=2))
    elif form is Format.CSV:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerows([_spreadsheet_cell(value) for value in row] for row in [header, *rows])
    else:
        print_table(header, rows)


def with_coordinates(document: dict[str, Any]) -> dict[str, Any]:
    return document | (document["position"] or {})


def tabulated(
    rows: list[dict[str, Any]], header: list[str], form: Format
) -> tuple[list[str], list[list[Any]]]:
    """A table for people has short paths, and leaves out columns that say nothing."""
    if form is Format.TABLE:
        here, rows = f"{Path.cwd()}{os.sep}", [dict(row) for row in rows]
        for row in rows:
            row |= {name: f"{row[name]:.6f}" for name in ("latitude", "longitude") if name in row}
            row["image"] = row.get("image", "" if row.get("error") else "(no match)").removeprefix(here)
        header = [name for name in header if any(row.get(name) is not None for row in rows)]
    return header, [[row.get(name) for name in header] for row in rows]


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Aligned columns that never wrap or cut a path."""
    from rich.cells import cell_len

    lines = [[_table_cell(value) for value in row] for row in [header, *rows]]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True))
        print("  ".join(padded).rstrip())


def _table_cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.3f}"
    return "" if value is None else printable(str(value))


def _spreadsheet_cell(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    text = printable(str(value))
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
