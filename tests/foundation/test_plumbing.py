"""Settings, storage, the cache and the parallel map."""

import os
import time
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from sceneparts.classify.settings import PRESETS, ClassifierSettings, classifier_settings
from sceneparts.errors import SettingsError
from sceneparts.runtime import spool
from sceneparts.runtime.cache import Cache
from sceneparts.runtime.execution import Run
from sceneparts.settings import flatten, override
from sceneparts.storage.packing import pack, unpack
from sceneparts.storage.writing import replacing

quick = settings(deadline=None, derandomize=True, max_examples=60)


def test_typed_text_becomes_the_settings_own_type():
    changed = classifier_settings("paper", {"parts.per_class": " 7", "sift.root": "No", "svm.c": "1e2"})
    assert (changed.parts.per_class, changed.sift.root, changed.svm.c) == (7, False, 100.0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"parts.per_clas": 3}, "did you mean 'parts.per_class'"),
        ({"parts.per_class": 2.5}, "whole number"),
        ({"parts.per_class": True}, "whole number"),
        ({"parts.per_class": 0}, "at least 1"),
        ({"svm.c": "nan"}, "a number"),
        ({"seeding.method": "grid"}, "one of superpixels, random"),
        ({"stack.encoding": "bop+fischer"}, "no encoding 'fischer'"),
    ],
)
def test_a_bad_setting_is_named(changes, message):
    with pytest.raises(SettingsError, match=message):
        classifier_settings("default", changes)


@pytest.mark.parametrize("preset", PRESETS.values())
def test_stored_settings_need_no_preset(preset):
    assert override(ClassifierSettings(), flatten(preset)) == preset


@quick
@given(
    arrays.arrays(st.sampled_from(["f2", "f4", "i8", "u1", "?"]), arrays.array_shapes(min_side=0)), st.text()
)
def test_packed_arrays_come_back_whatever_their_strides(array, text):
    description, unpacked = unpack(pack({"text": text}, {"a": array.T}))
    assert description == {"text": text}
    np.testing.assert_array_equal(unpacked["a"], array.T, strict=True)


def test_any_changed_or_missing_byte_is_noticed():
    data = pack("about", {"a": np.arange(5)})
    for place in range(len(data)):
        for damaged in (data[:place], data[:place] + bytes([data[place] ^ 4]) + data[place + 1 :]):
            with pytest.raises(ValueError, match=r"cut short|checksum"):
                unpack(damaged)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as scratch:
        scratch.write_text("new")
        raise KeyboardInterrupt
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"file": "old"}


def test_the_cache_recomputes_only_what_is_new_or_damaged(tmp_path):
    calls = []

    def remember(key):
        return Cache(tmp_path).remember(key, lambda: calls.append(key) or {"a": np.array([key])})["a"][0]

    assert [remember(1), remember(2), remember(1)] == [1, 2, 1]
    for entry in tmp_path.iterdir():
        entry.write_bytes(entry.read_bytes()[:-1])
    assert (remember(1), calls) == (1, [1, 2, 1])


def test_the_cache_keeps_to_its_limit_and_spares_other_files(tmp_path):
    (tmp_path / "mine.stage").write_bytes(bytes(50_000))
    cache = Cache(tmp_path, limit=20_000)
    for key in range(5):
        cache.remember(key, lambda: {"a": np.zeros(1000)})
    assert len(os.listdir(tmp_path)) == 3  # noqa: PTH208
    cache.trim(0)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.stage"]


@pytest.mark.parametrize("jobs", [1, 3, -1])
def test_the_map_keeps_order_and_reports_progress(jobs):
    heard = []
    run = Run(jobs, lambda *report: heard.append(report))
    assert run.map(lambda n: time.sleep(0.002 * (5 - n)) or n, range(5), "Work") == list(range(5))
    assert heard == [("Work", done, 5) for done in range(6)]


def test_a_failure_stops_the_map_early():
    started = []
    with pytest.raises(ZeroDivisionError):
        Run(2).map(lambda n: started.append(n) or 1 / n, range(1000))
    assert len(started) < 10


def test_a_spool_leaves_most_of_the_disk_free_and_nothing_behind(monkeypatch):
    free = iter([1000, 900, 700])
    monkeypatch.setattr(spool, "disk_usage", lambda _: SimpleNamespace(free=next(free)))
    with spool.spooling():
        for key in ("room", "no room"):
            spool.keep(key, {"values": np.arange(3)})
        assert spool.recall("room")["values"].tolist() == [0, 1, 2]
        assert spool.recall("no room") is None
    assert spool.recall("room") is None
