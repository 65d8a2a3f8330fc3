"""Poses against known cameras, and motions that must give no translation."""

import cv2
import numpy as np
import pytest
from drawn_places import save, wall
from drawn_rooms import CAMERA, DEEP, FLAT, INTRINSICS, SIZE, degrees_between, shot, turn
from PIL import ExifTags, Image

from sceneparts import match
from sceneparts.errors import InputError, ScenepartsWarning
from sceneparts.images import as_photo
from sceneparts.images.focal import focal_length
from sceneparts.matching.geometry.models import sampson

ROTATION, TRAVEL = turn(2, 7, -3), np.array([-0.8, 0.1, 0.25])
TAGS = ExifTags.Base


@pytest.fixture(scope="module")
def pair():
    return shot(DEEP), shot(DEEP, ROTATION, TRAVEL)


def assert_posed(found, degrees=1):
    assert degrees_between(found.rotation, ROTATION) < degrees / 2
    assert degrees_between(found.translation, TRAVEL) < degrees
    assert np.linalg.norm(found.translation) == pytest.approx(1)


def tagged(pixels, path, **tags):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({TAGS[name]: value for name, value in tags.items()})
    return save(pixels, path, exif=exif, quality=95)


@pytest.mark.parametrize("camera", [INTRINSICS, CAMERA], ids=["numbers", "matrix"])
def test_a_camera_gives_the_pose(pair, camera):
    assert_posed(match(*pair, camera))


def test_without_a_camera_there_is_only_the_fundamental_matrix(pair):
    found, inverse = match(*pair), np.linalg.inv(CAMERA)
    assert found.rotation is None and found.translation is None and found.homography is None
    for matrix in (found.fundamental, inverse.T @ np.cross(np.eye(3), TRAVEL) @ ROTATION @ inverse):
        assert np.median(np.abs(sampson(matrix, found.points[:, :2], found.points[:, 2:]))) < 0.15


def test_photos_of_two_sizes_need_two_cameras(pair):
    larger = cv2.resize(pair[1], None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    assert_posed(found := match(pair[0], larger, (INTRINSICS, (1260, 1260, 719.5, 539.5))))
    assert np.median(np.abs(sampson(found.fundamental, found.points[:, :2], found.points[:, 2:]))) < 0.15
    with pytest.warns(ScenepartsWarning, match="differ in size"):
        assert match(pair[0], larger, INTRINSICS).rotation is None


def test_exif_gives_the_camera(pair, tmp_path):
    first, second = (
        tagged(pixels, tmp_path / f"{n}.jpg", FocalLengthIn35mmFilm=30) for n, pixels in enumerate(pair)
    )
    assert_posed(match(first, second), 2)
    assert match(first, pair[1]).rotation is None


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"FocalLengthIn35mmFilm": 30, "ExifImageWidth": 3000, "ExifImageHeight": 4000}, 416),
        (
            {
                "FocalLength": 6.0,
                "FocalPlaneXResolution": 1400.0,
                "FocalPlaneResolutionUnit": 3,
                "ExifImageWidth": 960,
                "ExifImageHeight": 720,
            },
            420,
        ),
        ({"FocalLengthIn35mmFilm": 30, "ExifImageWidth": 4000, "ExifImageHeight": 2000}, None),
        ({"FocalLength": 6.0, "FocalLengthIn35mmFilm": 0}, None),
        ({"FocalLength": 0.0, "FocalPlaneXResolution": 1400.0}, None),
    ],
    ids=["shrunk", "by the sensor", "cropped", "no sensor", "manual lens"],
)
def test_the_focal_length_in_exif(pair, tmp_path, tags, expected):
    focal = focal_length(as_photo(tagged(pair[0], tmp_path / "photo.jpg", **tags)), SIZE)
    assert focal == (expected and pytest.approx(expected, abs=0.5))


def bent(pixels):
    """Through a lens with barrel distortion."""
    maps = cv2.initUndistortRectifyMap(CAMERA, np.array([0.12, 0, 0, 0]), None, CAMERA, SIZE, cv2.CV_32FC1)
    return cv2.remap(pixels, *maps, cv2.INTER_LINEAR)


def with_bus(pixels, x):
    pixels[200:330, x : x + 170] = wall(50)[:130, :170]
    return pixels


@pytest.mark.parametrize("case", ["plain", "bent lens", "rough focal length", "passing bus"])
def test_a_camera_that_only_turns_has_no_translation(case):
    first, second = shot(DEEP), shot(DEEP, rotation := turn(3, 14, 5))
    if case == "bent lens":
        first, second = bent(first), bent(second)
    if case == "passing bus":
        first, second = with_bus(first, 40), with_bus(second, 200)
    found = match(first, second, (450, 450, *INTRINSICS[2:]) if case == "rough focal length" else INTRINSICS)
    assert found.translation is None and found.fundamental is None and found.homography is not None
    assert degrees_between(found.rotation, rotation) < 0.3


def test_a_flat_scene_has_no_pose():
    found = match(shot(FLAT), shot(FLAT, ROTATION, 2 * TRAVEL), INTRINSICS)
    assert found.homography is not None
    assert found.fundamental is None and found.rotation is None and found.translation is None


def test_a_strip_that_moves_against_a_flat_scene_gives_no_translation():
    assert match(shot(FLAT), np.roll(shot(FLAT), 70, axis=1), INTRINSICS).translation is None


@pytest.mark.parametrize(
    "camera",
    [
        "500",
        "a,b,c,d",
        (0, 500, 1, 1),
        (4.2, 4.2, 240, 180),
        (-500, 500, 1, 1),
        (500, 500, np.nan, 1),
        CAMERA.T,
        np.eye(4),
        {},
        [[1], [2, 3]],
    ],
)
def test_a_bad_camera_is_refused(pair, camera):
    with pytest.raises(InputError, match="give FX,FY,CX,CY"):
        match(*pair, camera)
