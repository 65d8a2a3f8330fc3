import numpy as np
import pytest
from drawn_places import album, names, revisit, save, view
from PIL import ExifTags, Image

from sceneparts import Position
from sceneparts.errors import InputError, ScenepartsWarning
from sceneparts.retrieve.evaluation import evaluate


def with_gps(pixels, path, latitude, longitude):
    exif = Image.Exif()
    exif[ExifTags.IFD.GPSInfo] = {1: "S", 2: latitude, 3: "W", 4: longitude}
    return save(pixels, path, exif=exif)


def test_distances_on_the_globe():
    distances = Position(latitude=60, longitude=179.5).metres_to(np.array([[179.5, 61], [-179.5, 60]]))
    np.testing.assert_allclose(distances, [111_195, 55_597], atol=1)


def test_exif_positions_are_carried_and_filter_matches(index, tmp_path):
    for place, seconds in enumerate((0, 1, 10)):
        with_gps(view(place), tmp_path / "photos" / f"{place}.jpg", (33, 30, seconds), (70, 15, 0))
    with_gps(view(3), tmp_path / "photos" / "no fix.jpg", (0, 0, 0), (0, 0, 0))
    index.sync(tmp_path / "photos")
    assert index.search(revisit(0))[0].document()["position"] == {"latitude": -33.5, "longitude": -70.25}
    assert index.search(revisit(3))[0].position is None
    query = with_gps(revisit(2), tmp_path / "query.jpg", (33, 30, 0), (70, 15, 0))
    assert [len(index.search(query, within=metres)) for metres in (30, 32, 400)] == [1, 2, 3]
    with pytest.raises(InputError, match="no position"):
        index.search(view(0), within=10)
    with pytest.raises(InputError, match="no positions in metres"):
        index.search(view(0), within=10, position=Position(east=0, north=0))


def test_positions_in_names_follow_a_rename_and_serve_as_truth(index, tmp_path):
    paths = [save(view(p), tmp_path / "database" / f"@{100 * p}.5@0200@17@T@.jpg") for p in range(3)]
    index.sync(tmp_path / "database")
    queries = [save(revisit(p), tmp_path / "queries" / f"@{100 * p + 20}@200@@.jpg") for p in range(3)]
    assert evaluate(index, queries).document()["recall_at_1"] == 1
    assert evaluate(index, queries, radius=10).document()["queries_without_match"] == 3
    paths[1].rename(paths[1].with_name("@7@8@.jpg"))
    index.sync(tmp_path / "database")
    assert index.search(revisit(1))[0].position == Position(east=7, north=8)


def test_a_table_places_entries_and_later_queries_without_describing_again(index, tmp_path, described):
    album(tmp_path / "photos", range(3))
    (query,) = album(tmp_path / "queries", [0], revisit)
    index.sync(tmp_path / "photos")
    described.clear()
    table = tmp_path / "positions.csv"
    table.write_text(
        "file,east,north\nphotos/0.jpg,0,0\nphotos\\1.jpg,30,40\nqueries/0.jpg,30,45\ntypo.jpg,1,1"
    )
    with pytest.warns(ScenepartsWarning, match="typo.jpg"):
        index.sync(tmp_path / "photos", positions=table)
    assert (names(index.search(query, within=5)), described) == (["1.jpg"], [])

    (tmp_path / "photos" / "1.jpg").rename(moved := tmp_path / "photos" / "moved.jpg")
    index.sync(tmp_path / "photos")
    save(revisit(1), moved)
    index.sync(tmp_path / "photos")
    assert names(index.search(query, within=5)) == ["moved.jpg"]


def test_arrays_take_positions(index):
    index.add([view(0), view(1)], ["a", "b"], [Position(east=0, north=0), Position(east=9, north=0)])
    assert names(index.search(view(0), within=2, position=Position(east=8, north=1))) == ["b"]


def test_a_real_walk_has_its_gps(data, index):
    index.sync(data / "formats" / "gps")
    near = index.search(data / "formats" / "gps" / "01.jpg", top=9, within=20)
    assert names(near) == ["02.jpg", "03.jpg"]
    assert near[0].position.xy == pytest.approx((13.1952, 55.69824), abs=1e-5)
