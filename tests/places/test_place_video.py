import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from drawn_places import HEIGHT, WIDTH, album, film, revisit, view

from sceneparts.errors import InputError, ScenepartsWarning
from sceneparts.images import decode
from sceneparts.retrieve.update import ingesting

pytest.importorskip("av")
UNEVEN = [0, 0.2, 0.4, 1.48, 1.6, 4.0, 4.52]


def times(index):
    return [entry.time for entry in index.entries()]


@pytest.fixture
def clip(tmp_path):
    (tmp_path / "videos").mkdir()
    return film(tmp_path / "videos" / "clip.mp4", [(time, view(place)) for place, time in enumerate(UNEVEN)])


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mpeg4"), ("a.MKV", "mpeg4"), ("a.avi", "mpeg4"), ("a.mts", "mpeg2video")]
)
def test_matches_give_true_times_at_a_variable_frame_rate(index, tmp_path, name, codec):
    index.sync(
        film(tmp_path / name, [(time, view(place)) for place, time in enumerate(UNEVEN)], codec), fps=2
    )
    assert times(index) == [0, 1.48, 1.6, 4.0, 4.52]
    match = index.search(revisit(4))[0]
    assert (match.image, match.time, match.same_place) == (str(tmp_path / name), 1.6, True)
    shown = decode(index.entry(match.id).photo, WIDTH * HEIGHT).rgb
    assert np.abs(shown - view(4).astype(int)).mean() < 12


@pytest.mark.parametrize("turns", [1, 2, -1])
def test_rotation_tags_are_honoured(index, tmp_path, turns):
    index.sync(film(tmp_path / "phone.mp4", [(0, np.rot90(view(0), -turns))], rotation=90 * turns))
    assert index.entry(1).size == (WIDTH, HEIGHT)
    assert index.search(revisit(0))[0].same_place


def test_a_video_is_relinked_and_is_redone_only_for_another_rate(index, clip, described):
    index.sync(clip.parent, fps=2)
    described.clear()
    clip.rename(moved := clip.with_name("moved.mp4"))
    index.sync(clip.parent)
    assert ({entry.image for entry in index.entries()}, len(index), described) == ({str(moved)}, 5, [])
    index.sync(clip.parent, fps=0.25)
    assert times(index) == [0, 4.0]


def test_an_interrupted_video_continues_where_it_stopped(index, clip, described, monkeypatch):
    monkeypatch.setattr(ingesting, "_BATCH_ENTRIES", 1)
    put = index.store.put

    def failing(records):
        if len(index) == 3:
            raise KeyboardInterrupt
        return put(records)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(index.store, "put", failing)
        index.sync(clip, fps=25)
    described.clear()
    index.sync(clip)
    assert (times(index), len(described)) == (UNEVEN, 4)


def test_a_video_as_a_query_leaves_out_each_frames_own_entry(index, clip):
    index.sync(clip)
    results = list(index.search_all(clip))
    assert [result.document()["time"] for result in results] == [0, 1.48, 4.0]
    assert all(len(r.matches) == 2 and r.photo.time not in [m.time for m in r.matches] for r in results)


def test_a_bad_video_is_named_and_the_run_goes_on(index, tmp_path, clip):
    album(tmp_path / "mixed", [0])
    (tmp_path / "mixed" / "cut.mp4").write_bytes(clip.read_bytes()[:500])
    (tmp_path / "mixed" / "list.mp4").write_text("ffconcat version 1.0\nfile 0.jpg\n")
    with pytest.warns(ScenepartsWarning, match=r"(cut|list)\.mp4"):
        changes = index.sync(tmp_path / "mixed")
    assert (changes.images, changes.unreadable) == (1, 2)
    with pytest.raises(InputError, match="above 0"):
        index.sync(clip, fps=0)


def test_a_video_cut_in_half_keeps_its_frames_but_is_never_taken_for_complete(index, tmp_path):
    path = film(tmp_path / "a.mkv", [(place, view(place)) for place in range(5)])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    album(tmp_path, [9])
    for _ in range(2):
        with pytest.warns(ScenepartsWarning, match="a.mkv: it is cut short"):
            assert index.sync(tmp_path).unreadable == 1
    assert times(index) == [None, 0, 1]


def test_a_live_photo_is_one_entry_and_one_query_and_the_unread_are_named(index, tmp_path):
    album(folder := tmp_path / "phone", [0])
    film(folder / "0.MOV", [(time, view(0, time)) for time in range(3)])
    (folder / "1.jxl").touch()
    with pytest.warns(ScenepartsWarning, match="1 JPEG XL file"):
        index.sync(folder)
    with pytest.warns(ScenepartsWarning, match="1 JPEG XL file"):
        assert (times(index), len(list(index.search_all(folder)))) == ([None], 1)


def test_an_index_in_use_is_not_called_a_damaged_photo(index):
    index.add([view(0)])
    for use in (index.search, lambda path: index.add([path])):
        with pytest.raises(InputError, match="it is an index, not a photo"):
            use(index.path)


def test_a_real_clip(data, index):
    index.sync(data / "formats" / "video", fps=0.5)
    assert times(index) == [0, 2, 4, 6, 8]


def test_the_example_closes_a_loop_and_only_that(tmp_path):
    example = Path(__file__).parents[2] / "examples" / "loop_closure.py"
    route = [(place, view(place)) for place in range(24)] + [(24, revisit(1)), (25, revisit(23))]
    result = subprocess.run(
        [sys.executable, example, film(tmp_path / "route.mp4", route)],
        capture_output=True,
        text=True,
        check=True,
    )
    assert result.stdout == "24.0 s is back at 1.0 s\n"
