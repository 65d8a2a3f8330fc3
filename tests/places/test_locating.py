"""Estimated positions, and the files that hold them."""

import json
import shutil

import gpxpy
import numpy as np
import pytest
from drawn_places import album, revisit, save, view
from PIL import ExifTags, Image

from sceneparts import PlaceIndex, Position
from sceneparts.errors import InputError, StorageError
from sceneparts.images.capture import read_capture
from sceneparts.images.xmp import Xmp
from sceneparts.retrieve.location_files import write_map_file, write_sidecars


def at(place):
    return Position(latitude=-33.45 + place / 100, longitude=-70.66)


@pytest.fixture
def placed(index, tmp_path):
    """Places 0 to 3 have positions. Revisits of 1 and 2, and the stranger 9, have none."""
    index.add(album(tmp_path / "known", range(4)), positions=map(at, range(4)))
    index.add(album(tmp_path / "new", [1, 2, 9], revisit))
    return index


def test_a_photo_gets_its_places_position_and_a_stranger_none(placed, tmp_path):
    found, unknown = placed.locate(revisit(2)), placed.locate(view(8))
    assert (found.position, found.sources) == (at(2), [str(tmp_path / "known" / "2.jpg")])
    assert found.confidence > 0.9 > unknown.confidence and 15 < found.radius < 100
    assert (unknown.position, unknown.radius, unknown.sources) == (None, None, [])


@pytest.mark.parametrize("sequence", [False, True])
def test_entries_are_located_offline_and_never_from_each_other(placed, tmp_path, sequence):
    placed.add([view(9)], keys=["twin of 9"])
    shutil.rmtree(tmp_path / "new")
    assert [found.position for found in placed.locate_all(sequence=sequence)] == [at(1), at(2), None, None]
    assert sum(bool(entry.position) for entry in placed.entries()) == 4


def test_the_radius_follows_the_scale_of_the_map(tmp_path):
    for metres in (0.01, 1):
        with PlaceIndex(tmp_path / f"{metres}.index") as index:
            steps = [-120, -40, 40, 120]
            index.add(
                [view(0, x) for x in steps], positions=[Position(east=metres * x, north=0) for x in steps]
            )
            found = index.locate(view(0, 0, 10))
        assert abs(found.position.east) < 30 * metres < found.radius < 250 * metres


def test_one_view_in_two_towns_says_nothing(index):
    index.add([view(0), view(0, 10)], positions=[at(0), at(50)])
    assert index.locate(view(0, 5, 5)).position is None


def test_a_mean_crosses_the_date_line():
    middle = Position(latitude=0, longitude=179.9).towards(np.array([[-179.7, 1]]), np.array([0.5]))
    assert middle.xy == pytest.approx((-179.9, 0.5))


def test_sidecars_replace_nothing_and_never_become_sources(placed, tmp_path):
    new, warnings = tmp_path / "new", []
    (new / "2.xmp").write_text("my edits")
    before = {path: path.read_bytes() for path in new.iterdir()}
    assert write_sidecars(placed.locate_all(), warnings.append) == 1 and "2.jpg" in warnings[0]
    assert {path: path.read_bytes() for path in new.iterdir() if path.name != "1.jpg.xmp"} == before
    corrected = (new / "1.jpg.xmp").read_text(encoding="utf-8").replace(">70,", ">71,")
    assert Xmp(corrected).position.xy == pytest.approx((-71.66, at(1).latitude))
    placed.sync(new)
    assert sum(bool(entry.position) for entry in placed.entries()) == 4


def test_the_command_writes_maps_that_it_will_not_take_back(placed, tmp_path, cli):
    (tmp_path / "new" / "1.jpg").unlink()
    result = cli("locate", placed.path, "-o", "a.geojson", "--format=csv", "--report=a.html", cwd=tmp_path)
    (tmp_path / "a.csv").write_text(result.stdout)
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    assert [feature["geometry"]["coordinates"] for feature in features] == [list(at(n).xy) for n in (1, 2)]
    assert "Located 2 of 3" in result.stderr and " m · 99% sure" in (tmp_path / "a.html").read_text("utf-8")

    found = list(placed.locate_all(save(revisit(3), tmp_path / "a <&> b.jpg")))
    assert list(found[0].document()) == ["image", "time", "position", "radius", "confidence", "sources"]
    for sequence in (False, True):
        write_map_file(found, tmp_path / "a.gpx", sequence=sequence)
        gpx = gpxpy.parse((tmp_path / "a.gpx").read_text())
        [point] = gpx.walk(only_points=True) if sequence else gpx.waypoints
        assert (point.longitude, point.latitude) == at(3).xy and point.name.endswith("a <&> b.jpg")
    for name in ("a.gpx", "a.csv"):
        with pytest.raises(InputError, match="estimates"):
            placed.sync(tmp_path / "new", positions=tmp_path / name)
    (tmp_path / "mine.gpx").write_text('<gpx creator="my watch"/>')
    with pytest.raises(StorageError, match="would replace"):
        write_map_file(found, tmp_path / "mine.gpx")


def test_what_cannot_be_located_or_mapped_is_refused(index, tmp_path, cli):
    index.add([view(0)])
    with pytest.raises(InputError, match="has a position"):
        index.locate(view(0))
    index.add([view(1)], positions=[Position(east=1, north=2)])
    assert "degrees" in cli("locate", index.path, "-o", tmp_path / "a.gpx", fails=True).stderr


def test_an_estimate_that_was_copied_into_a_photo_is_still_no_source(tmp_path):
    exif = Image.Exif()
    gps = {1: "N", 2: (1.0, 30.0, 0.0), 3: "E", 4: (2.0, 0.0, 0.0)}
    for mark, expected in ((b"sceneparts estimate 2.0000000 1.5000000", None), (b"GPS", (2, 1.5))):
        exif.get_ifd(ExifTags.IFD.GPSInfo).update(gps | {27: b"ASCII\0\0\0" + mark})
        position = read_capture(save(view(0), tmp_path / "a.jpg", exif=exif)).position
        assert (position and position.xy) == expected
