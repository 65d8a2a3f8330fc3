"""The first stage of a large index, on small ones whose spans and pools are shrunk to match."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from drawn_places import names, revisit, save, view

from sceneparts import PlaceIndex
from sceneparts.errors import StorageError
from sceneparts.matching.hamming import sign_codes
from sceneparts.matching.shortlist.sketches import Sketcher, as_block, highest, sketch_scores
from sceneparts.retrieve.evaluation import evaluate
from sceneparts.retrieve.store import schema
from sceneparts.retrieve.store.rows import Content
from sceneparts.retrieve.store.sources import Source
from sceneparts.retrieve.store.writing import Record, Store

SMALL = {"shortlist.exact_up_to": 100, "verification.candidates": 2}
SPAN, PLACES = schema.SKETCHED_SPAN, 6


@pytest.fixture(scope="module")
def sketched():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(150, 20, 64)) * np.linspace(3, 0.3, 64) @ rng.normal(size=(64, 64))
    summaries = sign_codes(values) * (rng.random((150, 20)) < 0.9)
    sketcher = Sketcher.learn(summaries)
    sketches = sketcher.sketches(summaries)
    return summaries, sketcher, sketches, as_block(sketches)


def test_sketch_scores_equal_their_naive_twin(sketched):
    summaries, sketcher, sketches, block = sketched
    tables, words = sketcher.tables(summaries[:3]), np.arange(20)
    sums = (
        tables[:, words, 0, sketches[:, :20] % 16].astype(int) + tables[:, words, 1, sketches[:, :20] // 16]
    )
    squares = np.clip(sums - 124, 0, 15) ** 2 // 4
    expected = np.add.reduceat(squares, [0, 8, 16], axis=2).clip(max=255).sum(axis=2).max(axis=0)
    np.testing.assert_array_equal(
        sketch_scores(tables, block)[:150], expected + 8 * sketches[:, 20].astype(int)
    )


def test_a_summary_finds_its_own_sketch_and_a_blank_one_adds_nothing(sketched):
    summaries, sketcher, sketches, block = sketched
    for row in range(0, 150, 7):
        assert sketch_scores(sketcher.tables(summaries[[row]]), block)[:150].argmax() == row
    blank = sketch_scores(sketcher.tables(0 * summaries[:1]), block)
    np.testing.assert_array_equal(blank[:150], 8 * sketches[:, 20].astype(int))
    assert not blank[150:].any()


def test_noisy_photos_score_lower_as_their_summaries_do():
    rng = np.random.default_rng(0)
    values = rng.normal(size=(400, 60, 64)) * np.geomspace(1, 0.02, 64) @ rng.normal(size=(64, 64))
    summaries = sign_codes(values)
    summaries[200:] ^= sign_codes(rng.random((200, 60, 64)) - 7 / 8)
    sketcher = Sketcher.learn(summaries)
    block = as_block(sketcher.sketches(summaries))
    best = [highest(sketch_scores(sketcher.tables(summaries[[row]]), block)[:400], 20) for row in range(30)]
    assert np.mean(np.array(best) >= 200) < 0.15


@pytest.mark.parametrize("count", [1, 7, 40, 99])
def test_the_highest_scores_equal_their_naive_twin(count):
    scores = np.random.default_rng(0).integers(5, size=40).astype(np.uint16)
    np.testing.assert_array_equal(highest(scores, count), np.sort(np.argsort(~scores, kind="stable")[:count]))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Three places and 400 strangers in the first span, none in the second, and three places in the third."""
    folder, rng = tmp_path_factory.mktemp("large"), np.random.default_rng(0)
    photos = [save(view(place), folder / f"photos{place // 3}/{place}.jpg") for place in range(PLACES)]
    with PlaceIndex(folder / "large.index", settings=SMALL) as index:
        index.add(photos[:3])
        seen = index.searcher.describer.for_index([index.entry(1).photo.mirror()])[0]
        strangers = [
            Content((9, 9), rng.permutation(seen.summary[0]).tobytes(), b"", seen.codes.to_bytes())
            for _ in range(400)
        ]
        index.store.put(
            [Record(Source(f"s{n}", None, bytes([n % 256, n // 256])), c) for n, c in enumerate(strangers)]
        )
        with index.store.writing() as sql:
            sql.execute("UPDATE sqlite_sequence SET seq = ? WHERE name = 'entries'", (2 * SPAN,))
        index.add(photos[3:])
    return folder


@pytest.fixture
def path(built, tmp_path, monkeypatch):
    monkeypatch.setattr("sceneparts.retrieve.pools._LEAST", 1)
    return Path(shutil.copy(built / "large.index", tmp_path))


def change(path, script):
    with closing(sqlite3.connect(path)) as sql:
        sql.executescript(script)


def spans(index):
    with index.store.reading() as sql:
        return {span: len(ids) // 8 for span, ids in sql.execute("SELECT span, ids FROM sketches")}


def firsts(index, places=(0, 5)):
    return [names(index.search(revisit(place), 1))[0] for place in places]


def test_it_finds_what_the_exact_scan_does_without_reading_every_summary(path, monkeypatch):
    with PlaceIndex(path) as exact:
        expected = exact.tune({"shortlist.exact_up_to": 1000}).search(revisit(1), 1)[0]
    with PlaceIndex(path) as index:
        monkeypatch.setattr(index.searcher.summaries, "current", pytest.fail)
        assert spans(index) == {0: 403, 1: 0}
        assert firsts(index, range(PLACES)) == [f"{place}.jpg" for place in range(PLACES)]
        found = index.search(revisit(1), 1)[0]
        assert (found.id, found.same_place) == (expected.id, True)
        assert names(index.follow().step(revisit(2), 1)) == ["2.jpg"]


def test_filters_and_long_lists_reach_past_the_pool(path, built, tmp_path):
    with PlaceIndex(path) as index:
        everything = index.search(revisit(0), 1000)
        assert sorted(match.id for match in everything) == index.store.ids()
        last = everything[-1]
        assert [m.id for m in index.search(revisit(0), exclude=everything[:-1])] == [last.id]
        inside = index.search(revisit(0), inside=built / "photos0")
        assert sorted(names(inside)) == ["0.jpg", "1.jpg", "2.jpg"]
        assert inside[0].confidence == everything[0].confidence
        query = save(revisit(0), tmp_path / "query.png")
        (tmp_path / "truth.csv").write_text(f"query,database\nquery.png,{last.image}\n")
        assert evaluate(index, [query], tmp_path / "truth.csv").outcomes[0].ranks == [len(index)]


def test_an_open_index_follows_another_writer(path, built):
    with PlaceIndex(path) as reader, PlaceIndex(path) as writer:
        assert firsts(reader) == ["0.jpg", "5.jpg"]
        for place in (7, 8):
            writer.add([view(place)], [f"new {place}"])
            assert firsts(reader, (5, 7, place)) == ["5.jpg", "new 7", f"new {place}"]
        writer.remove(built / "photos0/0.jpg")
        assert spans(writer) == {0: 402, 1: 0}
        assert "0.jpg" not in names(reader.search(revisit(0), 1000))
        assert firsts(reader, (1, 8)) == ["1.jpg", "new 8"]


def test_a_writer_that_dies_after_a_removal_leaves_no_stale_sketch(path, built):
    with closing(Store(path)) as store:
        store.delete(store.sources_like(str(built / "photos0/0.jpg")))
    with PlaceIndex(path) as index:
        assert spans(index) == {1: 0}
        assert firsts(index, (1, 5)) == ["1.jpg", "5.jpg"]
        index.sync(built / "photos1")
        assert spans(index) == {0: 402, 1: 0}


def test_format_2_is_searched_unchanged_and_gains_sketches_when_synced(path, built):
    undo = "DROP TRIGGER drop_sketches; DROP TABLE sketches; DELETE FROM meta WHERE name = 'sketcher';"
    change(path, f"{undo} PRAGMA user_version = 2")
    before = path.read_bytes()
    with PlaceIndex(path) as index:
        assert (firsts(index), index.info()["format"]) == (["0.jpg", "5.jpg"], 2)
    assert path.read_bytes() == before
    with PlaceIndex(path) as index:
        index.sync(built / "photos1")
        assert (spans(index), index.info()["format"]) == ({0: 403, 1: 0}, schema.FORMAT)


@pytest.mark.parametrize(
    "damage",
    [
        "UPDATE sketches SET data = zeroblob(length(data))",
        "UPDATE sketches SET checksum = NULL, ids = x'00'",
        "UPDATE sketches SET checksum = NULL, data = x''",
        "UPDATE meta SET checksum = NULL, value = x'00' WHERE name = 'sketcher'",
    ],
)
def test_damaged_sketches_are_reported(path, damage):
    change(path, damage)
    with PlaceIndex(path) as index, pytest.raises(StorageError, match="damaged"):
        firsts(index)


def test_a_small_index_has_none(town):
    assert not spans(town)
    assert town.store.meta("sketcher") is None


@pytest.mark.parametrize("renumbering", ["", "UPDATE summaries SET rowid = 10000 - rowid"])
def test_summaries_are_read_by_id_however_their_rows_are_numbered(path, renumbering):
    change(path, renumbering)
    with PlaceIndex(path) as index:
        ids, summaries = np.array([9, 2, 300, 2]), index.searcher.summaries
        found = summaries.read(ids)
        assert found.ids.tolist() == [2, 9, 300]
        assert [row.tobytes() for row in found.of(ids)] == [index.store.content(int(i)).summary for i in ids]
