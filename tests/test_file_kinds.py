"""A healthy file of the wrong kind is named for what it is, and only a damaged one is called damaged."""

import shutil
import tarfile
from pathlib import Path

import pytest
from PIL import Image

from sceneparts import PlaceIndex, SceneClassifier
from sceneparts.classify.model_file import check_model_destination
from sceneparts.errors import StorageError

MODEL = Path(__file__).parent / "scenes/fixtures/format-1-default.model"
INDEX = Path(__file__).parent / "places/fixtures/format-1-paper.index"


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(MODEL, "model.index")
    shutil.copy(INDEX, "index.model")
    Image.new("RGB", (8, 8)).save("photo.JPG")
    Path("clip.mp4").write_bytes(b"\0\0\0\x18ftypisom")
    Path("positions.csv").write_text("file,east,north\n")
    with tarfile.open("backup.tar", "w") as archive:
        archive.add("model.index")


OTHERS = {
    "photo.JPG": "a photo",
    "clip.mp4": "a video",
    "positions.csv": "a table",
    "backup.tar": "a .tar file",
}


@pytest.mark.parametrize(("name", "kind"), [*OTHERS.items(), ("model.index", "a model")])
def test_what_is_not_an_index(name, kind):
    with pytest.raises(StorageError, match=f"^{name} is {kind}, not an index;"):
        PlaceIndex(name)


@pytest.mark.parametrize(("name", "kind"), [*OTHERS.items(), ("index.model", "an index")])
def test_what_is_not_a_model(name, kind):
    with pytest.raises(StorageError, match=f"^{name} is {kind}, not a model;"):
        SceneClassifier.load(name)
    with pytest.raises(StorageError, match="would replace"):
        check_model_destination(Path(name))


def test_a_command_that_takes_either_says_so(cli):
    assert "photo.JPG is a photo, not a model or an index;" in cli("info", "photo.JPG", fails=True).stderr


@pytest.mark.parametrize(("source", "opening"), [(MODEL, SceneClassifier.load), (INDEX, PlaceIndex)])
def test_damage_is_named_under_any_extension(source, opening):
    data = source.read_bytes()
    for damaged in (b"x" + data[1:], data[:70] + b"x" + data[71:]):
        Path("saved.bin").write_bytes(damaged)
        with pytest.raises(StorageError, match=r"saved\.bin is damaged"):
            opening("saved.bin")
    Path(source.name).write_bytes(bytes(len(data)))
    with pytest.raises(StorageError, match="is damaged"):
        opening(source.name)
