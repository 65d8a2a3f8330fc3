import os
import re

import h5py
import numpy as np
import pytest
from drawn_places import album, names, revisit, save, view
from PIL import ExifTags, Image
from scipy.cluster.hierarchy import DisjointSet

from sceneparts.errors import InputError, ScenepartsWarning, StorageError
from sceneparts.retrieve import neighbours
from sceneparts.retrieve.export import export_descriptors
from sceneparts.retrieve.pairs import write_pairs


def pairs(index, path, *arguments, **options):
    count = write_pairs(index, path, *arguments, **options)
    found = [tuple(line.split(" ")) for line in path.read_text().splitlines()]
    assert count == len(found) == len({frozenset(pair) for pair in found if pair[0] != pair[1]})
    return found


def test_queries_come_first_and_names_start_at_the_root(index, tmp_path):
    index.add(album(tmp_path / "set" / "db", range(4)))
    queries = album(tmp_path / "set" / "new", [2, 3], lambda place: np.rot90(revisit(place), place))
    assert pairs(index, tmp_path / "pairs.txt", queries, top=1) == [
        ("new/2.jpg", "db/2.jpg"),
        ("new/3.jpg", "db/3.jpg"),
    ]
    assert pairs(index, tmp_path / "pairs.txt", queries, 1, tmp_path)[0] == ("set/new/2.jpg", "set/db/2.jpg")
    with pytest.raises(InputError, match="--root"):
        write_pairs(index, tmp_path / "pairs.txt", queries, root=tmp_path / "set" / "db")


def test_every_indexed_query_gets_all_its_matches_in_its_own_column(index, tmp_path):
    index.add(photos := album(tmp_path, range(3)))
    assert write_pairs(index, path := tmp_path / "pairs.txt", photos, top=2) == 6
    expected = [f"{query}.jpg {match}.jpg" for query in range(3) for match in range(3) if query != match]
    assert sorted(path.read_text().splitlines()) == expected
    assert len(pairs(index, path, top=2)) == 3


def test_pairs_hold_under_a_quarter_turn(index, tmp_path):
    album(tmp_path / "photos", range(4))
    for place in range(4):
        save(np.rot90(revisit(place), 1 + 2 * (place % 2)), tmp_path / "photos" / f"turned{place}.jpg")
    index.sync(tmp_path / "photos")
    assert pairs(index, tmp_path / "pairs.txt", top=1)[:4] == [
        (f"{p}.jpg", f"turned{p}.jpg") for p in range(4)
    ]


@pytest.mark.parametrize("runners_up", [100, 0])
def test_bursts_are_bridged_where_they_overlap(index, tmp_path, monkeypatch, runners_up):
    monkeypatch.setattr(neighbours, "_RUNNERS_UP", runners_up)
    for stop in range(3):
        for shot in range(4):
            save(view(0, 190 * stop + 3 * shot, length=4), tmp_path / "photos" / f"{stop}{shot}.jpg")
    index.sync(tmp_path / "photos")
    found, groups = pairs(index, tmp_path / "pairs.txt", top=2), DisjointSet(names(index.entries()))
    for pair in found:
        groups.merge(*pair)
    assert groups.n_subsets == 1
    assert {abs(int(a[0]) - int(b[0])) for a, b in found} == {0, 1}


def test_pairs_work_while_photos_are_offline(index, tmp_path):
    index.add(paths := album(tmp_path / "a", range(3)) + album(tmp_path / "b", range(3), revisit))
    for path in paths:
        path.unlink()
    with pytest.warns(ScenepartsWarning, match="index alone"):
        assert pairs(index, tmp_path / "pairs.txt", top=1)[:3] == [
            (f"a/{p}.jpg", f"b/{p}.jpg") for p in range(3)
        ]


@pytest.mark.parametrize("name", ["a b.jpg", "#1.jpg", "a\u00a0b.jpg", os.fsdecode(b"\xff.jpg")])
def test_a_name_that_the_format_cannot_hold_is_refused(index, tmp_path, name):
    index.add([*album(tmp_path, [0]), save(view(1), tmp_path / name)])
    (path := tmp_path / "pairs.txt").write_text("a.jpg b.jpg")
    with pytest.raises(InputError, match=re.escape(name if "\u00a0" not in name else repr(name))):
        write_pairs(index, path)
    assert path.read_text() == "a.jpg b.jpg"


def test_nothing_is_written_over_the_index(index, tmp_path):
    index.add(album(tmp_path, range(2)))
    with pytest.raises(StorageError, match="would replace"):
        write_pairs(index, index.path)


def test_exported_descriptors_find_the_same_places(index, tmp_path):
    index.add(album(tmp_path / "a", range(3)) + album(tmp_path / "b", range(3), revisit))
    assert (
        export_descriptors(index, tmp_path / "out.npz") == export_descriptors(index, tmp_path / "out.h5") == 6
    )
    with np.load(tmp_path / "out.npz") as saved, h5py.File(tmp_path / "out.h5") as hloc:
        vectors = saved["descriptors"]
        assert list(saved["names"]) == [f"{folder}/{place}.jpg" for folder in "ab" for place in range(3)]
        np.testing.assert_allclose(
            [hloc[name]["global_descriptor"] for name in saved["names"]], vectors, atol=1e-4
        )
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-4)
    assert list((vectors[3:] @ vectors[:3].T).argmax(axis=1)) == [0, 1, 2]
    with pytest.raises(InputError, match=r"\.npz or \.h5"):
        export_descriptors(index, tmp_path / "out.txt")


def test_exported_ids_lead_back_to_their_entries(town, tmp_path):
    export_descriptors(town, tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as saved:
        assert list(map(town.entry, saved["ids"])) == list(town.entries())
        assert len(list(town.entries(after=saved["ids"][9]))) == 2


@pytest.mark.parametrize("suffix", ["jpg", "png", "webp", "avif", "tiff", "heic"])
def test_the_size_for_hloc_is_that_before_the_turn(index, tmp_path, suffix):
    for turn in (3, 6):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = turn
        index.add([save(view(turn), tmp_path / f"{turn}.{suffix}", exif=exif.tobytes())])
    assert [entry.size for entry in index.entries()] == [(320, 240), (240, 320)]
    export_descriptors(index, tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as hloc:
        assert [list(group["image_size"]) for group in hloc.values()] == [[320, 240]] * 2


def test_a_size_that_cannot_be_known_is_left_out(index, tmp_path):
    index.add(photos := album(tmp_path, range(3)))
    photos[0].unlink()
    save(view(1)[:100], photos[1])
    with pytest.warns(ScenepartsWarning, match=r"no image_size: .*0\.jpg, .*1\.jpg;"):
        export_descriptors(index, tmp_path / "out.h5")
    with h5py.File(tmp_path / "out.h5") as hloc:
        assert [len(group) for group in hloc.values()] == [1, 1, 2]


def assert_spared(index, path):
    before = path.read_bytes()
    with pytest.raises(StorageError, match="would replace"):
        export_descriptors(index, path)
    assert path.read_bytes() == before


def test_an_export_replaces_no_other_data(town, tmp_path):
    with h5py.File(tmp_path / "netvlad.h5", "w") as file:
        file["a.jpg/global_descriptor"], file["a.jpg/image_size"] = np.ones(4096, np.float16), (4, 3)
    export_descriptors(town, tmp_path / "extended.h5")
    with h5py.File(tmp_path / "extended.h5", "a") as file:
        file["9.jpg/keypoints"] = np.ones((5, 2))
    np.savez(tmp_path / "mine.npz", names=[1], descriptors=[2])
    for suffix in ("h5", "npz"):
        (tmp_path / f"notes.{suffix}").write_text("notes")
    for path in list(tmp_path.iterdir()):
        assert_spared(town, path)


def test_an_export_replaces_an_earlier_one_or_an_empty_file(town, tmp_path):
    for path in (tmp_path / "out.npz", tmp_path / "out.h5"):
        path.touch()
        assert export_descriptors(town, path) == export_descriptors(town, path) == 12
    with h5py.File(path, "a") as file:  # As the first release wrote it.
        file.attrs.clear()
    assert export_descriptors(town, path) == 12
    with h5py.File(path, "a") as file:  # As another preset writes it.
        file["other.jpg/global_descriptor"] = np.ones(768, np.float16)
    assert export_descriptors(town, path) == 12


def test_colmap_reconstructs_a_street_from_the_pairs(data, index, tmp_path):
    pycolmap = pytest.importorskip("pycolmap")
    photos, database = data / "formats" / "gps", tmp_path / "colmap.db"
    index.sync(photos)
    count = write_pairs(index, tmp_path / "pairs.txt", top=3)
    pycolmap.extract_features(database, photos, camera_mode=pycolmap.CameraMode.SINGLE)
    listed = pycolmap.ImportedPairingOptions(match_list_path=tmp_path / "pairs.txt")
    pycolmap.match_image_pairs(database, pairing_options=listed)
    with pycolmap.Database.open(database) as imported:
        assert imported.num_matched_image_pairs() == count
    # The camera walks straight ahead, which COLMAP's defaults refuse to start from even with every pair.
    options = {"random_seed": 0, "mapper": {"init_min_tri_angle": 4, "init_max_forward_motion": 1.0}}
    models = pycolmap.incremental_mapping(database, photos, tmp_path / "models", options=options)
    assert [model.num_reg_images() for model in models.values()] == [10]
