"""The estimators under scikit-learn's own checks, and in its tools."""

import numpy as np
import pytest
from quick import TINY
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.utils import estimator_checks

from sceneparts import BagOfParts, BagOfWords, FisherEncoder, SceneClassifier, VladEncoder

ENCODERS = [BagOfParts, BagOfWords, FisherEncoder, VladEncoder]
# The others fit on a matrix of numbers, where these take pictures.
CHECKS = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_no_attributes_set_in_init",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_mixin_order",
    "check_estimators_unfitted",
]


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("estimator", [SceneClassifier, *ENCODERS])
def test_scikit_learns_own_checks(estimator, check):
    getattr(estimator_checks, check)(estimator.__name__, estimator())


@pytest.mark.parametrize("encoder", ENCODERS)
def test_an_encoder_gives_a_named_table(training, encoder):
    fitted = encoder(settings=TINY).fit(X=training[0][::2], y=training[1][::2])
    plain = fitted.transform(training[0][:2])
    table = fitted.set_output(transform="pandas").transform(training[0][:2])
    assert table.columns.tolist() == fitted.get_feature_names_out().tolist()
    np.testing.assert_array_equal(table, plain)
    again = clone(fitted).fit(training[0][::2], training[1][::2]).transform(training[0][:2])
    np.testing.assert_allclose(again, table, atol=1e-5)


def test_decisions_agree_with_predictions(classifier, training, unseen):
    images, labels = [scene.image for scene in unseen], [scene.label for scene in unseen]
    assert (
        classifier.classes_[classifier.decision_function(images).argmax(1)] == classifier.predict(images)
    ).all()
    two = SceneClassifier(settings=TINY, encoding="fisher").fit(training[0][:24], y=training[1][:24])
    assert (two.classes_[(two.decision_function(images) > 0).astype(int)] == two.predict(images)).all()
    assert (
        CalibratedClassifierCV(FrozenEstimator(classifier), cv=2).fit(images, labels).score(images, labels)
        > 0.8
    )
