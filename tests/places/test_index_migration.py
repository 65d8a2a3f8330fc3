"""Indexes as earlier code wrote them. Never make a fixture again.

That of format 1, from release 0.2.0, holds photos a, b and c, two frames of a video that is offline, an
array, and a photo without codes. That of format 2 holds a, b and c as arrays, with the same positions.
"""

import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from drawn_places import names, revisit, view

from sceneparts import PlaceIndex, Position
from sceneparts.errors import ScenepartsWarning, StorageError
from sceneparts.retrieve.store.schema import FORMAT

FIXTURE = Path(__file__).parent / "fixtures" / "format-1-walk"
SECOND_FORMAT = FIXTURE.with_name("format-2-default.index")
ENTRIES = [
    (1, "a.jpg", None, Position(east=5, north=6)),
    (2, "b.jpg", None, Position(latitude=51.5, longitude=-0.1)),
    (3, "c.jpg", None, None),
    (5, "clip.mp4", 0, Position(east=7, north=8)),
    (6, "clip.mp4", 1, Position(east=7, north=8)),
    (7, "key", None, Position(east=1, north=2)),
    (8, "no-codes.jpg", None, None),
]
# Dies at the n-th statement, with a cache too small to hide the half-done work.
KILLED = """
import itertools, os, sys
from pathlib import Path
from sceneparts.retrieve.store.connection import Database
database, steps = Database(Path(sys.argv[1])), itertools.count()
database._connection.execute("PRAGMA cache_size = 1")
database._connection.set_trace_callback(lambda _: next(steps) == int(sys.argv[2]) and os._exit(9))
with database.writing():
    pass
"""


@pytest.fixture
def path(tmp_path):
    return Path(shutil.copy(FIXTURE / "walk.index", tmp_path))


def listed(index):
    return [(e.id, Path(e.image).name, e.time, e.position) for e in index.entries()]


def rows(index):
    with index.store.reading() as sql:
        tables = ("sources", "entries", "summaries", "details", "listed")
        cursors = {table: sql.execute(f"SELECT * FROM {table} ORDER BY 1") for table in tables}
        return {
            table: [
                {
                    name: value
                    for (name, *_), value in zip(found.description, row, strict=True)
                    if name != "checksum"
                }
                for row in found
            ]
            for table, found in cursors.items()
        }


def test_it_opens_whole_while_offline_and_reading_never_changes_it(path):
    with closing(sqlite3.connect(path)) as other, PlaceIndex(path) as index:
        other.execute("BEGIN IMMEDIATE")  # Any attempt to write would wait for this, even root's.
        assert listed(index) == ENTRIES
        best = [index.search(revisit(place))[0] for place in (0, 5, 6)]
        assert [(match.id, match.same_place) for match in best] == [(1, True), (6, True), (7, True)]
        assert index.info()["format"] == 1
    assert path.read_bytes() == (FIXTURE / "walk.index").read_bytes()


def test_the_first_write_migrates_to_the_rows_that_reading_showed(path):
    with PlaceIndex(path) as reader, PlaceIndex(path) as writer:
        before = rows(reader)
        with writer.store.writing():
            pass
        assert rows(writer) == rows(reader) == before
        assert writer.add([view(7)]) == [9]
        assert reader.search(revisit(7))[0].id == 9
        assert reader.info()["format"] == FORMAT


def test_a_failed_first_write_leaves_format_1(path):
    with PlaceIndex(path) as index:
        with pytest.raises(KeyboardInterrupt), index.store.writing():
            raise KeyboardInterrupt
        assert (listed(index), index.info()["format"]) == (ENTRIES, 1)


def test_a_kill_at_any_statement_of_the_migration_loses_nothing(path):
    touched = 0
    for statement in count(0, 7):
        status = subprocess.run([sys.executable, "-c", KILLED, path, str(statement)]).returncode
        touched += path.read_bytes() != (FIXTURE / "walk.index").read_bytes()
        with PlaceIndex(path) as index:
            assert (listed(index), index.info()["format"]) == (ENTRIES, 1 if status else FORMAT)
        if status != 9:
            break
    assert (status, touched > 1) == (0, True)


def test_the_next_run_fills_in_what_only_the_photos_hold(path, described):
    photos = shutil.copytree(FIXTURE / "photos", path.parent / "photos")
    with PlaceIndex(path) as index:
        with pytest.warns(ScenepartsWarning, match="lacks the times of 4 photos.*run index again"):
            assert ["a.jpg", "b.jpg", "c.jpg", "no-codes.jpg"] in map(names, index.routes())
        assert (index.search(revisit(3))[0].id, index.search(revisit(3))[0].same_place) == (8, None)
        assert index.sync(photos).unchanged == 4
        assert listed(index) == ENTRIES
        assert ["b.jpg", "c.jpg", "a.jpg", "no-codes.jpg"] in map(names, index.routes())
        assert [index.entry(n).origin for n in (1, 2, 3)] == ["table", "exif", None]
        assert index.search(revisit(3))[0].same_place
        index.sync(photos)
    assert described == [os.fspath(photos / "no-codes.jpg")]


def test_format_2_is_read_unchanged_and_migrates_to_the_same_rows_and_answers(tmp_path):
    with PlaceIndex(shutil.copy(SECOND_FORMAT, tmp_path)) as index:
        before = rows(index), index.search(revisit(1))
        assert [entry.position for entry in index.entries()] == [position for *_, position in ENTRIES[:3]]
        assert (index.info()["format"], index.path.read_bytes()) == (2, SECOND_FORMAT.read_bytes())
        with index.store.writing():
            pass
    with PlaceIndex(index.path) as index:
        assert (rows(index), index.search(revisit(1))) == before
        assert (index.info()["format"], index.remove("a"), names(index.entries())) == (FORMAT, 1, ["b", "c"])


def test_migrating_format_2_does_not_hide_its_damage(tmp_path):
    with closing(sqlite3.connect(path := shutil.copy(SECOND_FORMAT, tmp_path))) as sql, sql:
        sql.execute("UPDATE entries SET x = 50 WHERE id = 1")
    with PlaceIndex(path) as index:
        for _ in range(2):
            with pytest.raises(StorageError, match="checksum"):
                index.entry(1)
            with index.store.writing():
                pass
