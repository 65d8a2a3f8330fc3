import re
import shlex

import numpy as np
import pytest
from PIL import Image

from sceneparts.demo.tour import run_demo
from sceneparts.errors import StorageError
from sceneparts.runtime.execution import Run


def test_every_job_succeeds(demo):
    scenes, places, route, groups, *_ = demo.printed.splitlines()
    assert float(scenes.split()[1].rstrip("%")) >= 90
    assert "motorcycle_right.png finds motorcycle_left.png (same place)" in places
    placed, frames, loops = map(int, re.findall(r"\d+", route))
    assert placed == frames and 4 <= loops <= 7  # Four frames are seen again whole, and two more in part.
    assert re.fullmatch(r"Groups: [3-9] places, and [12] shots? with copies.", groups)


def test_it_ends_by_naming_its_report_and_the_serve_command(demo):
    *_, report, serve = demo.printed.splitlines()
    assert report == f"Report: {demo.folder / 'report.html'}"
    assert shlex.split(serve)[-3:] == ["serve", str(demo.model), str(demo.index)]


@pytest.mark.parametrize("name", ["parts.png", "explanation.png", "matches.png"])
def test_it_leaves_pictures(demo, name):
    assert (np.asarray(Image.open(demo.folder / name).convert("L")) < 200).mean() > 0.15


def test_it_replaces_nothing(demo):
    assert (demo.output / "report.html").read_text() == "mine"
    with pytest.raises(StorageError, match="is a file"):
        run_demo(demo.output / "report.html", Run())
