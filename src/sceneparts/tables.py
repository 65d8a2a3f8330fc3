"""Reading the tables that users bring, as spreadsheets and people save them."""

import csv
import io
import math
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.storage.reading import read_text

Headers = Mapping[str, tuple[str, ...]]
"""Each wanted column, with the headers that it may go by: lower case, letters and digits only."""

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_NOTE = re.compile(r"\(.*\)|\[.*\]")
_GROUPED = r"[+-]?[1-9]\d{{0,2}}({0}\d{{3}})+"
_NO_VALUE = re.compile(r"-?nan|#?n/?a|<na>|null|none|undef|[-–—]", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """The header and the cells of each wanted column, and the line that each row is on."""

    path: Path
    headers: dict[str, str]
    columns: dict[str, list[str]]
    lines: list[int]

    def fault(self, row: int, problem: str) -> InputError:
        return line_fault(self.path, self.lines[row], problem)

    def header_fault(self, name: str, problem: str) -> InputError:
        return InputError(f"{self.path} has the header {self.headers[name]}, {problem}.")

    def title(self, name: str) -> str:
        """Which of its names a column goes by."""
        return _title(self.headers[name])

    def note(self, name: str) -> str:
        """What a column's header has in brackets, such as a unit, in lower case."""
        return " ".join(note[1:-1] for note in _NOTE.findall(self.headers[name])).lower().strip()

    def values(self, name: str) -> list[str]:
        """A column of numbers as text, blank wherever it says that there is none."""
        return ["" if _NO_VALUE.fullmatch(text) else text.replace("−", "-") for text in self.columns[name]]

    def numbers(self, names: Sequence[str]) -> list[list[float | None]]:
        """Columns of numbers that share a decimal mark, with None for a blank."""
        # Spaces and apostrophes group thousands, and a spreadsheet marks text with a leading apostrophe.
        grouping = r"^'|(?<!\d)\s|(?<=\d)[\s'’](?=\d{3}(?!\d))"
        texts = [[re.sub(grouping, "", text) for text in self.values(name)] for name in names]
        marks = {_decimal_mark(text) for column in texts for text in column} - {None}
        mark = marks.pop() if len(marks) == 1 else None
        return [[self._number(row, text, mark) for row, text in enumerate(column)] for column in texts]

    def _number(self, row: int, text: str, usual_mark: str | None) -> float | None:
        if not text:
            return None
        mark = _decimal_mark(text) or usual_mark
        if mark is None and "," in text:
            raise self.fault(row, f"has {text}, where the comma may mark decimals or thousands; use a point")
        whole, _, fraction = text.partition(mark or ".")
        if re.fullmatch(_GROUPED.format("[.,]"), whole):
            whole = re.sub("[.,]", "", whole)
        try:
            number = float(f"{whole}.{fraction}" if fraction else whole)
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise self.fault(row, f"has {text!r} where a number belongs; correct it or leave it blank")
        return number


def read_table(
    path: Path, headers: Sequence[Headers], example: str, optional: Headers | None = None
) -> Table:
    """Read the rows under the first header that has every column of one of `headers`."""
    text = read_text(path)
    lines = io.StringIO(text + "\n\n").readlines()  # A quote left open in the last row runs on too.
    try:
        for delimiter in _DELIMITERS:
            rows = _rows(lines, delimiter)
            for _, header, _ in islice(rows, _ROWS_ABOVE_HEADER):
                if "\0" not in "".join(header) and (places := _places(path, header, headers, optional or {})):
                    return _table(path, header, places, rows, delimiter)
        if "\0" in text:  # Under a sound header it is harmless: ExifTool copies it from photos' tags.
            raise csv.Error("it is binary, or text in another encoding")
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}); save it as CSV in UTF-8.") from error
    raise InputError(f"{path} has no header such as {example}; add one, and save it as CSV in UTF-8.")


def line_fault(path: Path, line: int, problem: str) -> InputError:
    return InputError(f"Line {line} of {path} {problem}.")


def check_encoding(text: str, path: Path, line: int) -> None:
    """Refuse bytes that are not UTF-8, unless a file really has them in its name."""
    shown = re.sub("[\udc80-\udcff]", "?", text)
    if shown != text and not any(os.path.lexists(folder / text) for folder in (path.parent, Path())):
        raise line_fault(path, line, f"has {shown}, which is not UTF-8; save the file as CSV UTF-8")


_Rows = Iterator[tuple[int, list[str], list[str]]]


def _rows(lines: list[str], delimiter: str) -> _Rows:
    """Each row's first line number, its cells and its lines. A cell that never ends gives a row of none."""
    reader, start = csv.reader(lines, delimiter=delimiter, skipinitialspace=True), 0
    try:
        for row in reader:
            yield start + 1, row, lines[start : reader.line_num]
            start = reader.line_num
    except csv.Error:
        if reader.line_num == start + 1:
            raise
        yield start + 1, [], lines[start : reader.line_num]


def _swallows_rows(lines: list[str], delimiter: str, width: int) -> bool:
    """Whether a row runs over several lines through a stray quote, and not for a note with a line break."""
    try:
        next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error:
        return True
    return all(line.count(delimiter) == width - 1 for line in lines)  # A second stray quote closed it.


def _title(header: str) -> str:
    return re.sub(r"[\W_]", "", _NOTE.sub("", header)).lower()


def _places(path: Path, header: list[str], headers: Sequence[Headers], optional: Headers) -> dict[str, int]:
    titles = list(map(_title, header))
    for wanted in headers:
        found = {
            column: title
            for column, known in {**wanted, **optional}.items()
            if (title := next((title for title in known if title in titles), ""))
        }
        if wanted.keys() <= found.keys():
            if repeated := [title for title in found.values() if titles.count(title) > 1]:
                raise InputError(f"{path} has more than one column called {repeated[0]}; keep only one.")
            return {column: titles.index(title) for column, title in found.items()}
    return {}


def _table(path: Path, header: list[str], places: dict[str, int], rows: _Rows, delimiter: str) -> Table:
    table = Table(path, {name: header[at] for name, at in places.items()}, {name: [] for name in places}, [])
    for line, row, lines in rows:
        if len(lines) > 1 and _swallows_rows(lines, delimiter, len(header)):
            raise line_fault(path, line, f"leaves a quote open in {lines[0].strip()}; close or delete it")
        cells = {column: row[place].strip() if place < len(row) else "" for column, place in places.items()}
        if row == header or not any(cells.values()):
            continue
        table.lines.append(line)
        if any(cell.strip() for cell in row[len(header) :]):
            raise table.fault(
                -1, "has more cells than the header; put quotes around a value that holds a comma"
            )
        for column, cell in cells.items():
            check_encoding(cell, path, line)
            table.columns[column].append(cell)
    return table


def _decimal_mark(text: str) -> str | None:
    """The decimal mark that one number shows or implies. 1,234 and 1.234 could be read either way."""
    marks = re.findall("[.,]", text)
    if len(marks) > 1 and len(set(marks)) == 1:
        return "," if marks[0] == "." else "."
    if not marks or (len(marks) == 1 and re.fullmatch(_GROUPED.format("[.,]"), text)):
        return None
    return marks[-1]
