"""Place search with the deep preset and the real weights."""

import json
import os
import shutil

import numpy as np
import pytest
from drawn_places import album, names, revisit, view

from sceneparts import PlaceIndex, salient_parts
from sceneparts.errors import SettingsError, StorageError
from sceneparts.features.learned import inference as backbone
from sceneparts.features.learned.weights import BackboneSettings, locate
from sceneparts.matching.shortlist.extremes import Extremes
from sceneparts.runtime.execution import Run

SMALL = {"backbone.patches": 63}


@pytest.fixture(scope="module")
def deep(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deep")
    album(folder / "photos", range(12))
    with PlaceIndex(folder / "deep.index", "deep", SMALL) as index:
        index.sync(folder / "photos")
        yield index


def test_it_finds_places_and_shows_their_parts(deep):
    for place in range(0, 12, 3):
        best = deep.search(revisit(place))[0]
        assert (names([best]), best.same_place) == ([f"{place}.jpg"], True)
        assert best.parts
    assert not deep.search(view(40), same_place=True)
    assert names(deep.search(np.hstack([view(2), view(5)]), top=1, box=[320, 0, 640, 240])) == ["5.jpg"]
    assert len(deep.search(np.zeros((1, 1), np.uint8), top=50)) == 12
    assert salient_parts(view(0), "deep", SMALL)


def test_a_grown_index_answers_like_one_built_at_once_while_its_photos_are_offline(deep, tmp_path):
    with PlaceIndex(tmp_path / "grown.index", "deep", SMALL, n_jobs=1) as grown:
        for place, path in enumerate(album(tmp_path, range(12))):
            grown.add([path])
            path.unlink()
            assert names(grown.search(revisit(place), top=1)) == [path.name]
        answers = [index.search(revisit(4), top=12) for index in (deep, grown)]
    assert names(answers[0]) == names(answers[1])
    assert [m.score for m in answers[0]] == pytest.approx([m.score for m in answers[1]], rel=1e-4)


def test_photos_reach_the_chosen_device_once_and_in_batches(tmp_path, monkeypatch):
    calls, real = [], backbone.run_backbone

    def noting(images, settings, device):
        calls.append((len(images), device))
        return real(images, settings, "cpu")

    with PlaceIndex(tmp_path / "index", "deep", SMALL) as index:
        index.run = Run(1, device="cuda:1")
        monkeypatch.setattr(backbone, "run_backbone", noting)
        monkeypatch.setattr(
            backbone, "picture_network", lambda given, _, own=backbone.picture_network: own(given, "cpu")
        )
        index.add([view(place) for place in range(10)])
        index.search(view(0))
    assert calls == [(8, "cuda:1"), (2, "cuda:1"), (1, "cuda:1")]


def test_the_commands_work_offline_and_name_the_weights(cli, deep, tmp_path):
    offline, photos = {**os.environ, "HF_HUB_OFFLINE": "1"}, deep.path.parent / "photos"
    (query,) = album(tmp_path, [3], revisit)
    searched = cli("search", deep.path, query, "--format=json", "--report", tmp_path / "r.html", env=offline)
    assert json.loads(searched.stdout)[0]["matches"][0]["image"] == str(photos / "3.jpg")
    cli("pairs", deep.path, query, "-o", tmp_path / "pairs.txt", "--top=1", "--device=cpu", env=offline)
    assert (tmp_path / "pairs.txt").read_text().endswith("photos/3.jpg\n")

    no_weights = {**offline, "HF_HUB_CACHE": str(tmp_path / "empty")}
    settings = json.loads(cli("info", deep.path, "--format=json", env=no_weights).stdout)["settings"]
    assert (len(settings["backbone.revision"]), len(settings["backbone.sha256"])) == (40, 64)
    cli("export", deep.path, "-o", tmp_path / "vectors.npz", env=no_weights)
    for arguments in (
        ("search", deep.path, query),
        ("index", photos, "-o", tmp_path / "new", "--preset=deep"),
    ):
        assert "set SCENEPARTS_WEIGHTS" in cli(*arguments, env=no_weights, fails=True).stderr
    assert not (tmp_path / "new").exists()


def test_a_folder_of_weights_is_pinned_only_once_it_is_whole(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    whole, own = locate(BackboneSettings()).folder, {**SMALL, "backbone.weights": "weights"}
    os.truncate(shutil.copytree(whole, tmp_path / "weights") / "model.safetensors", 10**6)
    with pytest.raises(StorageError, match="is damaged"):
        PlaceIndex("index", "deep", own)
    shutil.copytree(whole, "weights", dirs_exist_ok=True)
    for place in range(2):
        with PlaceIndex("index", "deep", own) as index:
            assert index.add([view(place)]) == [place + 1]
    with pytest.raises(SettingsError, match=r"made with backbone\.weights"):
        PlaceIndex("index", "deep", {"backbone.weights": "facebook/dinov2-base"})


@pytest.mark.parametrize("method", ["vlad", "bow"])
def test_its_baselines_encode_the_same_patches(deep, tmp_path, method):
    with PlaceIndex(
        tmp_path / "index", "deep", {**SMALL, "vocabulary.bow_words": 64}, method=method
    ) as index:
        index.sync(deep.path.parent / "photos")
        assert index.searcher.describer.vocabulary.projection.axes.shape[0] == 384
        assert names(index.search(view(7), top=1)) == ["7.jpg"]


def test_extremes_equal_their_naive_twin():
    rng, ranker = np.random.default_rng(0), Extremes(16, 0.9)
    # Two strong directions stand for light and season.
    photos = rng.normal(size=(96, 20, 16)) + rng.normal(size=(96, 1, 2)) @ rng.normal(size=(2, 16)) / 2
    whole = np.zeros(20, int), np.ones((1, 1), bool)
    stored = np.concatenate([ranker.summarise(patches, *whole) for patches in photos])
    plain = np.hstack([photos.max(axis=1), -photos.min(axis=1)])
    plain /= np.linalg.norm(plain, axis=1, keepdims=True)
    np.testing.assert_allclose(ranker.similarities(stored[:3], stored), plain[:3] @ plain.T, atol=0.01)

    centred = plain - plain.mean(axis=0)
    covariance = centred.T @ centred
    products = centred @ np.linalg.solve(covariance + 5 * covariance.trace() / 32 * np.eye(32), centred.T)
    expected = products[0] / np.sqrt(products[0, 0] * products.diagonal())
    scores = ranker.score(stored[:1], [stored[:50], stored[50:]], np.ones(96, bool), Run(1))
    np.testing.assert_allclose(scores, 1 + expected / 2, atol=0.01)


def test_copies_tie_however_many_there_are():
    rng, ranker = np.random.default_rng(0), Extremes(384, 0.9)
    first, second = rng.integers(1, 127, (2, 1, 768), np.int8)
    stored = np.vstack([first.repeat(2501, axis=0), second])
    scores = ranker.score(first + 1, [stored], np.ones(2502, bool), Run(1))
    assert np.argsort(-scores, kind="stable").tolist() == list(range(2502))
