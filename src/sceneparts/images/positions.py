"""Where a photo was taken: as a value, and from its name or a table."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from sceneparts.errors import InputError
from sceneparts.images.coordinates import read_coordinates
from sceneparts.images.spelling import FILE_HEADERS
from sceneparts.tables import Headers, Table, read_table

EARTH_RADIUS = 6_371_009.0
_AXES = (
    {"x": ("longitude", "lon", "lng", "long", "gpslongitude"), "y": ("latitude", "lat", "gpslatitude")},
    {
        "x": ("east", "easting", "utmeast", "utmeasting", "x"),
        "y": ("north", "northing", "utmnorth", "utmnorthing", "y"),
    },
)
_EXAMPLE = "file,latitude,longitude or file,east,north, or time in place of file"
_ESTIMATES = {"sources": ("sources",), "radius": ("radius",)}
_SIDE = ("ref", "hemisphere", "hem", "direction", "dir")
_HEMISPHERES = {
    f"{axis} side": (letters, *(name + side for name in _AXES[0][axis] for side in _SIDE))
    for axis, letters in (("x", "ew"), ("y", "ns"))
}


@dataclass(frozen=True, kw_only=True)
class Position:
    """Either `latitude` and `longitude` in degrees, or `east` and `north` in metres on a flat map."""

    latitude: float | None = None
    longitude: float | None = None
    east: float | None = None
    north: float | None = None

    def __post_init__(self) -> None:
        given = self.document()
        if set(given) not in ({"latitude", "longitude"}, {"east", "north"}):
            raise InputError("A position needs latitude and longitude, or east and north; give one pair.")
        limits = {"latitude": 90, "longitude": 180}
        for name, value in given.items():
            if not abs(value) <= limits.get(name, 1e12):
                raise InputError(f"The {name} {value} is out of range; check the columns and their units.")

    @staticmethod
    def at(x: float, y: float, geographic: bool) -> "Position":
        return Position(longitude=x, latitude=y) if geographic else Position(east=x, north=y)

    @staticmethod
    def of_fix(latitude: float, longitude: float) -> "Position | None":
        """Cameras and photo libraries write 0, 0 when they have no fix."""
        return Position(latitude=latitude, longitude=longitude) if latitude or longitude else None

    @property
    def geographic(self) -> bool:
        return self.latitude is not None

    @property
    def xy(self) -> tuple[float, float]:
        given = self.document()
        return (given["longitude"], given["latitude"]) if self.geographic else (given["east"], given["north"])

    def document(self) -> dict[str, float]:
        return {name: float(value) for name, value in asdict(self).items() if value is not None}

    def steps_to(self, points: np.ndarray) -> np.ndarray:
        """(n, 2) differences in `xy`, the short way round the date line."""
        steps = points - self.xy
        if self.geographic:
            steps[:, 0] = (steps[:, 0] + 180) % 360 - 180
        return steps

    def towards(self, points: np.ndarray, shares: np.ndarray) -> "Position":
        """Moved by these `shares` of the way to each of the `points`."""
        x, y = (self.xy + shares @ self.steps_to(points)).tolist()
        return Position.at(math.remainder(x, 360) if self.geographic else x, y, self.geographic)

    def metres_to(self, points: np.ndarray) -> np.ndarray:
        """Distances to (n, 2) points that are `xy` of the same kind. Degrees use the haversine formula."""
        if not self.geographic:
            return np.hypot(*(points - self.xy).T)
        across, up = np.sin(np.radians(points - self.xy) / 2).T ** 2
        chord = up + math.cos(math.radians(self.xy[1])) * np.cos(np.radians(points[:, 1])) * across
        return 2 * EARTH_RADIUS * np.arcsin(np.sqrt(np.minimum(chord, 1)))


def position_in_name(name: str) -> Position | None:
    """Read `@east@north@…`, the naming of place recognition datasets."""
    fields = Path(name).name.split("@")
    try:
        return Position(east=float(fields[1]), north=float(fields[2])) if len(fields) > 3 else None
    except ValueError:
        return None


def read_positions(path: Path) -> list[tuple[str, Position]]:
    """Each name in a table with its position. Rows with both coordinates blank are skipped."""
    table = position_table(path, {"name": FILE_HEADERS})
    return [(table.columns["name"][row], position) for row, position in placed_rows(table, "name")]


def position_table(path: Path, *keys: Headers, optional: Headers | None = None) -> Table:
    """A table with coordinates, and the first of the `keys` columns that it has."""
    headers = [{**key, **axes} for key in keys for axes in _AXES]
    return read_table(path, headers, _EXAMPLE, {**_HEMISPHERES, **_ESTIMATES, **(optional or {})})


def placed_rows(table: Table, key: str) -> list[tuple[int, Position]]:
    if _ESTIMATES.keys() <= table.columns.keys():
        raise only_estimates(table.path)
    xs, ys, geographic = read_coordinates(table)
    from_cameras = table.title("x") == "gpslongitude" or (geographic and key == "time")
    found = []
    for row, (name, x, y) in enumerate(zip(table.columns[key], xs, ys, strict=True)):
        if (x is None and y is None) or (from_cameras and x == y == 0):
            continue
        if not name or x is None or y is None:
            raise table.fault(row, f"lacks a {key} or a coordinate; fill it in or delete the row")
        try:
            found.append((row, Position.at(x, y, geographic)))
        except InputError as error:
            raise table.fault(row, f"is no position: {str(error).lower().rstrip('.')}") from error
    return found


def only_estimates(path: Path) -> InputError:
    return InputError(
        f"{path} holds estimates from locate, whose errors would add up; give measured positions."
    )


def check_position(position: object) -> None:
    if not isinstance(position, Position | None):
        raise InputError(
            f"{position!r} is not a position; give Position(latitude=…, longitude=…) "
            "or Position(east=…, north=…)."
        )
