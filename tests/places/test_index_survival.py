"""What real processes and real failures do to an index."""

import json
import multiprocessing
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress
from pathlib import Path, PureWindowsPath

import numpy as np
import pytest
from drawn_places import album, names, revisit, view

from sceneparts import PlaceIndex
from sceneparts.classify.model_file import check_model_destination, load_model
from sceneparts.errors import ScenepartsError, StorageError
from sceneparts.images.positions import read_positions
from sceneparts.retrieve.pairs import write_pairs
from sceneparts.storage.kinds import is_index, sqlite_uri

COUNT = 60
# A commit for every photo, so that a kill often lands inside one.
WRITER = """
import sys
from sceneparts.cli import main
from sceneparts.retrieve.update import ingesting
ingesting._BATCH_ENTRIES = 1
main()
"""


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("many")
    album(folder, range(COUNT))
    return folder


def writer(folder, path, **options):
    command = [sys.executable, "-c", WRITER, "index", folder, "-o", path, "--format", "json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def sound_entries(path):
    with PlaceIndex(path, create=False) as index, closing(sqlite3.connect(path)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        assert sql.execute("PRAGMA foreign_key_check").fetchall() == []
        entries = list(index.entries())
        assert sorted(match.id for match in index.search(view(0), top=COUNT + 1)) == [
            entry.id for entry in entries
        ]
        return entries


def count(path):
    if not path.exists():
        return 0
    with PlaceIndex(path) as index:
        return len(index)


def test_killed_runs_keep_what_they_committed_and_a_rerun_continues(photos, tmp_path, described):
    path, rng, before = tmp_path / "a.index", np.random.default_rng(0), []
    for _ in range(4):
        with writer(photos, path) as process:
            while (seen := count(path)) <= len(before) and process.poll() is None:
                time.sleep(0.002)
            time.sleep(rng.uniform(0, 0.03))
            process.kill()
        entries = sound_entries(path)
        assert len(entries) >= seen > 0
        assert entries[: len(before)] == before
        before = entries
    with PlaceIndex(path) as index:
        assert index.sync(photos).images == COUNT
    assert len(described) == COUNT - len(before)


def test_a_kill_inside_a_transaction_is_rolled_back(town, tmp_path):
    path = Path(shutil.copy(town.path, tmp_path))
    script = """
import os, sys, sceneparts
store = sceneparts.PlaceIndex(sys.argv[1]).store
with store.writing() as sql:
    sql.execute("PRAGMA cache_size = 1")
    store.delete(store.sources())
    os._exit(9)
"""
    assert subprocess.run([sys.executable, "-c", script, path]).returncode == 9
    assert path.read_bytes() != town.path.read_bytes()
    assert len(sound_entries(path)) == 12


def test_a_full_disk_stops_the_run_and_loses_nothing(photos, tmp_path):
    resource = pytest.importorskip("resource")
    path = tmp_path / "a.index"
    with writer(
        photos, path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, 500_000))
    ) as process:
        message = process.communicate()[1]
    assert process.returncode == 1
    assert "free space" in message.splitlines()[-1]
    assert "Traceback" not in message
    kept = len(sound_entries(path))
    assert 0 < kept < COUNT
    with PlaceIndex(path) as index:
        assert index.sync(photos).added == COUNT - kept


def test_two_writers_and_a_reader_at_once(photos, tmp_path):
    path = tmp_path / "a.index"
    with writer(photos, path) as first, writer(photos, path) as second:
        while not path.exists() and first.poll() is None:
            time.sleep(0.01)
        with PlaceIndex(path, create=False, n_jobs=1) as index:
            while first.poll() is None or second.poll() is None:
                assert names(index.search(revisit(0), same_place=True)) in ([], ["0.jpg"])
            assert names(index.search(revisit(59), same_place=True)) == ["59.jpg"]
        assert [json.loads(process.communicate()[0])["images"] for process in (first, second)] == [COUNT] * 2
    assert len(sound_entries(path)) == COUNT
    assert [file.name for file in tmp_path.iterdir()] == ["a.index"]


def test_an_open_index_sees_removals_by_another(index):
    index.add([view(0), view(1)], keys=["a", "b"])
    assert len(index.search(view(0))) == 2
    with PlaceIndex(index.path) as other:
        other.remove("a")
        other.add([view(2)], keys=["c"])
    assert sorted(names(index.search(view(0)))) == ["b", "c"]


@pytest.mark.skipif(sys.platform != "linux", reason="forking is safe only on Linux")
def test_a_forked_process_can_search(town):
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(town.search(revisit(3))))
    child.start()
    assert results.get(timeout=60) == town.search(revisit(3))
    child.join()


def test_a_newer_format_is_refused(town, tmp_path):
    with closing(sqlite3.connect(path := shutil.copy(town.path, tmp_path))) as sql:
        sql.execute("PRAGMA user_version = 99")
    with pytest.raises(StorageError, match=r"format 99.*upgrade"):
        PlaceIndex(path)


def test_other_files_are_refused_and_left_alone(town, tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as sql:
        sql.execute("CREATE TABLE mine (value)")
    (tmp_path / "notes.txt").write_text("notes")
    (tmp_path / "cut.index").write_bytes(town.path.read_bytes()[:150_000])
    for path in list(tmp_path.iterdir()):
        before = path.read_bytes()
        words = "damaged" if path.suffix == ".index" else "file, not an index"
        with pytest.raises(StorageError, match=words), PlaceIndex(path) as index:
            index.search(view(0))
        assert path.read_bytes() == before


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE summaries SET data = x'00'",
        "UPDATE details SET codes = substr(codes, 9)",
        "UPDATE meta SET value = '{' WHERE name = 'settings'",
        "UPDATE meta SET value = substr(value, 2) WHERE name = 'vocabulary'",
    ],
)
def test_damaged_rows_are_reported(town, tmp_path, damage):
    with closing(sqlite3.connect(path := shutil.copy(town.path, tmp_path))) as sql, sql:
        sql.execute(damage)
    with pytest.raises(StorageError, match="damaged"), PlaceIndex(path) as index:
        index.search(view(0))


@pytest.mark.parametrize("name", ["1-default", "1-paper", "1-deep", "2-default", "3-default"])
def test_every_format_still_searches_and_grows(tmp_path, name):
    """Each fixture holds `view(0)` to `view(2)` under the keys a, b and c. Never make one again."""
    with PlaceIndex(
        shutil.copy(Path(__file__).parent / "fixtures" / f"format-{name}.index", tmp_path)
    ) as index:
        index.add([view(3)], keys=["d"])
        best = [index.search(revisit(place))[0] for place in range(4)]
    assert names(best) == list("abcd")
    assert all(match.same_place is (None if "paper" in name else True) for match in best)


LOCK_IS_FREE = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=0).execute('BEGIN IMMEDIATE')"


@pytest.mark.parametrize(
    "touch",
    [
        lambda index: PlaceIndex(index.path).close(),
        lambda index: is_index(index.path),
        lambda index: load_model(index.path),
        lambda index: check_model_destination(index.path),
        lambda index: write_pairs(index, index.path),
        lambda index: index.search(index.path),
        lambda index: index.add([index.path]),
        lambda index: read_positions(index.path),
    ],
)
def test_nothing_cancels_the_locks_that_the_process_holds(index, touch):
    index.add([view(0)])
    with index.store.writing():
        with suppress(ScenepartsError):
            touch(index)
        other = subprocess.run([sys.executable, "-c", LOCK_IS_FREE, index.path], capture_output=True)
    assert b"database is locked" in other.stderr


@pytest.mark.parametrize(
    ("path", "address"),
    [
        (r"\\server\share\a b.index", "file:////server/share/a%20b.index"),
        (r"C:\a#?.index", "file:///C:/a%23%3F.index"),
    ],
)
def test_a_windows_path_never_becomes_a_host(path, address):
    assert sqlite_uri(PureWindowsPath(path), "rw") == f"{address}?mode=rw"


def test_sqlite_opens_the_address_of_a_network_path(town):
    with closing(sqlite3.connect(sqlite_uri(PureWindowsPath(f"/{town.path}"), "ro"), uri=True)) as sql:
        assert sql.execute("SELECT count(*) FROM entries").fetchone() == (12,)
