"""Reading the tables that users bring, as spreadsheets and people save them."""

import csv
import io
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.storage import read_text

Headers = Mapping[str, tuple[str, ...]]
"""Each wanted column, with the headers that it may go by: lower case, letters and digits only."""

_DELIMITERS = ",;\t|"
_ROWS_ABOVE_HEADER = 50
_UNIT = re.compile(r"\(.*\)|\[.*\]")
_GROUPED = r"[+-]?[1-9]\d{{0,2}}({0}\d{{3}})+"


@dataclass(frozen=True)
class Table:
    """The cells of each wanted column, and the line that each row is on."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def fault(self, row: int, problem: str) -> InputError:
        return InputError(f"Line {self.lines[row]} of {self.path} {problem}.")

    def numbers(self, names: Sequence[str], *, small: bool = False) -> list[list[float | None]]:
        """Columns of numbers, with None for a blank. `small` ones are known to be under a thousand."""
        texts = [[re.sub(r"[\s'°]", "", text).replace("−", "-") for text in self.columns[n]] for n in names]
        marks = {_decimal_mark(text, small) for column in texts for text in column} - {None}
        mark = marks.pop() if len(marks) == 1 else None
        return [[self._number(row, text, mark, small) for row, text in enumerate(column)] for column in texts]

    def _number(self, row: int, text: str, usual_mark: str | None, small: bool) -> float | None:
        if not text:
            return None
        mark = _decimal_mark(text, small) or usual_mark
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


def read_table(path: Path, headers: Sequence[Headers], example: str) -> Table:
    """Read the rows under the first header that has every column of one of `headers`."""
    text = read_text(path)
    try:
        if "\0" in text:
            raise csv.Error("it is binary, or text in another encoding")
        for delimiter in _DELIMITERS:
            rows = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
            for header in islice(rows, _ROWS_ABOVE_HEADER):
                if places := _places(path, header, headers):
                    return _table(path, header, places, [(rows.line_num, row) for row in rows])
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}); save it as CSV in UTF-8.") from error
    raise InputError(f"{path} has no header such as {example}; add one, and save it as CSV in UTF-8.")


def _places(path: Path, header: list[str], headers: Sequence[Headers]) -> dict[str, int]:
    names = [re.sub(r"[\W_]", "", _UNIT.sub("", cell)).lower() for cell in header]
    for wanted in headers:
        found = {
            column: next((name for name in known if name in names), "") for column, known in wanted.items()
        }
        if all(found.values()):
            if repeated := [name for name in found.values() if names.count(name) > 1]:
                raise InputError(f"{path} has more than one column called {repeated[0]}; keep only one.")
            return {column: names.index(name) for column, name in found.items()}
    return {}


def _table(path: Path, header: list[str], places: dict[str, int], rows: list[tuple[int, list[str]]]) -> Table:
    table = Table(path, {column: [] for column in places}, [])
    for line, row in rows:
        cells = {column: row[place].strip() if place < len(row) else "" for column, place in places.items()}
        if row == header or not any(cells.values()):
            continue
        table.lines.append(line)
        if any(cell.strip() for cell in row[len(header) :]):
            raise table.fault(
                -1, "has more cells than the header; put quotes around a value that holds a comma"
            )
        for column, cell in cells.items():
            table.columns[column].append(cell)
    return table


def _decimal_mark(text: str, small: bool) -> str | None:
    """The decimal mark that one number shows or implies. 1,234 and 1.234 could be read either way."""
    marks = re.findall("[.,]", text)
    if len(marks) > 1 and len(set(marks)) == 1:
        return "," if marks[0] == "." else "."
    if not marks or (len(marks) == 1 and not small and re.fullmatch(_GROUPED.format("[.,]"), text)):
        return None
    return marks[-1]
