"""Deep and RAW photos, twins, and files that are something else."""

import io
import struct
import sys
import warnings

import cv2
import numpy as np
import pytest
import tifffile
from made_media import save_clip, save_dng
from PIL import Image

from sceneparts.demo.scenes import draw_scenes
from sceneparts.errors import UnreadablePhotoError
from sceneparts.images import Photo, as_photo, decode, find_files
from sceneparts.images.capture import read_capture
from sceneparts.images.decode import count_pixels
from sceneparts.images.labelled import labelled_photos
from sceneparts.images.video import frames
from sceneparts.storage.packing import pack

RGB = draw_scenes(1, 0)[0].image.copy()
RGB[:16, :32] = np.repeat([1, 255], 16)[:, None]  # So that its range is full.
GREY = RGB[..., 1]
SENSORS = {
    "10 bits": (4, 0),
    "12 bits": (16, 0),
    "14 bits": (64, 0),
    "thermal": (3, 29_000),
    "band": (1, 7900),
}


def pixels(image):
    return decode(as_photo(image), 10**6).rgb.astype(int)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"\0")


@pytest.mark.parametrize("sensor", SENSORS)
@pytest.mark.parametrize("clean", [GREY, RGB], ids=["grey", "colour"])
def test_sensor_data_in_sixteen_bits_keeps_its_contrast(tmp_path, sensor, clean):
    gain, offset = SENSORS[sensor]
    deep = clean.astype(np.uint16) * gain + offset
    deep[20, 20], deep[21, 21] = 65535, 0
    found = pixels(deep)
    assert np.quantile(abs(found - np.atleast_3d(clean)), 0.999) <= 1
    for suffix in ("png", "tif", "pnm"):
        cv2.imwrite(path := tmp_path / f"photo.{suffix}", deep[..., ::-1] if deep.ndim == 3 else deep)
        np.testing.assert_array_equal(pixels(path), found)


def test_full_range_sixteen_bits_keep_their_top_byte(tmp_path):
    noise = np.random.default_rng(0).integers(256, size=RGB.shape, dtype=np.uint16)
    for deep in (RGB * np.uint16(256) + noise, RGB // 2 * np.uint16(256) + noise, RGB // 8 * np.uint16(257)):
        cv2.imwrite(tmp_path / "photo.png", deep[..., ::-1])
        for source in (deep, tmp_path / "photo.png"):
            np.testing.assert_array_equal(pixels(source), deep >> 8)


def test_signed_temperatures_are_stretched(tmp_path):
    tifffile.imwrite(tmp_path / "frost.tif", GREY.astype(np.int16) * 5 - 600)
    assert abs(pixels(tmp_path / "frost.tif")[..., 0] - GREY).max() <= 1


@pytest.mark.parametrize("alpha", [1023, 65535])
def test_an_alpha_channel_does_not_hide_ten_bits(tmp_path, alpha):
    deep = np.dstack([RGB[..., ::-1] * np.uint16(4), np.full(GREY.shape, alpha, np.uint16)])
    cv2.imwrite(tmp_path / "photo.png", deep)
    np.testing.assert_array_equal(pixels(tmp_path / "photo.png"), RGB)


@pytest.mark.parametrize("tag", [3, 6])
@pytest.mark.parametrize("kind", ["XMP", "ten bits"])
def test_a_turned_tiff_is_upright_and_has_its_upright_size(tmp_path, tag, kind):
    stored, xmp = np.rot90(RGB, {3: 2, 6: 1}[tag]), f'<x tiff:Orientation="{tag}"/>'.encode()
    if kind == "XMP":
        tifffile.imwrite(tmp_path / "photo.tif", stored, extratags=[(700, "B", len(xmp), xmp)])
    else:
        tifffile.imwrite(tmp_path / "photo.tif", stored * np.uint16(4), extratags=[(274, "H", 1, tag)])
    picture = decode(as_photo(tmp_path / "photo.tif"), 10**6)
    assert picture.original_size == (320, 240)
    np.testing.assert_array_equal(picture.rgb, RGB)


def test_ten_bits_in_separate_planes_are_refused_rather_than_scrambled(tmp_path):
    planes = RGB.transpose(2, 0, 1) * np.uint16(4)
    tifffile.imwrite(
        tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", compression="zlib"
    )
    with pytest.raises(UnreadablePhotoError, match="save it as PNG"):
        pixels(tmp_path / "a.tif")


@pytest.mark.parametrize("name", ["photo.DNG", "upload"])
@pytest.mark.parametrize(("tag", "turns"), [(1, 0), (6, 1)])
def test_raw_is_developed_and_never_read_from_its_preview(tmp_path, name, tag, turns):
    pytest.importorskip("rawpy")
    photo = as_photo(save_dng(np.rot90(RGB, turns), tmp_path / name, tag))
    picture = decode(photo, 10**6)
    assert (picture.original_size, count_pixels(photo)) == ((320, 240), 320 * 240)
    assert np.corrcoef(picture.rgb.ravel(), RGB.ravel())[0, 1] > 0.9
    photo.source.write_bytes(photo.source.read_bytes()[:-50_000])
    with pytest.raises(UnreadablePhotoError, match="damaged"):
        decode(photo, 100)


def test_a_large_raw_file_is_halved_but_keeps_its_size(tmp_path):
    pytest.importorskip("rawpy")
    picture = decode(as_photo(save_dng(cv2.resize(RGB, (1280, 960)), tmp_path / "a.dng")), 320 * 240)
    assert (picture.original_size, picture.rgb.shape) == ((1280, 960), RGB.shape)


def test_raw_without_the_extra_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "rawpy", None)
    with pytest.raises(UnreadablePhotoError, match="install the raw extra"):
        pixels(save_dng(RGB, tmp_path / "a.dng"))
    touch(tmp_path, "b.NEF", "c.cr3", "c.jpg")
    found = find_files([tmp_path])
    assert found.files == [tmp_path / "c.jpg"]
    assert found.unread == [
        f"Passed over 2 RAW files ({tmp_path / 'a.dng'}, {tmp_path / 'b.NEF'}); install the raw extra."
    ]


def test_a_shot_is_its_still_unless_a_twin_is_named(tmp_path):
    pytest.importorskip("rawpy")
    touch(tmp_path, "live.HEIC", "long.jpg", "both.JPG", "both.CR2", "alone.nef", "other/live.dng")
    for name, count in (("live.MOV", 75), ("long.mp4", 200), ("short.mov", 25)):
        save_clip(tmp_path / name, range(count), "mpeg4")
    found = find_files([tmp_path], videos=True)
    assert {twin.name: still.name for twin, still in found.twins.items()} == {
        "live.MOV": "live.HEIC",
        "both.CR2": "both.JPG",
    }
    kept = ["alone.nef", "both.JPG", "live.HEIC", "long.jpg", "long.mp4", "other/live.dng", "short.mov"]
    assert (found.files, found.unread) == ([tmp_path / name for name in kept], [])
    found = find_files([tmp_path, tmp_path / "live.MOV", tmp_path / "other/../both.CR2"], videos=True)
    assert (found.twins, tmp_path / "live.MOV" in found.files) == ({}, True)


def test_what_is_not_read_is_counted_by_kind_and_typescript_is_no_video(tmp_path):
    touch(tmp_path, "a/1.jpg", "a/2.jxl", "b/3.JXL", "b/4.flv", "b/5.ts", "b/6.png", "b/6.xmp", "b/notes.txt")
    for name, text in (("code.ts", "Go: let x = 1\n"), ("module.mts", "export {}"), ("empty.ts", "")):
        (tmp_path / "a" / name).write_text(text)
    found = find_files([tmp_path], videos=True)
    assert [path.name for path in found.files] == ["1.jpg", "5.ts", "6.png"]
    said = []
    assert labelled_photos(tmp_path, None, said.append)[1] == ["a", "b"]
    counts = ["Passed over 2 JPEG XL files", "Passed over 1 Flash video file", "Passed over 1 video file"]
    assert ([message.partition(" (")[0] for message in said], found.unread) == (counts, said[:2])


def test_a_list_may_name_a_raw_twin(tmp_path):
    touch(tmp_path, "a/1.jpg", "a/1.dng", "a/2.jxl")
    (tmp_path / "list.txt").write_text("a/1.dng")
    (photo,), _ = labelled_photos(tmp_path, tmp_path / "list.txt", pytest.fail)
    assert photo.source.name == "1.dng"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        *((name, "it is a video, not a photo") for name in ("a.mp4", "a.mkv", "a.avi", "a.ts", "a.mts")),
        (pack({}, {}), "it is a model, not a photo"),
        (b"file,east,north\na,1,2\n", "it is a table or other text, not a photo"),
        (b"\xff\x0a\0\0", "JPEG XL files are not read; convert"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_sound_file_of_another_kind_is_called_what_it_is(tmp_path, content, reason):
    data = content if isinstance(content, bytes) else save_clip(tmp_path / content, range(3)).read_bytes()
    (tmp_path / "upload").write_bytes(data)
    for read in (count_pixels, pixels):
        with pytest.raises(UnreadablePhotoError, match=f"Cannot read sent: {reason}"):
            read(Photo(tmp_path / "upload", "sent"))


def test_a_photo_under_a_videos_name_is_called_a_photo(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "a.mp4", "JPEG")
    with pytest.raises(UnreadablePhotoError, match="it is a photo, not a video"):
        next(frames(tmp_path / "a.mp4", 1))


def test_a_damaged_avif_gives_only_our_error(tmp_path):
    Image.fromarray(RGB[:32, :32]).save(whole := io.BytesIO(), "AVIF", speed=10)
    data, refused = whole.getvalue(), 0
    for place in range(12, 330, 3):
        (path := tmp_path / "a.avif").write_bytes(data[:place] + b"\xff" + data[place + 1 :])
        assert read_capture(path).position is None
        try:
            pixels(path)
        except UnreadablePhotoError:
            refused += 1
    assert refused > 20


def test_pillow_warns_of_no_nameless_photo(tmp_path):
    exif = b"Exif\0\0II*\0" + struct.pack("<IHHHIII", 8, 2, 0x8825, 4, 1, 9999, 0)
    Image.fromarray(RGB).save(path := tmp_path / "a.jpg", exif=exif)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        read_capture(path), pixels(path)
        assert not caught
        with Image.open(path) as image:
            image.getexif()
        assert caught
