"""When and where a file says that it was taken."""

from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

from PIL import ExifTags, Image

from sceneparts.images.decode import open_image
from sceneparts.images.pixels import DECODER_FAILURES
from sceneparts.images.positions import Position, position_in_name
from sceneparts.images.video import is_video, video_tags

_FAILURES = (*DECODER_FAILURES, LookupError, ArithmeticError, AttributeError)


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
    """A position in the file's name outranks that in its content. What is damaged counts as absent."""
    capture = Capture()
    with suppress(*_FAILURES):
        if is_video(path):
            capture = Capture(datetime.fromisoformat(video_tags(path)["creation_time"]))
        else:
            with open_image(path) as image:
                exif = image.getexif()
                capture = Capture(_exif_time(exif)).at(_exif_position(exif), "exif")
    return capture.at(position_in_name(path.name), "name")


def _exif_time(exif: Image.Exif) -> datetime | None:
    with suppress(*_FAILURES):
        tags, names = exif.get_ifd(ExifTags.IFD.Exif), ExifTags.Base
        taken = datetime.strptime(tags[names.DateTimeOriginal][:19], "%Y:%m:%d %H:%M:%S")
        with suppress(*_FAILURES):
            taken += timedelta(seconds=float("0." + tags[names.SubsecTimeOriginal].strip("\0 ")))
        with suppress(*_FAILURES):
            return taken.replace(tzinfo=datetime.strptime(tags[names.OffsetTimeOriginal][:6], "%z").tzinfo)
        return taken
    return None


def _exif_position(exif: Image.Exif) -> Position | None:
    """Cameras write 0, 0 when they have no fix."""
    with suppress(*_FAILURES):
        gps, tags = exif.get_ifd(ExifTags.IFD.GPSInfo), ExifTags.GPS
        latitude = _degrees(gps[tags.GPSLatitude]) * {"N": 1, "S": -1}[gps[tags.GPSLatitudeRef][0].upper()]
        longitude = _degrees(gps[tags.GPSLongitude]) * {"E": 1, "W": -1}[gps[tags.GPSLongitudeRef][0].upper()]
        return Position(latitude=latitude, longitude=longitude) if latitude or longitude else None
    return None


def _degrees(parts: tuple[float, ...]) -> float:
    return sum(float(part) / 60**place for place, part in enumerate(parts))
