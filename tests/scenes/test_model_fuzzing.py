"""A model comes back from its file as it was, and a file that is not quite a model is refused."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sceneparts import ScenepartsError
from sceneparts.classify.labels import number_labels
from sceneparts.classify.model_file import describe_model, load_model, save_model
from sceneparts.images import as_photo
from sceneparts.runtime.execution import Run
from sceneparts.storage.packing import pack, unpack

FIXTURE = Path(__file__).parent / "fixtures" / "format-1-default.model"
DATA = FIXTURE.read_bytes()
DESCRIPTION, ARRAYS = unpack(DATA)

quick = settings(deadline=None, derandomize=True, max_examples=150)
plain = st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text()
values = st.recursive(
    st.none() | plain, lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner), max_leaves=3
)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzzing") / "odd.model"


@quick
@given(st.data(), st.sampled_from([st.text(), st.integers(), plain, plain | st.tuples(plain, st.binary())]))
def test_any_labels_survive_saving(path, data, kind):
    model = load_model(FIXTURE)
    count, bank = len(model.classes), model.bank
    labels = data.draw(st.lists(kind, min_size=count, max_size=count, unique=True))
    classes, numbers = number_labels(labels)
    bank = replace(bank, labels=classes[np.searchsorted(model.classes, bank.labels)])
    path.unlink(missing_ok=True)
    save_model(replace(model, classes=classes, describer=replace(model.describer, bank=bank)), path)
    loaded = load_model(path)
    assert repr(loaded.classes[numbers].tolist()) == repr(labels)
    assert loaded.describer.bank.labels.tolist() == bank.labels.tolist()
    np.testing.assert_array_equal(loaded.describer.bank.filters, bank.filters)


@quick
@given(st.integers(0, len(DATA) - 1), st.integers(1, 255), st.booleans())
def test_damage_anywhere_is_refused(path, place, flipped, cut):
    path.write_bytes(DATA[:place] + bytes([DATA[place] ^ flipped]) + (b"" if cut else DATA[place + 1 :]))
    with pytest.raises(ScenepartsError, match=r"odd\.model is damaged"):
        load_model(path)


def loads_or_is_refused(path, description, arrays):
    path.write_bytes(pack(description, arrays))
    try:
        model = load_model(path)
    except ScenepartsError as error:
        assert path.name in str(error)
    else:
        assert describe_model(model)["kind"] == "model"
        (answer,) = model.answers([as_photo(FIXTURE.with_name("drawn-farm.png"))], Run(1))
        assert answer.probabilities.sum() == pytest.approx(1)


@quick
@given(st.sampled_from(list(DESCRIPTION)), st.lists(values, max_size=1))
def test_a_wrong_description_under_a_sound_checksum(path, name, replacements):
    others = {key: value for key, value in DESCRIPTION.items() if key != name}
    loads_or_is_refused(path, others | dict(zip([name], replacements, strict=False)), ARRAYS)


@quick
@given(st.sampled_from(list(DESCRIPTION["settings"])) | st.text(), values | st.integers(0, 9))
def test_a_wrong_setting_under_a_sound_checksum(path, name, value):
    loads_or_is_refused(path, DESCRIPTION | {"settings": DESCRIPTION["settings"] | {name: value}}, ARRAYS)


@pytest.mark.parametrize("preset", ["default", "paper", "deep"])
@pytest.mark.parametrize(
    "change",
    [
        None,
        lambda a: a[:-1],
        lambda a: a[..., :-1],
        lambda a: a[None],
        lambda a: a.astype("f2"),
        lambda a: a + np.nan,
    ],
)
@pytest.mark.filterwarnings("ignore:overflow")
def test_a_missing_or_misshapen_array_under_a_sound_checksum(path, preset, change):
    description, arrays = unpack(FIXTURE.with_name(f"format-1-{preset}.model").read_bytes())
    loaded = set()
    for name, array in arrays.items():
        others = {key: value for key, value in arrays.items() if key != name}
        path.write_bytes(pack(description, others | ({name: change(array)} if change else {})))
        with suppress(ScenepartsError):
            load_model(path)
            loaded.add(name)
    assert loaded <= {"digests", "parts.curves"}, "only these may have any length"
