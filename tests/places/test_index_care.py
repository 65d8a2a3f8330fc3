"""Slips that must lose nothing, and removals that must leave nothing."""

import shutil
from pathlib import Path

import pytest
from made_media import save_scenes
from PIL import Image

from sceneparts import PlaceIndex, Position, ScenepartsError
from sceneparts.demo.scenes import draw_scenes
from sceneparts.retrieve.pairs import write_pairs


@pytest.fixture
def filled(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_scenes(draw_scenes(1, seed=0), tmp_path / "photos")
    (tmp_path / "places.csv").write_text("file,east,north\nphotos/farm/001.jpg,5,6\n")
    with PlaceIndex("index") as index:
        index.sync("photos", positions="places.csv")
        yield index


def test_pairs_never_replace_a_photo(filled):
    with pytest.raises(ScenepartsError, match="would replace"):
        write_pairs(filled, "photos/farm/001.jpg")
    assert write_pairs(filled, "pairs.txt") == write_pairs(filled, "pairs.txt")


@pytest.mark.parametrize(
    "data", [b"P1 1 1 1", b"P2\n# by hand\n1 1\n9\n5\n", b"P3\r\n1 1\r\n9\r\n1 2 3", b"P6\n1 1\n255\nabc"]
)
def test_pairs_never_replace_a_photo_that_looks_like_text(filled, data):
    (photo := Path("photo.txt")).write_bytes(data)
    assert Image.open(photo).convert("RGB").size == (1, 1)
    with pytest.raises(ScenepartsError, match="would replace"):
        write_pairs(filled, photo)
    assert photo.read_bytes() == data


@pytest.mark.parametrize(
    "text",
    [
        "file,east,north\na.jpg,5,6\n",
        "query database\na.jpg b.jpg\n",
        "a.jpg, b.jpg\n",
        "a.jpg\nb.jpg\n",
        "a.jpg kitchen\n",
        "a.jpg b.jpg\n" * 9000 + "and my notes\n",
    ],
    ids=lambda text: text[:12],
)
def test_pairs_never_replace_other_text(filled, text):
    (path := Path("mine.txt")).write_text(text)
    with pytest.raises(ScenepartsError, match="would replace"):
        write_pairs(filled, path)
    assert path.read_text() == text


def test_pairs_replace_their_own_of_photos_with_no_extension(filled):
    filled.add([shutil.copy("photos/farm/001.jpg", "photos/copy")])
    assert write_pairs(filled, "pairs.txt") == write_pairs(filled, "pairs.txt") == 10


def test_pairs_replace_pairs_of_any_camera(filled):
    Path("pairs.txt").write_text("P1010001.JPG P1010002.JPG\n")
    assert write_pairs(filled, "pairs.txt") == 6


@pytest.mark.parametrize("name", ["", 1])
def test_only_a_name_removes(filled, name):
    with pytest.raises(ScenepartsError, match="Cannot remove"):
        filled.remove([name])
    assert len(filled) == 4


def test_a_removed_photo_leaves_no_name_or_position(filled):
    filled.remove("photos/farm/001.jpg")
    assert b"001.jpg" not in filled.path.read_bytes()
    shutil.copy("photos/library/003.jpg", "photos/farm/001.jpg")
    (entry,) = filled.add(["photos/farm/001.jpg"])
    assert filled.entry(entry).position is None


def test_adding_again_can_give_a_position(filled):
    (entry,) = filled.add(["photos/library/003.jpg"], positions=[Position(east=1, north=2)])
    assert (len(filled), filled.entry(entry).position) == (4, Position(east=1, north=2))


def test_a_query_named_twice_counts_once(filled):
    assert len(list(filled.search_all(["photos", "photos/farm/001.jpg"]))) == 4
