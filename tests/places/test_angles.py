"""Photos at other angles, and pairs that use positions and video."""

import numpy as np
import pytest
from drawn_places import HEIGHT, WIDTH, album, film, names, save, view
from PIL import Image

from sceneparts import PlaceIndex, Position
from sceneparts.errors import InputError
from sceneparts.features.dense import dense_features, quarter_turned
from sceneparts.images import Picture
from sceneparts.images.turning import box_turned_back, turned
from sceneparts.retrieve.describe import PlaceDescriber
from sceneparts.retrieve.pairs import write_pairs


def pairs_of(index, path, **options):
    write_pairs(index, path, **options)
    return {frozenset(line.split()) for line in path.read_text().splitlines()}


@pytest.mark.parametrize("quarters", range(4))
@pytest.mark.parametrize("tilt", [0, -30, 30])
def test_a_point_turns_back_to_where_it_was(tilt, quarters):
    pixels = np.zeros((HEIGHT, WIDTH, 3), np.uint8)
    pixels[90:94, 200:204] = 255
    picture, back = turned(Picture(pixels, (WIDTH, HEIGHT)), tilt, quarters)
    rows, columns = np.indices(picture.grey.shape) + 0.5
    x, y = (np.average(axis, weights=picture.grey) for axis in (columns / rows.shape[1], rows / len(rows)))
    assert box_turned_back(np.array([x, y, x, y]), back)[:2] * (WIDTH, HEIGHT) == pytest.approx(
        [202, 92], abs=0.1
    )


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_turning_features_equals_describing_the_turned_picture(turns):
    grey = view(0)[:49, :69, 0] / np.float32(255)  # The grid then lies evenly between the edges.
    ours = quarter_turned(dense_features(grey, [1], 5, 6), turns)
    naive = dense_features(np.ascontiguousarray(np.rot90(grey, turns)), [1], 5, 6)
    ours = ours[np.lexsort(ours.centres.T.round(4))]
    assert ours.centres == pytest.approx(naive.centres, abs=1e-6)
    assert np.abs(ours.descriptors - naive.descriptors).max() < 0.01


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_quarter_turn_is_found_with_its_parts_in_place(town, turns):
    best = town.search(np.rot90(view(3), turns))[0]
    assert names([best]) == ["3.jpg"] and best.same_place and best.parts
    for part in best.parts:
        mask = np.zeros((HEIGHT, WIDTH))
        x0, y0, x1, y1 = np.int32(part.box)
        mask[y0:y1, x0:x1] = 1
        rows, columns = np.nonzero(np.rot90(mask, turns))
        assert part.query_box == pytest.approx([columns.min(), rows.min(), columns.max(), rows.max()], abs=12)


def test_an_upright_match_tries_no_turn_and_a_stranger_gets_no_claim(town, monkeypatch):
    assert not town.search(np.rot90(view(50)), same_place=True)
    monkeypatch.delattr(PlaceDescriber, "at_turns")
    assert town.search(view(3, 10))[0].same_place


def test_an_index_for_any_angle_finds_every_angle(tmp_path):
    with PlaceIndex(tmp_path / "a.index", settings={"features.any_angle": True}) as index:
        index.add(album(tmp_path, range(5)))
        index.add([save(view(2, 30, tilt=135), tmp_path / "askew.jpg")])
        for tilt in (0, 45, 200, 290):
            assert sorted(names(index.search(view(2, tilt=tilt), same_place=True))) == ["2.jpg", "askew.jpg"]
        assert {"2.jpg", "askew.jpg"} in pairs_of(index, tmp_path / "pairs.txt", top=1)


def test_positions_pair_neighbours_and_part_far_look_alikes(index, tmp_path):
    photos = album(tmp_path, range(6), lambda n: view(0, 20) if n == 5 else view(n))
    index.add(photos, positions=[Position(east=east, north=0) for east in (0, 10, 25, 45, 9000, 9010)])
    found = pairs_of(index, tmp_path / "pairs.txt", queries=photos, top=1)
    assert found == {frozenset((f"{a}.jpg", f"{b}.jpg")) for a, b in ((0, 1), (1, 2), (2, 3), (4, 5))}


def test_a_videos_frames_are_saved_under_the_names_in_the_list(index, tmp_path):
    index.sync(film(tmp_path / "my clip.mp4", [(n, view(n // 2, 30 * (n % 2))) for n in range(4)]))
    with pytest.raises(InputError, match="--frames"):
        write_pairs(index, tmp_path / "pairs.txt")
    found = pairs_of(index, tmp_path / "pairs.txt", top=1, frames=tmp_path / "frames")
    saved = sorted(path.name for path in (tmp_path / "frames").iterdir())
    assert set().union(*found) == set(saved) and {frozenset(saved[:2]), frozenset(saved[2:])} <= found
    assert np.abs(np.asarray(Image.open(tmp_path / "frames" / saved[3]), int) - view(1, 30)).mean() < 10
