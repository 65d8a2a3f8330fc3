"""The deep classifier, with the real weights."""

import json
import os
import shutil
import subprocess
import sys
import threading

import numpy as np
import pytest
import safetensors.numpy
from skimage import data as samples

from sceneparts import SceneClassifier, Tokens, register_backbone
from sceneparts.encoding.pooling import unit_length
from sceneparts.errors import SettingsError, StorageError
from sceneparts.features import hog
from sceneparts.features.learned import inference as backbone
from sceneparts.features.learned.weights import BackboneSettings, locate
from sceneparts.geometry import iou

SMALL = {"backbone.patches": 130, "seeding.per_class": 16, "parts.per_class": 4, "parts.block": 2}


@pytest.fixture(scope="module")
def deep(training):
    seen, run_backbone = [], backbone.run_backbone
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backbone, "run_backbone", lambda i, *rest: seen.extend(i) or run_backbone(i, *rest))
        model = SceneClassifier("deep", SMALL).fit(training[0][::2], training[1][::2])
    assert len(seen) == 1 + 24, "after a trial of the weights, each photo goes through the backbone once"
    return model


@pytest.fixture
def weights(tmp_path, monkeypatch):
    """A local copy of the weights, in use."""
    folder = shutil.copytree(locate(BackboneSettings()).folder, tmp_path / "weights")
    monkeypatch.setenv("SCENEPARTS_WEIGHTS", str(folder))
    return folder


def test_it_classifies_and_shows_its_parts(deep, unseen):
    explained = [deep.explain(scene.image) for scene in unseen]
    assert np.mean([why.label == scene.label for why, scene in zip(explained, unseen, strict=True)]) >= 0.9
    on_object = [
        iou(np.array(w.parts[0].box), s.boxes).max() > 0.1 for w, s in zip(explained, unseen, strict=True)
    ]
    # Every DINOv2 patch sees the whole photo, so some parts rightly fire beside the object.
    assert np.mean(on_object) >= 0.5
    assert np.mean([why.known for why in explained]) >= 0.7
    assert deep.known([samples.chelsea(), samples.coffee()]) == [False, False]
    why = explained[0]
    assert why.baseline + why.part_contributions.sum() + why.heat.sum() == pytest.approx(why.score, abs=1e-3)
    assert np.isfinite(deep.predict_proba([np.zeros((1, 1), np.uint8), np.zeros((1, 900), np.uint8)])).all()


def test_a_saved_model_names_its_weights_and_works_offline(cli, deep, folders, tmp_path):
    deep.save(tmp_path / "model")
    settings = SceneClassifier.load(tmp_path / "model").settings
    assert (len(settings["backbone.revision"]), len(settings["backbone.sha256"])) == (40, 64)
    photo, offline = folders / "test/farm/005.jpg", {**os.environ, "HF_HUB_OFFLINE": "1"}
    found = cli(
        "classify", tmp_path / "model", photo, "--top=1", "--report", tmp_path / "why.html", env=offline
    )
    assert "farm" in found.stdout.split()
    cli("parts", tmp_path / "model", photo, "--report", tmp_path / "parts.html", env=offline)
    nowhere = {**offline, "HF_HUB_CACHE": str(tmp_path / "empty")}
    assert (
        "set SCENEPARTS_WEIGHTS" in cli("classify", tmp_path / "model", photo, env=nowhere, fails=True).stderr
    )


@pytest.mark.parametrize("encoding", ["fisher", "vq"])
def test_the_dense_encoders_take_its_patches(training, unseen, encoding):
    settings = {"backbone.patches": 64, "words.count": 48, "fisher.gaussians": 4}
    model = SceneClassifier("deep", settings, encoding=encoding).fit(*training)
    assert model.score([scene.image for scene in unseen], [scene.label for scene in unseen]) >= 0.7


def test_a_local_folder_serves_until_its_weights_are_cut_short(weights):
    assert locate(BackboneSettings()).folder == weights
    os.truncate(weights / "model.safetensors", 10**6)
    with pytest.raises(StorageError, match=r"incomplete.*download them again"):
        locate(BackboneSettings())
    with pytest.raises(StorageError, match="is damaged"):
        backbone.run_backbone(np.zeros((1, 28, 28, 3), np.uint8), BackboneSettings(str(weights)), "cpu")


@pytest.mark.parametrize(
    ("config", "words"),
    [
        ({"model_type": "vit"}, "its model_type is vit"),
        ({"patch_size": 16}, "its patch_size is 16"),
        ({}, "it lacks 'embeddings"),
    ],
)
def test_whole_weights_of_another_network_are_not_called_damaged(tmp_path, config, words):
    own = json.loads((locate(BackboneSettings()).folder / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps(own | config))
    safetensors.numpy.save_file({"head.weight": np.ones(3)}, tmp_path / "model.safetensors")
    with pytest.raises(StorageError, match=rf"is another network than plain DINOv2 or SigLIP \({words}"):
        backbone.run_backbone(np.zeros((1, 28, 28, 3), np.uint8), BackboneSettings(str(tmp_path)), "cpu")


def test_the_folder_never_stands_in_for_other_weights(weights, tmp_path):
    (other := tmp_path / "other").mkdir()
    with pytest.raises(StorageError, match=r"other has no config\.json.*set backbone\.weights"):
        locate(BackboneSettings(str(other)))


def test_an_absent_device_is_named(training):
    with pytest.raises(SettingsError, match="no device 'cuda:99'"):
        SceneClassifier("deep", device="cuda:99").fit(*training)


def test_without_the_extra_only_the_deep_preset_is_refused(folders, tmp_path):
    hidden = "import sys; sys.modules.update(torch=None); import sceneparts.__main__"

    def run(*arguments):
        return subprocess.run([sys.executable, "-c", hidden, *arguments], capture_output=True, text=True)

    assert run("classify", folders / "model", folders / "test/farm").returncode == 0
    assert (
        'pip install ".[deep]"'
        in run("train", folders / "train", "-o", tmp_path / "m", "--preset=deep").stderr
    )


def test_the_parts_follow_the_classifiers_device_and_jobs(deep, cli, folders, tmp_path, monkeypatch):
    deep.save(tmp_path / "model")
    model, photo = SceneClassifier.load(tmp_path / "model"), folders / "test/farm/005.jpg"
    with pytest.raises(SettingsError, match="no device 'cuda:99'"):
        model.set_params(device="cuda:99").parts_.detect(photo)
    report = "--report", tmp_path / "parts.html"
    assert "cuda:99" in cli("parts", tmp_path / "model", *report, "--device=cuda:99", fails=True).stderr

    threads, real = set(), backbone.run_backbone
    monkeypatch.setattr(
        backbone, "run_backbone", lambda *given: threads.add(threading.get_ident()) or real(*given)
    )
    model.set_params(device="cpu", n_jobs=1).parts_.transform([photo] * 4)
    assert threads == {threading.get_ident()}


def test_a_backbone_of_ones_own_goes_through_every_stage(training, unseen, tmp_path, cli, folders):
    class Gradients:
        def tokens(self, pictures):
            grids = [unit_length(hog(picture.grey)) for picture in pictures]
            return [Tokens(unit_length(grid.mean(axis=(0, 1))), grid) for grid in grids]

    settings = {**SMALL, "parts.block": 6, "backbone.weights": register_backbone("gradients", Gradients())}
    SceneClassifier("deep", settings).fit(*training).save(tmp_path / "model")
    model = SceneClassifier.load(tmp_path / "model")
    assert model.score([scene.image for scene in unseen], [scene.label for scene in unseen]) >= 0.6
    assert (
        "register_backbone('gradients'"
        in cli("classify", tmp_path / "model", folders / "test", fails=True).stderr
    )
