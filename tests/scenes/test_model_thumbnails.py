"""A model holds no pixels. Its thumbnails lie beside it, and are shown only if they are its own."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from quick import TINY

from sceneparts import SceneClassifier
from sceneparts.classify import model_file
from sceneparts.classify.model_file import describe_model, load_model, save_model
from sceneparts.errors import ScenepartsWarning, StorageError
from sceneparts.storage.packing import unpack

FIXTURES = Path(__file__).parent / "fixtures"
FIRST, SECOND = (load_model(FIXTURES / f"format-1-{name}.model") for name in ("default", "paper"))
MODEL, THUMBNAILS = Path("a.model"), Path("a.model.thumbnails")


@pytest.fixture(autouse=True)
def _saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save_model(FIRST, MODEL)


def facts(path=MODEL):
    described = describe_model(load_model(path))
    return described["format"], described["thumbnails"]


def files():
    return {path: path.read_bytes() for path in Path().iterdir()}


def test_neither_a_model_nor_the_cache_holds_pixels(training):
    model = SceneClassifier(settings=TINY, cache="cache").fit(training[0][::2], training[1][::2])
    model.save(MODEL)
    jpeg = model.parts_.gallery.jpeg(0)
    assert jpeg in THUMBNAILS.read_bytes()
    stages = list(Path("cache").iterdir())
    assert len(stages) > 1
    for data in map(Path.read_bytes, [MODEL, *stages]):
        assert jpeg[:10] not in data
        for name, array in unpack(data)[1].items():
            assert array.dtype != np.uint8
            assert array.ndim <= 2 or name.endswith("filters")


def test_loading_and_saving_upgrades_a_model_and_keeps_it_private():
    shutil.copy(FIXTURES / "format-1-paper.model", old := Path("old.model"))
    old.chmod(0o600)
    assert facts(old) == (1, True)
    SceneClassifier.load(old).save(old)
    assert facts(old) == (3, True)
    assert Path("old.model.thumbnails").stat().st_mode == old.stat().st_mode
    upgraded = load_model(old)
    np.testing.assert_equal(vars(upgraded.bank.gallery), vars(SECOND.bank.gallery))
    np.testing.assert_equal(upgraded.weights, SECOND.weights)


@pytest.mark.parametrize("ending", [b"", b"x"])
def test_damaged_thumbnails_are_named_and_count_as_absent(cli, ending):
    THUMBNAILS.write_bytes(THUMBNAILS.read_bytes()[:-1] + ending)
    result = cli("info", MODEL, "--format=json")
    assert result.stderr.startswith("a.model.thumbnails is damaged")
    assert json.loads(result.stdout)["thumbnails"] is False


def test_thumbnails_of_a_model_with_as_many_parts_count_as_absent():
    bank = replace(FIRST.bank, filters=-FIRST.bank.filters)
    save_model(replace(FIRST, describer=replace(FIRST.describer, bank=bank)), Path("b.model"))
    Path("b.model.thumbnails").replace(THUMBNAILS)
    with pytest.warns(ScenepartsWarning, match="does not hold this model's"):
        assert facts() == (3, False)


def test_a_link_or_a_new_name_for_both_keeps_them():
    Path("latest").symlink_to(MODEL)
    shutil.copy(MODEL, "b")
    shutil.copy(THUMBNAILS, "b.thumbnails")
    assert facts(Path("latest")) == facts(Path("b")) == (3, True)


def test_saving_leaves_only_the_new_models_thumbnails(training):
    alone = load_model(Path(shutil.copy(MODEL, "alone")))
    assert facts(Path("alone")) == (3, False)
    save_model(alone, MODEL)
    assert facts() == (3, True)
    save_model(SECOND, MODEL)
    assert load_model(MODEL).bank.gallery.jpeg(0) == SECOND.bank.gallery.jpeg(0)
    save_model(alone, MODEL)
    assert not THUMBNAILS.exists()
    save_model(FIRST, MODEL)
    SceneClassifier(settings=TINY, encoding="colour").fit(training[0][::3], training[1][::3]).save(MODEL)
    assert not THUMBNAILS.exists()


def test_a_failed_save_changes_neither_file(monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    before = files()
    monkeypatch.setattr(model_file, "pack", full)
    with pytest.raises(StorageError, match="No space"):
        save_model(SECOND, MODEL)
    assert files() == before


def test_neither_file_replaces_another_kind():
    Path("b.thumbnails").write_text("notes")
    shutil.copy(MODEL, "c.thumbnails")
    before = files()
    for path in (Path("b"), Path("c"), THUMBNAILS):
        with pytest.raises(StorageError, match="would replace"):
            save_model(SECOND, path)
    assert files() == before
    with pytest.raises(StorageError, match="is a model's thumbnails, not a model"):
        load_model(THUMBNAILS)
