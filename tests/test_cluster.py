"""Work on a real Dask scheduler with two worker processes, all on loopback."""

import filecmp
import json
import pickle
import shutil
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from distributed import Client
from made_media import save_scenes
from places.drawn_places import save, view
from quick import TINY, as_options

from sceneparts import SceneClassifier
from sceneparts.cli.app import app
from sceneparts.demo.scenes import draw_scenes
from sceneparts.errors import ClusterError
from sceneparts.images import as_photo
from sceneparts.images.labelled import labelled_photos
from sceneparts.runtime import execution
from sceneparts.runtime.cluster import on_cluster
from sceneparts.runtime.execution import Run

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with ExitStack() as processes:

        def start(*arguments):
            command = [
                sys.executable,
                "-m",
                "dask",
                *arguments,
                *LOOPBACK,
                "--scheduler-file",
                "address.json",
            ]
            process = processes.enter_context(
                subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)
            )
            processes.callback(process.kill)
            return process

        def worker():
            return start("worker", "--nthreads", "1", "--no-nanny")

        start("scheduler", "--port", "0")
        workers = [worker(), worker()]
        for _ in range(600):
            time.sleep(0.1)
            if (folder / "address.json").exists():
                break
        with Client(scheduler_file=folder / "address.json", set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            yield SimpleNamespace(address=client.scheduler.address, workers=workers)


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("photos")
    save_scenes(draw_scenes(6, seed=0), folder / "scenes")
    return folder


def test_training_on_a_cluster_gives_the_local_model(cli, cluster, photos, tmp_path):
    for name, options in {"far": ["--scheduler", cluster.address], "near": []}.items():
        cli("cache", "clear")
        cli("train", "scenes", "-o", tmp_path / name, *as_options(TINY), *options, cwd=photos)
    assert filecmp.cmp(tmp_path / "far", tmp_path / "near", shallow=False)


def test_indexing_on_a_cluster_gives_the_local_index(cli, cluster, photos, tmp_path):
    answers = []
    for name, options in {"far": ["--scheduler", cluster.address], "near": []}.items():
        cli("index", "scenes", "-o", tmp_path / name, *options, cwd=photos)
        answers.append(
            json.loads(cli("search", tmp_path / name, "scenes/farm", "--format=json", cwd=photos).stdout)
        )
    assert answers[0] == answers[1]


@pytest.fixture(scope="module")
def placed(cli, photos):
    """An index of two places seen three times, one of them with no position, and a copy of one photo."""
    for place in range(2):
        for step in range(3):
            save(view(place, 20 * step), photos / "walk" / f"{place}-{step}.jpg")
    save(view(0)[:, ::-1], photos / "walk" / "mirrored.jpg")
    rows = "".join(f"{place}-{step}.jpg,{500 * place},{step}\n" for place in range(2) for step in range(2))
    (photos / "walk.csv").write_text(f"file,east,north\n{rows}")
    cli("index", "walk", "-o", "walk.index", "--positions", "walk.csv", cwd=photos)
    return photos / "walk.index"


@pytest.mark.parametrize(
    "command",
    ["search walk", "search walk --sequence", "locate", "locate walk", "group", "pairs", "pairs walk"],
)
def test_an_index_gives_the_local_answers_on_a_cluster(
    cluster, placed, command, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(placed.parent)
    (name, *arguments), answers, sent = command.split(), [], []
    monkeypatch.setattr(execution, "on_cluster", lambda *given: sent.append(given) or on_cluster(*given))
    for side, options in {"far": ["--scheduler", cluster.address], "near": []}.items():
        monkeypatch.setenv("SCENEPARTS_CACHE", str(tmp_path / f"{side}-cache"))
        output = ["-o", str(tmp_path / side), "--top=2"] if name == "pairs" else ["--format=json"]
        app([name, str(placed), *arguments, *output, *options], standalone_mode=False)
        answers.append((tmp_path / side).read_text() if name == "pairs" else capsys.readouterr().out)
    assert sent
    assert answers[0] == answers[1]
    assert "1-2.jpg" in answers[0]


def test_reproducing_on_a_cluster_gives_the_local_tables(cli, cluster, photos, tmp_path):
    for side, start in (("database", 0), ("queries", 3)):
        for place in ("farm", "library"):
            (tmp_path / side / place).mkdir(parents=True)
            for path in sorted((photos / "scenes" / place).iterdir())[start : start + 3]:
                shutil.copy(path, tmp_path / side / place)
    save_scenes(draw_scenes(6, seed=0), tmp_path / "scenes" / "train")
    save_scenes(draw_scenes(2, seed=1), tmp_path / "scenes" / "test")
    places = {"regions.superpixels": 100, "vocabulary.bow_words": 64, "vocabulary.words": 8}
    for dataset, settings in ((tmp_path, places), (tmp_path / "scenes", TINY)):
        tables = []
        for options in (["--scheduler", cluster.address], []):
            cli("cache", "clear")
            tables.append(cli("reproduce", dataset, *as_options(settings), *options, "--format=json").stdout)
        assert tables[0] == tables[1]


def test_a_photo_that_a_worker_cannot_see_stops_the_run(cluster, tmp_path):
    (tmp_path / "local.jpg").touch()
    sent = pickle.dumps(as_photo(tmp_path / "local.jpg"))
    (tmp_path / "local.jpg").unlink()
    with pytest.raises(ClusterError, match=r"cannot see .*local\.jpg"):
        list(Run(scheduler=cluster.address).stream(pickle.loads, [sent], portable=True))


def test_an_unreachable_scheduler_is_named(cli, photos, tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = cli("train", photos / "scenes", "-o", tmp_path / "model", "--scheduler", address, fails=True)
    assert f"Cannot reach a Dask scheduler at {address}" in result.stderr


def test_a_worker_killed_mid_run_loses_nothing(cluster, photos, tmp_path):
    def kill_a_worker(stage, done, _):
        if (stage, done) == ("Learning parts", 1):
            cluster.workers[0].kill()

    training = labelled_photos(photos / "scenes", None, pytest.fail)
    SceneClassifier(settings=TINY).fit(*training).save(tmp_path / "near")
    SceneClassifier(settings=TINY, scheduler=cluster.address, progress=kill_a_worker).fit(*training).save(
        tmp_path / "far"
    )
    assert cluster.workers[0].poll() is not None
    assert filecmp.cmp(tmp_path / "far", tmp_path / "near", shallow=False)
