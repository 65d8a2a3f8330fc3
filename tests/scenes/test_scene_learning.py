"""Folds, SVMs, calibration and metrics."""

import itertools
import threading
from contextlib import closing

import numpy as np
import pytest
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import average_precision_score, balanced_accuracy_score, confusion_matrix
from sklearn.svm import SVC

from sceneparts.classify.encode.halves import as_halves
from sceneparts.classify.encode.patches import Patches
from sceneparts.classify.evaluation import Evaluation
from sceneparts.classify.settings import PRESETS, classifier_settings
from sceneparts.classify.train import gram as gram_module
from sceneparts.classify.train import svm as svm_module
from sceneparts.classify.train.calibration import calibrate
from sceneparts.classify.train.dataset import Dataset, assign_roles
from sceneparts.classify.train.gram import Stack, Vectors
from sceneparts.classify.train.meanwhile import meanwhile
from sceneparts.classify.train.products import centred_gram, dot_products
from sceneparts.classify.train.prototypes import learn_prototypes
from sceneparts.classify.train.solving import solve, training_rows
from sceneparts.classify.train.svm import leave_each_out
from sceneparts.encoding.codebook import learn_projection
from sceneparts.encoding.pooling import unit_length
from sceneparts.images import as_photos
from sceneparts.metrics import average_precision
from sceneparts.runtime.execution import Run


def rows_for(labels, settings):
    dataset = Dataset(as_photos(map(str, range(len(labels)))), labels, np.unique(labels))
    return training_rows(dataset, assign_roles(labels, settings, 0), settings, 0)


def test_the_paper_mines_64_photos_and_validates_on_16():
    split = assign_roles(np.repeat([0, 1], 80), PRESETS["paper"], 0).split
    assert (len(split.mining), len(split.validation), len({*split.mining, *split.validation})) == (
        128,
        32,
        160,
    )


@pytest.mark.parametrize("size", [4, 5, 9, 64, 500])
def test_the_default_calibrates_on_photos_that_the_parts_never_saw(size):
    labels = np.repeat([0, 1], [size, 20])
    roles = assign_roles(labels, PRESETS["default"], 0)
    groups = roles.split.mining, roles.split.validation, roles.calibrating
    assert sorted(np.concatenate(groups)) == list(range(size + 20))
    assert all(set(labels[group]) == {0, 1} for group in groups)


def test_a_mirror_stays_in_its_originals_fold():
    rows = rows_for(np.repeat([0, 1], 20), PRESETS["paper"])
    assert [photo.mirrored for photo in rows.photos] == [False] * 40 + [True] * 40
    np.testing.assert_array_equal(rows.folds[:40], rows.folds[40:])
    assert set(rows.folds[rows.scored]) == {0, 1, 2, 3}
    assert not rows.scored[40:].any()


@pytest.mark.parametrize(
    ("loss", "svm"), [("hinge", SVC(C=2, kernel="linear")), ("squares", RidgeClassifier(1 / 2))]
)
def test_vectors_on_disk_give_the_same_svm_as_vectors_in_memory(monkeypatch, loss, svm):
    monkeypatch.setattr(gram_module, "_VALUES_IN_MEMORY", 600)
    monkeypatch.setattr(gram_module, "_ROWS_PER_TASK", 25)
    labels, settings = (
        np.repeat([0, 1, 2], 20),
        classifier_settings("paper", {"svm.c": 2, "svm.loss": loss}, "fisher"),
    )
    values = (np.random.default_rng(0).normal(size=(60, 37)) + labels[:, None] / 2 + 3).astype(np.float16)
    with closing(Vectors()) as stored:
        stored.append(values)
        solution = solve({"fisher": stored}, rows_for(labels, settings), settings, Run())
    values = values.astype(float)
    scaled = values / np.sqrt(values.var(axis=0).sum())
    expected = [svm.fit(scaled, labels == k).decision_function(scaled) for k in range(3)]
    np.testing.assert_allclose(
        (values - solution.means["fisher"]) @ solution.weights["fisher"].T + solution.baselines,
        np.transpose(expected),
        atol=0.03,
    )


@pytest.mark.parametrize("method", ["sigmoid", "softmax"])
def test_calibration_recovers_true_probabilities(method):
    rng = np.random.default_rng(0)
    labels = rng.integers(0, 2, 8000)
    margin = rng.normal(2 * labels - 1, 1)
    scores = np.stack([-margin, margin], axis=1) / 7 + (0.1, -0.1)
    probabilities = calibrate(scores, labels, method).probabilities(scores)
    np.testing.assert_allclose(probabilities[:, 1], 1 / (1 + np.exp(-2 * margin)), atol=0.03)


def test_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    labels, probabilities = np.repeat([0, 1, 2], [5, 20, 40]), rng.dirichlet(np.ones(3), 65)
    evaluation, predicted = Evaluation([], list("abc"), labels, probabilities), probabilities.argmax(axis=1)
    assert evaluation.accuracy == pytest.approx(balanced_accuracy_score(labels, predicted))
    assert evaluation.mean_ap == pytest.approx(average_precision_score(np.eye(3)[labels], probabilities))
    np.testing.assert_array_equal(evaluation.confusion, confusion_matrix(labels, predicted))


def test_average_precision_treats_ties_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    scores, relevant = rng.integers(6, size=50) / 5, rng.random(50) < 0.3
    assert average_precision(scores, relevant) == pytest.approx(average_precision_score(relevant, scores))


def test_long_dot_products_match_numpy():
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(301, 1500)) + 2).astype(np.float32)
    centred = values - values[:200].mean(axis=0, dtype=float)
    gram = centred_gram(np.split(values, [700], axis=1), 301, 200, Run())
    np.testing.assert_allclose(gram, centred @ centred.T, atol=0.1)
    np.testing.assert_array_equal(gram, gram.T)
    np.testing.assert_allclose(dot_products(values[:3], values[3:8]), values[:3] @ values[3:8].T, rtol=1e-5)


def test_every_finite_float16_comes_back_from_disk():
    halves = np.arange(2**16).astype(np.uint16).view(np.float16)
    with closing(Vectors()) as stored:
        stored.append(halves := halves[None, np.isfinite(halves)])
        np.testing.assert_array_equal(stored.combine(np.array([0]), np.ones((1, 1)), Run()), halves)


def test_rounding_to_float16_matches_numpy():
    exact = np.arange(0x7C00).astype(np.uint16).view(np.float16).astype(np.float32)
    ties = (exact[1:] + exact[:-1]) / 2
    values = np.r_[exact, ties, -ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf)]
    np.testing.assert_array_equal(as_halves(values), values.astype(np.float16))


@pytest.mark.parametrize(
    ("depth", "dimensions", "context", "unit"),
    [(128, 61, 3, True), (333, 63, 1, True), (9, 4, 0, False), (96, 32, 1, False)],
)
def test_patches_reduce_as_their_projection_says(depth, dimensions, context, unit):
    rng = np.random.default_rng(0)
    descriptors, beside = rng.random((500, depth), np.float32), rng.random((500, context), np.float32)
    descriptors[7] = 0
    projection = learn_projection(descriptors, dimensions)
    expected = np.hstack(
        [(unit_length if unit else np.asarray)((descriptors - projection.mean) @ projection.axes), beside]
    )
    found = Patches(descriptors, np.zeros((500, 2)), beside, unit).projected(projection)
    np.testing.assert_allclose(found, expected, atol=1e-3)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_stage_run_meanwhile_reports_to_the_thread_that_waits(jobs):
    heard = []
    run = Run(jobs, lambda *step: heard.append((threading.get_ident(), *step)))
    with meanwhile(lambda own: list(own.track("ab", "Letters")), run) as result:
        assert not heard
        assert result() == ["a", "b"]
    assert heard == [(threading.get_ident(), "Letters", done, 2) for done in range(3)]


def test_a_stage_run_meanwhile_passes_errors_on_and_stops_when_abandoned():
    with pytest.raises(ZeroDivisionError), meanwhile(lambda _: 1 / 0, Run(2)) as result:
        result()
    with pytest.raises(KeyError), meanwhile(lambda own: max(own.track(itertools.count(), "Endless")), Run(2)):
        raise KeyError


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    probabilities = np.array([[0.95, 0.05]] * 4 + [[0.25, 0.75]] * 4)
    evaluation = Evaluation([], [0, 1], np.array([0, 0, 1, 1, 1, 1, 1, 0]), probabilities)
    assert evaluation.calibration_error == pytest.approx(0.45 / 2)


@pytest.mark.parametrize("whole", [3, 128])
def test_leaving_each_out_equals_refitting_without_it(monkeypatch, whole):
    monkeypatch.setattr(svm_module, "_LARGEST_INVERTED_WHOLE", whole)
    monkeypatch.setattr(svm_module, "_ROWS_PER_TASK", 5)
    rng, labels = np.random.default_rng(0), np.repeat([0, 1, 2], 5)
    values = rng.normal(size=(15, 9))
    gram, scored = values @ values.T, np.arange(15) % 2 == 0
    stack = Stack(gram, {"a": 1}, 1, {"a": gram[scored]})
    terms, machines, every = leave_each_out(stack, labels, scored, 2, Run())
    np.testing.assert_allclose(every[scored], terms["a"] + machines.biases)
    whole_fit = RidgeClassifier(alpha=1 / 2).fit(values, labels)
    np.testing.assert_allclose(machines.scores(gram), whole_fit.decision_function(values), atol=1e-8)
    for row, scores in zip(np.flatnonzero(scored), terms["a"], strict=True):
        others = np.arange(15) != row
        ridge = RidgeClassifier(alpha=1 / 2).fit(values[others], labels[others])
        np.testing.assert_allclose(scores, ridge.coef_ @ values[row], atol=1e-8)


def test_mixing_helps_where_classes_share_their_noise_and_folds_into_the_weights():
    def sample(count):
        labels = np.arange(count) % 12
        noise = rng.normal(size=(count, 2)) @ shared + rng.normal(size=(count, 600)) / 2
        return (centres[labels] + noise).astype(np.float16), labels

    rng = np.random.default_rng(0)
    centres = rng.normal(size=(12, 4)) @ rng.normal(size=(4, 600)) / 15 + rng.normal(size=(12, 600)) / 50
    shared, right = rng.normal(size=(2, 600)) / 10, {}
    (values, labels), (unseen, truth) = sample(360), sample(3000)
    for mixing in (False, True):
        settings = classifier_settings("default", {"svm.mixing": mixing}, "fisher")
        with closing(Vectors()) as stored:
            stored.append(values)
            solution = solve({"fisher": stored}, rows_for(labels, settings), settings, Run())
        scores = (unseen - solution.means["fisher"]) @ solution.weights["fisher"].T + solution.baselines
        probabilities = solution.choice.calibration.probabilities(scores)
        right[mixing] = (probabilities.argmax(axis=1) == truth).mean()
        assert probabilities.max(axis=1).mean() == pytest.approx(right[mixing], abs=0.08)
    assert right[True] > right[False] + 0.02


def test_small_photos_and_many_classes_get_less_work_unless_it_was_asked_for():
    def amounts(changes, classes, area):
        settings = classifier_settings("default", changes).adapted(classes, area)
        assert settings.adapted(classes, area) == settings
        return settings.sift.pixels, settings.grid.pixels, settings.parts.per_class

    assert amounts({}, 8, 10**6) == (140_000, 80_000, 40)
    assert amounts({}, 32, 70_000) == (70_000, 40_000, 20)
    assert amounts({}, 5000, 1) == (64_400, 36_800, 12)
    assert amounts({"parts.per_class": 40, "grid.pixels": 80_000}, 32, 70_000) == (140_000, 80_000, 40)


def test_a_photos_closeness_leaves_it_out_of_its_own_prototype():
    labels, values = np.repeat([0, 1, 2], [4, 3, 1]), unit_length(np.random.default_rng(0).random((8, 20)))
    with closing(Vectors()) as stored:
        stored.append(values)
        prototypes, closeness = learn_prototypes(stored, labels, Run())
    np.testing.assert_allclose(prototypes[1], unit_length(values[4:7].sum(axis=0)), atol=1e-3)
    for row, value in enumerate(values):
        others = [unit_length(values[(labels == k) & (np.arange(8) != row)].sum(axis=0)) for k in range(3)]
        assert closeness[row, 0] == pytest.approx(max(np.dot(others, value)), abs=2e-3)
