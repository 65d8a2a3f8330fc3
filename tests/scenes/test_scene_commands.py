"""The classifier from the command line."""

import csv
import io
import json
import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest
import safetensors.numpy
from quick import TINY, as_options

from sceneparts import SceneClassifier
from sceneparts.classify import model_file
from sceneparts.errors import StorageError


def document(result):
    return json.loads(result.stdout)


def test_train_evaluate_and_info(cli, folders, tmp_path):
    model = tmp_path / "new" / "model"
    cli("train", folders / "train", "-o", model, "--encoding", "bop", *as_options(TINY))
    info = document(cli("info", model, "--format", "json"))
    assert (info["kind"], info["format"], info["images"], len(info["classes"])) == ("model", 3, 24, 4)
    assert info["settings"]["stack.encoding"] == "bop"
    tested = cli("evaluate", model, folders / "test", "--format", "json")
    assert document(tested)["accuracy"] >= 0.7
    assert [sum(row) for row in document(tested)["confusion"]] == [5] * 4
    assert "training set" not in tested.stderr
    assert (
        "24 of the 24 test photos were in the training set"
        in cli("evaluate", model, folders / "train").stderr
    )


def test_classify_keeps_an_entry_for_an_unreadable_photo(cli, folders, tmp_path):
    (tmp_path / "empty.jpg").touch()
    photo = folders / "test/farm/005.jpg"
    result = cli("classify", folders / "model", tmp_path / "empty.jpg", photo, "--top", 2, "--format", "json")
    broken, good = document(result)
    assert "empty.jpg" in broken["error"]
    assert "empty.jpg" in result.stderr
    assert (good["image"], good["labels"][0]["label"], len(good["labels"])) == (str(photo), "farm", 2)
    assert {"part", "box", "score"} <= set(good["parts"][0])
    assert (
        "None of the photos" in cli("classify", folders / "model", tmp_path / "empty.jpg", fails=True).stderr
    )


def test_parts_are_listed_and_found(cli, folders):
    assert len(document(cli("parts", folders / "model", "--format", "json"))) == 20
    rows = cli("parts", folders / "model", folders / "test/farm/005.jpg", "--top", 3).stdout.splitlines()
    assert len(rows) == 4
    assert "farm" in rows[1].split()


def test_names_stay_text(cli, folders, tmp_path):
    names = ["=1+1.jpg", "[red]\x1b[2J.jpg"]
    for name in names:
        shutil.copy(folders / "test/farm/005.jpg", tmp_path / name)
    table = cli("classify", folders / "model", *names, cwd=tmp_path).stdout
    assert "[red]\\x1b[2J.jpg" in table
    sheet = cli("classify", folders / "model", *names, "--format", "csv", cwd=tmp_path).stdout
    assert next(csv.DictReader(io.StringIO(sheet)))["image"] == "'=1+1.jpg"


def test_sorting_copies_and_never_overwrites(cli, folders, tmp_path):
    for source, name in (("005.jpg", "a/x.jpg"), ("006.jpg", "b/x.jpg"), ("007.jpg", "sorted/farm/x.jpg")):
        (tmp_path / name).parent.mkdir(parents=True)
        shutil.copy(folders / "test/farm" / source, tmp_path / name)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.jpg")}
    for _ in range(2):
        cli("classify", folders / "model", tmp_path, "--into", tmp_path / "sorted")
    assert {path: path.read_bytes() for path in before} == before
    assert sorted(path.read_bytes() for path in (tmp_path / "sorted/farm").iterdir()) == sorted(
        before.values()
    )
    cli("classify", folders / "model", tmp_path / "a", "--into", tmp_path / "strict", "--min-probability", 1)
    assert list((tmp_path / "strict").rglob("*.jpg")) == [tmp_path / "strict/_unsure/x.jpg"]


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        (None, [], "There is no folder"),
        ({"farm": 6, "library": 0}, [], "no photos in library"),
        ({"farm": 6, "library": 2}, [], "'library' has 2"),
        ({"farm": 6}, [], "at least two classes"),
        ({}, ["--set", "parts.per_clas=3"], "did you mean 'parts.per_class'"),
        ({}, ["--preset", "best"], "no preset 'best'"),
    ],
)
def test_a_failed_run_says_why_and_keeps_the_old_model(cli, folders, tmp_path, counts, options, message):
    for label, count in (counts or {}).items():
        (tmp_path / "photos" / label).mkdir(parents=True)
        for photo in sorted((folders / "train" / label).iterdir())[:count]:
            shutil.copy(photo, tmp_path / "photos" / label)
    shutil.copy(folders / "model", tmp_path / "model")
    result = cli("train", tmp_path / "photos", "-o", tmp_path / "model", *options, fails=True)
    assert message in result.stderr
    assert (result.stderr.splitlines()[-1][:6], result.stdout) == ("Error:", "")
    assert (tmp_path / "model").read_bytes() == (folders / "model").read_bytes()


def test_a_model_never_replaces_another_kind_of_file(cli, classifier, folders, tmp_path):
    result = cli("train", folders / "train", "-o", folders / "test/farm/005.jpg", fails=True)
    assert "is not a model" in result.stderr
    safetensors.numpy.save_file({"weights": np.ones(3)}, tmp_path / "foreign")
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "loop").symlink_to("loop")
    for name in ("foreign", "pipe", "loop", "loop/model"):
        with pytest.raises(StorageError, match=name):
            classifier.save(tmp_path / name)


def test_a_closed_pipe_ends_quietly(folders):
    command = [sys.executable, "-m", "sceneparts", "info", folders / "model"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


@pytest.mark.parametrize(
    "damage", [lambda d: d[:-9], lambda d: d[:-9] + b"x" + d[-8:], lambda d: b"", lambda d: b"hello"]
)
def test_a_damaged_model_is_named(cli, folders, tmp_path, damage):
    (tmp_path / "bad.model").write_bytes(damage((folders / "model").read_bytes()))
    assert "bad.model is damaged" in cli("info", tmp_path / "bad.model", fails=True).stderr


def test_a_newer_model_is_refused(classifier, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(model_file, "FORMAT", 99)
        classifier.save(tmp_path / "model")
    with pytest.raises(StorageError, match=r"format 99.*upgrade"):
        SceneClassifier.load(tmp_path / "model")


def test_reproduce_prints_every_table_and_agrees_with_train(cli, folders, tmp_path):
    options = as_options({**TINY, "parts.per_class": 50})
    tables = document(cli("reproduce", folders, *options, "--format", "json"))
    assert [len(table["rows"]) for table in tables] == [12, 15, 2, 4, 2]
    cli("train", folders / "train", "-o", tmp_path / "model", "--preset", "paper", *options)
    tested = document(cli("evaluate", tmp_path / "model", folders / "test", "--format", "json"))
    assert tables[1]["rows"][-1] == [
        "Fisher + BoP",
        50,
        tested["accuracy"],
        pytest.approx(tested["mean_ap"], abs=0.01),
    ]
    assert "Superpixel against random seeds" in cli("reproduce", folders, *options).stdout
    assert "Freed" in cli("cache", "clear").stderr


def test_reproduce_measures_places(cli, folders, tmp_path):
    for side in ("database", "queries"):
        shutil.copytree(folders / "test/farm", tmp_path / side / "farm")
        shutil.copytree(folders / "test/library", tmp_path / side / "library")
    small = {"regions.superpixels": 100, "vocabulary.bow_words": 64, "vocabulary.words": 8}
    (table,) = document(cli("reproduce", tmp_path, *as_options(small), "--format", "json"))
    assert [row[1][:3] for row in table["rows"]] == ["BoW", "VLA", "PSD", "PSD", "PSD", "PSD"]
    assert table["rows"][1][2] == pytest.approx(1 / 10)


def test_help_loads_no_heavy_package():
    code = "import sys, sceneparts.cli.app; print({'numpy', 'numba', 'sklearn', 'PIL'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_ctrl_c_leaves_no_process_file_or_traceback(folders, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    command = [sys.executable, "-m", "sceneparts", "train", folders / "train", "-o", tmp_path / "model"]
    with subprocess.Popen(
        [*command, "--preset=paper"],
        env={**os.environ, "TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        # A test run in the background inherits an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as training:
        next(line for line in training.stderr if "remaining" in line)
        training.send_signal(signal.SIGINT)
        assert "Traceback" not in training.stderr.read()
    assert training.returncode == 130
    assert list(tmp_path.rglob("*")) == [scratch]
    with pytest.raises(ProcessLookupError):
        os.killpg(training.pid, 0)
