"""Finding the copies of one shot."""

import cv2
import numpy as np
import pytest
from drawn_places import HEIGHT, WIDTH, save, view
from PIL import ExifTags, Image, ImageDraw, ImageFont

from sceneparts.images import as_photo
from sceneparts.matching.copies.alignment import IN_PLACE, Alignment
from sceneparts.matching.copies.views import VIEWS, grid_in_view


def stamped(pixels, box=(200, 195, 310, 230)):
    pen = ImageDraw.Draw(image := Image.fromarray(pixels))
    pen.rectangle(box, "navy")
    pen.text((box[0] + 5, box[1] + 5), "Agency 24", "white", ImageFont.load_default(20))
    return np.asarray(image)


def in_view(pixels, number):
    return np.ascontiguousarray(np.rot90(pixels[:, ::-1] if number >= 4 else pixels, number))


def stepped_forward(pixels):
    """The sides are near, so they grow more than the middle."""
    y, x = np.mgrid[-1 : 1 : HEIGHT * 1j, -1 : 1 : WIDTH * 1j].astype(np.float32)
    growth = 1.02 + 0.08 * abs(x)
    return cv2.remap(pixels, (x / growth + 1) * WIDTH / 2, (y / growth + 1) * HEIGHT / 2, cv2.INTER_LINEAR)


EDITS = {
    "resized": lambda pixels: cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
    "recoloured": lambda pixels: (255 * (pixels.mean(axis=2) / 255) ** 0.7).astype(np.uint8),
    "cropped": lambda pixels: pixels[8:-20, 30:-5],
    "cropped and enlarged": lambda pixels: cv2.resize(pixels[12:-12, 16:-16], (2 * WIDTH, 2 * HEIGHT)),
    "cropped and mirrored": lambda pixels: pixels[10:, -25::-1],
    "watermarked": stamped,
    **{f"view {number}": lambda pixels, number=number: in_view(pixels, number) for number in range(1, VIEWS)},
}


def test_every_edit_is_found_and_the_original_is_the_cover(index, tmp_path):
    for place, (name, edit) in enumerate(EDITS.items()):
        save(view(place), tmp_path / name / "original.jpg", quality=95)
        save(np.ascontiguousarray(edit(view(place))), tmp_path / name / "edit.jpg", quality=60)
    save(view(99), tmp_path / "exact/original.jpg")
    save(view(99), tmp_path / "exact/original (1).jpg")
    index.sync(tmp_path)
    assert sorted(group.images for group in index.groups(duplicates=True)) == [
        [str(folder / "original.jpg"), *(str(path) for path in folder.iterdir() if path.stem != "original")]
        for folder in sorted(tmp_path.glob("*/"), key=lambda folder: f"{folder}/")
    ]


def test_other_shots_and_strangers_under_one_overlay_are_not_copies(index):
    shots = [view(0), view(0, 4), view(0, 0, -12), view(0, tilt=3), stepped_forward(view(0))]
    surround = view(50)
    for place in range(1, 4):
        shots.append(surround.copy())
        shots[-1][30:-30, 40:-40] = view(place)[30:-30, 40:-40]
    index.add([*shots, stamped(view(5)), stamped(view(6))])
    assert index.groups(duplicates=True) == []
    assert [len(group.images) for group in index.groups()] == [5]


def test_pages_of_text_and_captions_on_black_are_not_copies(index):
    rng, pictures = np.random.default_rng(0), []
    for number in range(4):
        page, screen = Image.new("L", (600, 800), 255), Image.new("L", (640, 360))
        for y in range(50, 750, 27):
            line = "".join(rng.choice(list("etaoinshrdl  "), 62))
            ImageDraw.Draw(page).text((50, y), line, 0, ImageFont.load_default(18))
        ImageDraw.Draw(screen).text((150, 290), f"No signal at 12:0{number}", 255, ImageFont.load_default(32))
        pictures += [page, screen]
    index.add(pictures)
    assert index.groups(duplicates=True) == index.groups() == []


def test_a_crop_that_fits_two_shots_does_not_join_them(index):
    index.add([view(0), view(0, 6), view(0)[12:-12, 16:-16]], keys=["first", "second", "crop"])
    [group] = index.groups(duplicates=True)
    assert group.images[1:] == ["crop"]


def test_capture_times_tell_a_fixed_cameras_shots_apart(index, tmp_path):
    for name, taken, fraction, quality in [
        ("first", "12:00:00", "25", 95),
        ("copy", "12:00:00", "", 70),
        ("second", "12:00:05", "25", 94),
    ]:
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif).update(
            {
                ExifTags.Base.DateTimeOriginal: f"2024:05:01 {taken}",
                ExifTags.Base.SubsecTimeOriginal: fraction,
            }
        )
        save(view(0), tmp_path / f"{name}.jpg", exif=exif, quality=quality)
    index.sync(tmp_path)
    [group] = index.groups(duplicates=True)
    assert group.images == [str(tmp_path / "first.jpg"), str(tmp_path / "copy.jpg")]


@pytest.mark.parametrize("number", range(1, VIEWS))
def test_turning_what_is_decoded_is_like_turning_the_photo(town, number):
    describer = town.searcher.describer
    upright, turned = (
        found.codes for found in describer.for_index([as_photo(view(0)), as_photo(in_view(view(0), number))])
    )
    edges = np.ascontiguousarray(grid_in_view(describer.decoder.edge_map(upright), number))
    assert Alignment(edges, describer.decoder.edge_map(turned), IN_PLACE).difference < 0.15
    layouts = [
        describer.decoder.layout(codes) for codes in (describer.decoder.in_view(upright, number), turned)
    ]
    assert np.corrcoef(*(layout.ravel() for layout in layouts))[0, 1] > 0.85


def test_alignment_agrees_with_a_plain_warp_and_recovers_it():
    first = cv2.GaussianBlur(
        np.random.default_rng(0).normal(size=(64, 64, 8)).astype(np.float32), (0, 0), 1.5
    )
    second = cv2.warpAffine(first, np.array([[1.03, 0, -0.03 * 31.5 + 0.64], [0, 1, -0.32]]), (64, 64))
    found = Alignment(first, second, IN_PLACE)
    ours, theirs = first[2:-2, 2:-2].ravel(), second[2:-2, 2:-2].ravel()
    assert found.difference == pytest.approx(
        1 - ours @ theirs / np.sqrt(ours @ ours * (theirs @ theirs)), abs=1e-4
    )
    assert found.refined().placing == pytest.approx(np.array([[1.03, 0.01], [1, -0.005]]), abs=2e-3)


def test_the_frames_of_a_real_walk_are_not_copies_but_their_edits_are(data, index, tmp_path):
    frames = sorted((data / "gardens_point/database").iterdir())[60:80]
    for frame, name in zip(
        frames, ["resized", "recoloured", "cropped", "watermarked", "view 5"], strict=False
    ):
        save(np.ascontiguousarray(EDITS[name](np.asarray(Image.open(frame)))), tmp_path / frame.name)
    index.sync([*frames, tmp_path])
    assert sorted(sorted(group.images) for group in index.groups(duplicates=True)) == [
        sorted([str(frame), str(tmp_path / frame.name)]) for frame in frames[:5]
    ]
