"""Photos and folders as people really have them."""

import io
import os
import pickle
import struct
import zlib

import numpy as np
import pytest
from damaged import closed, cut_off
from PIL import Image, ImageCms

from sceneparts.demo.scenes import draw_scenes
from sceneparts.errors import InputError, UnreadablePhotoError
from sceneparts.images import as_photo, as_photos, class_folders, decode, find_photos
from sceneparts.images.labelled import labelled_photos
from sceneparts.images.pixels import upright_rgb

RGB = draw_scenes(1, 0)[0].image
GREY = np.asarray(Image.fromarray(RGB).convert("L"))


def pixels(image, area=10**6):
    return decode(as_photo(image), area).rgb.astype(int)


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM", "MPO"])
def test_every_format_is_read_by_content(tmp_path, form):
    Image.fromarray(RGB).save(tmp_path / "photo.JPG", form)
    assert abs(pixels(tmp_path / "photo.JPG") - RGB).mean() < 4


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("tag", range(1, 9))
def test_all_orientations_come_out_upright(tmp_path, form, tag):
    stored = RGB.swapaxes(0, 1) if tag > 4 else RGB
    flips = {2: (1,), 3: (0, 1), 4: (0,), 6: (0,), 7: (0, 1), 8: (1,)}.get(tag, ())
    exif = Image.Exif()
    exif[0x0112] = tag
    path = tmp_path / "photo"
    Image.fromarray(np.flip(stored, flips)).save(path, form, exif=exif.tobytes())
    with Image.open(path) as opened:
        for source in (path, opened):
            assert abs(pixels(source) - RGB).mean() < 4
    assert decode(as_photo(path), 5000).original_size == (320, 240)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("exif", [b"Exif\0\0", b"Exif\0\0garbage!", b"Exif\0\0II*\0\xff\xff\xff\x7f"])
@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
def test_damaged_exif_is_ignored(tmp_path, exif, form):
    Image.fromarray(RGB).save(tmp_path / "photo", form, exif=exif)
    assert abs(pixels(tmp_path / "photo") - RGB).mean() < 4


@pytest.mark.parametrize("mode", ["CMYK", "LAB", "P", "RGBA"])
def test_colour_modes_agree(tmp_path, mode):
    Image.fromarray(RGB).convert(mode, palette=Image.Palette.ADAPTIVE).save(tmp_path / "photo.tif")
    assert abs(pixels(tmp_path / "photo.tif") - RGB).mean() < 2


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bits_are_not_clipped(tmp_path, suffix):
    Image.fromarray(GREY.astype(np.uint16) * 257).save(tmp_path / f"photo.{suffix}")
    np.testing.assert_array_equal(pixels(tmp_path / f"photo.{suffix}")[..., 0], GREY)


@pytest.mark.parametrize("form", ["PNG", "JPEG", "TIFF", "WEBP"])
def test_a_large_colour_profile_is_no_obstacle(tmp_path, form):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes() + bytes(3_000_000)
    Image.fromarray(RGB).save(tmp_path / "photo", form, icc_profile=profile)
    Image.fromarray(RGB).save(tmp_path / "clean", form)
    np.testing.assert_array_equal(pixels(tmp_path / "photo"), pixels(tmp_path / "clean"))


def test_transparent_pixels_are_white(tmp_path):
    assert (pixels(np.dstack([RGB, np.zeros_like(GREY)])) == 255).all()
    for mode in ("P", "L"):
        Image.new(mode, (9, 9), 0).save(tmp_path / "keyed.png", transparency=0)
        assert (pixels(tmp_path / "keyed.png") == 255).all()


def test_paths_images_and_arrays_agree(tmp_path):
    Image.fromarray(RGB).save(tmp_path / "photo.png")
    opaque = np.dstack([RGB, np.full_like(GREY, 255)])
    arrays = [RGB / 255, RGB.astype(np.uint16) * 257, opaque, np.asfortranarray(RGB), RGB[::-1].copy()[::-1]]
    for image in [tmp_path / "photo.png", Image.fromarray(RGB), *arrays]:
        np.testing.assert_array_equal(pixels(image, 9000), pixels(RGB, 9000))


@pytest.mark.parametrize("clean", [GREY, RGB, np.dstack([RGB, GREY])], ids=["grey", "RGB", "RGBA"])
@pytest.mark.parametrize("dtype", ["u1", "<u2", ">u2", "f2", "f4", "f8"])
def test_every_array_type_agrees_whatever_its_strides(clean, dtype):
    array = (clean * {"u1": 1, "u2": 257.0}.get(dtype[-2:], 1 / 255)).astype(dtype)
    for strided in (array.repeat(2, axis=1)[:, ::2], np.asfortranarray(array), array[::-1].copy()[::-1]):
        np.testing.assert_array_equal(pixels(strided), pixels(Image.fromarray(clean)))


@pytest.mark.parametrize(
    ("array", "reason"),
    [
        (RGB.astype(float), "scale them to 0..1"),
        (RGB.astype(int), "no known range"),
        (RGB.transpose(2, 0, 1), "channels last"),
        (np.full((9, 9), np.nan), "nan"),
        (np.zeros((0, 9), np.uint8), "shape"),
    ],
)
def test_an_ambiguous_array_is_refused_with_the_reason(array, reason):
    with pytest.raises(UnreadablePhotoError, match=reason):
        pixels(array)


@pytest.mark.parametrize("single", ["photo.jpg", RGB, GREY, Image.fromarray(RGB)])
def test_one_image_is_not_taken_for_a_list(single):
    with pytest.raises(InputError, match="wrap a single one"):
        as_photos(single)


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM"])
@pytest.mark.parametrize("share", [0, 0.01, 0.6])
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_cut_off_file_is_named(tmp_path, form, share):
    Image.fromarray(RGB).save(whole := io.BytesIO(), form)
    (tmp_path / "cut.jpg").write_bytes(whole.getvalue()[: int(share * whole.tell())])
    with pytest.raises(UnreadablePhotoError, match=r"cut\.jpg"):
        pixels(tmp_path / "cut.jpg")


@pytest.mark.parametrize("form", ["JPEG", "PNG", "TIFF", "BMP", "GIF", "PPM"])
@pytest.mark.parametrize("damage", [cut_off, closed])
def test_a_pil_image_without_pixels_fails_on_use_as_a_path_does(damage, form):
    _, photo = as_photos([RGB, damage(RGB, form)])
    for sent in (photo, pickle.loads(pickle.dumps(photo))):
        with pytest.raises(UnreadablePhotoError, match="image 1: its file is damaged"):
            decode(sent, 100)


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    Image.new("L", (1, 1)).save(small := io.BytesIO(), "PNG")
    header = b"IHDR" + struct.pack(">II", 20_000, 20_000) + small.getvalue()[24:29]
    data = small.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + small.getvalue()[33:]
    (tmp_path / "huge.png").write_bytes(data)
    before = Image.MAX_IMAGE_PIXELS
    with pytest.raises(UnreadablePhotoError, match="250 megapixels"):
        pixels(tmp_path / "huge.png")
    assert before == Image.MAX_IMAGE_PIXELS


@pytest.mark.parametrize("mode", ["CMYK", "LAB", "P", "1", "LA", "RGBA"])
@pytest.mark.parametrize("reduction", [1, 7])
def test_converting_in_strips_changes_no_pixel(monkeypatch, mode, reduction):
    monkeypatch.setattr("sceneparts.images.pixels._STRIP_PIXELS", 5000)
    image = Image.fromarray(RGB).convert(mode)
    np.testing.assert_array_equal(upright_rgb(image, reduction), image.convert("RGB").reduce(reduction))


def test_real_files_decode_and_copies_agree(data):
    for path in find_photos([data / "formats"]):
        assert pixels(path, 10_000).shape[2] == 3
    for pattern in ("mixed/hopper.*", "orientation/*.jpg"):
        first, *others = (pixels(path, 4000) for path in sorted((data / "formats").glob(pattern)))
        assert max(abs(other - first).mean() for other in others) < 6


def test_clutter_never_becomes_a_photo_or_a_class(tmp_path):
    wanted = ["a [1]/café 中.JPG", "a [1]/deep/x.png", os.fsdecode(b"b/\xff.jpg")]
    touch(tmp_path, *wanted, "b/._x.jpg", "b/.DS_Store", "b/Thumbs.db", "b/@eaDir/x.jpg", "notes.txt")
    touch(tmp_path, "__MACOSX/b/x.jpg", ".ipynb_checkpoints/x.jpg")
    (tmp_path / "empty").mkdir()
    warnings = []
    photos, labels = labelled_photos(tmp_path, None, warnings.append)
    assert [photo.source for photo in photos] == [tmp_path / name for name in wanted]
    assert labels == ["a [1]", "a [1]", "b"]
    assert "no photos in empty" in warnings[0]


def test_links_are_followed_but_not_in_circles(tmp_path):
    touch(tmp_path, "elsewhere/x.jpg", "set/a/y.jpg")
    for link, target in {"b": "../elsewhere", "a/up": "..", "a/dead.jpg": "gone", "a/self": "self"}.items():
        (tmp_path / "set" / link).symlink_to(target)
    folder = tmp_path / "set"
    assert class_folders(folder) == {"a": [folder / "a/y.jpg"], "b": [folder / "b/x.jpg"]}
    assert find_photos([folder]) == [folder / "a/y.jpg", folder / "b/x.jpg"]


@pytest.mark.parametrize("names", [("test", "train"), ("seg_test", "seg_train", "extra"), ("train",)])
def test_a_folder_of_splits_is_not_taken_for_classes(tmp_path, names):
    touch(tmp_path, *(f"{name}/a/x.jpg" for name in names))
    with pytest.raises(InputError, match=f"holds the splits {', '.join(names[:2])} rather"):
        class_folders(tmp_path)


def test_classes_may_sound_like_splits(tmp_path):
    touch(tmp_path, "train/x.jpg", "train_station/x.jpg", "test rig/x.jpg")
    assert len(class_folders(tmp_path)) == 3


def test_eight_bit_values_in_a_wider_type_are_not_black():
    for image in (GREY.astype(np.uint16), Image.fromarray(GREY).convert("I")):
        np.testing.assert_array_equal(pixels(image)[..., 0], GREY)


@pytest.mark.parametrize(
    "text",
    [
        "a/one two.jpg\nb/3.jpg",
        "\ufeffb\\3.jpg\r\n\r\n A\\One Two.JPG \r\n",
        'Training photos\n"a/one two.jpg",\n./b/3.jpg;\n',
    ],
)
def test_a_list_is_read_as_people_save_it(tmp_path, text):
    touch(tmp_path, "a/one two.jpg", "a/other.jpg", "b/3.jpg", "c/4.jpg")
    (tmp_path / "list.txt").write_bytes(text.encode())
    photos, labels = labelled_photos(tmp_path, tmp_path / "list.txt", pytest.fail)
    assert ([photo.source.name for photo in photos], labels) == (["one two.jpg", "3.jpg"], ["a", "b"])


@pytest.mark.parametrize(
    "text",
    [
        'file,label\n"a/1, 2.jpg",a\nb/3.jpg,b\n# b/4.jpg,b',
        'My list;\r\n\r\nClass;File\r\na;"A\\1, 2.jpg"\r\n;\r\nb;b\\3.jpg\r\n',
        "1\ta/1, 2.jpg\tdark, blurred\n2\tb/3.jpg\t",
    ],
)
def test_a_list_may_have_other_columns_in_any_order(tmp_path, text):
    touch(tmp_path, "a/1, 2.jpg", "b/3.jpg", "b/4.jpg")
    (tmp_path / "list.csv").write_bytes(text.encode())
    warnings = []
    photos, _ = labelled_photos(tmp_path, tmp_path / "list.csv", warnings.append)
    assert [photo.source.name for photo in photos] == ["1, 2.jpg", "3.jpg"]
    assert ["other columns are ignored" in warning for warning in warnings] == [True]


@pytest.mark.parametrize(("text", "line"), [("a/1.jpg\na/2.jpg", 2), ("a/2\na/1.jpg", 1)])
def test_a_listed_name_without_a_photo_is_refused(tmp_path, text, line):
    touch(tmp_path, "a/1.jpg")
    (tmp_path / "list.txt").write_text(text)
    with pytest.raises(InputError, match=f"line {line}, a/2"):
        labelled_photos(tmp_path, tmp_path / "list.txt", pytest.fail)


def test_a_list_in_another_encoding_is_refused_for_that(tmp_path):
    touch(tmp_path, "a/café.jpg")
    (tmp_path / "list.csv").write_bytes("a/café.jpg".encode("cp1252"))
    with pytest.raises(InputError, match=r"Line 1 .* not UTF-8"):
        labelled_photos(tmp_path, tmp_path / "list.csv", pytest.fail)


def test_the_official_mit_lists_are_read_as_published(tmp_path, data):
    lists = {data / "mit67_lists/TrainImages.txt": 5360, data / "mit67_lists/TestImages.txt": 1340}
    for listing in lists:
        touch(tmp_path, *listing.read_text().splitlines())
    for listing, count in lists.items():
        photos, labels = labelled_photos(tmp_path, listing, pytest.fail)
        assert (len(photos), len(set(labels))) == (count, 67)
