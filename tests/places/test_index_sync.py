import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from drawn_places import album, names, revisit, save, view
from hypothesis import given, settings
from hypothesis import strategies as st

from sceneparts import PlaceIndex
from sceneparts.errors import InputError, ScenepartsWarning


@pytest.fixture
def photos(tmp_path, index):
    album(tmp_path / "photos", range(5))
    index.sync(tmp_path / "photos")
    return tmp_path / "photos"


def ids(index):
    return {Path(entry.image).name: entry.id for entry in index.entries()}


def test_it_adds_redoes_relinks_and_drops(index, photos, described):
    before = ids(index)
    album(photos, [5])
    save(view(9), photos / "0.jpg")
    (photos / "1.jpg").rename(photos / "moved.jpg")
    (photos / "2.jpg").unlink()
    shutil.copy(photos / "3.jpg", photos / "0 copy.jpg")
    changes = index.sync(photos)
    assert (changes.added, changes.relinked, changes.removed, changes.images) == (3, 1, 1, 6)
    assert sorted(Path(name).name for name in described) == ["0.jpg", "5.jpg"]
    assert (ids(index)["moved.jpg"], ids(index)["3.jpg"]) == (before["1.jpg"], before["3.jpg"])
    assert names(index.search(revisit(9), same_place=True)) == ["0.jpg"]
    assert index.search(revisit(0), same_place=True) == index.search(revisit(2), same_place=True) == []


def test_a_second_run_writes_nothing(index, photos):
    before = index.path.read_bytes()
    assert index.sync(photos).unchanged == 5
    assert index.path.read_bytes() == before


def test_an_edit_that_keeps_size_and_time_is_noticed(index, tmp_path):
    path = save(view(0), tmp_path / "photos" / "a.bmp")
    index.sync(path.parent)
    status = path.stat()
    save(view(1), path)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    index.sync(path.parent)
    assert names(index.search(revisit(1), same_place=True)) == ["a.bmp"]


def test_swapped_names_are_relinked(index, photos, described):
    before = ids(index)
    for old, new in (("0", "x"), ("1", "0"), ("x", "1")):
        (photos / f"{old}.jpg").rename(photos / f"{new}.jpg")
    assert index.sync(photos).relinked == 2
    assert ids(index) == before | {"0.jpg": before["1.jpg"], "1.jpg": before["0.jpg"]}
    assert described == []


def test_only_named_folders_lose_entries(index, photos, tmp_path):
    (photos / "0.jpg").unlink()
    album(tmp_path / "photos2", [7])
    index.sync([tmp_path / "photos2", photos / "1.jpg"])
    assert len(index) == 6


def test_losing_most_of_a_folder_needs_prune(index, photos):
    for place in range(3):
        (photos / f"{place}.jpg").unlink()
    with pytest.warns(ScenepartsWarning, match="--prune"):
        assert index.sync(photos).images == 5
    assert index.sync(photos, prune=True).images == 2


def test_an_unplugged_drive_loses_nothing_and_is_still_searched(index, photos, tmp_path, described):
    before = ids(index)
    photos.rename(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="no file or folder"):
        index.sync(photos)
    photos.mkdir()
    with pytest.raises(InputError, match="--prune"):
        index.sync(photos)
    match = index.search(revisit(2))[0]
    assert (match.image, match.same_place, match.available) == (str(photos / "2.jpg"), True, False)

    assert index.sync(tmp_path / "elsewhere").relinked == 5
    assert index.search(revisit(2))[0].available
    assert (ids(index), described) == (before, [])


@pytest.mark.parametrize("linked", [False, True])
def test_a_small_drive_mounted_inside_the_folder_is_safe_too(index, photos, tmp_path, linked):
    (path,) = album(tmp_path / "drive" if linked else photos / "drive", [8])
    if linked:
        (photos / "drive").symlink_to(tmp_path / "drive")
    index.sync(photos)
    shutil.rmtree(path.parent) if linked else path.unlink()
    with pytest.warns(ScenepartsWarning, match="8.jpg"):
        assert index.sync(photos).images == 6


def test_a_folder_that_cannot_be_listed_keeps_its_entries(index, photos, monkeypatch):
    (path,) = album(photos / "private", [8])
    index.sync(photos)
    path.unlink()
    listing = os.scandir

    def refusing(folder):
        if Path(folder) == path.parent:
            raise PermissionError(13, "Permission denied")
        return listing(folder)

    monkeypatch.setattr(os, "scandir", refusing)
    with pytest.warns(ScenepartsWarning, match="Cannot list"):
        assert index.sync(photos, prune=True).images == 6


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_an_index_that_travels_with_its_photos_finds_them(tmp_path, carry, described):
    album(tmp_path / "old" / "photos", range(4))
    with PlaceIndex(tmp_path / "old" / "a.index") as index:
        index.sync(tmp_path / "old" / "photos")
    carry(tmp_path / "old", new := tmp_path / "new")
    described.clear()
    with PlaceIndex(new / "a.index") as index:
        assert index.search(revisit(1))[0].image == str(new / "photos" / "1.jpg")
        assert "1.jpg" not in names(index.search(new / "photos" / "1.jpg"))
        assert index.add([new / "photos" / "2.jpg"]) == [3]
        assert (index.sync(new / "photos").images, described) == (4, [])


def test_an_index_moved_alone_keeps_its_photos(index, photos, tmp_path):
    (tmp_path / "other" / "photos").mkdir(parents=True)
    (tmp_path / "other" / "photos" / "1.jpg").write_bytes(bytes((photos / "1.jpg").stat().st_size))
    with PlaceIndex(shutil.copy(index.path, tmp_path / "other")) as moved:
        assert moved.search(revisit(1))[0].image == str(photos / "1.jpg")
        assert moved.sync(photos).images == 5


def test_another_name_for_the_folder_adds_nothing(index, photos, tmp_path):
    (tmp_path / "link").symlink_to(photos)
    assert index.sync(tmp_path / "link").images == 5


def test_a_photo_that_turns_unreadable_keeps_its_entry(index, photos):
    (photos / "0.jpg").write_bytes(b"")
    with pytest.warns(ScenepartsWarning, match="0.jpg"):
        assert index.sync(photos).images == 5


def test_remove_takes_files_folders_and_keys_and_ids_are_not_reused(index, photos):
    album(photos / "sub", [7, 8])
    index.sync(photos)
    newest = index.add([view(9), view(10)], keys=["key", None])[-1]
    with pytest.raises(InputError, match="nothing was removed"):
        index.remove([photos / "0.jpg", photos / "su"])
    (photos / "0.jpg").unlink()
    assert index.remove([photos / "0.jpg", photos / "sub", "key", f"image {newest}"]) == 5
    assert sorted(names(index.search(view(0), top=9))) == ["1.jpg", "2.jpg", "3.jpg", "4.jpg"]
    assert (photos / "sub" / "7.jpg").exists()
    assert index.add([view(9)]) == [newest + 1]


def test_odd_names_work(index, tmp_path):
    odd = ["a b [1].jpg", "é中文.jpg", "it's %_.jpg", os.fsdecode(b"\xff\xfe.jpg")]
    paths = [save(view(place), tmp_path / "odd #?" / name) for place, name in enumerate(odd)]
    with PlaceIndex(paths[0].parent / os.fsdecode(b"\xff%20.index")) as index:
        index.sync(paths[0].parent)
        assert [index.search(revisit(place))[0].image for place in range(4)] == list(map(str, paths))
        assert index.remove(paths[-1]) == 1


NAMES = st.sampled_from(["a.png", "b.png", "c.png", "sub/a.png"])
STEPS = st.tuples(
    st.sampled_from(["write", "write", "move", "copy", "delete", "sync"]), NAMES, NAMES, st.integers(1, 3)
)


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.lists(STEPS, min_size=4, max_size=14))
def test_any_sequence_of_changes_ends_with_the_index_equal_to_the_folder(tmp_path_factory, steps):
    folder = tmp_path_factory.mktemp("model")
    widths = {save(np.zeros((4, 4), np.uint8), folder / "sub" / "kept.png"): 4}
    with PlaceIndex(folder / "a.index", settings={"features.pixels": 1024}, n_jobs=1) as index:
        for action, name, other, width in [*steps, ("sync", "", "", 0)]:
            path, target = folder / name, folder / other
            if action == "write":
                widths[save(np.zeros((4, width), np.uint8), path)] = width
            elif action == "sync":
                index.sync(folder, prune=True)
                assert sorted((Path(entry.image), entry.size[0]) for entry in index.entries()) == sorted(
                    widths.items()
                )
            elif path in widths and path != target:
                if action != "delete":
                    widths[Path(shutil.copy(path, target))] = widths[path]
                if action != "copy":
                    path.unlink()
                    del widths[path]
