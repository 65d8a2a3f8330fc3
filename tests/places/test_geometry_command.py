"""`sceneparts match`, its report and its figure."""

import json

import numpy as np
import pytest
from drawn_places import save, view
from drawn_rooms import DEEP, FLAT, INTRINSICS, shot, turn

from sceneparts import match, report
from sceneparts.report.geometry_views import geometry_view


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    return save(shot(DEEP), folder / "<a>.png"), save(
        shot(DEEP, turn(0, 6, 0), (-0.7, 0, 0)), folder / "b.png"
    )


def test_the_command_prints_what_the_library_returns(photos, command, tmp_path):
    found, camera = match(*photos, INTRINSICS), ("--camera", ",".join(map(str, INTRINSICS)))
    document = json.loads(
        command("match", *photos, *camera, "--format", "json", "--report", tmp_path / "pair.html")
    )
    assert document == found.document()
    assert list(document) == [
        "same_place",
        "confidence",
        "points",
        "homography",
        "fundamental",
        "rotation",
        "translation",
    ]
    page = (tmp_path / "pair.html").read_text(encoding="utf-8")
    assert page.count("<svg") == 2 and f"{len(found.points)} points" in page and "<a>" not in page
    header, *rows = command("match", *photos, "--format", "csv", "--jobs", 1).splitlines()
    assert header == "x,y,u,v" and np.array_equal(np.loadtxt(rows, delimiter=","), found.points)
    table = [line.split() for line in command("match", *photos, *camera).splitlines()]
    assert ["points", str(len(found.points))] in table and ["homography", "none"] in table
    assert np.allclose(np.array(table[-1][1:], float), found.translation, atol=1e-5)


def test_a_missing_photo_is_one_plain_error(photos, cli):
    assert "Cannot read missing.jpg" in cli("match", photos[0], "missing.jpg", fails=True).stderr


@pytest.mark.parametrize("walls", [FLAT, DEEP], ids=["by the homography", "between the points"])
def test_the_warped_photo_looks_like_the_second(walls):
    second = shot(walls, turn(0, 6, 8), (-0.7, 0, 0))
    laid = (
        geometry_view(match(shot(walls), second)).warped.layers[0].picture.image().resize(second.shape[1::-1])
    )
    middle = np.s_[100:260, 140:340]
    assert np.median(np.abs(np.asarray(laid, float) - second)[middle]) < 8
    assert np.median(np.abs(shot(walls).astype(float) - second)[middle]) > 30


def test_a_figure_shows_the_warp_only_if_there_is_one(photos, tmp_path):
    nothing = match(view(0), np.zeros((1, 1), np.uint8))
    assert [len(report.draw(found).axes) for found in (match(*photos), nothing)] == [2, 1]
    report.write_page(tmp_path / "none.html", "None", [report.sections.geometry(nothing)])
    assert "too little" in (tmp_path / "none.html").read_text(encoding="utf-8")
