"""Both whole jobs give a serial run's results in eight threads, and in forked and spawned pools."""

import multiprocessing
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from made_media import save_scenes
from quick import TINY

from sceneparts import PlaceIndex, SceneClassifier
from sceneparts.demo.scenes import draw_scenes


def both_jobs(folder, jobs):
    """Train and index afresh, then search the index that every caller opens."""
    photos = sorted(folder.glob("*/*.jpg"))
    model = SceneClassifier(settings=TINY, n_jobs=jobs).fit(photos, [photo.parent.name for photo in photos])
    with tempfile.TemporaryDirectory() as own, PlaceIndex(Path(own, "index"), n_jobs=jobs) as index:
        index.add(photos[::4])
        matches = index.search(photos[1])
    with PlaceIndex(folder / "shared.index", n_jobs=jobs) as shared:
        return model.predict_proba(photos[::4]).tolist(), matches, shared.search(photos[2])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("concurrent")
    save_scenes(draw_scenes(4, seed=0)[:8], folder)
    with PlaceIndex(folder / "shared.index") as index:
        index.sync(folder)
    return folder


@pytest.fixture(scope="module")
def serial(folder):
    return both_jobs(folder, 1)


def test_eight_threads(folder, serial):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(partial(both_jobs, folder), [1, 2] * 4)) == [serial] * 8


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_pool_of_processes(folder, serial, method):
    if method == "fork" and sys.platform != "linux":
        pytest.skip("forking is safe only on Linux")
    with multiprocessing.get_context(method).Pool(2) as pool:
        assert pool.map_async(partial(both_jobs, folder), [1, 2]).get(timeout=300) == [serial] * 2
        with PlaceIndex(folder / "shared.index") as index:
            photos = sorted(folder.glob("*/*.jpg"))[:3]
            expected = [index.search(photo) for photo in photos]
            assert pool.map_async(index.search, photos).get(timeout=300) == expected
