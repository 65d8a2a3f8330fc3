"""A position or a verdict belongs to a photo's content, not to its name."""

import json
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn_places import album, film, names, revisit, save, view

from sceneparts import PlaceIndex, Position
from sceneparts.errors import InputError, ScenepartsWarning, StorageError
from sceneparts.retrieve.evaluation import evaluate
from sceneparts.retrieve.export import export_descriptors


def table(path, *rows, header="file,east,north"):
    path.write_text("\n".join([header, *rows]))
    return path


def easts(index):
    return {Path(e.image).name: e.position and e.position.east for e in index.entries()}


@pytest.mark.parametrize("rows", [["1.jpg,1,0", "2.jpg,2,0"], ["1.JPG,1,0", "2.jpg,2,0"]])
def test_a_deleted_photos_row_never_reaches_its_namesake(index, tmp_path, rows):
    album(tmp_path / "all/rome", [1])
    album(tmp_path / "all/paris", [2])
    with pytest.warns(ScenepartsWarning, match="match no photo.*2.jpg"):
        index.sync(tmp_path / "all", positions=table(tmp_path / "all/rome/pos.csv", *rows))
    assert easts(index) == {"1.jpg": 1, "2.jpg": None}


@pytest.mark.parametrize("again", [False, True], ids=["alone", "with the old table"])
@pytest.mark.filterwarnings("ignore::sceneparts.errors.ScenepartsWarning")
def test_positions_follow_a_chain_of_renames(index, tmp_path, again):
    photos = album(tmp_path / "photos", [1, 2, 3])[0].parent
    listed = table(tmp_path / "pos.csv", *(f"photos/{n}.jpg,{n}000,0" for n in (1, 2, 3)))
    index.sync(photos, positions=listed)
    for n in (3, 2, 1):
        (photos / f"{n}.jpg").rename(photos / f"{n + 1}.jpg")
    save(view(9), photos / "1.jpg")
    for _ in range(2):
        index.sync(photos, positions=listed if again else None)
        assert easts(index) == {"1.jpg": None, "2.jpg": 1000, "3.jpg": 2000, "4.jpg": 3000}
    index.sync(photos, positions=table(listed, "photos/2.jpg,5,0"))
    assert easts(index)["2.jpg"] == 5


def test_an_edit_keeps_its_position_and_another_photo_does_not(index, tmp_path):
    edited, replaced = album(tmp_path / "photos", [1, 2])
    index.sync(edited.parent, positions=table(tmp_path / "pos.csv", "1.jpg,1,0", "2.jpg,2,0"))
    save(revisit(1), edited)
    save(view(9), replaced)
    with pytest.warns(ScenepartsWarning, match="2.jpg now shows something else"):
        index.sync(edited.parent)
    assert easts(index) == {"1.jpg": 1, "2.jpg": None}


def test_a_listed_query_loses_its_position_with_its_content(index, tmp_path):
    album(tmp_path / "photos", [1])
    (query,) = album(tmp_path / "queries", [1], revisit)
    index.sync(
        tmp_path / "photos", positions=table(tmp_path / "p.csv", "photos/1.jpg,1,0", "queries/1.jpg,2,0")
    )
    renamed = query.rename(query.with_name("renamed.jpg"))
    assert index.search(renamed, within=5)
    with pytest.raises(InputError, match="no position"):
        index.search(save(view(2), query), within=5)


def test_an_index_beside_strangers_keeps_its_entries(tmp_path):
    album(tmp_path / "a/photos", range(4))
    album(tmp_path / "b/photos", range(3), lambda place: view(place + 10))
    with PlaceIndex(tmp_path / "a/index") as index:
        index.sync(tmp_path / "a/photos")
    (tmp_path / "a").rename(tmp_path / "offline")
    with PlaceIndex(shutil.move(tmp_path / "offline/index", tmp_path / "b")) as index:
        best = index.search(revisit(1))[0]
        assert (best.image, best.available) == (str(tmp_path / "a/photos/1.jpg"), False)
        changes = index.sync(tmp_path / "b/photos", prune=True)
        assert (changes.added, changes.relinked, changes.removed, changes.images) == (3, 0, 0, 7)
        assert index.search(revisit(1))[0].id == best.id


def test_an_index_that_moved_with_its_photos_follows_their_edits_and_deletions(tmp_path):
    album(tmp_path / "a/photos", range(9))
    with PlaceIndex(tmp_path / "a/index") as index:
        index.sync(tmp_path / "a/photos")
    photos = (tmp_path / "a").rename(tmp_path / "b") / "photos"
    save(view(20), photos / "0.jpg")
    for place in range(4, 9):
        (photos / f"{place}.jpg").unlink()
    with PlaceIndex(tmp_path / "b/index") as index:
        with pytest.warns(ScenepartsWarning, match="5 missing"):
            assert index.sync(photos).images == 9
        assert index.sync(photos, prune=True).images == 4


def test_a_link_and_its_target_are_one_folder(index, tmp_path):
    paths = album(tmp_path / "real", range(4))
    (tmp_path / "link").symlink_to(tmp_path / "real")
    index.sync(tmp_path / "link")
    save(view(9), paths[0])
    paths[1].unlink()
    index.sync(tmp_path / "real", prune=True)
    assert sorted(entry.image for entry in index.entries()) == [str(paths[n]) for n in (0, 2, 3)]


def test_an_overwritten_photo_is_not_shown_as_the_old_one(index, tmp_path):
    path = save(view(0), tmp_path / "photo.bmp")
    index.add([path])
    os.utime(path)
    assert index.search(revisit(0))[0].available
    before = path.stat()
    os.utime(save(view(1), path), ns=(before.st_atime_ns, before.st_mtime_ns))
    best = index.search(revisit(0))[0]
    assert (best.available, best.photo, index.entry(best.id).photo) == (False, None, None)


def test_a_sidecar_that_comes_or_changes_later_is_read(index, tmp_path, described):
    (photo,) = album(tmp_path / "photos", [0])
    index.sync(photo.parent)
    for latitude in (10, 20.5):
        takeout = {"title": "0.jpg", "geoData": {"latitude": latitude, "longitude": 3}}
        photo.with_name("0.jpg.json").write_text(json.dumps(takeout))
        index.sync(photo.parent)
        assert (index.entry(1).position, index.entry(1).origin) == (
            Position(latitude=latitude, longitude=3),
            "sidecar",
        )
    assert len(described) == 1


def test_a_live_photos_clip_leaves_an_index_that_held_it(index, tmp_path):
    (tmp_path / "photos").mkdir()
    film(tmp_path / "photos/0.mp4", [(0, view(0)), (1, view(0, 5))])
    assert index.sync(tmp_path / "photos").images == 2
    album(tmp_path / "photos", [0])
    index.sync(tmp_path / "photos")
    assert names(index.entries()) == ["0.jpg"]


def test_entries_without_a_position_are_not_left_out_in_silence(index):
    index.add([view(0), view(1)], positions=[here := Position(east=0, north=0), None])
    with pytest.warns(ScenepartsWarning, match="1 entries have no position in metres"):
        assert len(index.search(view(0), within=5, position=here)) == 1


def test_exclude_takes_folders_and_links(index, tmp_path):
    index.add(album(tmp_path / "a", [0, 1]) + album(tmp_path / "ab", [2]))
    (tmp_path / "link").symlink_to(tmp_path / "a")
    for folder in (tmp_path / "a", f"{tmp_path}/link/"):
        assert names(index.search(view(0), exclude=[folder])) == ["2.jpg"]
    assert "0.jpg" not in names(index.search(view(0), exclude=tmp_path / "link/0.jpg"))
    shutil.rmtree(tmp_path / "a")
    assert names(index.search(view(0), exclude=[tmp_path / "a"])) == ["2.jpg"]


@pytest.fixture
def drives(index, tmp_path):
    """An indexed video, and one of its places in the order 0, 2, 1."""
    index.sync(film(tmp_path / "first.mp4", [(place, view(place)) for place in range(3)]))
    return film(tmp_path / "second.mp4", [(time, revisit(place)) for time, place in enumerate([0, 2, 1])])


def test_truth_names_frames_as_export_does(index, drives, tmp_path):
    export_descriptors(index, tmp_path / "vectors.npz")
    exported = np.load(tmp_path / "vectors.npz")["names"]
    rows = [f"second.mp4#t={time},{name}" for time, name in enumerate(exported)]
    evaluation = evaluate(index, drives, table(tmp_path / "truth.csv", *rows, header="query,database"))
    assert evaluation.recall_at(1) == pytest.approx(1 / 3)
    for row in ("second.mp4,first.mp4", "second.mp4#t=0,first.mp4", "second.mp4,first.mp4#t=0"):
        with pytest.raises(InputError, match=r"Line 2.*whole video.*clip\.mp4#t="):
            evaluate(index, drives, table(tmp_path / "truth.csv", row, header="query,database"))


def test_positions_name_frames(index, drives, tmp_path):
    first, second = ([f"{name}.mp4#t={n / 2},{50 * n},0" for n in range(6)] for name in ("first", "second"))
    assert evaluate(index, drives, positions=table(tmp_path / "p.csv", *first, *second)).recall_at(1) == 1 / 3
    for rows in (["first.mp4,0,0", *second], [*first, "second.mp4,0,0"]):
        with pytest.raises(InputError, match="one position for all its frames"):
            evaluate(index, drives, positions=table(tmp_path / "p.csv", *rows))
    index.sync(tmp_path / "first.mp4", positions=table(tmp_path / "p.csv", *first))
    assert [entry.position.east for entry in index.entries()] == [0, 100, 200]


def test_a_flipped_bit_is_named_or_changes_nothing(tmp_path):
    here, small = Position(east=1, north=2), {"features.pixels": 8000}
    with PlaceIndex(whole := tmp_path / "whole", settings=small) as index:
        index.add([*album(tmp_path, range(2)), view(2)], positions=[here] * 3)

    def answers(path):
        with PlaceIndex(path, n_jobs=1) as index:
            found = index.tune({"regions.count": 0}).search(tmp_path / "1.jpg", within=5, position=here)
            return found, list(index.entries()), index.info()["settings"]

    data, expected, named = whole.read_bytes(), answers(whole), 0
    vocabulary = range(start := data.index(b"hash_axes"), start + 100_000)
    places = [place for place, byte in enumerate(data) if byte and place not in vocabulary]
    rng = np.random.default_rng(0)
    for place in rng.choice(places, int(os.environ.get("FLIPS", 250))):
        (tmp_path / "flipped").write_bytes(
            data[:place] + bytes([data[place] ^ 1 << rng.integers(8)]) + data[place + 1 :]
        )
        try:
            assert answers(tmp_path / "flipped") == expected, place
        except StorageError:
            named += 1
    assert named > 50
