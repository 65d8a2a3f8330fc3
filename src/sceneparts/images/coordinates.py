"""Coordinates as people and programs write them: angles, hemispheres and units."""

import math
import re

from sceneparts.tables import Table

Column = list[float | None]

_HEMISPHERES = {"latitude": ("north", "south"), "longitude": ("east", "west")}
_SIDE = "north|south|east|west|[nsew]"
_DEGREES = r"[°º˚]|deg(?:rees?)?"
_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?"
_ANGLE = re.compile(
    rf"""'?(?P<before>{_SIDE})? \ ?(?P<sign>[+-]?)
    \ ?(?P<degrees>{_NUMBER}) (?![\d.,]) \ ?(?:{_DEGREES}|:)?
    (?:\ ?(?P<minutes>{_NUMBER}) (?![\d.,]) \ ?['′’:]?
        (?:\ ?(?P<seconds>{_NUMBER}) \ ?(?:["″”]|['′’]{{2}})?)?
    )? \ ?(?P<after>{_SIDE})?""",
    re.VERBOSE,
)
_METRES = {
    "m|met(re|er)s?": 1.0,
    "km|kilomet(re|er)s?": 1000.0,
    "dm|decimet(re|er)s?": 0.1,
    "cm|centimet(re|er)s?": 0.01,
    "mm|millimet(re|er)s?": 0.001,
    "us.?(survey.)?(ft|feet|foot)|ft.?us": 1200 / 3937,
    "ft|feet|foot": 0.3048,
    "^in$|inch(es)?": 0.0254,
    "yds?|yards?": 0.9144,
    "nmi|nautical miles?": 1852.0,
    "mi|miles?": 1609.344,
}
_RADIANS = r"\brad(ians?)?\b"


def degrees(text: str, axis: str, hemisphere: str = "") -> float:
    """A latitude or longitude from decimal degrees, or degrees, minutes and seconds. Raises ValueError."""
    angle = _ANGLE.fullmatch(" ".join(text.lower().split()))
    parts = [part for part in angle.group("degrees", "minutes", "seconds") if part] if angle else []
    values = [float(part.replace(",", ".")) for part in parts]
    if not angle or any(value % 1 for value in values[:-1]) or any(value >= 60 for value in values[1:]):
        raise ValueError("write it as -33.45 or 33°27'0\"S, or leave it blank")
    plus, minus = _HEMISPHERES[axis]
    sides = {side[0] for side in (angle["before"], angle["after"], hemisphere.lower()) if side}
    if angle["sign"] == "-":
        sides.add(minus[0])
    if sides not in (set(), {plus[0]}, {minus[0]}):
        raise ValueError(f"make it either {plus} or {minus}, with a sign and letters that agree")
    return sexagesimal(values) * (-1 if minus[0] in sides else 1)


def sexagesimal(parts: list[float]) -> float:
    return sum(float(part) / 60**place for place, part in enumerate(parts))


def read_coordinates(table: Table) -> tuple[Column, Column, bool]:
    """The columns `x` and `y` in degrees or else in metres, and whether they are degrees."""
    if table.title("x").startswith(("lon", "lng", "gps")) or any(_in_degrees(table, name) for name in "xy"):
        return _angles(table, "x", "longitude"), _angles(table, "y", "latitude"), True
    xs, ys = table.numbers(("x", "y"))
    east, north = _metres(table, "x"), _metres(table, "y")
    if not (east or north) and table.title("x") == "x":
        _check_not_degrees(table, xs, ys)
    if not (east and north) and (east or north or 1) != 1:
        raise table.header_fault("y" if east else "x", "which lacks a unit; give both columns one")
    return [x and x * (east or 1) for x in xs], [y and y * (north or 1) for y in ys], False


def _in_degrees(table: Table, name: str) -> bool:
    noted = re.search(rf"{_DEGREES}|{_RADIANS}|\b(dd|lon|long|longitude|lat|latitude)\b", table.note(name))
    return bool(noted) or any(re.search(_DEGREES, text) for text in table.columns[name])


def _angles(table: Table, name: str, axis: str) -> Column:
    note, (_, minus) = table.note(name), _HEMISPHERES[axis]
    if name == "x" and re.search(r"\blat(itude)?\b", note):
        raise table.header_fault(name, "but X is taken to run east; head the columns latitude and longitude")
    usual = minus if re.fullmatch(rf"({_DEGREES})? ?({minus}|{minus[0]})", note) else ""
    hemispheres = table.columns.get(f"{name} side") or [""] * len(table.lines)
    angles: Column = []
    for row, (text, side) in enumerate(zip(table.values(name), hemispheres, strict=True)):
        # ExifTool writes "-" or "Unknown ()" for a hemisphere that a photo lacks.
        side = "" if side.startswith(("-", "Unknown")) else side
        try:
            angle = degrees(text, axis, side or usual) if text else None
        except ValueError as error:
            raise table.fault(row, f"has the {axis} {f'{text} {side}'.strip()}; {error}") from error
        angles.append(math.degrees(angle) if angle and re.search(_RADIANS, note) else angle)
    return angles


def _metres(table: Table, name: str) -> float | None:
    """The length of the unit that a header names."""
    note = table.note(name)
    if re.search(r"\b(px|pixels?)\b|\b10+ ?k?m\b", note):
        raise table.header_fault(name, "which is no known unit of length; give the positions in metres")
    return next((length for unit, length in _METRES.items() if re.search(rf"\b({unit})\b", note)), None)


def _check_not_degrees(table: Table, xs: Column, ys: Column) -> None:
    """Maps call degrees X and Y too, in either order. Nobody places photos by whole degrees."""
    across, up = (max((abs(value or 0) for value in column), default=0) for column in (xs, ys))
    if min(across, up) <= 90 and max(across, up) <= 180:
        for row, (x, y) in enumerate(zip(xs, ys, strict=True)):
            if x is not None and y is not None and (x % 1 or y % 1):
                raise table.fault(
                    row,
                    f"has X {x} and Y {y}, which may be degrees or metres; "
                    "head the columns longitude and latitude, or east and north",
                )
