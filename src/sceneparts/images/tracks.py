"""Where a camera was at each time, from a GPX file or a table with times."""

import math
import os
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images.positions import Position, only_estimates, placed_rows, position_table
from sceneparts.images.spelling import FILE_HEADERS
from sceneparts.storage.reading import read_text
from sceneparts.tables import Table

CREATOR = "sceneparts locate"
"""Of the GPX files that hold estimates."""

_TIME = {
    "time": ("datetime", "timestamp", "time", "gpsdatetime", "gpstime", "utc", "utctime", "seconds", "t")
}
_LEAST_UNIX_TIME, _MOST_UNIX_TIME = 1e8, 1e11  # 1973 and 5138. Larger ones count in smaller units.
_BEYOND_SECONDS = 5
_USUAL_GAPS, _LEAST_GAP, _MOST_GAP = 5, 120, 1800
_RESTING_METRES = 50

Fix = tuple[datetime | float, Position]


class Track:
    """The fixes in a file, and how the camera's clock relates to theirs.

    `zone`, such as "Europe/Paris" or "+02:00", is for times that carry none. `offset` is the seconds
    by which the camera's clock is ahead.
    """

    def __init__(self, path: str | os.PathLike[str], zone: str | None = None, offset: float = 0) -> None:
        if not isinstance(offset, int | float | np.integer | np.floating) or not abs(offset) < 1e10:
            raise InputError(f"Cannot use a clock offset of {offset!r}; give a number of seconds.")
        self.path, self.zone, self.offset = Path(path), None if zone is None else _zone(zone), float(offset)
        fixes = _gpx_fixes(self.path) if _is_gpx(self.path) else _table_fixes(self.path)
        if not fixes:
            raise InputError(f"{path} has no positions with times; give a recorded track.")
        first = fixes[0][0]
        self.from_start = not isinstance(first, datetime)
        """Its times are seconds into a video."""
        self.zoned = isinstance(first, datetime) and (first.tzinfo or self.zone) is not None
        times = [self._seconds(time) if isinstance(time, datetime) else time for time, _ in fixes]
        self.times, rows = np.unique(times, return_index=True)
        self._positions = [fixes[row][1] for row in rows]
        usual = np.median(np.diff(self.times)) if len(rows) > 1 else 0
        self._longest = np.clip(_USUAL_GAPS * usual, _LEAST_GAP, _MOST_GAP)

    def time_of(self, taken: datetime) -> float:
        """A camera's time on the scale of `times`."""
        return self._seconds(taken) - self.offset

    def at(self, time: float) -> Position | None:
        """Between the fixes on either side. In a long gap it is unknown, unless the camera stayed put."""
        after = int(np.searchsorted(self.times, time))
        if 0 < after < len(self.times):
            (start, end), earlier = self.times[after - 1 : after + 1], self._positions[after - 1]
            later = np.array([self._positions[after].xy])
            if end - start <= self._longest or earlier.metres_to(later)[0] <= _RESTING_METRES:
                return earlier.towards(later, np.array([(time - start) / (end - start)]))
        nearest = min(
            max(after - 1, 0), min(after, len(self.times) - 1), key=lambda i: abs(self.times[i] - time)
        )
        return self._positions[nearest] if abs(self.times[nearest] - time) <= _BEYOND_SECONDS else None

    def span(self, start: float, end: float) -> str:
        """Two of its `times` in words."""
        if self.from_start:
            return f"{start:g} to {end:g} s"
        epoch = datetime(1970, 1, 1)
        words = " to ".join(str(epoch + timedelta(seconds=round(time))) for time in (start, end))
        return words + " UTC" * self.zoned

    def _seconds(self, time: datetime) -> float:
        return time.replace(tzinfo=time.tzinfo or self.zone or UTC).timestamp()


PositionSource = str | os.PathLike[str] | Track


def track_or_table(source: PositionSource) -> Track | Path:
    """The path of a table that names photos, or else the track."""
    if isinstance(source, Track):
        return source
    path = Path(source)
    return Track(path) if _is_gpx(path) or not _names_photos(path) else path


def _names_photos(path: Path) -> bool:
    """A track may name a few of its points."""
    names = position_table(path, {"name": FILE_HEADERS}, _TIME).columns.get("name", [])
    return (
        2 * sum(map(bool, names)) > len(names)
        or "time" not in position_table(path, _TIME, {"name": FILE_HEADERS}).columns
    )


def _is_gpx(path: Path) -> bool:
    return path.suffix.lower() == ".gpx"


def _gpx_fixes(path: Path) -> list[Fix]:
    import gpxpy.gpx

    # gpxpy refuses a whole file for a fault in what we do not need, and loggers make many.
    text = re.sub(
        r"<(fix|sat|ele|extensions)>.*?</\1>|(?<=<time>)\s+|\s+(?=</time>)", "", read_text(path), flags=re.S
    )
    try:
        gpx = gpxpy.parse(text.encode(errors="replace").strip())  # Only names can be in another encoding.
    except (gpxpy.gpx.GPXException, ValueError) as error:
        raise InputError(f"{path} is damaged or not GPX ({error}); export it again.") from error
    if gpx.creator == CREATOR:
        raise only_estimates(path)
    points = list(gpx.walk(only_points=True)) or [point for route in gpx.routes for point in route.points]
    return [
        (point.time.replace(tzinfo=point.time.tzinfo or UTC), position)
        for point in points or gpx.waypoints
        if point.time and (position := Position.of_fix(point.latitude, point.longitude))
    ]


def _table_fixes(path: Path) -> list[Fix]:
    if _names_photos(path):
        raise InputError(
            f"{path} names its photos, so a clock means nothing to it; leave out the zone and offset."
        )
    table = position_table(path, _TIME, optional={"date": ("date", "gpsdate")})
    rows, counted = placed_rows(table, "time"), not any(":" in text for text in table.columns["time"])
    times = [_unix(table, n or 0.0) for n in table.numbers(["time"])[0]] if counted else []
    fixes = [(times[row] if counted else _written(table, row), position) for row, position in rows]
    kinds = [(type(time), getattr(time, "tzinfo", None) is None) for time, _ in fixes]
    for (row, _), kind in zip(rows, kinds, strict=True):
        if kind != kinds[0]:
            raise table.fault(row, "has another kind of time than the first row; write them all alike")
    return fixes


def _unix(table: Table, number: float) -> datetime | float:
    if number < _LEAST_UNIX_TIME:
        return number / 1000 if table.note("time") == "ms" else number
    thousands = max(math.ceil(math.log(number / _MOST_UNIX_TIME, 1000)), 0)
    return datetime.fromtimestamp(number / 1000**thousands, UTC)


def _written(table: Table, row: int) -> datetime:
    text = table.columns["time"][row]
    if "date" in table.columns and re.match(r"\d\d?:", text):
        text = f"{table.columns['date'][row]} {text}"
    digits = re.sub(r"(?<![\d.,])\d(?!\d)", r"0\g<0>", text.lstrip("'"))
    iso = re.sub(r" ?(UTC|GMT)$", "Z", re.sub(r"^(\d{4})[:/](\d\d)[:/]", r"\1-\2-", digits))
    try:
        time = datetime.fromisoformat(iso)
    except ValueError:
        raise table.fault(
            row, f"has the time {text!r}; write the year first, as in 2024-05-01T14:30:00Z"
        ) from None
    in_utc = "utc" in table.headers["time"].lower() and not time.tzinfo
    return time.replace(tzinfo=UTC) if in_utc else time


def _zone(name: str) -> tzinfo:
    if hours := re.fullmatch(r"(?:UTC|GMT)?([+-])(\d\d?)(?::?(\d\d))?", str(name)):
        with suppress(ValueError):
            return datetime.strptime(f"{hours[1]}{hours[2]:0>2}{hours[3] or '00'}", "%z").tzinfo or UTC
    with suppress(KeyError, ValueError, OSError, TypeError):
        return ZoneInfo(name)
    raise InputError(f"There is no time zone {name!r}; give one such as Europe/Paris, UTC or +02:00.")
