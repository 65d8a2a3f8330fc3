"""Positions by time, from GPX files and tables."""

import numpy as np
import pytest
from drawn_places import film, timed, view

from sceneparts import Position, Track
from sceneparts.errors import InputError
from sceneparts.retrieve.evaluation import evaluate

NOON = 1714564800  # 2024-05-01 12:00 UTC


def gpx(path, *fixes):
    points = "".join(
        f'<trkpt lat="{lat}" lon="7"><time> 2024-05-01T{time}Z </time><fix>3D</fix></trkpt>'
        for time, lat in fixes
    )
    path.write_text(
        f'<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>{points}</trkseg></trk></gpx>'
    )
    return path


def latitudes(index):
    return [entry.position and round(entry.position.latitude, 6) for entry in index.entries()]


@pytest.fixture
def minute(tmp_path):
    return gpx(tmp_path / "walk.gpx", ("12:00:00", 45), ("12:01:00", 45.006))


@pytest.mark.parametrize(
    ("time", "own_zone", "zone", "offset"),
    [
        ("12:00:10", "", None, 0),
        ("14:00:10", "+02:00", None, 0),
        ("14:00:10", "+02:00", "America/Lima", 0),
        ("14:00:10", "", "Europe/Paris", 0),
        ("06:30:10", "", "-05:30", 0),
        ("14:02:10", "", "+2", 120),
        ("14:02:10", "", "+2", np.float32(120)),
    ],
)
def test_a_photo_lies_between_the_fixes(index, tmp_path, minute, time, own_zone, zone, offset):
    index.sync(timed(tmp_path / "a.jpg", 0, time, zone=own_zone), positions=Track(minute, zone, offset))
    assert latitudes(index) == [45.001] and next(index.entries()).origin == "track"


def test_times_that_miss_the_track_get_a_message_and_no_index(tmp_path, minute, cli):
    line = (
        "index",
        timed(tmp_path / "a.jpg", 0, "14:00:10"),
        "-o",
        tmp_path / "a.index",
        "--positions",
        minute,
    )
    message = cli(*line, fails=True).stderr
    assert all(words in message for words in ("14:00:10", "12:01:00", "do not overlap", "--clock-zone"))
    assert not (tmp_path / "a.index").exists()
    cli(*line, "--clock-zone", "+02:00")


def test_a_zone_is_never_guessed_on_a_long_track(index, tmp_path):
    day = gpx(tmp_path / "day.gpx", *((f"{8 + n // 6:02}:{n % 6}0:00", 45 + n / 100) for n in range(60)))
    with pytest.raises(InputError, match="no zone"):
        index.sync(timed(tmp_path / "a.jpg", 0, "12:00:00"), positions=day)
    index.sync(tmp_path / "a.jpg", positions=Track(day, "UTC"))
    assert latitudes(index) == [45.24]


def test_gaps_and_other_photos_stay_unplaced(index, tmp_path):
    track = gpx(
        tmp_path / "t.gpx", ("12:00:00", 45), ("12:00:10", 45.1), ("12:00:20", 45.2), ("12:30:00", 46)
    )
    index.sync(timed(tmp_path / "other camera.jpg", 0, "12:00:05"))
    photos = [timed(tmp_path / f"{n}.jpg", n, time) for n, time in enumerate(["12:00:05", "12:15:00"], 1)]
    with pytest.warns(match="2.jpg"):
        index.sync(photos, positions=track)
    index.sync(photos)
    assert latitudes(index) == [None, 45.05, None]


@pytest.mark.parametrize(
    "text",
    [
        "time,lat,lon\n2024-05-01T12:00:00Z,45,7\n2024-05-01T12:01:00Z,45.006,7",
        "Time;Latitude;Longitude\n2024-05-01 12:01:00;45,006;7\n2024-05-01 12:00:00;45;7",
        "No,Latitude,Longitude,Name,Date,Time\n1,45,7,,2024/05/01,12:00:00\n2,45.006,7,,2024/5/1,12:01:00",
        f"timestamp,lat,lon\n{NOON},45,7\n{NOON + 5},0,0\n{NOON + 60}.0,45.006,7",
        f"timestamp,lat,lon\n{NOON}000,45,7\n{NOON + 60}000,45.006,7",
        f"timestamp [ns],lat,lon\n{NOON}000000000,45,7\n{NOON + 60}000000000,45.006,7",
    ],
)
def test_tables_with_times(index, tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    index.sync(timed(tmp_path / "a.jpg", 0, "12:00:10"), positions=tmp_path / "t.csv")
    assert latitudes(index) == [45.001]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("t.csv", "time,lat,lon\n01/05/2024 12:00:00,45,7", "Line 2.*year first"),
        ("t.csv", "time,lat,lon\n2024-05-01T12:00Z,45,7\n2024-05-01T12:01,45,7", "Line 3.*another kind"),
        ("t.csv", "time,east,north\n0,0,0\n9,9,0", "one video"),
        ("t.gpx", "<gpx><trk>", "damaged"),
        ("t.gpx", '<gpx><wpt lat="1" lon="2"/></gpx>', "no positions with times"),
    ],
)
def test_a_track_that_cannot_be_used_says_why(index, tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=cause):
        index.sync(timed(tmp_path / "a.jpg", 0, "12:00:10"), positions=tmp_path / name)


def test_each_frame_gets_its_own_position_as_entry_and_as_query(index, tmp_path):
    (tmp_path / "t.csv").write_text("time,east,north\n0,0,0\n10,1000,0")
    first, second = (film(tmp_path / f"{x}.mp4", [(n, view(n, x)) for n in range(3)]) for x in (0, 20))
    index.sync(first, positions=tmp_path / "t.csv")
    assert [entry.position for entry in index.entries()] == [
        Position(east=100 * n, north=0) for n in range(3)
    ]
    assert [o.ranks for o in evaluate(index, second, positions=tmp_path / "t.csv").outcomes] == [[1]] * 3


def test_frames_keep_their_positions_at_another_rate(index, tmp_path):
    (tmp_path / "t.csv").write_text("time,name,east,north\n0,start,0,0\n5,,500,0\n10,,1000,0")
    video = film(tmp_path / "a.mp4", [(n, view(n)) for n in range(5)])
    index.sync(video, positions=tmp_path / "t.csv", fps=0.5)
    index.sync(video, fps=1)
    assert [entry.position.east for entry in index.entries()] == [0, 100, 200, 300, 400]


def test_a_long_table_without_a_zone_is_not_guessed_either(index, tmp_path):
    (tmp_path / "t.csv").write_text("time,lat,lon\n2024-05-01 08:00,45,7\n2024-05-01 18:00,45,7")
    with pytest.raises(InputError, match="no zone"):
        index.sync(timed(tmp_path / "a.jpg", 0, "12:00:00", zone="+02:00"), positions=tmp_path / "t.csv")
