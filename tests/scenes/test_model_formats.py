"""Models of every released format still open, and damaged ones fail only with our own error."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sceneparts import SceneClassifier, ScenepartsError

FIXTURES = Path(__file__).parent / "fixtures"
ANSWERS = json.loads((FIXTURES / "answers.json").read_text())


@pytest.mark.parametrize("name", ANSWERS)
def test_a_released_model_gives_the_answers_that_it_gave(name):
    model = SceneClassifier.load(FIXTURES / name)
    why = model.explain(FIXTURES / "drawn-farm.png")
    np.testing.assert_allclose(why.scores, ANSWERS[name], atol=0.01)
    assert model.parts_.gallery.thumbnails(why.parts[0].part)[0].shape[1:] == (48, 48, 3)


@settings(deadline=None, derandomize=True, max_examples=200)
@given(st.integers(0, 4000), st.binary(max_size=8), st.integers(0, 8))
def test_a_mangled_model_loads_whole_or_is_refused(tmp_path_factory, place, inserted, removed):
    data = (FIXTURES / "format-1-default.model").read_bytes()
    path = tmp_path_factory.getbasetemp() / "mangled.model"
    path.write_bytes(data[:place] + inserted + data[place + removed :])
    try:
        model = SceneClassifier.load(path)
    except ScenepartsError as error:
        assert "mangled.model" in str(error)
    else:
        expected = SceneClassifier.load(FIXTURES / "format-1-default.model")
        np.testing.assert_array_equal(model.parts_.filters, expected.parts_.filters)
