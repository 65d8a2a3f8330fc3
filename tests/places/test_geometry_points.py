"""Points and homographies against known warps, and pairs that must give none."""

import cv2
import numpy as np
import pytest
from drawn_places import HEIGHT, WIDTH, film, save, view, wall, with_tiles
from PIL import Image
from skimage import data

from sceneparts import match
from sceneparts.errors import InputError, UnreadablePhotoError
from sceneparts.images import Photo
from sceneparts.matching.geometry.patches import PatchAligner, PatchShape
from sceneparts.matching.geometry.views import PointMatches, View, moved, rescaling

NOTHING = dict.fromkeys(["homography", "fundamental", "rotation", "translation"]) | {
    "points": [],
    "same_place": False,
}


def warped(pixels, degrees=0.0, zoom=1.0, squeeze=1.0):
    size = pixels.shape[1::-1]
    truth = np.vstack([cv2.getRotationMatrix2D((size[0] / 2 + 9, size[1] / 2), degrees, zoom), [0, 0, 1]])
    truth = np.diag([1 / squeeze, 1, 1]) @ truth
    return cv2.warpPerspective(cv2.GaussianBlur(pixels, (0, 0), 0.4 * squeeze), truth, size), truth


def errors(found, truth):
    return np.linalg.norm(moved(truth, found.points[:, :2]) - found.points[:, 2:], axis=1)


def assert_follows(found, truth, pixels):
    assert found.same_place and len(found.points) >= 30 and found.fundamental is None
    assert np.median(errors(found, truth)) < pixels and errors(found, truth).max() < 12 * pixels
    assert (
        np.abs(moved(found.homography, found.points[:, :2]) - moved(truth, found.points[:, :2])).mean()
        < pixels
    )


def assert_nothing(found):
    assert found.points.shape == (0, 4) and found.document() == NOTHING | {"confidence": found.confidence}


def at_night(pixels):
    """Light and dark change places in half the range, which leaves keypoints nothing."""
    grey = np.abs(pixels.mean(axis=2) / 255 - 0.3) * np.linspace(0.2, 0.8, pixels.shape[1])
    return (grey + np.random.default_rng(0).normal(0, 0.05, grey.shape)).clip(0, 1)


@pytest.mark.parametrize(
    ("degrees", "zoom", "squeeze"), [(0, 1, 1), (90, 1, 1), (217, 1, 1), (40, 4, 1), (20, 1, 4)]
)
def test_points_follow_a_turn_a_zoom_or_a_slant(degrees, zoom, squeeze):
    second, truth = warped(wall(0), degrees, zoom, squeeze)
    assert_follows(match(wall(0), second), truth, 0.2 * zoom)


def test_the_closer_photo_may_come_first():
    closer, truth = warped(wall(0), 130, 4)
    assert_follows(match(closer, wall(0)), np.linalg.inv(truth), 0.2)


@pytest.mark.parametrize("degrees", [5, 100])
def test_points_hold_at_night(degrees):
    second, truth = warped(view(1), degrees)
    assert_follows(match(view(1), at_night(second)), truth, 0.6)


def test_a_copy_and_a_still_camera_give_the_identity():
    later = (view(2) * 0.7).astype(np.uint8)
    later[140:, 30:130] = view(3)[140:, 30:130]
    for second in (view(2), later):
        assert_follows(match(view(2), second), np.eye(3), 0.1)


def test_strangers_share_nothing():
    assert_nothing(match(view(4), view(5)))


def with_logo(pixels, x=10, y=10):
    pixels = pixels.copy()
    pixels[y : y + 80, x : x + 110] = wall(99)[:80, :110]
    return pixels


def with_bonnet(pixels, shake):
    return np.vstack([pixels[:-55], wall(99)[shake : shake + 55, shake : shake + WIDTH]])


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (with_logo(view(4)), with_logo(view(5))),
        (with_logo(view(4)), with_logo(view(5), 170, 60)),
        (with_bonnet(view(4), 0), with_bonnet(view(5), 3)),
    ],
    ids=["logo", "logo elsewhere", "shaking bonnet"],
)
def test_an_overlay_gives_strangers_no_points(first, second):
    assert_nothing(match(first, second))


def test_a_tiled_watermark_gives_strangers_no_points_wherever_its_tiles_lie():
    assert_nothing(match(with_tiles(data.chelsea()), with_tiles(data.astronaut(), 37)))
    assert match(with_tiles(data.coffee()), with_tiles(data.coffee()[30:, 50:], 37)).same_place


@pytest.mark.parametrize("step", [3, 24])
def test_a_revisit_is_matched_around_an_overlay(step):
    found = match(with_logo(view(4)), with_logo(view(4, step, 0)))
    assert_follows(found, np.array([[1, 0, -step], [0, 1, 0], [0, 0, 1]]), 0.1)
    assert not ((found.points[:, :2] > 10) & (found.points[:, :2] < (120, 90))).all(axis=1).any()


def test_a_caption_on_a_blank_picture_is_no_place():
    def captioned(text):
        return cv2.putText(
            np.zeros((480, 640), np.uint8), text, (60, 420), cv2.FONT_HERSHEY_SIMPLEX, 1, 255, 2
        )

    assert_nothing(
        match(captioned("Camera 2: no signal at 12:51"), captioned("Camera 2: no signal at 12:18"))
    )


def test_points_are_pixels_of_the_upright_originals(tmp_path):
    large, exif = cv2.resize(wall(6), (1920, 1440), interpolation=cv2.INTER_CUBIC), Image.Exif()
    exif[0x0112] = 6
    path = save(np.rot90(large), tmp_path / "turned.jpg", exif=exif, quality=95)
    assert_follows(match(path, wall(6)), rescaling((1920, 1440), (640, 480)), 0.1)


def test_a_frame_is_matched_but_not_a_whole_video(tmp_path):
    video = film(tmp_path / "walk.mp4", [(0, view(7)), (1, view(8))])
    assert_follows(match(Photo(video, "walk", 1.0), Image.fromarray(view(8))), np.eye(3), 0.2)
    with pytest.raises(UnreadablePhotoError, match="it is a video"):
        match(video, view(8))
    with pytest.raises(InputError, match="not an image"):
        match([view(8)], view(8))


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (16, 16), (20, 500), (HEIGHT, WIDTH)])
def test_blank_and_tiny_pictures_share_nothing(shape):
    blank = np.full(shape, 90, np.uint8)
    for pair in ((blank, blank), (blank, view(0)), (view(0), blank)):
        assert_nothing(match(*pair))


def test_the_result_does_not_depend_on_the_jobs():
    pair = view(1), at_night(view(1, 12, 5))
    assert match(*pair, n_jobs=1).document() == match(*pair, n_jobs=3).document() != NOTHING


def test_the_aligner_scores_as_its_naive_twin():
    first, second = (View(view(0, shift).mean(axis=2, dtype=np.float32) / 255) for shift in (0, 2))
    second = View(second.grey**2)

    def field(picture, x, y):
        grey = picture.blurred(0.8)[y - 9 : y + 10, x - 9 : x + 10].astype(float)
        gradient = grey[1:-1, 2:] - grey[1:-1, :-2] + 1j * (grey[2:, 1:-1] - grey[:-2, 1:-1])
        length, (rows, columns) = np.hypot(np.abs(gradient), 0.004), np.ogrid[-8:9, -8:9]
        vectors = np.array([gradient / length**0.5, gradient**2 / length**1.5]) * np.exp(
            -(rows**2 + columns**2) / 128
        )
        return vectors.ravel() / np.linalg.norm(vectors)

    points = np.random.default_rng(0).integers(30, 200, (20, 2))
    rough = PointMatches(points, points, np.tile(np.eye(2), (20, 1, 1)), np.ones(20))
    placed, cosines = PatchAligner(first, second, 1, PatchShape(1, 8, 0.5))(rough, 4)
    naive = np.array([np.vdot(field(first, x, y), field(second, x - 2, y)).real for x, y in points])
    found = placed.scores > 0
    assert found.sum() >= 12 and np.allclose(cosines[found], naive[found], atol=1e-3)
    assert np.median(np.abs(placed.second - points + (2, 0))[found]) < 0.15


def test_real_photos_match_across_a_wide_baseline_and_at_night(data):
    wall = data / "planes" / "graf"
    found = match(wall / "1.jpg", wall / "6.jpg")
    assert found.homography is not None and np.median(errors(found, np.loadtxt(wall / "1to6.txt"))) < 1.5
    night, day = (data / "gardens_point" / name for name in ("queries/night_right", "database"))
    assert len(match(night / "Image108.jpg", day / "Image108.jpg").points) >= 30
    assert_nothing(match(night / "Image108.jpg", day / "Image020.jpg"))
