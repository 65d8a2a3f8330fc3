"""The web app's pages over a large index, from a click to a screen of photos in headless Chromium."""

import shutil
import tempfile
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from interfaces import TOKEN, serving
from places_sets import Bench
from timing import seconds

from sceneparts import PlaceIndex, Position
from sceneparts.images.capture import Capture
from sceneparts.retrieve.store.writing import Record
from sceneparts.runtime.execution import spans

SHOWN = """() => {
    const inView = [...document.querySelectorAll("#view img")].filter(image => {
        const {top, bottom} = image.getBoundingClientRect();
        return top < innerHeight && bottom > 0;
    });
    const ready = document.getElementById("busy").hidden && inView.length;
    return ready && inView.every(image => image.naturalWidth > 99);
}"""
PAGES = {
    "collection": "collection?page={n}",
    "a far page": "collection?page=70{n}",
    "filtered by name": "collection?filter=_{n}7",
    "one folder": "collection?folder=201{n}",
    "newest first": "collection?order=newest&page={n}0",
    "map": "map?visit={n}",
    "routes": "route?page={n}",
}


def web_collection(bench: Bench, sizes=(100_000,)) -> dict:
    """Milliseconds for a page's first visit after the server starts, and the median of five others."""
    from playwright.sync_api import sync_playwright

    def show(address: str) -> None:
        page.evaluate(
            "address => { document.getElementById('view').replaceChildren(); location = address }", address
        )
        page.wait_for_function(SHOWN, timeout=600_000)

    results = {}
    for size in map(int, sizes):
        with tempfile.TemporaryDirectory(dir=bench.work) as scratch, sync_playwright() as playwright:
            path = linked_index(bench, Path(scratch), size)
            page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            with serving(path) as server:
                page.goto(f"{server}/?token={TOKEN}#compare")
                for name, address in PAGES.items():
                    first, *later = (1000 * seconds(show, f"#{address.format(n=n)}") for n in range(1, 7))
                    results[f"{size}: {name}"] = {
                        "first_ms": round(first),
                        "later_ms": round(np.median(later)),
                    }
    return results


def linked_index(bench: Bench, folder: Path, size: int) -> Path:
    """Links to the street photos in folders of 250, each with a time and a position, and no local codes."""
    with bench.database("streets") as streets:
        originals = [(entry, streets.store.content(entry.id)) for entry in streets.entries()]
    steps = np.random.default_rng(0).normal(0, 2e-4, (size, 2)).cumsum(axis=0)

    def record(number: int) -> Record:
        (entry, content), trip = originals[number % len(originals)], number // 250
        name = f"photos/{2010 + trip % 10}/trip {trip}/IMG_{number}.jpg"
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(entry.image)
        source = replace(entry.source, name=str(folder / name), relative=name, id=0)
        position = Position.at(*(steps[number] + (0, 51.5)).tolist(), geographic=True)
        capture = Capture(datetime(2010, 1, 1) + timedelta(minutes=number), position, "table")
        return Record(source, replace(content, codes=None), None, capture)

    with PlaceIndex(folder / "large.index") as index:
        for span in spans(size, 1000):
            index.store.put([record(number) for number in range(size)[span]])
    return index.path
