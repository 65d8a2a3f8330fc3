"""Following a camera along drawn streets, live and with hindsight, and closing loops."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from drawn_places import album, film, names, revisit, save, view
from PIL import Image

from sceneparts import PlaceIndex, Position
from sceneparts.errors import InputError, UnreadablePhotoError
from sceneparts.retrieve.evaluation import evaluate
from sceneparts.retrieve.routes.belief import Belief, Sighting
from sceneparts.retrieve.routes.loops import find_loops

DARK = np.zeros((240, 320, 3), np.uint8)


@pytest.fixture(scope="module")
def street(tmp_path_factory):
    """Thirty places in a row. Frame 22 looks exactly like frame 6."""
    folder = tmp_path_factory.mktemp("street")
    with PlaceIndex(folder / "street.index") as index:
        index.add(album(folder / "map", range(30), lambda place: view(6 if place == 22 else place)))
        yield index


def seen(place):
    return DARK if place is None else revisit(6 if place == 22 else place)


def claims(answers):
    return [int(Path(first.image).stem) if first.same_place else None for first, *_ in answers]


def live(index, frames):
    follower = index.follow()
    return [follower.step(frame) for frame in frames]


def hindsight(index, frames):
    return [result.matches for result in index.search_all(frames, sequence=True)]


@pytest.mark.parametrize("follow", [live, hindsight])
@pytest.mark.parametrize(
    "places",
    [
        [19, 20, 21, 22, 23],
        [13, 16, 19, 22, 25],
        [25, 24, 23, 22, 21],
        [20, 21, 21, 21, 21, 22],
        [3, 4, 5, 6, 7, 19, 20, 21, 22],
        [2, 3, 100, 101, 102, 20, 21, 22],
    ],
    ids=["ahead", "fast", "backwards", "standing", "carried", "off the map"],
)
def test_order_tells_two_identical_places_apart(street, follow, places):
    assert claims(follow(street, [*map(seen, places)])) == [p if p < 30 else None for p in places]


def test_only_hindsight_places_an_ambiguous_first_frame(street):
    frames = [*map(seen, [22, 23, 24])]
    assert claims(hindsight(street, frames))[0] == 22
    assert names(street.search(frames[0], 1)) == ["6.jpg"]


@pytest.mark.parametrize("follow", [live, hindsight])
def test_a_tunnel_is_guessed_through_but_not_claimed(street, follow):
    answers = follow(street, [*map(seen, [*range(8, 16), None, None, 18, 19])])
    assert claims(answers)[7:] == [15, None, None, 18, 19]
    assert abs(int(Path(answers[8][0].image).stem) - 16) <= 1


def test_shuffled_frames_get_single_searchs_answers(street):
    frames = [*map(seen, [3, 27, 11, 29, 0, 17, 1, 25, 9, 28])]
    assert claims(hindsight(street, frames)) == claims(street.search(frame) for frame in frames)


def test_a_place_that_the_map_holds_twice_is_still_claimed(index):
    index.add([view(place) for place in [*range(4), *range(10, 18), *range(4)]])
    for answers in (follow(index, [*map(revisit, range(4))]) for follow in (live, hindsight)):
        assert [[match.same_place for match in found[:3]] for found in answers] == [[True, True, False]] * 4


def test_a_folder_of_queries_goes_in_natural_order_and_keeps_its_faults(street, tmp_path, cli):
    for number, place in {8: 20, 9: 21, 11: 22}.items():
        save(seen(place), tmp_path / "drive" / f"{number}.jpg")
    (tmp_path / "drive" / "10.jpg").write_text("broken")
    line = "search", street.path, "drive", "--sequence", "--top=2", "--format=json", "--report=a.html"
    found = json.loads(cli(*line, cwd=tmp_path).stdout)
    assert [Path(result["query"]).stem for result in found] == ["8", "9", "10", "11"]
    assert "error" in found[2] and Path(found[3]["matches"][0]["image"]).name == "22.jpg"
    assert found[3]["matches"][0]["parts"] and len(found[3]["matches"]) == 2
    assert "How the two routes align" in (tmp_path / "a.html").read_text()

    rows = "".join(f"drive/{n}.jpg,{p}.jpg\n" for n, p in ((8, 20), (9, 21), (11, 22), (11, 29)))
    (tmp_path / "truth.csv").write_text("query,database\n" + rows)
    with pytest.warns(match="10.jpg"):
        alone, route = (
            evaluate(street, tmp_path / "drive", tmp_path / "truth.csv", sequence=s) for s in (0, 1)
        )
    assert (alone.recall_at(1), route.recall_at(1), route.skipped) == (2 / 3, 1, 1)
    assert len(route.outcomes[-1].ranks) == 2 and route.outcomes[-1].ranked == 30


def test_mapping_closes_loops_but_standing_still_does_not(index):
    follower, rng = index.follow(add=True, gap=3), np.random.default_rng(0)
    standing = [view(4, *rng.uniform(0, 3, 2)) for _ in range(5)] + [DARK, DARK, view(4)]
    frames = [*map(view, range(4)), *standing, view(5), revisit(1), revisit(2), revisit(5)]
    found = [
        follower.step(frame, same_place=True, key=n, position=Position(east=n, north=0))
        for n, frame in enumerate(frames)
    ]
    assert {n: names(matches) for n, matches in enumerate(found) if matches} == {13: ["1"], 14: ["2"]}
    assert [entry.position.east for entry in index.routes()[0]] == list(range(16))
    assert index.search(revisit(3), 1)[0].image == "3"


def test_a_bad_frame_changes_nothing(index, tmp_path):
    follower = index.follow(add=True)
    with pytest.raises(UnreadablePhotoError):
        follower.step(tmp_path / "gone.jpg")
    assert (follower.step(view(0)), len(index)) == ([], 1)
    with pytest.raises(InputError, match="gap"):
        index.follow(gap=-1)
    with pytest.raises(InputError, match="verifies no"):
        index.tune({"verification.candidates": 0}).follow().step(view(0))


def test_a_follower_sees_entries_come_and_go(index):
    index.add(map(view, range(3)), keys=range(3))
    follower = index.follow()
    assert names(follower.step(revisit(0), same_place=True)) == ["0"]
    index.remove("1")
    index.add([view(7)], keys=[7])
    assert [names(follower.step(revisit(place), same_place=True)) for place in (1, 2, 7)] == [
        [],
        ["2"],
        ["7"],
    ]


@pytest.mark.parametrize(("gap", "expected"), [(5, [(6, 0), (7, 1)]), (6, [])])
def test_a_loop_spans_more_than_the_gap(tmp_path, gap, expected):
    album(tmp_path / "frames", range(8), lambda n: view(n) if n < 6 else revisit(n - 6))
    assert [loop.frames for loop in find_loops([tmp_path / "frames"], gap)] == expected


def test_loops_take_one_path_and_an_index_named_as_text(tmp_path):
    album(tmp_path / "frames", range(5), lambda n: view(n) if n < 4 else revisit(0))
    [loop] = find_loops(str(tmp_path / "frames"), 2, keep=str(tmp_path / "a.index"))
    assert loop.frames == (4, 0) and (tmp_path / "a.index").is_file()


def test_the_loops_of_a_video_are_the_same_into_an_index_that_holds_it(tmp_path, cli):
    film(tmp_path / "a.mp4", [(n, view(n) if n < 5 else revisit(n - 5)) for n in range(6)])
    line = "loops", "a.mp4", "--gap=3", "-o", "a.index", "--format=json", "--report=a.html", "--geometry"
    first, second = (json.loads(cli(*line, cwd=tmp_path).stdout) for _ in range(2))
    [loop] = first
    assert first == second and loop.pop("confidence") > 0.9
    assert np.array(loop.pop("geometry")["homography"])[:2, 2] == pytest.approx([24, -10], abs=0.5)
    assert loop == {"query": "a.mp4", "query_time": 5, "image": str(tmp_path / "a.mp4"), "time": 0}
    assert [loop.photo.time for loop in find_loops([tmp_path / "a.mp4"], 1, 0.4, tmp_path / "b.index")] == [5]
    assert [loop.frames for loop in find_loops([tmp_path / "a.mp4"], 1, keep=tmp_path / "b.index")] == [
        (2, 0)
    ]
    with PlaceIndex(tmp_path / "a.index") as index:
        assert index.sync(tmp_path / "a.mp4").added == 0 and len(index) == 6


def test_the_belief_stays_small_on_a_long_drive():
    belief, rng, sizes = Belief(), np.random.default_rng(0), []
    tracemalloc.start()
    for frame in range(600):
        slots = np.append(3 * frame, rng.choice(10**6, 20, replace=False) + 2000)
        seen = Sighting(slots, np.append(100, rng.random(20)), np.ones(21), frame)
        belief.update(outlook := belief.expect(frame), seen, 10**6)
        sizes += [tracemalloc.get_traced_memory()[0]] * (frame in (99, 599))
    tracemalloc.stop()
    assert outlook.strict.likeliest(1, 0).tolist() == [3 * 599]
    assert sizes[1] < sizes[0] + 100_000


def test_the_real_office_closes_its_loops_and_the_motorway_none(data, index):
    truth = {tuple(line.split(",")) for line in (data / "office_loop" / "truth.csv").read_text().split()}
    follower, loops = index.follow(add=True), []
    for path in sorted((data / "office_loop" / "frames").iterdir()):
        found = follower.step(Image.open(path), 1, same_place=True, key=f"frames/{path.name}")
        loops += [(f"frames/{path.name}", match.image) for match in found]
    assert len(loops) >= 40 and set(loops) <= truth
    assert find_loops([data / "formats" / "video"], fps=5) == []
