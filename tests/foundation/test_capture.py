"""Positions and times from sidecars, XMP, RAW files and videos."""

import io
import json
import struct
from datetime import UTC, datetime

import pytest
from made_media import save_clip
from PIL import ExifTags, Image

from sceneparts.images.capture import read_capture
from sceneparts.images.sidecars import sidecar_state

SANTIAGO = pytest.approx((-70.66, -33.45))
GPS = 'exif:GPSLatitude="33,27.0S" exif:GPSLongitude="70,39,36W"'
LONG = "A_very_long_name_from_a_messaging_app_2021-03-04"


def xmp(attributes=GPS, children=""):
    return (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description '
        'xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/" '
        f'xmlns:own="urn:sceneparts" {attributes}>{children}</rdf:Description></rdf:RDF></x:xmpmeta>'
        '<?xpacket end="w"?>'
    ).encode()


def takeout(title, latitude=-33.45, longitude=-70.66):
    place = {"latitude": latitude, "longitude": longitude}
    return json.dumps({"title": title, "photoTakenTime": {"timestamp": "86400"}, "geoData": place}).encode()


def camera_exif():
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "N", 2: (1, 30, 0), 3: "E", 4: (2, 0, 0)}
    exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: "2020:01:02 03:04:05"}
    return exif


def photo(path, form="JPEG", **options):
    Image.new("RGB", (16, 16)).save(path, form, **options)
    return path


def placed(folder, names, sidecars):
    """Which of these photos get a position from the sidecars."""
    for name, data in sidecars.items():
        (folder / name).write_bytes(data)
    return [path.name for path in [photo(folder / name) for name in names] if read_capture(path).position]


@pytest.mark.parametrize("name", ["IMG.xmp", "IMG.XMP", "IMG.jpg.xmp"])
@pytest.mark.parametrize(
    "packet",
    [
        xmp(),
        xmp("", "<exif:GPSLatitude>-33.45</exif:GPSLatitude><exif:GPSLongitude>70,39.6W</exif:GPSLongitude>"),
    ],
    ids=["attributes", "elements"],
)
def test_an_xmp_sidecar_corrects_the_camera(tmp_path, name, packet):
    (tmp_path / name).write_bytes(packet)
    capture = read_capture(photo(tmp_path / "IMG.jpg", exif=camera_exif()))
    assert (capture.position.xy, capture.origin, capture.taken.year) == (SANTIAGO, "sidecar", 2020)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("IMG.xmp", xmp("", f"<photoshop:Shown><rdf:Description {GPS}/></photoshop:Shown>")),
        ("IMG.xmp", xmp()[:-40]),
        ("IMG.xmp", xmp(GPS.replace("33,", "93,"))),
        ("IMG.jpg.json", takeout("IMG.jpg", 0.0, 0.0)),
        ("IMG.jpg.json", takeout("IMG.jpg", "north", None)),
        ("IMG.jpg.json", b"[1]"),
        ("IMG.json", b'{"shapes": []}'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_estimates_and_unusable_sidecars_leave_the_cameras_own(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    capture = read_capture(photo(tmp_path / "IMG.jpg", exif=camera_exif()))
    assert (capture.position.xy, capture.origin, capture.taken.year) == ((2, 1.5), "exif", 2020)


@pytest.mark.parametrize("form", ["JPEG", "WEBP", "AVIF", "HEIF"])
def test_xmp_inside_a_photo_fills_what_exif_lacks(tmp_path, form):
    packet = xmp(f'{GPS} exif:DateTimeOriginal="2019-05-06T07:08:09Z"')
    capture = read_capture(photo(tmp_path / "a", form, xmp=packet))
    assert (capture.position.xy, capture.origin, capture.taken.year) == (SANTIAGO, "xmp", 2019)
    assert (
        read_capture(photo(tmp_path / "b", form, xmp=packet, exif=camera_exif().tobytes())).origin == "exif"
    )


@pytest.mark.parametrize(
    ("names", "sidecar", "attributes", "owners"),
    [
        (["IMG.jpg", "IMG.png"], "IMG.xmp", "", []),
        (["IMG.jpg", "IMG.MP4"], "IMG.xmp", "", []),
        (["IMG.jpg", "IMG.png"], "IMG.xmp", 'photoshop:SidecarForExtension="PNG"', ["IMG.png"]),
        (["IMG.JPG", "IMG.NEF", "IMG.tif"], "IMG.xmp", "", ["IMG.JPG", "IMG.NEF"]),
        (["IMG.jpg", "IMG.png", "IMG.jpg.png"], "IMG.jpg.xmp", "", ["IMG.jpg"]),
    ],
)
def test_an_xmp_sidecar_is_for_one_shot(tmp_path, names, sidecar, attributes, owners):
    assert placed(tmp_path, names, {sidecar: xmp(f"{GPS} {attributes}")}) == owners


def test_a_live_photos_clip_does_not_dispute_its_sidecar(tmp_path):
    save_clip(tmp_path / "IMG.MOV", range(25), "mpeg4")
    assert placed(tmp_path, ["IMG.jpg"], {"IMG.xmp": xmp()}) == ["IMG.jpg"]


@pytest.mark.parametrize(
    ("sidecar", "title", "owners", "others"),
    [
        ("IMG.jpg.json", "IMG.jpg", ["IMG.jpg", "IMG-edited.jpg"], ["IMG(1).jpg", "IMG.png"]),
        ("IMG.jpg.supplemental-metadata.json", "IMG.jpg", ["IMG.jpg"], ["IMG(1).jpg"]),
        ("IMG.jpg(1).json", "IMG.jpg", ["IMG(1).jpg", "IMG-edited(1).jpg"], ["IMG.jpg", "IMG(2).jpg"]),
        ("IMG.jpg.supplemental-metadata(1).json", "IMG.jpg", ["IMG(1).jpg"], ["IMG.jpg"]),
        ("IMG(1).jpg.json", "IMG(1).jpg", ["IMG(1).jpg"], ["IMG.jpg"]),
        ("Jo_s.json", "Jo's.jpg", ["Jo_s.jpg"], ["Jo_s.png"]),
        ("PXL_20230405_123456789.jpg.supplemental-metada.json", "", ["PXL_20230405_123456789.jpg"], []),
        (
            f"{LONG[:46]}.json",
            f"{LONG}.jpg",
            [f"{LONG[:47]}.jpg"],
            [f"{LONG[:47]}(1).jpg", f"{LONG[:46]}9.jpg"],
        ),
        (f"{LONG[:46]}(1).json", f"{LONG}.jpg", [f"{LONG[:47]}(1).jpg"], [f"{LONG[:47]}.jpg"]),
    ],
)
def test_takeouts_names_each_lead_to_one_photo(tmp_path, sidecar, title, owners, others):
    assert placed(tmp_path, owners + others, {sidecar: takeout(title)}) == owners
    capture = read_capture(tmp_path / owners[0])
    assert (capture.position.xy, capture.origin) == (SANTIAGO, "sidecar")
    assert capture.taken == datetime(1970, 1, 2, tzinfo=UTC)


def test_the_state_follows_a_sidecar_and_nothing_else(tmp_path):
    path, sidecar = photo(tmp_path / "IMG.jpg"), tmp_path / "IMG.jpg.json"
    (tmp_path / "IMG2.xmp").touch()
    states = [sidecar_state(path)]
    for change in (sidecar.touch, lambda: sidecar.write_text("{}"), (tmp_path / "IMG.xmp").touch):
        change()
        states.append(sidecar_state(path))
    assert (states[0], len(set(states)), sidecar_state(path)) == ("", 4, states[-1])


@pytest.mark.parametrize(
    ("name", "tag", "value", "options"),
    [
        ("a.mp4", "location", "-33.4500-070.6600/", {}),
        ("a.mov", "location", "-3327-07039.6+520.1/", {}),
        (
            "a.mov",
            "com.apple.quicktime.location.ISO6709",
            "-33.45-70.66+520/",
            {"movflags": "use_metadata_tags"},
        ),
        ("a.mkv", "LOCATION", "-332700-0703936/", {}),
    ],
)
def test_a_videos_location_tag(tmp_path, name, tag, value, options):
    capture = read_capture(save_clip(tmp_path / name, [0], "mpeg4", tags={tag: value}, **options))
    assert (capture.position.xy, capture.origin) == (pytest.approx((-70.66, -33.45), abs=1e-4), "video")


def box(kind, content):
    return struct.pack(">I4s", 8 + len(content), kind) + content


def raw_headers():
    """Each maker's wrapping of the same EXIF."""
    tiff, jpeg, parts = camera_exif().tobytes()[6:], photo(io.BytesIO(), exif=camera_exif()).getvalue(), b""
    for kind, directory in ((b"CMT2", ExifTags.IFD.Exif), (b"CMT4", ExifTags.IFD.GPSInfo)):
        (flat := Image.Exif()).update(camera_exif()[directory])
        parts += box(kind, flat.tobytes()[6:])
    return {
        "nef": tiff,
        "orf": b"MMOR" + tiff[4:],
        "raf": b"FUJIFILM".ljust(84) + struct.pack(">II", 92, len(jpeg)) + jpeg,
        "cr3": box(b"ftyp", b"crx ") + box(b"moov", box(b"uuid", bytes(16) + parts)),
    }


@pytest.mark.parametrize("suffix", ["nef", "orf", "raf", "cr3"])
def test_raw_files_give_their_exif(tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_bytes(raw_headers()[suffix])
    capture = read_capture(path)
    assert (capture.position.xy, capture.taken) == ((2, 1.5), datetime(2020, 1, 2, 3, 4, 5))
