"""The classifier from Python."""

import json
import multiprocessing
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from damaged import cut_off
from PIL import Image
from quick import QUICK, TINY
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from sceneparts import BagOfParts, BagOfWords, FisherEncoder, SceneClassifier, VladEncoder
from sceneparts.classify.train import solving
from sceneparts.errors import InputError, ScenepartsWarning, UnreadablePhotoError
from sceneparts.geometry import iou
from sceneparts.images.labelled import labelled_photos
from sceneparts.parts import learning
from sceneparts.text import as_json


def images(scenes):
    return [scene.image for scene in scenes]


def accuracy(model, scenes):
    return model.score(images(scenes), [scene.label for scene in scenes])


def test_drawn_scenes_are_classified(classifier, unseen):
    assert accuracy(classifier, unseen) >= 0.95
    np.testing.assert_allclose(classifier.predict_proba(images(unseen)).sum(axis=1), 1)


def test_planted_objects_are_localised_in_the_originals_pixels(classifier, unseen):
    overlaps = []
    for scene in unseen:
        doubled = scene.image.repeat(2, axis=0).repeat(2, axis=1)
        best = next(found for found in classifier.parts_.detect(doubled) if found.label == scene.label)
        overlaps.append(iou(np.array(best.box), 2 * scene.boxes).max())
    assert np.mean(np.array(overlaps) > 0.25) >= 0.9


def test_the_bank_shows_its_parts(classifier, unseen):
    bank = classifier.parts_
    assert bank.filters.shape[:3] == (20, 8, 8)
    assert bank.labels.tolist() == np.repeat(classifier.classes_, 5).tolist()
    scores = bank.transform([unseen[0].image])
    assert scores.shape == (1, 100)
    assert bank.detect(unseen[0].image)[0].score >= scores.max() > 0
    thumbnails, rounds = bank.gallery.thumbnails(3)
    assert (len(thumbnails), rounds[0], rounds.max(), rounds[-1]) == (len(rounds), 0, bank.rounds[3], -1)


@pytest.mark.parametrize("encoding", ["bop", "vq", "kcb", "llc", "fisher", "vlad", "llc+bop+colour+mean"])
@pytest.mark.parametrize("preset", ["default", "paper"])
def test_every_encoding_learns_and_its_evidence_adds_up(training, unseen, tmp_path, preset, encoding):
    model = SceneClassifier(preset, TINY, encoding=encoding).fit(*training)
    assert accuracy(model, unseen) >= 0.7
    why = model.explain(unseen[0].image)
    assert why.baseline + sum(why.contributions.values()) == pytest.approx(why.score, abs=1e-4)
    dense = 0 if why.heat is None else why.heat.sum()
    assert why.baseline + why.part_contributions.sum() + dense == pytest.approx(why.score, abs=1e-3)
    model.save(tmp_path / "model")
    probabilities = SceneClassifier.load(tmp_path / "model").predict_proba(images(unseen))
    np.testing.assert_array_equal(probabilities, model.predict_proba(images(unseen)))
    np.testing.assert_allclose(why.probabilities, probabilities[0], atol=1e-3)


def test_the_heat_map_points_at_the_object(training, unseen):
    model = SceneClassifier(settings=QUICK, encoding="fisher").fit(*training)
    y, x = (np.mgrid[:12, :12] + 0.5) / 12 * np.reshape([240, 320], (2, 1, 1))
    hotter = []
    for scene in unseen:
        heat = model.explain(scene.image, scene.label).heat
        inside = np.any([(x0 < x) & (x < x1) & (y0 < y) & (y < y1) for x0, y0, x1, y1 in scene.boxes], axis=0)
        hotter.append(heat[inside].mean() > heat[~inside].mean())
    assert np.mean(hotter) >= 0.9


def test_the_papers_dimensions(training):
    small = {"sift.pixels": 20_000, "sift.samples": 2400}
    for encoder, width in ((FisherEncoder, 204_800), (BagOfWords, 42_000 * 3)):
        assert encoder("paper", small).fit(training[0]).transform(training[0][:1]).shape == (1, width)


def test_a_seed_gives_the_same_model_with_any_number_of_jobs(training, tmp_path):
    saved = []
    for seed, jobs in ((5, 1), (5, 3), (6, 3)):
        SceneClassifier(settings=TINY, random_state=seed, n_jobs=jobs).fit(*training).save(tmp_path / "model")
        saved.append(hash((tmp_path / "model").read_bytes()))
    assert saved[0] == saved[1] != saved[2]


def test_an_answer_does_not_depend_on_batch_thread_or_process(classifier, unseen):
    expected = classifier.predict_proba(images(unseen[:8]))
    alone = [[image] for image in images(unseen[:8])]
    with ThreadPoolExecutor(8) as threads:
        np.testing.assert_array_equal(np.vstack(list(threads.map(classifier.predict_proba, alone))), expected)
    for method in {"fork", "spawn"} & set(multiprocessing.get_all_start_methods()):
        with multiprocessing.get_context(method).Pool(2) as processes:
            np.testing.assert_array_equal(np.vstack(processes.map(classifier.predict_proba, alone)), expected)


@pytest.mark.parametrize("shape", [(1, 1), (200, 300), (1, 5000), (3000, 2, 3)])
def test_blank_and_tiny_photos_give_finite_answers(classifier, shape):
    why = classifier.explain(np.zeros(shape, np.uint8))
    assert np.isfinite([*why.probabilities, *why.part_contributions]).all()


def test_a_model_trained_on_grey_ignores_colour(training, unseen):
    model = SceneClassifier(settings=TINY).fit([i.mean(axis=2) / 255 for i in training[0]], training[1])
    assert accuracy(model, unseen) >= 0.9


@pytest.mark.parametrize(
    "names", [[3, 1, 20, 2], [(1, "a"), (1, "b"), (0,), ()], [1, "1", 2.5, b"x"], ["é", "", "\udcff", "$"]]
)
def test_labels_come_back_as_given(training, tmp_path, names):
    labels = [name for name in names for _ in range(12)]
    SceneClassifier(settings=TINY, encoding="fisher").fit(training[0], labels).save(tmp_path / "model")
    model = SceneClassifier.load(tmp_path / "model")
    predicted = model.predict(training[0]).tolist()
    assert [(type(label), label) for label in predicted] == [(type(label), label) for label in labels]
    assert model.score(training[0][::12], names[:3] + names[:1], sample_weight=[1, 1, 1, 2]) == 3 / 5
    with pytest.warns(ScenepartsWarning, match="in the training set"):
        document = json.loads(as_json(model.evaluate(training[0][::12], names).document()))
    assert document["per_class"] == {str(name): 1 for name in names}


def test_a_label_that_the_model_lacks_counts_as_wrong_and_is_named(classifier, training):
    with pytest.warns(ScenepartsWarning, match="no class 'beach'"):
        assert classifier.score(training[0][:2], ["campsite", "beach"]) == 0.5


def test_two_very_unequal_classes_train(training, unseen):
    model = SceneClassifier(settings=TINY).fit(training[0][8:24], training[1][8:24])
    assert accuracy(model, unseen[:10]) >= 0.8


def test_small_classes_are_refused_by_name_before_any_work():
    labels = ["one"] + ["two"] * 2 + ["many"] * 500
    with pytest.raises(InputError, match="'one' has 1, 'two' has 2"):
        SceneClassifier(progress=pytest.fail).fit(["missing.jpg"] * 503, labels)


def test_copies_count_once(training):
    with pytest.raises(InputError, match="'copies' has 1"):
        SceneClassifier().fit(training[0][:6] + training[0][-1:] * 6, ["varied"] * 6 + ["copies"] * 6)


def test_an_unreadable_photo_is_skipped_in_training_but_raises_in_prediction(training):
    given = ["missing.jpg", cut_off(training[0][0]), *training[0]], ["farm", "farm", *training[1]]
    with pytest.warns(ScenepartsWarning, match=r"missing\.jpg|image 1:") as warnings:
        model = SceneClassifier(settings=TINY, encoding="vq").fit(*given)
    assert len(warnings) == 2
    assert len(model.model_.digests) == 48
    with pytest.raises(UnreadablePhotoError, match=r"missing\.jpg"):
        model.predict([training[0][0], "missing.jpg"])


def test_a_class_of_blank_photos_trains_without_parts(training):
    blanks = [np.full((60, 80), shade, np.uint8) for shade in range(6)]
    with pytest.warns(ScenepartsWarning, match="No parts were learned for 'blank'"):
        model = SceneClassifier(settings=TINY).fit(blanks + training[0], ["blank"] * 6 + training[1])
    assert model.predict([np.full((9, 9), 3, np.uint8)]).tolist() == ["blank"]


def test_a_set_too_large_for_one_gram_matrix_is_solved_in_shares(training, unseen, monkeypatch):
    monkeypatch.setattr(solving, "MOST_ROWS_AT_ONCE", 24)
    model = SceneClassifier(settings=TINY, encoding="fisher").fit(*training)
    assert accuracy(model, unseen) >= 0.8


def test_interrupted_training_resumes_with_the_same_result(training, tmp_path, monkeypatch):
    model, expand, calls = SceneClassifier(settings=TINY, cache=tmp_path), learning.expand_seeds, []

    def interrupting(*arguments):
        calls.append(None)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return expand(*arguments)

    expected = SceneClassifier(settings=TINY).fit(*training).predict_proba(training[0])
    monkeypatch.setattr(learning, "expand_seeds", interrupting)
    with pytest.raises(KeyboardInterrupt):
        model.fit(*training)
    np.testing.assert_array_equal(model.fit(*training).predict_proba(training[0]), expected)
    assert len(calls) == 5


@pytest.mark.parametrize("encoder", [BagOfParts, BagOfWords, FisherEncoder, VladEncoder])
def test_encoders_work_in_scikit_learn(training, encoder):
    pipeline = clone(make_pipeline(encoder(settings=TINY), LinearSVC(C=10)))
    assert cross_val_score(pipeline, *training, cv=2, error_score="raise").mean() >= 0.6
    step = pipeline.steps[0][0]
    search = GridSearchCV(pipeline, {f"{step}__random_state": [1]}, cv=2, error_score="raise").fit(*training)
    assert pickle.loads(pickle.dumps(search)).score(*training) >= 0.9


def test_the_classifier_works_in_scikit_learn(classifier, training):
    with pytest.raises(NotFittedError):
        clone(classifier).predict(training[0])
    assert cross_val_score(SceneClassifier(settings=TINY), *training, cv=2).mean() >= 0.8


def test_parts_alone_classify_real_photos(data):
    train, test = (labelled_photos(data / "sun8" / split, None, pytest.fail) for split in ("train", "test"))
    assert SceneClassifier(encoding="bop").fit(*train).evaluate(*test).accuracy >= 0.86


def test_a_large_photo_is_read_once_in_training_and_gives_the_same_model(training, tmp_path, monkeypatch):
    paths = [tmp_path / f"{number}.jpg" for number in range(len(training[0]))][::3]
    for path, image in zip(paths, training[0][::3], strict=True):
        Image.fromarray(image).resize((1400, 1000)).save(path)
    reading, opened = sys.modules["sceneparts.images.decode"], []
    monkeypatch.setattr(reading, "open_image", lambda p, real=reading.open_image: opened.append(p) or real(p))
    settings = {**TINY, "sift.pixels": 30_000}
    SceneClassifier(settings=settings).fit(paths, training[1][::3]).save(tmp_path / "spooled")
    assert sorted(opened) == sorted(paths)
    monkeypatch.setattr(reading, "keep", lambda *_: None)
    SceneClassifier(settings=settings).fit(paths, training[1][::3]).save(tmp_path / "read again")
    assert (tmp_path / "spooled").read_bytes() == (tmp_path / "read again").read_bytes()


def test_the_boxed_parts_are_the_classes_own_and_lie_apart(classifier, unseen):
    for why in map(classifier.explain, images(unseen[::2])):
        boxes = np.array([part.box for part in why.parts])
        assert {part.label for part in why.parts} == {why.label}
        assert np.triu(iou(boxes[:, None], boxes), 1).max() <= 0.3
