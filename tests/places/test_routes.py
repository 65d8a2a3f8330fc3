"""The order of capture, which never depends on ids."""

import pytest
from drawn_places import album, film, names, save, timed, view


def test_a_folder_goes_by_natural_names_whenever_its_photos_were_indexed(index, tmp_path):
    for places in ([10, 3], [2]):
        album(tmp_path / "walk", places)
        index.sync(tmp_path / "walk")
    assert list(map(names, index.routes())) == [["2.jpg", "3.jpg", "10.jpg"]]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (("10:00:00",), ("10:00:01",)),
        (("10:00:00", "09"), ("10:00:00", "1")),
        (("11:00:00", "", "+02:00"), ("10:30:00", "", "+01:00")),
        (("10:00:00", "", "-05:00"), ("10:30:00",)),
    ],
)
def test_capture_times_outrank_names_if_every_photo_has_one(index, tmp_path, first, second):
    timed(tmp_path / "walk" / "b.jpg", 0, *first)
    timed(tmp_path / "walk" / "a.jpg", 1, *second)
    index.sync(tmp_path / "walk")
    assert names(index.routes()[0]) == ["b.jpg", "a.jpg"]
    timed(tmp_path / "walk" / "c.jpg", 2, "  :  :  ")
    index.sync(tmp_path / "walk")
    assert names(index.routes()[0]) == ["a.jpg", "b.jpg", "c.jpg"]


def test_named_files_keep_the_order_given_through_edits_and_insertions(index, tmp_path):
    one, two, three = album(tmp_path, [1, 2, 3])
    index.sync([three, one])
    save(view(9), three)
    index.sync([three])
    assert names(index.routes()[0]) == ["3.jpg", "1.jpg"]
    index.sync([three, two, one])
    index.add([view(4)], keys=["0"])
    assert list(map(names, index.routes())) == [["3.jpg", "2.jpg", "1.jpg", "0"]]


def test_each_video_is_a_route(index, tmp_path):
    album(tmp_path / "all", [0])
    film(tmp_path / "all" / "clip.mp4", [(second, view(second)) for second in range(3)])
    index.sync(tmp_path / "all")
    assert [[entry.time for entry in route] for route in index.routes()] == [[None], [0, 1, 2]]
