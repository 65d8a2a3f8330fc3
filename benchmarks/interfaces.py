"""One photo, from a thumbnail to a phone's, through the command line, Python and the web API."""

import os
import re
import secrets
import signal
import subprocess
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image
from timing import SCENEPARTS, command, seconds

from sceneparts import SceneClassifier
from sceneparts.images.opening import open_image

TOKEN = secrets.token_hex()


def interfaces(bench, presets=("default", "deep")) -> dict:
    """Median milliseconds. Only the command starts a new process each time."""
    photos = sample_photos(bench)
    results = {"--help": median(command, "--help")}
    results["Pillow only decodes it"] = {name: median(decode_whole, path) for name, path in photos.items()}
    for preset in presets:
        model = trained(bench, preset)
        with bench.database("streets", preset) as index, serving(model, index.path) as address:
            ways = {
                "classify, command": partial(command, "classify", model),
                "classify, Python": partial(predict, SceneClassifier.load(model)),
                "classify, web": partial(post, f"{address}/api/classify"),
                "search, command": partial(command, "search", index.path),
                "search, Python": index.search,
                "search, web": partial(post, f"{address}/api/search"),
            }
            for way, function in ways.items():
                results[f"{preset}: {way}"] = {name: median(function, path) for name, path in photos.items()}
    return results


def web_memory(bench) -> dict:
    """The server's peak megabytes so far, after each load in turn. Only Linux tells."""
    import psutil

    streets, results = list(bench.correct("streets"))[:24], {}
    Image.open(streets[0]).convert("RGBA").resize((8000, 8000)).save(large := bench.work / "large.png")
    loads = {"one client": (1, streets), "eight clients": (8, streets), "eight with 64 MP": (8, [large] * 8)}
    with bench.database("streets") as index, serving(trained(bench, "default"), index.path) as address:
        [server] = [child for child in psutil.Process().children() if "serve" in child.cmdline()]
        for name, (clients, photos) in loads.items():
            with ThreadPoolExecutor(clients) as pool:
                for job in ("classify", "search"):
                    list(pool.map(partial(post, f"{address}/api/{job}"), photos))
            status = Path(f"/proc/{server.pid}/status").read_text()
            results[name] = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) // 1024
    return results


def trained(bench, preset: str) -> Path:
    if not (model := bench.work / f"sun8-{preset}.model").exists():
        command("train", bench.data / "sun8" / "train", "-o", model, "--preset", preset)
    return model


def sample_photos(bench) -> dict[str, Path]:
    """A phone's own file, and JPEG copies of it."""
    heic, photos = bench.data / "formats" / "phone" / "IMG_5195.HEIC", {}
    with open_image(heic) as image:
        for name, size in {"64 × 48": (64, 48), "640 × 480": (640, 480), "12 MP JPEG": (4032, 3024)}.items():
            photos[name] = bench.work / f"{size[0]}.jpg"
            image.resize(size).save(photos[name], quality=92)
    return photos | {"8.5 MP HEIC": heic}


def median(function, *arguments) -> int:
    function(*arguments)
    return round(1000 * np.median([seconds(function, *arguments) for _ in range(3)]))


def predict(model: SceneClassifier, path: Path) -> None:
    model.predict([path])


def decode_whole(path: Path) -> None:
    with Image.open(path) as image:
        image.load()


def post(url: str, path: Path) -> bytes:
    headers = {"Content-Type": "application/octet-stream", "Authorization": f"Bearer {TOKEN}"}
    request = urllib.request.Request(url, path.read_bytes(), headers)
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
        return response.read()


@contextmanager
def serving(*files):
    with subprocess.Popen(
        [*SCENEPARTS, "serve", *files, "--port=0"],
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"SCENEPARTS_TOKEN": TOKEN},
    ) as server:
        try:
            yield re.search(r"http://[\d.:]+", server.stderr.readline())[0]
        finally:
            server.send_signal(signal.SIGTERM)
