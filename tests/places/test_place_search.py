import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pytest
from damaged import cut_off
from drawn_places import HEIGHT, QUICK_PAPER, WIDTH, album, names, revisit, view
from PIL import Image
from threadpoolctl import threadpool_info, threadpool_limits

from sceneparts import PlaceIndex
from sceneparts.errors import (
    BoxOutsidePhotoError,
    InputError,
    NoPositionError,
    ScenepartsWarning,
    SettingsError,
    UnreadablePhotoError,
)
from sceneparts.images import as_photo
from sceneparts.retrieve.store.recent import RecentCodes
from sceneparts.retrieve.store.sources import Source
from sceneparts.retrieve.store.writing import Record


def answers(index, places=(1, 4)):
    return [[(Path(m.image).name, m.score, m.parts) for m in index.search(revisit(p), 12)] for p in places]


@pytest.mark.parametrize(
    "change", [{"x": 40}, {"zoom": 2}, {"zoom": 0.5}, {"tilt": 15}, {"tilt": -15}, {"zoom": 2, "tilt": 15}]
)
def test_a_place_is_found_from_another_viewpoint(town, change):
    matches = town.search(view(3, **change), top=12)
    assert names(matches)[0] == "3.jpg"
    assert not any(match.same_place for match in matches[1:])
    assert [match.score for match in matches] == sorted((match.score for match in matches), reverse=True)
    assert matches[0].score > 3 * matches[1].score


def test_same_place_is_claimed_only_for_a_revisit(town):
    assert names(town.search(revisit(5), same_place=True)) == ["5.jpg"]
    assert not any(town.search(view(place), same_place=True) for place in range(100, 106))


def test_a_box_picks_one_place_out_of_four(town):
    collage = np.vstack([np.hstack([view(0), view(1)]), np.hstack([view(2), view(3)])])
    for place, (x, y) in enumerate([(0, 0), (WIDTH, 0), (0, HEIGHT), (WIDTH, HEIGHT)]):
        box = [x, y, x + WIDTH, y + HEIGHT]
        (match,) = town.search(collage, box=box, same_place=True)
        assert names([match]) == [f"{place}.jpg"]
        np.testing.assert_allclose(
            np.subtract(match.parts[0].query_box, match.parts[0].box), [x, y, x, y], atol=8
        )


def test_a_small_box_finds_its_whole_scene(town):
    match = town.search(view(7), box=[200, 40, 290, 110])[0]
    assert names([match]) == ["7.jpg"]
    np.testing.assert_allclose(match.parts[0].box, match.parts[0].query_box, atol=5)
    assert (np.abs(np.subtract(match.parts[0].box, [245, 75, 245, 75])) <= [46, 36, 46, 36]).all()


@pytest.mark.parametrize(
    "options",
    [
        {"box": [5, 5, 5, 9]},
        {"box": [1, 2, 3]},
        {"box": [900, 0, 950, 50]},
        {"top": 0},
        {"skip_recent": -1},
        {"within": -1},
        {"exclude": [0.5]},
    ],
)
def test_bad_options_are_refused(town, options):
    with pytest.raises(InputError):
        town.search(view(0), **options)


@pytest.mark.parametrize(
    ("options", "kind"),
    [({"box": [900, 0, 950, 50]}, BoxOutsidePhotoError), ({"within": 5}, NoPositionError)],
)
def test_a_readable_query_is_never_called_unreadable(town, options, kind):
    for search in (town.search, lambda *given, **more: list(town.search_all(*given, **more))):
        with pytest.raises(kind) as caught:
            search(view(0), **options)
        assert not isinstance(caught.value, UnreadablePhotoError)
        assert "Cannot read" not in str(caught.value)


def test_a_query_leaves_out_its_own_entry_but_not_a_copy(index, tmp_path):
    original, _ = album(tmp_path / "photos", [0, 1])
    shutil.copy(original, tmp_path / "photos" / "copy.jpg")
    (tmp_path / "link").symlink_to(tmp_path / "photos")
    index.sync(tmp_path / "photos")
    assert (
        names(index.search(original))
        == names(index.search(tmp_path / "link" / "0.jpg"))
        == ["copy.jpg", "1.jpg"]
    )
    assert names(index.search(Image.open(original))) == ["0.jpg", "copy.jpg", "1.jpg"]


def test_exclude_and_skip_recent(index):
    ids = index.add([view(0, x) for x in (0, 10, 20, 30)], keys=list("abcd"))
    first = index.search(view(0))[0]
    assert (first.image, first.id, first.available) == ("a", ids[0], False)
    assert names(index.search(view(0), exclude=[first, "b", ids[2]])) == ["d"]
    assert sorted(names(index.search(view(0), skip_recent=2))) == ["a", "b"]
    assert index.search(view(0), skip_recent=9) == []


def test_keys_cannot_be_reused_for_other_pictures(index):
    assert index.add([view(0)], keys=["a"]) == index.add([view(0)], keys=["a"])
    for keys in (["b", "a"], ["c", "c"], ["d"], "ef"):
        with pytest.raises(InputError, match="key"):
            index.add([view(1), view(2)], keys=keys)
    assert names(index.entries()) == ["a"]


def test_few_photos_give_few_matches(index):
    assert index.search(view(0)) == []
    index.add([view(place) for place in range(3)])
    assert len(index.search(view(0), top=50)) == 3


def test_a_grown_reopened_or_serial_index_gives_the_same_answers(town, index):
    for entry in town.entries():
        index.add([entry.image])
        index.search(view(0), top=1)
    with PlaceIndex(index.path, n_jobs=1) as reopened:
        assert answers(index) == answers(reopened) == answers(town)


def test_threads_get_the_answers_that_one_would(town):
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(lambda _: answers(town, [2]), range(8))) == [answers(town, [2])] * 8


def test_ties_among_5000_copies_come_oldest_first(index):
    index.add([view(1), view(0)])
    content = index.store.content(2)

    index.store.put([Record(Source(f"copy {n}", None, b"same"), content) for n in range(5000)])
    assert [match.id for match in index.search(view(0), top=300)] == list(range(2, 302))


@pytest.mark.parametrize("method", ["psd", "vlad", "bow"])
@pytest.mark.parametrize(("preset", "settings"), [("default", {}), ("paper", QUICK_PAPER)])
def test_every_method_finds_places_and_bears_blank_photos(town, tmp_path, preset, settings, method):
    blanks = [np.zeros((1, 1), np.uint8), np.full((50, 70), 200, np.uint8), view(0)[:1]]
    with PlaceIndex(tmp_path / "a.index", preset, settings, method=method) as index:
        assert index.search(view(0)) == []
        index.add([*blanks, *(entry.image for entry in town.entries())])
        matches = index.search(revisit(6))
        assert names(matches)[0] == "6.jpg"
        assert matches[0].same_place is (True if preset == "default" else None)
        assert bool(matches[0].parts) == (preset == "default" or method == "psd")
        for result in index.search_all(blanks, top=20):
            json.dumps(result.document(), allow_nan=False)
            assert len(result.matches) == 15
            assert not any(match.same_place for match in result.matches)


def test_a_learned_vocabulary_depends_on_the_seed_and_not_on_the_jobs(town, tmp_path):
    found = []
    for jobs, seed in ((1, 3), (2, 3), (2, 4)):
        path = tmp_path / f"{jobs}-{seed}.index"
        with PlaceIndex(path, "paper", QUICK_PAPER, random_state=seed, n_jobs=jobs) as index:
            index.add(entry.image for entry in town.entries())
            found.append(answers(index, [1]))
    with PlaceIndex(path) as reopened:
        assert found[0] == found[1] != found[2] == answers(reopened, [1])


def test_conflicting_settings_are_refused_and_search_settings_can_be_tuned(town):
    for options in ({"preset": "paper"}, {"method": "bow"}, {"settings": {"features.step": 9}}):
        with pytest.raises(SettingsError, match="was made with"):
            PlaceIndex(town.path, **options)
    with PlaceIndex(town.path, "default", {"features.step": 5}) as index:
        with pytest.raises(SettingsError, match=r"features\.step"):
            index.tune({"features.step": 9})
        matches = index.tune({"verification.candidates": 2}).search(revisit(0), top=3)
        assert [match.same_place for match in matches] == [True, False, None]


@pytest.mark.parametrize("keys", [None, list("abcde")])
def test_every_kind_of_unreadable_image_is_passed_over(town, index, tmp_path, keys):
    images = [
        tmp_path / "missing.jpg",
        tmp_path / f"{'long' * 99}.jpg",
        cut_off(view(1)),
        view(1) * 2.0,
        view(0),
    ]
    with pytest.warns(ScenepartsWarning, match="Cannot read") as warnings:
        assert index.add(images, keys) == [None, None, None, None, 1]
        assert [bool(result.error) for result in town.search_all(images)] == [True] * 4 + [False]
    assert len(warnings) == 8
    with pytest.raises(UnreadablePhotoError, match=r"missing\.jpg"):
        index.add(images[:1], keys and keys[:1])


def test_an_unreadable_photo_keeps_its_place_in_the_results(town, index, tmp_path):
    (broken := tmp_path / "broken.jpg").write_bytes(b"not a photo")
    with pytest.warns(ScenepartsWarning, match="broken.jpg"):
        assert index.add([broken, view(0)]) == [None, 1]
    with pytest.warns(ScenepartsWarning, match="broken.jpg"):
        failed, found = town.search_all([broken, revisit(2)])
    assert "broken.jpg" in failed.document()["error"]
    assert names(found.matches)[0] == "2.jpg"


def test_night_photos_find_their_places_by_day(data, index):
    walk = data / "gardens_point"
    index.add(sorted((walk / "database").iterdir())[100:])
    queries = sorted((walk / "queries" / "night_right").iterdir())[100::4]
    frames = [(int(r.query[-7:-4]), int(r.matches[0].image[-7:-4])) for r in index.search_all(queries)]
    assert np.mean([abs(night - day) <= 2 for night, day in frames]) >= 0.9
    assert index.path.stat().st_size / len(index) < 32_000


def test_search_options_never_change_what_is_stored(index):
    index.tune({"verification.candidates": 0}).add([view(0)])
    assert index.search(revisit(0))[0].same_place is None
    assert index.tune({"verification.candidates": 9}).search(revisit(0))[0].same_place


def test_an_index_without_codes_refuses_to_verify(tmp_path):
    with (
        PlaceIndex(tmp_path / "index", settings={"verification.candidates": 0}) as index,
        pytest.raises(SettingsError, match="no local codes"),
    ):
        index.tune({"verification.candidates": 9})


def test_a_suspended_search_leaves_the_libraries_their_threads(town):
    def threads():
        return cv2.getNumThreads(), {
            pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"
        }

    with threadpool_limits(2):
        before, results = threads(), town.search_all([view(0)] * 40)
        assert all(threads() == before for _ in results)
        assert before[1] == {2}


def test_an_index_stores_the_sample_of_a_querys_codes(town):
    entry = next(town.entries())
    query = town.searcher.describer.for_query(as_photo(entry.image))
    assert town.store.content(entry.id).codes == query.thinned().codes.to_bytes()


def test_only_the_codes_used_last_are_held(town, monkeypatch):
    stored = town.store.codes([1, 2, 3])
    monkeypatch.setattr("sceneparts.retrieve.store.recent._MOST_CODES", 2.5 * len(stored[1].codes))
    recent = RecentCodes(town.store)
    first = recent.of([1, 2, 999])
    assert [local.to_bytes() for local in first.values()] == [stored[i].to_bytes() for i in (1, 2)]
    recent.of([1, 3])
    again = recent.of([2, 1])
    assert list(again) == [2, 1]
    assert again[1] is first[1]
    assert again[2] is not first[2]
