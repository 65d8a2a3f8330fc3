"""Labels as users have them: in tables, and with mistakes."""

import json
import shutil

import pytest
from quick import TINY, as_options

from sceneparts import SceneClassifier
from sceneparts.classify.labels import class_places
from sceneparts.errors import InputError, ScenepartsWarning
from sceneparts.images.labelled import tabled_photos
from sceneparts.runtime.execution import Run


@pytest.fixture
def flat(tmp_path, folders):
    """Photos in one folder, and their true labels."""
    labels = {}
    for number, path in enumerate(sorted((folders / "train").glob("*/*"))):
        labels[shutil.copy(path, tmp_path / f"{number}.jpg").name] = path.parent.name
    return labels


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "labels.csv").write_text(text, encoding)
    photos, labels = tabled_photos(None, tmp_path / "labels.csv", Run())
    return {photo.source.name: label for photo, label in zip(photos, labels, strict=True)}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file,label\n0.jpg,café\n1.jpg,café\n2.jpg,ski slope\n", "utf-8"),
        (
            "Class;Image\r\ncafé;0.JPG\r\nCafé. ;.\\1.jpg\r\nski  slope;2.jpg\r\ncafé;0.jpg\r\n;\r\n",
            "utf-8-sig",
        ),
        ("file\tlabel\n0.jpg\tcafé\n1.jpg\tcafe\u0301\n2.jpg\tski slope", "utf-8"),
    ],
)
def test_tables_as_people_save_them_say_the_same(tmp_path, flat, text, encoding):
    assert read(tmp_path, text, encoding) == {"0.jpg": "café", "1.jpg": "café", "2.jpg": "ski slope"}


def test_two_labels_for_one_photo_are_refused(tmp_path, flat):
    with pytest.raises(InputError, match=r"calls 0\.jpg b, but an earlier line says a"):
        read(tmp_path, "file,label\n0.jpg,a\n0.jpg,b\n")


def test_rows_without_a_photo_or_a_label_are_named(tmp_path, flat):
    with pytest.warns(ScenepartsWarning, match=r"gone\.jpg|1\.jpg") as warnings:
        assert read(tmp_path, "file,label\n0.jpg,a\ngone.jpg,b\n1.jpg,\n") == {"0.jpg": "a"}
    assert len(warnings) == 2


def test_a_table_serves_to_train_evaluate_and_audit(cli, tmp_path, flat):
    table, model, quick = tmp_path / "labels.csv", tmp_path / "model", as_options(TINY)
    table.write_text("file,label\n" + "".join(f"{name},{label}\n" for name, label in flat.items()))
    cli("train", "--labels", table, "-o", model, "--encoding=fisher", *quick)
    table.write_text(
        table.read_text().replace("\n0.jpg,campsite", "\n0.jpg,farm").replace(",campsite", ",Campsite")
    )
    tested = json.loads(cli("evaluate", model, "--labels", table, "--format=json").stdout)
    assert tested["images"] == len(flat)
    assert [(m["image"], m["predicted"]) for m in tested["mistakes"]] == [
        (str(tmp_path / "0.jpg"), "campsite")
    ]
    report = tmp_path / "audit.html"
    suspects = json.loads(cli("audit", "--labels", table, *quick, "--format=json", "--report", report).stdout)
    assert (str(tmp_path / "0.jpg"), "farm") in [(suspect["image"], suspect["label"]) for suspect in suspects]
    assert "0.jpg" in report.read_text()


def test_an_audit_finds_swapped_labels_and_copies_in_two_classes(training):
    images, labels = [*training[0], training[0][30]], [*training[1], training[1][0]]
    labels[1], labels[20] = labels[20], labels[1]
    with pytest.warns(ScenepartsWarning, match="copies in another class"):
        suspects = {s.image: s for s in SceneClassifier(settings=TINY).audit(images, labels)}
    assert set(list(suspects)[:3]) == {"image 1", "image 20", "image 48"}
    assert (suspects["image 1"].suggested, suspects["image 48"].copies) == (training[1][1], ["image 30"])
    assert "image 30" not in suspects


def test_another_spelling_matches_a_class_unless_two_share_it():
    places = class_places(["Farm", "sea", "Sea", 7])
    assert [places.get(label) for label in ("farm.", "sea", "Sea", "SEA", "7", "x")] == [
        0,
        1,
        2,
        None,
        3,
        None,
    ]


def test_score_and_evaluate_match_labels_alike(classifier, unseen):
    images, labels = [scene.image for scene in unseen], [scene.label.upper() for scene in unseen]
    assert (
        0.5 < classifier.score(images, labels) == pytest.approx(classifier.evaluate(images, labels).accuracy)
    )
