"""The manual's examples run, and its links and table of settings are current."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from made_media import save_scenes
from PIL import Image
from quick import TINY

from sceneparts import PlaceIndex, SceneClassifier
from sceneparts.classify.settings import PRESETS
from sceneparts.cli.app import app
from sceneparts.demo.scenes import draw_scenes
from sceneparts.retrieve.evaluation import evaluate
from sceneparts.settings import override

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TESTED_ELSEWHERE = re.compile(r"sceneparts (demo|serve)|--scheduler")


def examples(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.fixture(scope="module")
def props(tmp_path_factory):
    """The files that the examples name."""
    folder = tmp_path_factory.mktemp("props")
    save_scenes(draw_scenes(8, seed=0)[:16], folder / "rooms/train")
    save_scenes(draw_scenes(2, seed=1)[:4], folder / "rooms/test")
    for name in ("photos", "queries"):
        shutil.copytree(folder / "rooms/test", folder / name)
    for name in ("photo.jpg", "tonight.jpg"):
        Image.open(folder / "photos/farm/002.jpg").resize((640, 480)).save(folder / name)
    names = [path.relative_to(folder / "photos").as_posix() for path in (folder / "photos").glob("*/*")]
    (folder / "truth.csv").write_text(
        "query,database\n" + "".join(f"queries/{n},photos/{n}\n" for n in names)
    )
    placed = ["tonight.jpg", *(f"{side}/{name}" for side in ("photos", "queries") for name in names)]
    (folder / "positions.csv").write_text("file,east,north\n" + "".join(f"{name},1,2\n" for name in placed))
    with av.open(folder / "drive.mp4", "w") as video:
        stream = video.add_stream("mpeg4", rate=2, width=320, height=240)
        for scene in draw_scenes(1, seed=2):
            video.mux(stream.encode(av.VideoFrame.from_ndarray(scene.image, "rgb24")))
        video.mux(stream.encode())
    return folder


def earlier_results():
    """What reports.md assumes that the reader has from the two guides."""
    images = sorted(Path("rooms/train").glob("*/*"))
    labels = [path.parent.name for path in images]
    index = PlaceIndex("walk.index")
    index.sync("photos")
    measured = evaluate(index, "queries", "truth.csv")
    model = SceneClassifier().fit(images, labels)
    return {"images": images, "labels": labels, "model": model, "index": index, "place_evaluation": measured}


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_the_examples_run(page, props, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(props, tmp_path / "work"))
    for name in ("default", "paper"):
        monkeypatch.setitem(PRESETS, name, override(PRESETS[name], TINY))
    with PlaceIndex("places.index") as places:
        places.sync("photos")
    names = earlier_results() if page.name == "reports.md" else {"frame": np.zeros((48, 64, 3), np.uint8)}
    for language, code in examples(page):
        if language == "python":
            exec(code, names)
        for line in code.splitlines():
            if line.startswith("sceneparts ") and not TESTED_ELSEWHERE.search(line):
                line = line.replace("--classes everyday", "--classes farm,town")  # Hundreds are slow to read.
                assert not app(shlex.split(line, comments=True)[1:], standalone_mode=False), line


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_table_of_settings_is_current():
    script = runpy.run_path(str(ROOT / "scripts/write_settings.py"))
    assert script["PAGE"].read_text(encoding="utf-8") == script["page"](), "run scripts/write_settings.py"
