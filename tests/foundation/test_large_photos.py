"""Huge photos, in a process of their own whose memory and time are capped."""

import io
import json
import struct
import subprocess
import sys
import time
import zlib

import numpy as np
import pytest
from PIL import Image

from sceneparts.images import as_photo, decode, try_photo
from sceneparts.images.budget import PixelBudget
from sceneparts.images.capture import read_capture
from sceneparts.images.pixels import upright_rgb
from sceneparts.runtime.execution import Run

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")

CAPPED = """
import json, resource, sys, time
from pathlib import Path
from sceneparts.images import as_photo, decode, try_photo
from sceneparts.images.capture import read_capture
import cv2

cv2.setNumThreads(1)  # As in any run. Threads would reserve memory that they never touch.
megabytes, *paths = sys.argv[1:]
cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + int(megabytes) * 10**6
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
for path in paths:
    start = time.process_time()
    read_capture(Path(path))
    found = try_photo(lambda photo: decode(photo, 200_000), as_photo(path))
    said = str(found) if isinstance(found, Exception) else [found.original_size, found.rgb[0, 0].tolist()]
    print(json.dumps([said, time.process_time() - start]))
"""


def decoded_within(megabytes, *paths):
    """Each photo's error, or its size and first pixel, with the seconds taken."""
    command = [sys.executable, "-c", CAPPED, str(megabytes), *paths]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    return [json.loads(line) for line in result.stdout.splitlines()]


def small(form, **options):
    Image.new("RGB", (19, 17)).save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png(width, height, rgba_rows):
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rgba_rows) + chunk(b"IEND", b"")


def claiming(side):
    """Small files whose headers declare `side` by `side` pixels."""

    def resized(data, pattern, old=(19, 17)):
        assert struct.pack(pattern, *old) in data
        return data.replace(struct.pack(pattern, *old), struct.pack(pattern, side, side))

    tiff = small("TIFF")
    for tag, old in ((256, 19), (257, 17)):
        tiff = tiff.replace(struct.pack("<HHII", tag, 4, 1, old), struct.pack("<HHII", tag, 4, 1, side))
    return {
        "jpg": resized(small("JPEG"), ">HH", (17, 19)),
        "png": png(side, side, zlib.compress(bytes(99))),
        "gif": resized(small("GIF"), "<HH"),
        "animated.gif": resized(small("GIF", disposal=2), "<HH"),
        "frame.gif": b"\x13\0\x11\0".join([small("GIF")[:6], resized(small("GIF", disposal=2)[10:], "<HH")]),
        "bmp": resized(small("BMP"), "<ii"),
        "tif": tiff,
        "ppm": f"P6 {side} {side} 255 abc".encode(),
    }


@pytest.mark.parametrize("side", [16_000, 60_000])
def test_too_many_pixels_are_refused_at_once(tmp_path, side):
    paths = []
    for suffix, data in claiming(side).items():
        paths.append(tmp_path / f"huge.{suffix}")
        paths[-1].write_bytes(data)
    for path, (message, seconds) in zip(paths, decoded_within(50, *paths), strict=True):
        assert path.name in message
        assert "250 megapixels" in message
        assert seconds < 1


def test_a_jpeg_panorama_is_never_held_whole(tmp_path):
    Image.new("RGB", (44_000, 5_000), (200, 90, 30)).save(tmp_path / "panorama.jpg")
    (((size, pixel), _),) = decoded_within(100, tmp_path / "panorama.jpg")
    assert size == [44_000, 5_000]
    np.testing.assert_allclose(pixel, [200, 90, 30], atol=3)


def test_a_transparent_panorama_is_held_only_once(tmp_path):
    row, stream = b"\0" + bytes([200, 90, 30, 0]) * 44_000, zlib.compressobj(1)
    data = b"".join(stream.compress(row) for _ in range(5_000)) + stream.flush()
    (tmp_path / "panorama.png").write_bytes(png(44_000, 5_000, data))
    ((found, _),) = decoded_within(1100, tmp_path / "panorama.png")
    assert found == [[44_000, 5_000], [255, 255, 255]]


@pytest.mark.parametrize("place", [b"IDAT", b"IEND"], ids=["before the pixels", "after them"])
def test_a_pngs_tags_are_read_without_decoding_it(tmp_path, place):
    exif = Image.Exif()
    exif.get_ifd(0x8769)[0x9003] = "2021:05:06 07:08:09"
    xmp = b'<RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:e="http://ns.adobe.com/exif/1.0/">'
    xmp += b'<Description e:GPSLatitude="1,30N" e:GPSLongitude="2,0E"/></RDF>'
    tags = chunk(b"eXIf", exif.tobytes()[6:]) + chunk(b"iTXt", b"XML:com.adobe.xmp" + bytes(5) + xmp)
    data = png(19, 17, b"these pixels do not decode")
    start = data.index(place) - 4
    (tmp_path / "a.png").write_bytes(data[:start] + tags + data[start:])
    capture = read_capture(tmp_path / "a.png")
    assert (str(capture.taken), capture.position.xy) == ("2021-05-06 07:08:09", (2, 1.5))


def test_large_photos_take_turns_to_be_decoded_and_a_damaged_one_gives_its_turn_back(tmp_path, monkeypatch):
    def most_at_once(pixels_allowed):
        def slowly(*arguments):
            inside.append(None)
            counts.append(len(inside))
            time.sleep(0.05)
            inside.pop()
            return upright_rgb(*arguments)

        inside, counts, module = [], [], sys.modules["sceneparts.images.decode"]
        monkeypatch.setattr(module, "decoding_budget", PixelBudget(pixels_allowed, ordinary=0))
        monkeypatch.setattr(module, "upright_rgb", slowly)
        photos = map(as_photo, [tmp_path / "bad.png", *[tmp_path / "good.png"] * 6])
        Run(6).map(lambda photo: try_photo(lambda it: decode(it, 100), photo), photos)
        assert len(counts) == 6
        return max(counts)

    (tmp_path / "good.png").write_bytes(small("PNG"))
    (tmp_path / "bad.png").write_bytes(png(19, 17, b"damaged"))
    assert [most_at_once(pixels) for pixels in (100, 2 * 19 * 17)] == [1, 2]


ON_FOUR_THREADS = """
import re, sys
from pathlib import Path
from sceneparts.images import as_photo, budget, decode
from sceneparts.runtime.execution import Run

budget.decoding_budget.__init__(total=50_000_000, ordinary=0)
peak = lambda: int(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]) // 1000
before = peak()
Run(4).map(lambda path: decode(as_photo(path), 200_000), [sys.argv[1]] * 4)
print(peak() - before)
"""


def test_four_jobs_do_not_hold_four_panoramas(tmp_path):
    Image.new("RGB", (20_000, 2_000)).save(path := tmp_path / "160-megabytes.png", compress_level=1)
    assert 150 < int(subprocess.check_output([sys.executable, "-c", ON_FOUR_THREADS, path])) < 400
