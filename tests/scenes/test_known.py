"""Saying "none of these"."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data as samples

from sceneparts import SceneClassifier
from sceneparts.classify.familiarity import Profiles, learn_familiarity
from sceneparts.errors import ScenepartsWarning
from sceneparts.images.labelled import labelled_photos

RNG = np.random.default_rng(0)
BLANKS = {
    "grey": np.full((480, 640), 128, np.uint8),
    "one red pixel": np.uint8([[[255, 0, 0]]]),
    "lens cap": RNG.integers(0, 12, (600, 800, 3), np.uint8),
    "gradient": np.tile(np.linspace(0, 255, 500).astype(np.uint8), (300, 1)),
}


@pytest.mark.parametrize("name", BLANKS)
def test_a_featureless_picture_is_unknown_and_has_no_evidence(classifier, name):
    why = classifier.explain(BLANKS[name])
    assert (why.known, why.featureless, why.parts, why.heat) == (False, True, [], None)


def test_a_released_model_says_null_except_of_blanks():
    fixtures = Path(__file__).parent / "fixtures"
    model = SceneClassifier.load(fixtures / "format-1-default.model")
    assert model.known([fixtures / "drawn-farm.png", BLANKS["grey"]]) == [None, False]


def test_members_pass_and_other_things_do_not(classifier, unseen):
    assert np.mean(classifier.known([scene.image for scene in unseen])) >= 0.8
    noise = RNG.integers(0, 255, (240, 320, 3), np.uint8)
    assert classifier.known([samples.coins(), samples.text(), samples.chelsea(), noise]) == [False] * 4


def test_the_limit_lets_about_95_in_100_new_members_pass():
    def members(count):
        labels = np.arange(count) % 5
        terms = RNG.normal(np.eye(5)[labels][:, None], 0.4, (count, 2, 5))
        return Profiles(terms, RNG.normal(1, 0.1, (count, 2)), np.empty((count, 0))), labels

    assert learn_familiarity(*members(1000)).knows(members(5000)[0]).mean() == pytest.approx(0.95, abs=0.02)


def test_evaluation_scores_the_rejection_of_a_class_that_the_model_lacks(classifier, unseen):
    images = [unseen[0].image, samples.coins(), samples.text(), unseen[-1].image]
    with pytest.warns(ScenepartsWarning, match="no class 'thing', 'other'"):
        tested = classifier.evaluate(images, [unseen[0].label, "thing", "other", "other"])
    assert (len(tested.photos), tested.kept, tested.rejected) == (1, 1, pytest.approx(2 / 3))
    assert tested.per_class_rejected == {"thing": 1, "other": 0.5}
    assert [verdict.predicted for verdict in tested.accepted_outsiders] == [unseen[-1].label]


def test_the_command_leads_with_it_and_sets_the_photo_apart(cli, folders, tmp_path):
    Image.fromarray(samples.coins()).save(tmp_path / "coins.png")
    shutil.copy(folders / "train/farm/006.jpg", tmp_path)
    photos = tmp_path / "coins.png", tmp_path / "006.jpg"
    assert "none of these" in cli("classify", folders / "model", photos[0]).stdout
    entries = json.loads(
        cli("classify", folders / "model", *photos, "--into", tmp_path / "out", "--format=json").stdout
    )
    places = [(entry["known"], Path(entry["copy"]).parent.name) for entry in entries]
    assert places == [(False, "_none_of_these"), (True, "farm")]


def test_six_real_photos_of_two_unlike_classes_give_confident_answers(data):
    def some(split, count):
        photos, labels = labelled_photos(data / "sun8" / split, None, pytest.fail)
        rows = [
            row for name in ("desert", "kitchen") for row in np.flatnonzero(np.equal(labels, name))[:count]
        ]
        return [photos[row] for row in rows], [labels[row] for row in rows]

    model, (photos, _) = SceneClassifier().fit(*some("train", 6)), some("test", 10)
    assert np.median(model.predict_proba(photos)[np.arange(20), np.repeat([0, 1], 10)]) > 0.8
    assert np.mean(model.known(photos)) >= 0.7
