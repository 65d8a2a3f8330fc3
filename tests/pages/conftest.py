import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import unquote

import httpx
import numpy as np
import pytest
from odd_names import LABELS, LATIN_1_FILE, MARKUP_FILE
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from sceneparts import PlaceIndex, SceneClassifier
from sceneparts.classify.model_file import save_model
from sceneparts.images.positions import Position


@pytest.fixture(scope="package")
def demo(tmp_path_factory, cli):
    """One run of the demo, in a folder where the user already has a report.html."""
    output = tmp_path_factory.mktemp("demo")
    (output / "report.html").write_text("mine")
    printed = cli("demo", "-o", output).stdout
    folder = output / "run-2"
    return SimpleNamespace(
        output=output,
        printed=printed,
        folder=folder,
        model=folder / "scenes.model",
        index=folder / "places.index",
        scenes=folder / "scenes" / "test",
        harbour=min((folder / "scenes" / "test" / "harbour").iterdir()),
        collection=folder / "places" / "collection",
        queries=folder / "places" / "queries",
        motorcycle=folder / "places" / "queries" / "motorcycle_right.png",
        day=folder / "places" / "day",
        evening=folder / "places" / "evening",
        truth=folder / "places" / "truth.csv",
    )


@pytest.fixture(scope="package")
def classifier(demo):
    return SceneClassifier.load(demo.model)


@pytest.fixture(scope="package")
def odd(tmp_path_factory, demo, classifier):
    """The demo's model and index with odd names, a position, a missing file, and an empty index."""
    folder, model = tmp_path_factory.mktemp("odd"), classifier.model_
    rename = np.vectorize(LABELS.get)
    bank = replace(model.bank, labels=rename(model.bank.labels))
    renamed = replace(model, classes=rename(model.classes), describer=replace(model.describer, bank=bank))
    save_model(renamed, folder / "odd.model")
    copies = {MARKUP_FILE: "motorcycle_left.png", LATIN_1_FILE: "coffee.png", "gone.jpg": "rocket.jpg"}
    for name, source in copies.items():
        Image.open(demo.collection / source).save(folder / name, quality=95)
    with PlaceIndex(folder / "odd.index") as index:
        positions = [Position(latitude=51.5, longitude=-0.125), None, None]
        index.add([folder / name for name in copies], positions=positions)
    (folder / "gone.jpg").unlink()
    PlaceIndex(folder / "empty.index").close()
    (folder / "other").mkdir()
    with PlaceIndex(folder / "other" / "odd.index") as index:
        index.add([demo.collection / "moon.png", demo.collection / "coins.png"])
    return folder


def heed_hang_ups():
    """The tests may run under nohup."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)


@pytest.fixture(scope="package")
def serving(tmp_path_factory):
    """Runs a server that must then log nothing. `address` is what it prints, and `url` has no token."""

    @contextmanager
    def serve(*files, token="", status=0):
        scratch = tmp_path_factory.mktemp("scratch")
        command = [sys.executable, "-m", "sceneparts", "serve", *files, "--port", "0"]
        variables = os.environ | {"TMPDIR": str(scratch), "SCENEPARTS_TOKEN": token}
        with subprocess.Popen(
            command, stderr=subprocess.PIPE, text=True, env=variables, preexec_fn=heed_hang_ups
        ) as process:
            try:
                said = [process.stderr.readline()]
                while said[-1] and not said[-1].startswith("Serving"):
                    said.append(process.stderr.readline())
                announcement = "".join(said)
                found = re.search(r"(http://127\.0\.0\.1:\d+)/\?token=(\S+)", announcement)
                assert found, announcement
                address, url, token = found[0], found[1], unquote(found[2])
                headers = {"Authorization": f"Bearer {token}"}
                with httpx.Client(base_url=url, headers=headers, timeout=120, trust_env=False) as client:
                    yield SimpleNamespace(
                        address=address,
                        url=url,
                        token=token,
                        client=client,
                        scratch=scratch,
                        process=process,
                        said=announcement,
                    )
            finally:
                process.send_signal(signal.SIGINT)
            assert process.stderr.read() == ""
        assert process.returncode == status

    return serve


@pytest.fixture(scope="package")
def server(serving, demo, odd):
    """The demo's model (0) and index (1), the odd ones (2, 3), an empty index (4) and a namesake (5)."""
    others = "odd.model", "odd.index", "empty.index", "other/odd.index"
    with serving(demo.model, demo.index, *(odd / name for name in others)) as server:
        yield server


@pytest.fixture(scope="package")
def bare(tmp_path_factory, demo):
    """The demo's model without its thumbnails."""
    return shutil.copy(demo.model, tmp_path_factory.mktemp("bare"))


@pytest.fixture(scope="package")
def second_server(serving, bare, demo):
    """Serves a folder, and a model that lacks its thumbnails."""
    with serving(demo.queries, bare, token="a+b&c/d#e%20=") as server:
        yield server


@pytest.fixture(scope="package")
def browser():
    if not (chromium := shutil.which("chromium")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("chromium is not on PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A tab in which a dialog, a script's error, a blocked resource or an outside request fails the test."""
    faults = []

    def on_dialog(dialog):
        faults.append(f"dialog: {dialog.message}")
        dialog.dismiss()

    def on_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "file:", "data:", "blob:")):
            faults.append(f"request: {request.url}")

    with browser.new_context(viewport={"width": 1280, "height": 900}, has_touch=True) as context:
        tab = context.new_page()
        tab.on("dialog", on_dialog)
        tab.on("request", on_request)
        tab.on("pageerror", lambda error: faults.append(f"error: {error}"))
        tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        yield tab
        assert tab.locator("[onerror]").count() == 0
    assert faults == []
