"""What is served: folders, files that change under the server, and long work."""

import re
import shutil
import threading
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
from anyio.from_thread import start_blocking_portal
from browsing import expect_query, visit
from fastapi import HTTPException
from fastapi.testclient import TestClient
from PIL import Image
from playwright.sync_api import expect

from sceneparts import PlaceIndex
from sceneparts.errors import InputError, StorageError
from sceneparts.runtime.execution import Run
from sceneparts.web import tasks
from sceneparts.web.app import create_app
from sceneparts.web.catalogue import Catalogue
from sceneparts.web.folders import index_for
from sceneparts.web.served import ServedFiles, distinct_names


@pytest.fixture
def client_of():
    """Serves files within this process."""
    with ExitStack() as held:

        def client(*paths):
            app = create_app(held.enter_context(closing(ServedFiles(paths, Run(1)))), "token")
            return TestClient(app, "http://localhost", headers={"Authorization": "Bearer token"})

        yield client


def test_a_folder_is_indexed_outside_itself_and_offers_samples(page, second_server, demo):
    path = index_for([demo.queries], None)
    assert f"The index is kept in {path}" in second_server.said and "3 new" in second_server.said
    assert not path.is_relative_to(demo.queries) and path != index_for([demo.day / "queries"], None)
    visit(page, second_server)
    expect(page.locator(".foot")).to_contain_text(str(path))
    page.locator(".samples a").last.click()
    expect_query(page, "motorcycle_right.png")


def test_what_cannot_be_served_is_named(command, demo, tmp_path):
    with pytest.raises(InputError, match="no photos or videos in"):
        command("serve", tmp_path, "--port=0")
    with pytest.raises(StorageError, match="is a photo, not a model or an index"):
        command("serve", demo.day, demo.harbour, "--port=0")
    with pytest.raises(InputError, match="are for a folder"):
        command("serve", demo.index, "--preset=deep", "--port=0")


def test_a_model_alone_says_what_it_knows_and_has_samples(client_of, demo):
    client = client_of(demo.model)
    start = client.get("/view/classify").text
    assert "It knows campsite, farm, harbour, town." in start
    assert (
        "<h1>" in client.get("/view/classify", params={"sample": re.findall('sample=(.*?)"', start)[0]}).text
    )


def test_a_rebuilt_index_and_a_retrained_model_are_noticed(client_of, demo, odd, tmp_path):
    def build(name):
        with PlaceIndex(path) as index:
            index.add([demo.collection / name])

    def names():
        return [Path(entry["image"]).name for entry in client.get("/api/entries").json()]

    path, model = tmp_path / "a.index", Path(shutil.copy(demo.model, tmp_path))
    build("moon.png")
    client = client_of(path, model)
    before = client.get("/api/entries/1/photo?pixels=100").content
    path.unlink()
    assert "Cannot open" in client.get("/api/entries").json()["error"]
    build("coins.png")
    assert names() == ["coins.png"] and "coins.png" in client.get("/view/collection").text
    assert client.get("/api/entries/1/photo?pixels=100").content != before
    build("brick.png")
    assert names() == ["coins.png", "brick.png"]
    shutil.copy(odd / "odd.model", model)
    assert "farm" not in client.get("/api/info").json()[1]["classes"]


def test_files_of_one_name_are_told_apart():
    paths = map(Path, ["/a/x/m", "/b/x/m", "/a/y/m", "/a/n", "/a/n", "/a/1"])
    assert distinct_names(list(paths)) == ["a/x/m", "b/x/m", "y/m", "n", "n (2)", "1 (1)"]


def test_the_catalogue_filters_by_folder_and_name_and_orders_by_time(tmp_path):
    for name, year in {
        "2020/Été/a.jpg": 2020,
        "2020/b.jpg": None,
        "20201/c%.jpg": 2019,
        "d.jpg": 2021,
    }.items():
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        exif = Image.Exif()
        exif.get_ifd(0x8769).update({0x9003: f"{year}:01:01 12:00:00"} if year else {})
        Image.effect_noise((64, 48), 50).save(path, exif=exif)
    with PlaceIndex(tmp_path / "a.index") as index:
        index.sync(tmp_path)
        catalogue = Catalogue(index)

        def found(*arguments):
            return "".join(
                Path(entry.image).name[0] for entry in catalogue.entries(catalogue.find(*arguments))
            )

        assert (sorted(found("", "2020")), found("e\u0301TÉ jpg"), found("%"), found("tmp")) == (
            ["a", "b"],
            "a",
            "c",
            "",
        )
        assert (found("", "", "newest"), found("", "", "oldest")) == ("dacb", "cadb")
        assert (catalogue.subfolders(), catalogue.subfolders("2020")) == (
            {"2020": 2, "20201": 1},
            {"2020/Été": 1},
        )


def test_long_work_reports_progress_is_done_once_and_stops_when_abandoned(monkeypatch):
    monkeypatch.setattr(tasks, "_SECONDS_TO_WAIT", 0)
    started, go_on, released, runs = threading.Event(), threading.Event(), threading.Event(), []

    def work(run):
        run.progress("Counting", 1, 2)
        started.set()
        go_on.wait()
        run.progress("Counting", 2, 2)
        runs.append(1)
        return "result"

    def ask(asking):
        try:
            return loop.call(lambda: asking)
        except tasks.NotReadyError as waiting:
            return waiting.document

    with closing(tasks.Tasks(Run(1))) as background, start_blocking_portal() as loop:
        ask(background.shared("key", work))
        started.wait()
        assert ask(background.shared("key", work)) == {
            "stage": "Counting",
            "done": 1,
            "total": 2,
            "ticket": None,
        }
        (holding := ExitStack()).callback(released.set)
        ticket = ask(background.once(work, holding))["ticket"]
        monkeypatch.setattr(tasks, "_SECONDS_UNASKED", -1)
        monkeypatch.setattr(tasks, "_SECONDS_TO_WAIT", 600)
        go_on.set()
        released.wait()
        with pytest.raises(HTTPException, match="has been stopped"):
            ask(background.collect(ticket))
        assert [ask(background.shared("key", work)) for _ in range(2)] == ["result"] * 2 and runs == [1]
