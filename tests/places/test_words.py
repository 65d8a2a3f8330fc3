"""Search by words. Only the first test has the real network."""

import json
import pickle
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from drawn_places import album, names, revisit, view
from made_media import save_clip
from quick import as_options
from skimage import data

from sceneparts import PlaceIndex
from sceneparts.errors import InputError, ScenepartsWarning, SettingsError, StorageError
from sceneparts.features.learned.weights import SMALL
from sceneparts.retrieve.language import Language, fits
from sceneparts.retrieve.store import meanings
from sceneparts.retrieve.update import ingesting
from sceneparts.runtime.execution import Run


@pytest.fixture(scope="module")
def worded(tmp_path_factory, town, tiny_language):
    with PlaceIndex(tmp_path_factory.mktemp("words") / "a.index", "language", tiny_language) as index:
        index.sync(town.path.parent / "photos")
        yield index


@pytest.fixture
def read(monkeypatch):
    """How many pictures reach the network, call by call."""
    counts, summaries = [], Language.summaries
    monkeypatch.setattr(
        Language, "summaries", lambda it, some: counts.append(len(some)) or summaries(it, some)
    )
    return counts


def scores(index):
    return {Path(match.image).name: match.score for match in index.search_text("a red bridge", top=99)}


def test_the_real_network_finds_what_is_described_from_under_a_kilobyte(tmp_path):
    photos = {"a cup of coffee": data.coffee(), "a cat": data.chelsea(), "rocket_launch": data.rocket()}
    with PlaceIndex(tmp_path / "a.index", "language") as index:
        index.add(photos.values(), keys=photos)
        assert [index.search_text(words)[0].image for words in photos] == list(photos)
        assert len(index.store.content_like(index.entry(1).source.digest).meaning) <= 1024
        assert len(index.info()["settings"]["language.sha256"]) == 64
        with pytest.warns(ScenepartsWarning, match="English"):
            index.search_text("富士 山")


def test_places_are_found_exactly_as_by_default(worded, town):
    assert worded.search(revisit(3)) == town.search(revisit(3))
    assert scores(pickle.loads(pickle.dumps(worded))) == scores(worded)


def test_fits_equal_their_naive_twin():
    rng = np.random.default_rng(0)
    stored, words = rng.integers(-127, 128, (2500, 16), np.int8), rng.normal(size=16).astype(np.float32) / 20
    stored[-1] = stored[0]
    photos = stored / np.linalg.norm(stored, axis=1, keepdims=True)
    plain, centred = photos @ words, photos - photos.mean(axis=0)
    feedback = sum(np.exp(100 * plain[n]) * centred[n] for n in np.argsort(-plain)[:10])
    found = fits(words, stored)
    np.testing.assert_allclose(found, plain + centred @ feedback / np.linalg.norm(feedback) / 20, atol=1e-5)
    assert found[0] == found[-1]
    assert np.array_equal(fits(words, meanings.RowsOnDisk(map(bytes, stored), 16)), found)


def test_a_large_index_gives_the_same_scores_from_a_temporary_file(worded, tmp_path, monkeypatch):
    expected = scores(worded)
    monkeypatch.setattr(meanings, "_MOST_IN_MEMORY", 5)
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path / "scratch"))
    with PlaceIndex(shutil.copy(worded.path, tmp_path)) as index:
        with pytest.raises(StorageError, match="set TMPDIR"):
            scores(index)
        scratch.mkdir()
        assert scores(index) == scores(pickle.loads(pickle.dumps(index))) == expected
        index.add([view(20)], keys=["new"])
        assert scores(index).keys() == {*expected, "new"}
        assert not any(scratch.iterdir())


def test_an_index_gains_words_resumes_and_is_not_rebuilt(
    town, worded, tiny_language, tmp_path, read, described, monkeypatch
):
    def interrupt(stage, done, _):
        if stage == "Describing for words" and done == 8:
            raise KeyboardInterrupt

    monkeypatch.setattr(ingesting, "_BATCH_ENTRIES", 4)
    path, photos = shutil.copy(town.path, tmp_path), town.path.parent / "photos"
    with PlaceIndex(path) as reader:
        with pytest.raises(InputError, match="--preset language"):
            reader.search_text("a farm")
        with PlaceIndex(path, "language", tiny_language, run=Run(1, interrupt)) as index:
            with pytest.raises(InputError, match=r"No photo in .* has been described"):
                index.search_text("a farm")
            with pytest.raises(KeyboardInterrupt):
                index.sync(photos)
        with pytest.warns(ScenepartsWarning, match="cannot find 4 of the entries"):
            assert len(scores(reader)) == 8
        with PlaceIndex(path, "default") as index:
            index.sync(photos)
        assert (scores(reader), sum(read), described) == (scores(worded), 12, [])
        assert reader.search(revisit(3)) == town.search(revisit(3))


@pytest.mark.parametrize("preset", ["default", "deep", "paper"])
def test_format_1_gains_words_for_new_photos_while_its_own_are_missing(preset, tiny_language, tmp_path):
    path = shutil.copy(Path(__file__).parent / "fixtures" / f"format-1-{preset}.index", tmp_path)
    with PlaceIndex(path, "language", tiny_language) as index:
        with pytest.warns(ScenepartsWarning, match=f"Words cannot find {len(index)} of the entries"):
            index.sync(album(tmp_path, [5]))
            assert list(scores(index)) == ["5.jpg"]
        assert index.info()["preset"] == preset


def test_frames_and_returning_photos_gain_words_and_arrays_when_given_again(tiny_language, tmp_path):
    folder, path = tmp_path / "photos", tmp_path / "a.index"
    away, _ = album(folder, [0, 1])
    save_clip(folder / "clip.mp4", [0], "mpeg4")
    with PlaceIndex(path) as index:
        index.sync(folder)
        index.add([view(2)], keys=["array"])
    away.rename(tmp_path / "away.jpg")
    with PlaceIndex(path, "language", tiny_language) as index:
        with pytest.warns(ScenepartsWarning, match=r"cannot find 2 of the entries, such as .*0\.jpg"):
            index.sync(folder / "1.jpg")
        (tmp_path / "away.jpg").rename(away)
        index.add([view(2)], keys=["array"])
        index.sync(folder)
        assert (len(index), set(scores(index))) == (4, {"0.jpg", "1.jpg", "clip.mp4", "array"})


def test_it_follows_copies_removals_and_a_live_camera(tiny_language, tmp_path, read):
    with PlaceIndex(tmp_path / "a.index", "language", tiny_language) as index:
        assert index.search_text("a farm") == []
        index.add([view(0)], keys=["first"])
        index.add([view(0)], keys=["copy"])
        assert (sum(read), names(index.search_text("a farm"))) == (1, ["first", "copy"])
        index.remove("first")
        index.follow(add=True).step(view(1), key="live")
        assert set(scores(index)) == {"copy", "live"}
        with index.store.writing() as sql:
            sql.execute("UPDATE summaries SET data = x'01' WHERE kind = 'language'")
    with PlaceIndex(index.path) as index, pytest.raises(StorageError, match="damaged"):
        scores(index)


def test_the_command_gives_every_format_and_heeds_folders(town, worded, tiny_language, tmp_path, command):
    path, photos = shutil.copy(town.path, tmp_path), town.path.parent / "photos"
    own = {name.replace("language", "backbone"): value for name, value in tiny_language.items()}
    for _ in range(2):
        command("index", photos, "-o", path, "--preset=language", *as_options(own))
    best, *rest = worded.search_text("a farm", top=3)
    found = command("search", path, "--text=a farm", "--top=2", "--not-in", best.image, "--format=json")
    assert json.loads(found) == [{"query": "a farm", "matches": [match.document() for match in rest]}]
    rows = command("search", path, "--text", "=a farm", "--in", best.image, "--format=csv").splitlines()
    assert len(rows) == 2 and rows[1].startswith(f"'=a farm,,1,{best.image},")
    with pytest.raises(InputError, match="cannot be combined with IMAGES"):
        command("search", path, "--text", "a", "farm")
    with pytest.raises(InputError, match="cannot be combined with --within"):
        command("search", path, "--text=a farm", "--within=0")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no words"),
        (" ?_\udcff", "no words"),
        ("red " * 64, "too long"),
        ("x" * 10**6, "too long"),
        (7, "not a"),
    ],
    ids=range(5),
)
def test_what_is_no_description_is_refused(worded, text, words):
    with pytest.raises(InputError, match=words):
        worded.search_text(text)


def test_the_longest_description_is_read_to_its_end(worded):
    assert worded.search_text("red " * 63) != worded.search_text("red " * 62 + "farm")


def test_a_network_that_cannot_read_changes_nothing(town, worded, tmp_path):
    path = Path(shutil.copy(town.path, tmp_path))
    with pytest.raises(SettingsError, match="cannot read words"):
        PlaceIndex(path, "language", {"language.weights": SMALL})
    with pytest.raises(SettingsError, match=r"made with features\.step"):
        PlaceIndex(path, "language", {"features.step": 9})
    assert path.read_bytes() == town.path.read_bytes()
    with pytest.raises(SettingsError, match=r"made with language\.weights"):
        PlaceIndex(worded.path, "language", {"language.weights": SMALL})
