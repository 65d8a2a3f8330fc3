"""The position and time in XMP, whether a file holds it or has it as a sidecar."""

import math
import re
from contextlib import suppress
from datetime import datetime
from xml.etree import ElementTree

from sceneparts.images.coordinates import degrees
from sceneparts.images.positions import Position

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_PHOTOSHOP = "{http://ns.adobe.com/photoshop/1.0/}"
_ROUNDING_DEGREES = 2e-5
_MARK = "sceneparts estimate"
_ESTIMATE = """<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <rdf:Description rdf:about="" xmlns:exif="http://ns.adobe.com/exif/1.0/">
   <exif:GPSVersionID>2.3.0.0</exif:GPSVersionID>
   <exif:GPSLatitude>{}</exif:GPSLatitude>
   <exif:GPSLongitude>{}</exif:GPSLongitude>
   <exif:GPSHPositioningError>{}/10</exif:GPSHPositioningError>
   <exif:GPSProcessingMethod>{}</exif:GPSProcessingMethod>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
<?xpacket end="w"?>
"""


class Xmp:
    """Damaged XMP counts as empty."""

    def __init__(self, packet: bytes | str) -> None:
        self._values: dict[str, str] = {}
        with suppress(ElementTree.ParseError, ValueError, LookupError):
            packet = packet.encode() if isinstance(packet, str) else packet
            root = ElementTree.fromstring(packet.strip(b"\0 \t\r\n"))
            # Only the top level describes the photo. Deeper down are its subject and its ingredients.
            for about in next(root.iter(f"{_RDF}RDF"), root).iterfind(f"{_RDF}Description"):
                self._values |= about.attrib | {child.tag: (child.text or "").strip() for child in about}

    @property
    def position(self) -> Position | None:
        with suppress(ValueError, KeyError):
            position = Position.of_fix(self._degrees("Latitude"), self._degrees("Longitude"))
            return unless_estimated(position, self._values.get(f"{_EXIF}GPSProcessingMethod", ""))
        return None

    @property
    def taken(self) -> datetime | None:
        for name in (f"{_EXIF}DateTimeOriginal", f"{_PHOTOSHOP}DateCreated"):
            with suppress(ValueError, KeyError):
                return datetime.fromisoformat(self._values[name])
        return None

    @property
    def suffix(self) -> str | None:
        """Which of several files of one name a sidecar is for, if it says."""
        extension = self._values.get(f"{_PHOTOSHOP}SidecarForExtension")
        return f".{extension.lower()}" if extension else None

    def _degrees(self, axis: str) -> float:
        """XMP parts degrees, minutes and seconds with commas: 33,27.5S."""
        name = f"{_EXIF}GPS{axis}"
        return degrees(self._values[name].replace(",", " "), axis.lower(), self._values.get(f"{name}Ref", ""))


def unless_estimated(position: Position | None, method: str) -> Position | None:
    """Our own estimate is no evidence, wherever it has been copied. Once someone has moved it, it is."""
    mark = re.search(rf"{_MARK} (-?\d+\.\d+) (-?\d+\.\d+)", method)
    if position and mark and math.dist(position.xy, [float(mark[1]), float(mark[2])]) < _ROUNDING_DEGREES:
        return None
    return position


def estimate_packet(position: Position, radius: float) -> str:
    """A whole sidecar for a position in degrees that may be `radius` metres off."""

    def angle(value: float, sides: str) -> str:
        whole, minutes = divmod(round(abs(value) * 60, 6), 60)
        return f"{whole:.0f},{minutes:.6f}{sides[value < 0]}"

    longitude, latitude = position.xy
    mark = f"{_MARK} {longitude:.7f} {latitude:.7f}"
    return _ESTIMATE.format(angle(latitude, "NS"), angle(longitude, "EW"), round(10 * radius), mark)
