"""Classifiers from class names, with SigLIP's real weights."""

import json

import numpy as np
import pytest
from skimage import data as samples

from sceneparts import SceneClassifier
from sceneparts.classify.names import listed_names
from sceneparts.errors import InputError, SettingsError
from sceneparts.features.learned import inference
from sceneparts.images.labelled import labelled_photos

NAMES = ["cat", "cup of coffee", "rocket"]
PHOTOS = [samples.chelsea(), samples.coffee(), samples.rocket()]
SMALL = {"companion.patches": 36, "seeding.per_class": 8, "parts.per_class": 2}


def test_names_alone_make_an_ordinary_model_that_needs_no_text_half(tmp_path, monkeypatch):
    SceneClassifier.from_names(NAMES).save(tmp_path / "model")
    monkeypatch.setattr(inference, "run_texts", pytest.fail)
    model = SceneClassifier.load(tmp_path / "model")
    assert model.predict(PHOTOS).tolist() == NAMES
    assert model.known([PHOTOS[0], samples.brick()]) == [True, False]
    why = model.explain(np.hstack([PHOTOS[0], PHOTOS[2][:300, 100:551]]), "cat")
    assert why.baseline + why.heat.sum() == pytest.approx(why.score, abs=1e-4)
    assert why.heat[:, :6].sum() > why.heat[:, 6:].sum()


def test_a_class_may_have_one_photo_beside_its_name():
    model = SceneClassifier("language", SMALL).fit(PHOTOS, NAMES)
    assert model.predict([photo[20:, ::-1] for photo in PHOTOS]).tolist() == NAMES
    assert model.known([PHOTOS[0][20:], samples.brick()]) == [True, False]


def test_a_single_photo_beside_larger_classes_under_names_that_say_nothing(training):
    rows = [*range(5), *range(12, 17), 24]
    model = SceneClassifier("language", SMALL).fit([training[0][n] for n in rows], [n // 12 for n in rows])
    assert set(model.parts_.labels) == {0, 1}
    assert (model.predict([training[0][24]]).tolist(), model.known([training[0][24]])) == ([2], [None])


def test_it_labels_photos_itself_and_keeps_a_name_that_fits_none(cli, data, tmp_path):
    photos, labels = labelled_photos(data / "sun8/train", None, pytest.fail)
    of = {name: [p for p, label in zip(photos, labels, strict=True) if label == name] for name in set(labels)}
    unlabelled = of["kitchen"][:10] + of["desert"][:6] + [samples.text()]
    model = SceneClassifier.from_names("kitchen, desert, windmill", unlabelled, settings=SMALL)
    assert set(model.parts_.labels) == {"desert", "kitchen"}
    assert model.predict([of[name][20] for name in model.classes_]).tolist() == model.classes_.tolist()
    model.save(tmp_path / "model")
    assert json.loads(cli("info", tmp_path / "model", "--format=json").stdout)["decides_known"]


def test_lists_of_names_are_read_as_people_type_them():
    assert listed_names(" ski_slope,Kitchen,\nkitchen ,, ski slope") == ["Kitchen", "ski_slope"]
    assert len(listed_names("Everyday, my den")) == len(listed_names("everyday")) + 1 > 300
    for given, words in (("kitchen", "found 1"), ("kitchen,?", "no word"), ([1, 2], "must be text")):
        with pytest.raises(InputError, match=words):
            listed_names(given)


def test_another_preset_cannot_read_names():
    with pytest.raises(SettingsError, match="Only the language preset"):
        SceneClassifier.from_names(NAMES, preset="deep")
