"""When and where a file says that it was taken."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from PIL import ExifTags

from sceneparts.images.coordinates import sexagesimal
from sceneparts.images.opening import exif_of, open_image
from sceneparts.images.pixels import DECODER_FAILURES
from sceneparts.images.positions import Position, position_in_name
from sceneparts.images.raw import Tags, is_raw, raw_exif
from sceneparts.images.sidecars import read_sidecars
from sceneparts.images.video import is_video, video_tags
from sceneparts.images.xmp import Xmp, unless_estimated

TAG_FAILURES = (*DECODER_FAILURES, LookupError, ArithmeticError, AttributeError)


@dataclass(frozen=True)
class Capture:
    """`taken` has a zone only if the file gives one. `origin` says where the position came from."""

    taken: datetime | None = None
    position: Position | None = None
    origin: str | None = None

    def at(self, position: Position | None, origin: str) -> "Capture":
        """With a position that outranks its own, if there is one."""
        return replace(self, position=position, origin=origin) if position else self

    def of_frame(self, time: float | None) -> "Capture":
        return replace(self, taken=self.taken + timedelta(seconds=time)) if self.taken and time else self


def read_capture(path: Path) -> Capture:
    """A position in the file's name outranks a sidecar's, and that its own. What is damaged counts as absent.

    A sidecar's time only fills a gap, since Takeout's lacks the zone and the fraction of a second.
    """
    capture = Capture()
    with suppress(*TAG_FAILURES):
        capture = _of_video(path) if is_video(path) else _of_photo(path)
    beside = list(read_sidecars(path))
    taken = capture.taken or next((taken for taken, _ in beside if taken), None)
    capture = replace(capture, taken=taken).at(next((at for _, at in beside if at), None), "sidecar")
    return capture.at(position_in_name(path.name), "name")


def _of_photo(path: Path) -> Capture:
    if is_raw(path):
        return _of_exif(*raw_exif(path))
    with open_image(path) as image:
        directories: list[Tags] = [{}, {}]
        with suppress(*TAG_FAILURES):
            exif = exif_of(image)
            for place, name in enumerate((ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)):
                with suppress(*TAG_FAILURES):
                    directories[place] = exif.get_ifd(name)
        return _with_xmp(_of_exif(*directories), image.info.get("xmp"))


def _of_exif(exif: Tags, gps: Tags) -> Capture:
    return Capture(_exif_time(exif)).at(_exif_position(gps), "exif")


def _of_video(path: Path) -> Capture:
    tags, capture = video_tags(path), Capture()
    with suppress(*TAG_FAILURES):
        capture = Capture(datetime.fromisoformat(tags["creation_time"]))
    with suppress(*TAG_FAILURES):  # An export renews the other, but keeps this one.
        capture = Capture(datetime.fromisoformat(tags["com.apple.quicktime.creationdate"]))
    with suppress(*TAG_FAILURES):
        location = tags.get("com.apple.quicktime.location.iso6709") or tags["location"]
        capture = capture.at(_iso_position(location), "video")
    return _with_xmp(capture, tags.get("xmp"))


def _with_xmp(capture: Capture, packet: bytes | str | None) -> Capture:
    """Fill the gaps from the XMP inside a file."""
    if not packet or (capture.taken and capture.position):
        return capture
    xmp = Xmp(packet)
    capture = replace(capture, taken=capture.taken or xmp.taken)
    return capture if capture.position else capture.at(xmp.position, "xmp")


def _exif_time(tags: Tags) -> datetime | None:
    with suppress(*TAG_FAILURES):
        names = ExifTags.Base
        taken = datetime.strptime(tags[names.DateTimeOriginal][:19], "%Y:%m:%d %H:%M:%S")
        with suppress(*TAG_FAILURES):
            taken += timedelta(seconds=float("0." + tags[names.SubsecTimeOriginal].strip("\0 ")))
        with suppress(*TAG_FAILURES):
            return taken.replace(tzinfo=datetime.strptime(tags[names.OffsetTimeOriginal][:6], "%z").tzinfo)
        return taken
    return None


def _exif_position(gps: Tags) -> Position | None:
    with suppress(*TAG_FAILURES):
        tags = ExifTags.GPS
        north = {"N": 1, "S": -1}[gps[tags.GPSLatitudeRef][0].upper()]
        east = {"E": 1, "W": -1}[gps[tags.GPSLongitudeRef][0].upper()]
        position = Position.of_fix(
            north * sexagesimal(gps[tags.GPSLatitude]), east * sexagesimal(gps[tags.GPSLongitude])
        )
        return unless_estimated(position, str(gps.get(tags.GPSProcessingMethod)))
    return None


def _iso_position(text: str) -> Position | None:
    """ISO 6709, as in -33.45-070.66+520/. Each two digits past those of the degrees are a smaller unit."""
    angles = []
    for (sign, whole, fraction), width in zip(re.findall(r"([+-])(\d+)(\.\d*)?", text), (2, 3), strict=False):
        parts = [whole[:width], *re.findall("..?", whole[width:])]
        parts[-1] += fraction
        angles.append(sexagesimal(list(map(float, parts))) * (-1 if sign == "-" else 1))
    return Position.of_fix(*angles)
