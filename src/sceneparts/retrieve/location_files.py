"""Estimated positions for maps and photo managers. Each file is marked, and never read back as fact."""

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC
from pathlib import Path

from sceneparts.errors import InputError
from sceneparts.images.capture import read_capture
from sceneparts.images.kinds import RAW_SUFFIXES
from sceneparts.images.tracks import CREATOR
from sceneparts.images.xmp import estimate_packet
from sceneparts.retrieve.frame_names import frame_name
from sceneparts.retrieve.locating import Location
from sceneparts.storage.reading import read_head
from sceneparts.storage.writing import check_replaceable, replacing
from sceneparts.text import as_json, name_some, printable

_MARK_BYTES = 1024


def check_map_file(path: Path) -> None:
    """Refuse a destination before the work that fills it."""
    if path.suffix.lower() not in (".geojson", ".gpx"):
        raise InputError(f"Cannot tell what to write to {path}; choose a name that ends in .geojson or .gpx.")
    mark = f'"{CREATOR}"'.encode()
    check_replaceable(path, "an earlier output of locate", lambda old: mark in read_head(old)[:_MARK_BYTES])


def write_map_file(locations: Iterable[Location], path: str | Path, *, sequence: bool = False) -> int:
    """Write those in degrees as GeoJSON or GPX, and return how many. In GPX, a `sequence` is a track."""
    check_map_file(file := Path(path))
    found = _in_degrees(locations)
    text = _gpx(found, sequence) if file.suffix.lower() == ".gpx" else _geojson(found)
    with replacing(file) as scratch:
        scratch.write_text(text, encoding="utf-8")
    return len(found)


def write_sidecars(locations: Iterable[Location], warn: Callable[[str], None]) -> int:
    """Write XMP beside each photo that has neither a sidecar nor a position, and return how many."""
    written, passed = 0, dict[str, list[str]]()
    for location in _in_degrees(locations):
        if why := _write_sidecar(location):
            passed.setdefault(why, []).append(location.image)
        else:
            written += 1
    for why, names in passed.items():
        warn(f"No sidecar was written for {name_some(list(dict.fromkeys(names)))}: {why}.")
    return written


def _in_degrees(locations: Iterable[Location]) -> list[Location]:
    return [location for location in locations if location.position and location.position.geographic]


def _write_sidecar(location: Location) -> str | None:
    """Returns why it did not."""
    photo = location.photo.source
    if not isinstance(photo, Path) or location.time is not None:
        return "it is offline, or not a photo's file"
    if any(
        os.path.lexists(photo.with_name(base + end))
        for base in (photo.name, photo.stem)
        for end in (".xmp", ".XMP")
    ):
        return "there is one already"
    if (own := read_capture(photo).position) and own.geographic:
        return "it would hide the photo's own position"
    assert location.position and location.radius is not None
    # Lightroom reads only a RAW file's sidecar, and only under this name.
    sidecar = photo.with_name((photo.stem if photo.suffix.lower() in RAW_SUFFIXES else photo.name) + ".xmp")
    try:
        with sidecar.open("x", encoding="utf-8") as file:
            file.write(estimate_packet(location.position, location.radius))
    except OSError as error:
        return str(error.strerror).lower()
    return None


def _geojson(locations: Sequence[Location]) -> str:
    features = [
        {
            "type": "Feature",
            "geometry": {"type": "Point", "coordinates": list(location.position.xy)},
            "properties": {name: value for name, value in location.document().items() if name != "position"},
        }
        for location in locations
        if location.position
    ]
    return as_json({"type": "FeatureCollection", "creator": CREATOR, "features": features}, indent=2) + "\n"


def _gpx(locations: Sequence[Location], sequence: bool) -> str:
    import gpxpy.gpx

    gpx, segment = gpxpy.gpx.GPX(), gpxpy.gpx.GPXTrackSegment()
    captures = {
        file: read_capture(file)
        for file in {at.photo.source for at in locations if isinstance(at.photo.source, Path)}
    }
    for location in locations:
        assert location.position
        file, (longitude, latitude) = location.photo.source, location.position.xy
        taken = captures[file].of_frame(location.time).taken if isinstance(file, Path) else None
        time = taken.astimezone(UTC) if taken and taken.tzinfo else None  # GPX has only UTC.
        kind = gpxpy.gpx.GPXTrackPoint if sequence else gpxpy.gpx.GPXWaypoint
        point = kind(
            latitude, longitude, time=time, name=printable(frame_name(location.image, location.time))
        )
        point.comment = f"Estimated, within {location.radius:.0f} m"
        (segment.points if sequence else gpx.waypoints).append(point)  # type: ignore[arg-type]
    if sequence:
        gpx.tracks.append(track := gpxpy.gpx.GPXTrack())
        track.segments.append(segment)
    gpx.creator = CREATOR
    return gpx.to_xml() + "\n"
