"""Grouping an index by place, and limiting commands to folders."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from drawn_places import QUICK_PAPER, album, film, revisit, save, view

from sceneparts import PlaceIndex, Position
from sceneparts.cli.app import app
from sceneparts.errors import InputError, StorageError
from sceneparts.report.group_views import groups as groups_section
from sceneparts.retrieve.groups import copies, links
from sceneparts.retrieve.groups.collection import Collection
from sceneparts.retrieve.groups.laying_out import copy_groups
from sceneparts.retrieve.groups.memory import Memory
from sceneparts.retrieve.groups.nearest import find_nearest
from sceneparts.retrieve.groups.sharing import shared_parts
from sceneparts.retrieve.pairs import write_pairs
from sceneparts.runtime.cache import Cache
from sceneparts.runtime.execution import Run

FIXTURES = Path(__file__).parent / "fixtures"


def short(image):
    return "/".join(Path(image).with_suffix("").parts[-2:])


def sets(groups):
    return [sorted(map(short, group.images)) for group in groups]


def add(index, pictures):
    index.add(pictures.values(), keys=pictures)
    return index


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Three visits to place 0, two to place 1, and four places seen once. Tests must not change it."""
    folder = tmp_path_factory.mktemp("library")
    album(folder / "photos/may", range(6))
    album(folder / "photos/june", range(2), revisit)
    album(folder / "photos/june/late", [0], lambda place: view(place, -20, 12))
    (folder / "at.csv").write_text("file,east,north\nmay/0.jpg,10,20\nlate/0.jpg,12,20\n")
    with PlaceIndex(folder / "library.index") as index:
        index.sync(folder / "photos", positions=folder / "at.csv")
        yield index


def test_places_come_largest_first_and_strangers_stay_out(library):
    first, second = groups = library.groups()
    assert sets(groups) == [["june/0", "late/0", "may/0"], ["june/1", "may/1"]]
    assert first.position in (Position(east=10, north=20), Position(east=12, north=20))
    assert second.document() == {"images": second.images, "cover": second.images[0], "position": None}
    assert library.groups(duplicates=True) == []


def test_a_long_walk_becomes_stretches_that_share_a_view(index):
    groups = add(index, {str(x): view(7, x, length=8) for x in range(0, 1800, 50)}).groups()
    stretches = [sorted(map(int, group.images)) for group in groups]
    assert sorted(x for stretch in stretches for x in stretch) == list(range(0, 1800, 50))
    assert all(abs(int(image) - int(group.cover)) < 320 for group in groups for image in group.images)
    assert 3 <= len(groups) <= 9


def test_a_collage_of_two_places_does_not_join_them(index):
    pictures = {f"{place}/{x}": view(place, x, x / 2) for place in (1, 2) for x in (-18, 0, 18)}
    pictures["collage"] = np.hstack([view(1, 40), view(2, -40)])[:, 100:-100]
    groups = add(index, pictures).groups()
    assert "collage" in groups[0].images
    assert sorted([key[0] for key in group.images if key != "collage"] for group in groups) == [
        ["1"] * 3,
        ["2"] * 3,
    ]


def test_many_copies_do_not_crowd_out_a_revisit(index):
    rng = np.random.default_rng(0)
    pictures = {
        f"{visit} {number}": (draw(3) + rng.normal(0, 2, (240, 320, 1))).clip(0, 255).astype(np.uint8)
        for visit, draw in enumerate([view, revisit])
        for number in range(links.LISTED + 2)
    }
    assert [len(group.images) for group in add(index, pictures).groups()] == [len(pictures)]
    assert [len(group.images) for group in index.groups(duplicates=True)] == [len(pictures) // 2] * 2


def test_a_sideways_photo_and_a_shot_with_a_mirrored_cover_find_their_places(index):
    pictures = {"a": view(1), "sideways": np.rot90(view(1, 14, 8)).copy(), "b": view(2), "c": revisit(2)}
    pictures["mirrored"] = view(2)[:, ::-1].repeat(2, axis=0).repeat(2, axis=1)
    groups = add(index, pictures).groups()
    assert [sorted(group.images) for group in groups] == [["b", "c", "mirrored"], ["a", "sideways"]]


def test_blank_pictures_are_no_place_though_they_can_be_copies(index):
    assert index.groups() == []
    add(
        index,
        {key: np.full((90, 120, 3), grey, np.uint8) for key, grey in zip("abc", (0, 0, 200), strict=True)},
    )
    assert index.groups() == []
    assert [group.images for group in index.groups(duplicates=True)] == [["a", "b"]]


def test_the_order_of_indexing_changes_nothing(library, index, tmp_path):
    index.add([entry.image for entry in library.entries()][::-1])
    assert [group.images for group in index.groups()] == [group.images for group in library.groups()]


def test_regrouping_does_only_the_new_work_and_gives_the_fresh_result(index, monkeypatch):
    add(index, {str(x): view(7, x, length=8) for x in range(0, 1500, 50)})
    verified, strengths = [], links._strengths
    monkeypatch.setattr(links, "_strengths", lambda *job: verified.extend(job[-1]) or strengths(*job))
    before, first = index.groups(), len(verified)
    with monkeypatch.context() as patch:
        patch.setattr(copies, "_compared", pytest.fail)
        assert (index.groups(), len(verified)) == (before, first)
    add(index, {"new": view(7, 725, 9, length=8)}).remove("100")
    after = index.groups()
    assert any("new" in group.images for group in after)
    assert 0 < len(verified) - first < first / 4
    with PlaceIndex(index.path, run=Run(1)) as uncached:
        assert uncached.groups() == after


def test_the_scan_matches_sorting_everything_however_the_collection_changes(tmp_path):
    rng, compared = np.random.default_rng(0), []
    points = rng.integers(-3, 4, (700, 5)).astype(np.float32)  # With many ties.

    def compare(ours, theirs):
        compared.append(len(ours) * len(theirs))
        return ours @ theirs.T

    costs = []
    for keys in (np.arange(4), np.arange(690), np.arange(700), np.sort(rng.permutation(700)[:600])):
        collection, memory = Collection(keys, [], points[keys]), Memory(Cache(tmp_path), "one")
        found = find_nearest("", points[keys], compare, 6, collection, memory, Run(2))
        every = points[keys] @ points[keys].T - 1e6 * np.eye(len(keys))
        count = min(6, len(keys) - 1)
        assert (found.others[:, :count] == np.argsort(-every, kind="stable")[:, :count]).all()
        costs.append(sum(compared) - sum(costs))
    assert costs[2] == 10 * 700


def test_it_needs_no_photos_and_leaves_the_index_as_it_was(tmp_path):
    album(tmp_path / "photos/a", range(2))
    album(tmp_path / "photos/b", range(2), revisit)
    with PlaceIndex(path := tmp_path / "a.index") as index:
        index.sync(tmp_path / "photos")
    shutil.rmtree(tmp_path / "photos")
    path.chmod(0o444)
    before = path.read_bytes()
    with PlaceIndex(path) as index:
        groups = index.groups(inside=tmp_path / "photos")
        assert sets(groups) == [["a/0", "b/0"], ["a/1", "b/1"]]
        assert "out of reach" in "".join(groups_section(groups, index).html())
        with pytest.raises(InputError, match="offline or changed"):
            copy_groups(groups, tmp_path / "out")
    assert path.read_bytes() == before


@pytest.mark.parametrize("preset", ["default", "deep"])
def test_an_index_of_the_first_format_is_grouped_without_migrating(preset, tmp_path):
    path = shutil.copy(FIXTURES / f"format-1-{preset}.index", tmp_path)
    with closing(sqlite3.connect(path)) as sql:  # Another file with the first one's pixels.
        sql.executescript("""
            INSERT INTO sources VALUES (90, CAST('again' AS BLOB), NULL, x'00', 0, '', NULL, 1);
            INSERT INTO entries SELECT 90, 90, NULL, width, height, x, y, geographic FROM entries LIMIT 1;
            INSERT INTO summaries SELECT 90, data FROM summaries WHERE id = 1;
            INSERT INTO details SELECT 90, boxes, codes FROM details WHERE id = 1;""")
    with PlaceIndex(path) as index:
        for duplicates in (False, True):
            assert any({1, 90} <= {entry.id for entry in group.entries} for group in index.groups(duplicates))
        assert index.info()["format"] == 1


def test_the_paper_preset_says_what_it_cannot_do(tmp_path):
    with PlaceIndex(
        tmp_path / "a.index", "paper", QUICK_PAPER, run=Run(1, warn=(warned := []).append)
    ) as index:
        add(index, {"a": view(0), "b": view(0), "c": view(1)})
        with pytest.raises(InputError, match="default preset"):
            index.groups()
        assert [group.images for group in index.groups(duplicates=True)] == [["a", "b"]]
    assert "only exact copies" in warned[-1]


def test_shared_parts_show_the_same_things_even_in_a_mirror(index):
    first, moved, mirrored = add(index, {"a": view(0), "b": view(0, 30), "c": view(0)[:, ::-1]}).entries()
    for other, carried in ((moved, lambda x: x - 30), (mirrored, lambda x: 320 - x)):
        parts = shared_parts(index.searcher, first, other)
        assert len(parts) >= 3
        for part in parts:
            assert carried(np.mean(part.query_box[::2])) == pytest.approx(np.mean(part.box[::2]), abs=8)


def test_copies_are_laid_out_without_touching_anything(library, tmp_path):
    (taken := tmp_path / "0/0.jpg").parent.mkdir()
    taken.write_text("mine")
    groups = library.groups()
    for _ in range(2):
        assert copy_groups(groups, tmp_path) == 5
        assert sorted(path.name for path in tmp_path.iterdir()) == ["0", "0 (2)", "1"]
        for group, folder in zip(groups, ["0 (2)", "1"], strict=True):
            copied = sorted(path.read_bytes() for path in (tmp_path / folder).iterdir())
            assert copied == sorted(Path(image).read_bytes() for image in group.images)
    assert list(taken.parent.iterdir()) == [taken] and taken.read_text() == "mine"
    with pytest.raises(StorageError, match="not a writable folder"):
        copy_groups(groups, taken)


def test_a_videos_frames_are_grouped_and_laid_out_as_photos(index, tmp_path):
    index.sync(film(tmp_path / "clip.mp4", [(0, view(0)), (1, view(0)), (2, view(1)), (3, view(2))]))
    [group] = index.groups()
    assert sorted(group.images) == [f"{tmp_path / 'clip.mp4'}#t={time}" for time in (0.0, 1.0)]
    assert index.groups(duplicates=True) == []
    for _ in range(2):
        copy_groups([group], tmp_path / "out")
    assert [path.parent.name for path in (tmp_path / "out").rglob("*.jpg")] == ["clip"] * 2


def test_folders_limit_searching_grouping_locating_and_pairing(library, tmp_path):
    may, june, late = (library.path.parent / "photos" / name for name in ("may", "june", "june/late"))
    query = view(0, 5, 5)
    assert {short(match.image) for match in library.search(query, inside=june, outside=late)} == {
        "june/0",
        "june/1",
    }
    [result] = library.search_all([query], top=1, outside=[may, june / "0.jpg"], sequence=True)
    assert short(result.matches[0].image) == "late/0"
    assert sets(library.groups(inside=june)) == [["june/0", "late/0"]]
    assert library.locate(query, outside=may).position == Position(east=12, north=20)
    assert [short(found.image) for found in library.locate_all(inside=june)] == ["june/0", "june/1"]
    write_pairs(library, tmp_path / "pairs.txt", inside=june)
    assert set((tmp_path / "pairs.txt").read_text().split()) == {"0.jpg", "1.jpg", "late/0.jpg"}
    for folders, message in [
        ({"inside": may / "typo"}, "holds no photo under"),
        ({"outside": may / "typo"}, "holds no photo under"),
        ({"inside": ""}, "as a folder"),
        ({"inside": late, "outside": june}, "leave out every photo"),
        ({"inside": june, "outside": late}, "has a position"),
    ]:
        with pytest.raises(InputError, match=message):
            library.locate(query, **folders)


def test_the_command_prints_copies_and_reports(library, tmp_path, capsys):
    def run(*arguments):
        app([arguments[0], str(library.path), *map(str, arguments[1:])], standalone_mode=False)
        return capsys.readouterr()

    printed = run("group", "--format=json", "--into", tmp_path / "out", "--report", tmp_path / "page.html")
    assert json.loads(printed.out) == [group.document() for group in library.groups()]
    assert len(list((tmp_path / "out").glob("*/*.jpg"))) == 5
    assert (tmp_path / "page.html").read_text().count('aria-label="Shared parts"') == 3
    may = library.path.parent / "photos" / "may"
    assert [line.split()[0] for line in run("group", "--not-in", may).out.splitlines()] == ["group", "1", "1"]
    assert "No photo is a copy" in run("group", "--duplicates").err
    for command in ("search", "locate"):
        printed = run(command, may / "0.jpg", "--not-in", may, "--format=csv").out
        assert "late" in printed
        assert printed.count(str(may)) == len(printed.splitlines()) - 1  # As the query.


def test_names_stay_text_in_the_report(index, tmp_path):
    index.add([save(view(0), tmp_path / name) for name in ("<b>&.jpg", "b.jpg")])
    html = "".join(groups_section(index.groups(True), index, duplicates=True).html())
    assert "&lt;b&gt;&amp;.jpg" in html and "<b>&" not in html


def test_real_places_are_grouped_and_never_mixed(data, index):
    index.sync([data / "planes", data / "buildings/fountain-p11", data / "formats/gps"])
    groups = index.groups()
    assert all(len({Path(image).parent for image in group.images}) == 1 for group in groups)
    assert sum(len(group.images) for group in groups) >= 0.9 * len(index)
    assert all(bool(group.position) == ("gps" in group.cover) for group in groups)
    assert index.groups(duplicates=True) == []
