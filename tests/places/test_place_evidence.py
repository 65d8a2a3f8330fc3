"""Only what is distinctive counts as evidence of a place."""

import numpy as np
import pytest
from drawn_places import HEIGHT, WIDTH, album, names, revisit, save, view, with_tiles
from PIL import Image, ImageDraw, ImageFont
from skimage import data

from sceneparts import Position
from sceneparts.errors import ScenepartsWarning
from sceneparts.geometry import area
from sceneparts.retrieve.pairs import write_pairs


def with_bonnet(pixels, shake=0):
    pixels = pixels.copy()
    pixels[170:] = view(500, shake)[170:]
    return pixels


def with_surround(pixels, shake=0):
    surround = view(501, shake)
    surround[30:-30, 35:-35] = pixels[30:-30, 35:-35]
    return surround


def with_sticker(pixels, shake=0):
    """It lies somewhere else on each photo."""
    pixels, (x, y) = pixels.copy(), np.random.default_rng(int(pixels.sum())).integers(150, size=2)
    pixels[y : y + 70, x : x + 110] = view(502)[:70, :110]
    return pixels


def page(seed):
    rng, sheet = np.random.default_rng(seed), Image.new("RGB", (600, 800), "white")
    for y in range(40, 760, 27):
        line = "".join(rng.choice(list("etaoinshrdlu  "), 60))
        ImageDraw.Draw(sheet).text((40, y), line, "black", ImageFont.load_default(18))
    return np.asarray(sheet)


def wall(seed):
    rng, (y, x) = np.random.default_rng(seed), np.ogrid[-1:1:480j, -1:1:640j]
    return ((1 - 0.4 * (x * x + y * y)) * rng.uniform(150, 240) + rng.normal(0, 2, (480, 640))).astype(
        np.uint8
    )


@pytest.mark.parametrize("overlay", [with_bonnet, with_surround, with_sticker])
@pytest.mark.parametrize("marked", [1, 8])
def test_an_overlay_claims_no_stranger_and_hides_no_revisit(index, overlay, marked):
    index.add([overlay(view(place)) if place < marked else view(place) for place in range(8)], keys=range(8))
    assert not any(index.search(overlay(view(place), 2), same_place=True) for place in range(100, 104))
    assert names(index.search(overlay(revisit(0), 2), same_place=True)) == ["0"]


@pytest.mark.parametrize("shift", [0, 37])
def test_a_tiled_watermark_is_no_evidence_and_hides_no_revisit(index, shift):
    index.add([with_tiles(data.coffee()), with_tiles(data.grass()), *map(view, range(6))], keys=range(8))
    for stranger in (data.chelsea(), data.astronaut()):
        assert index.search(with_tiles(stranger, shift), 1)[0].confidence < 0.15
    assert names(index.search(with_tiles(data.coffee()[30:, 50:], shift), same_place=True)) == ["0"]


@pytest.mark.parametrize("draw", [page, wall])
def test_pictures_that_are_alike_all_over_are_not_one_place(index, draw):
    index.add([draw(0), draw(1), view(0)])
    assert not index.search(draw(2), same_place=True)


def test_a_camera_that_has_not_moved_sees_the_same_place(town):
    passer_by = (view(3) * 0.8).astype(np.uint8)
    passer_by[100:, 40:90] = view(99)[100:, 40:90]
    assert [names(town.search(pixels, same_place=True)) for pixels in (view(3), passer_by)] == [["3.jpg"]] * 2


def faint(place):
    """A revisit that is half hidden, so that its confidence has room to fall."""
    pixels = view(99)
    pixels[20:140, 20:300] = view(place, 24, -10, zoom=1.2)[20:140, 20:300]
    return pixels


def test_a_filter_changes_no_confidence(index):
    index.add([view(place) for place in range(12)], positions=[Position(east=n, north=0) for n in range(12)])
    index.tune({"verification.candidates": 6, "verification.finalists": 2})
    everything = {match.id: match.confidence for match in index.search(faint(3), top=6)}
    assert 0.5 < everything[4] < 1
    for options in (
        {"within": 1, "position": Position(east=3, north=0)},
        {"skip_recent": 8},
        {"exclude": [1, 2]},
    ):
        found = {match.id: match.confidence for match in index.search(faint(3), top=6, **options)}
        assert found[4] == everything[4]
        assert all(everything.get(entry_id, value) == value for entry_id, value in found.items())


def test_a_place_that_was_photographed_often_is_no_less_sure(index):
    index.add([view(place) for place in range(12)])
    before, rng = index.search(faint(3))[0], np.random.default_rng(0)
    burst = [view(3, *rng.uniform(-2, 2, 2)) + rng.normal(0, 3, (HEIGHT, WIDTH, 3)) for _ in range(60)]
    index.add([frame.clip(0, 255).astype(np.uint8) for frame in burst])
    after = {match.id: match.confidence for match in index.search(faint(3), top=100, same_place=True)}
    assert (len(after), after[before.id]) == (61, pytest.approx(before.confidence, abs=0.01))


def test_caution_asks_for_more(index):
    index.add([view(place) for place in range(4)])
    usual, wary = (index.tune({"verification.caution": caution}).search(faint(3))[0] for caution in (1, 50))
    assert (usual.same_place, wary.same_place, wary.confidence) == (True, False, usual.confidence)


@pytest.mark.parametrize("zoom", [1, 0.6, 1.7])
def test_parts_are_compact_and_show_the_same_things(town, zoom):
    (result,) = town.search_all([view(3, 30, 20, zoom)], top=2)
    best, stranger = result.matches
    ours, theirs = np.array([[part.query_box, part.box] for part in best.parts]).swapaxes(0, 1)
    middle = np.array([WIDTH, HEIGHT] * 2) / 2
    np.testing.assert_allclose(theirs, (ours - middle) / zoom + middle + [30, 20, 30, 20], atol=8)
    assert 3 <= len(ours) <= 6
    assert max(*area(ours), *area(theirs)) <= WIDTH * HEIGHT / 4
    regions = np.array(result.regions)
    assert all(
        ((box[:2] >= regions[:, :2] - 0.2) & (box[2:] <= regions[:, 2:] + 0.2)).all(axis=1).any()
        for box in ours
    )
    assert 0.2 < sum(part.share for part in best.parts) <= 1
    assert (stranger.confidence < 0.5, stranger.parts) == (True, [])


def test_a_blank_photo_finds_its_copy_first_and_has_no_pairs(index, tmp_path):
    blanks = [save(np.full((40, 60), grey, np.uint8), tmp_path / f"grey{grey}.png") for grey in (50, 90)]
    index.add([*album(tmp_path, range(3)), *blanks])
    copy = save(np.full((40, 60), 90, np.uint8), tmp_path / "copy.png")
    assert names(index.search(copy, top=2)) == ["grey90.png", "grey50.png"]
    assert not index.search(copy, same_place=True)
    for queries, count in ((None, 3), ([copy, tmp_path / "0.jpg"], 2)):
        with pytest.warns(ScenepartsWarning, match="too little"):
            assert write_pairs(index, tmp_path / "pairs.txt", queries) == count
        assert ".png" not in (tmp_path / "pairs.txt").read_text()


@pytest.mark.parametrize("pixels", range(6, 16))
def test_a_nudged_camera_is_not_taken_for_an_overlay(town, pixels):
    assert town.search(view(3, pixels), 1)[0].same_place
