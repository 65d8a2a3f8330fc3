import csv
import json
import os
from pathlib import Path

import pytest
from drawn_places import album, revisit, save, view


def test_the_commands_in_turn(cli, tmp_path):
    album(tmp_path / "photos", range(4))
    save(view(4), tmp_path / "photos" / os.fsdecode(b"\xff\x1b[31m.jpg"))
    (tmp_path / "photos" / "broken.jpg").write_text("broken")
    save(revisit(1), tmp_path / "=1+1.jpg")
    (tmp_path / "truth.csv").write_text("query,database\n=1+1.jpg,photos/1.jpg\n")

    def run(line):
        return cli(*line.split(), cwd=tmp_path)

    assert "broken.jpg" in run("index photos -o a.index").stderr
    found, failed = json.loads(run("search a.index =1+1.jpg photos/broken.jpg --top 2 --format json").stdout)
    best = found["matches"][0]
    assert list(best) == [
        "id",
        "image",
        "score",
        "same_place",
        "time",
        "position",
        "available",
        "parts",
        "confidence",
    ]
    assert (Path(best["image"]), list(best["parts"][0])) == (
        tmp_path / "photos" / "1.jpg",
        ["query_box", "box", "share"],
    )
    assert (failed["matches"], "broken.jpg" in failed["error"]) == ([], True)

    assert "\\udcff\\x1b[31m.jpg" in run("search a.index =1+1.jpg --box 0,0,200,200").stdout
    (row,) = csv.DictReader(run("search a.index =1+1.jpg --same-place --format csv").stdout.splitlines())
    assert (row["query"], row["same_place"]) == ("'=1+1.jpg", "True")
    assert (
        json.loads(run("evaluate a.index =1+1.jpg --truth truth.csv --format json").stdout)["recall_at_1"]
        == 1
    )

    cli("remove", "a.index", os.fsdecode(b"photos/\xff\x1b[31m.jpg"), cwd=tmp_path)
    info = json.loads(run("info a.index --format json").stdout)
    assert (info["kind"], info["images"], info["settings"]["shortlist.method"]) == ("index", 4, "psd")
    run("pairs a.index =1+1.jpg -o pairs.txt --top 1")
    assert (tmp_path / "pairs.txt").read_text() == "=1+1.jpg photos/1.jpg\n"
    assert "4" in run("export a.index -o a.npz").stderr


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("index missing -o a.index", "no file or folder"),
        ("index empty -o a.index", "no photos or videos"),
        ("index broken -o a.index", "Cannot read"),
        ("index photos -o a.index --set regions.cuont=3", "did you mean 'regions.count'"),
        ("index photos -o a.index --method sift", "psd, vlad, bow"),
        ("index photos -o a.index --positions none.csv", "Cannot open none.csv"),
        ("index photos -o photos/0.jpg", "a photo, not an index"),
        ("search a.index photos", "Cannot open a.index"),
    ],
)
def test_bad_input_gets_one_sentence_and_changes_nothing(cli, tmp_path, line, message):
    album(tmp_path / "photos", [0])
    (tmp_path / "empty").mkdir()
    (tmp_path / "broken").mkdir()
    (tmp_path / "broken" / "a.jpg").write_text("broken")

    def files():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    before = files()
    (sentence,) = cli(*line.split(), cwd=tmp_path, fails=True).stderr.splitlines()
    assert message in sentence
    assert files() == before


@pytest.mark.parametrize(
    ("names", "options", "cause"),
    [
        (["broken.jpg"], [], "Cannot read"),
        (["broken.jpg", "missing.jpg"], [], "Cannot read"),
        (["0.jpg"], ["--box", "900,0,950,50"], "box lies outside"),
    ],
)
def test_a_search_with_no_usable_query_fails_but_keeps_its_entries(
    cli, town, tmp_path, names, options, cause
):
    album(tmp_path, [0])
    (tmp_path / "broken.jpg").write_text("broken")
    result = cli("search", town.path, *names, *options, "--format", "json", cwd=tmp_path, fails=True)
    entries = json.loads(result.stdout)
    assert [(entry["query"], entry["matches"]) for entry in entries] == [(name, []) for name in names]
    assert all(cause in entry["error"] and result.stderr.count(entry["error"]) == 1 for entry in entries)
