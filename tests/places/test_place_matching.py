from types import SimpleNamespace

import numpy as np
import pytest

from sceneparts.matching.code_blocks import BLOCK, code_blocks, nearest_blocks
from sceneparts.matching.hamming import code_signs, count_alike, sign_codes, word_similarities
from sceneparts.matching.nearest_codes import mutual_matches
from sceneparts.matching.shortlist.bag_of_words import TfIdf
from sceneparts.matching.shortlist.part_pool import PartPool
from sceneparts.matching.shortlist.signs import WordSigns
from sceneparts.matching.verify.codes import LocalCodes
from sceneparts.matching.verify.correspondences import Correspondences
from sceneparts.matching.verify.motions import MOTIONS, group_by_motion, match_weights
from sceneparts.matching.verify.rarity import Rarity
from sceneparts.matching.verify.spread import beside_best_thing
from sceneparts.runtime.execution import Run


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def random_codes(rng, *shape):
    return sign_codes(rng.normal(size=(*shape, 64)))


def distances(a, b):
    return (code_signs(a) != code_signs(b)).sum(axis=-1)


def test_signs_survive_packing(rng):
    values = rng.normal(size=(3, 5, 64))
    np.testing.assert_array_equal(code_signs(sign_codes(values)), np.sign(values))


def in_blocks(codes, probes=None):
    rows, planes, tables, usual, hands = code_blocks(codes, np.arange(len(codes)), 1 / 4)
    return rows, planes, tables, min(probes or usual, len(tables)), hands


def chosen_blocks(tables, probes, hands, codes):
    return (
        nearest_blocks(tables, probes, hands, codes).swapaxes(1, 2).reshape(-1, probes * hands)[: len(codes)]
    )


def disturbed(rng, values, noise):
    return values + noise * rng.normal(size=values.shape)


@pytest.mark.parametrize(
    ("queries", "stored", "probes"), [(300, 101, 2), (300, 70, 9), (6000, 90, 5), (40, 200, 1), (1, 1, 4)]
)
def test_mutual_matches_equal_their_naive_twin(rng, queries, stored, probes):
    a, b = random_codes(rng, queries), random_codes(rng, stored)
    a, b = np.r_[a, a[::7], b[:5]], np.r_[b, b[::3]]  # Ties.
    rows, _, tables, probes, hands = blocks = in_blocks(a, probes)
    # By lane and then by probe, which is the order in which ties are decided.
    met = (chosen_blocks(tables, probes, hands, b)[:, None] * BLOCK + np.arange(BLOCK)[:, None]).reshape(
        len(b), -1
    )
    table, expected = np.full((len(b), len(a)), 99), {}
    for j, own in enumerate(met := [rows[places[places < len(a)]] for places in met]):
        table[j, own] = distances(a[own], b[j])
    for j, own in enumerate(met):
        if table[j, i := own[table[j, own].argmin()]] == table[:, i].min():
            expected.setdefault(i, j)
    ours, theirs = mutual_matches(blocks, b)
    assert list(zip(ours, theirs, strict=True)) == list(expected.items())


@pytest.mark.parametrize(("blocks", "resolution", "hands"), [(7, 1, 1), (23, 1, 3), (600, 4, 1)])
def test_the_nearest_blocks_equal_their_naive_twin(rng, blocks, resolution, hands):
    tables, codes = rng.integers(16, size=(blocks, 16, 16), dtype=np.uint8), random_codes(rng, 70)
    far = tables[:, np.arange(16), (codes[:, None] >> 4 * np.arange(16)) & 15].sum(axis=2).T // resolution
    by_hand = [hand + hands * np.argsort(far[:, hand::hands], kind="stable")[:, :5] for hand in range(hands)]
    np.testing.assert_array_equal(chosen_blocks(tables, 5, hands, codes), np.hstack(by_hand))


@pytest.mark.parametrize("count", [1500, 6000])
def test_a_quarter_of_the_blocks_holds_nearly_every_true_match(rng, count):
    values = disturbed(rng, rng.normal(size=(count, 12)) @ rng.normal(size=(12, 64)), 1)
    ours, theirs = mutual_matches(in_blocks(sign_codes(values)), sign_codes(disturbed(rng, values, 1)))
    assert (ours == theirs).sum() > 0.85 * len(values)


def test_equal_codes_go_into_blocks_and_match_once():
    ours, theirs = mutual_matches(in_blocks(np.full(500, 77), 2), np.full(90, 77))
    assert (len(ours), theirs.tolist()) == (1, [0])


def test_counts_of_like_codes_equal_their_naive_twin(rng):
    codes = random_codes(rng, 90)
    np.testing.assert_array_equal(
        count_alike(codes, 27), (distances(codes[:, None], codes) <= 27).sum(axis=1)
    )


def test_the_best_thing_equals_its_naive_twin(rng):
    cells = rng.random((12, 12)) ** 8
    shapes = [(6, 6), (3, 12), (4, 9), (9, 4)]
    most = max(
        np.lib.stride_tricks.sliding_window_view(cells, shape).sum(axis=(2, 3)).max() for shape in shapes
    )
    assert cells[~beside_best_thing(cells)].sum() == pytest.approx(most)


def test_nothing_matches_no_codes(rng):
    some, none = random_codes(rng, 5), random_codes(rng, 0)
    assert len(mutual_matches(in_blocks(some), none)[0]) == len(mutual_matches(in_blocks(none), some)[0]) == 0


def test_word_similarities_equal_their_naive_twin(rng):
    regions, photos = (random_codes(rng, count, 37) * (rng.random((count, 37)) < 0.7) for count in (4, 9))
    photos[0], photos[1] = regions[0], 0
    shared = (regions != 0)[:, None] & (photos != 0)
    totals = (np.maximum(1 - distances(regions[:, None], photos[None]) / 32, 0) ** 2 * shared).sum(axis=2)
    expected = totals / np.sqrt(np.outer((regions != 0).sum(axis=1), (photos != 0).sum(axis=1)).clip(1))
    np.testing.assert_allclose(word_similarities(regions, photos), expected, rtol=1e-5)
    assert expected[0, 0] == 1


def scattered(rng, count):
    return np.vstack([rng.random((2, count)), rng.integers(-8, -5, count) / 2]).astype(np.float32)


def moved(points, octaves, tilt, shift):
    turn = 2**octaves * np.array([[np.cos(tilt), -np.sin(tilt)], [np.sin(tilt), np.cos(tilt)]])
    return np.vstack([turn @ points[:2] + np.c_[list(shift)], points[2] + octaves]).astype(np.float32)


def test_match_weights_equal_their_naive_twin(rng):
    source = scattered(rng, 150)
    target = np.hstack(
        [
            moved(source[:, :50], 0, 0, (0.1, 0)),
            moved(source[:, 50:100], -0.5, 0.1, (0, 0)),
            scattered(rng, 50),
        ]
    )
    octaves, expected = target[2] - source[2], []
    for i in range(150):
        agreeing = 0
        for j in set(range(150)) - {i}:
            offset, scale = target[:2, i] - target[:2, j], (2 ** octaves[i] + 2 ** octaves[j]) / 2
            apart, error = (
                np.linalg.norm(offset),
                np.linalg.norm(offset - scale * (source[:2, i] - source[:2, j])),
            )
            agreeing += (
                apart <= 0.15
                and abs(octaves[i] - octaves[j]) <= 0.55
                and error < np.hypot(0.03, 0.22 * apart)
            )
        expected.append(np.clip((agreeing - 1) / 6, 0, 1) * (1 if octaves[i] == 0 else 0.8))
    np.testing.assert_allclose(match_weights(source, target, (0.03, 1.0, 6.0, 0.0)), expected, rtol=1e-5)


def naive_strongest_vote(source, target, weights):
    octaves, most = target[2] - source[2], 0
    for octave in np.arange(round(4 * octaves.min()) - 1, round(4 * octaves.max()) + 2) / 4:
        for tilt in (0, -0.25, 0.25):
            shifts = (target - moved(source, octave, tilt, (0, 0)))[:2] / (0.04 * 2 ** (octave / 2))
            cells, near = np.floor(shifts).T, np.abs(octaves - octave) <= 0.55
            for corner in {
                tuple(cell - step) for cell in cells[near] for step in ((0, 0), (0, 1), (1, 0), (1, 1))
            }:
                most = max(most, weights[near & np.isin((cells - corner) % 64, (0, 1)).all(axis=1)].sum())
    return most


def test_the_strongest_motion_equals_its_naive_twin(rng):
    source, weights = scattered(rng, 40) * np.float32([[0.4], [0.4], [1]]), 0.2 + rng.random(40, np.float32)
    target = moved(source, 0.3, 0.1, (0.2, -0.1)) + rng.normal(size=(3, 40)).astype(np.float32) * 0.04
    found = weights[group_by_motion(source, target, weights, 0.0) == 0].sum()
    assert found == pytest.approx(naive_strongest_vote(source, target, weights), rel=1e-5)


def test_planted_motions_are_found_strongest_first(rng):
    source = scattered(rng, 160)
    groups = [moved(source[:, :60], 1, 0.26, (-0.3, 0.1)), moved(source[:, 60:100], -1, -0.26, (0.5, 0.2))]
    motions = group_by_motion(source, np.hstack([*groups, scattered(rng, 60)]), np.ones(160, np.float32), 0.0)
    assert set(motions[:60]) == {0}
    assert set(motions[60:100]) == {1}
    assert (motions[100:] == MOTIONS).sum() > 50


def test_weak_matches_follow_a_motion_but_make_none(rng):
    source, weights = scattered(rng, 100), np.where(np.arange(100) < 10, 1, 1 / 6).astype(np.float32)
    target = np.hstack([moved(source[:, :20], 0, 0, (0.1, 0)), moved(source[:, 20:], 0, 0, (-0.4, 0.3))])
    assert group_by_motion(source, target, weights, 0.18).tolist() == [0] * 20 + [MOTIONS] * 80


def test_each_later_motion_is_the_strongest_of_what_is_left(rng):
    source, weights = scattered(rng, 90) * np.float32([[0.4], [0.4], [1]]), 0.2 + rng.random(90, np.float32)
    target = scattered(rng, 90) * np.float32([[0.4], [0.4], [1]])
    motions = group_by_motion(source, target, weights, 0.0)
    for motion in range(MOTIONS):
        left = motions >= motion
        strongest = naive_strongest_vote(source[:, left], target[:, left], weights[left])
        assert weights[motions == motion].sum() == pytest.approx(strongest, rel=1e-5)


def test_local_codes_survive_storage_and_damage_is_noticed(rng):
    codes = LocalCodes(random_codes(rng, 30), rng.integers(256, size=(3, 30), dtype=np.uint8), 1.5)
    again = LocalCodes.from_bytes(codes.to_bytes())
    np.testing.assert_array_equal(again.codes, codes.codes)
    np.testing.assert_array_equal(again.points(), codes.points())
    with pytest.raises(ValueError, match="unreadable"):
        LocalCodes.from_bytes(codes.to_bytes()[:-9])


def test_the_part_pool_follows_equation_1(rng):
    photos, query = rng.normal(size=(7, 4, 6)).astype(np.float32), rng.normal(size=(4, 6)).astype(np.float32)
    allowed = np.arange(7) != 2
    scores = PartPool(np.zeros((2, 3)), 3, 0.3).score(query, [photos[:5], photos[5:]], allowed, Run(1))
    pool = [(photo, descriptor) for photo in np.flatnonzero(allowed) for descriptor in photos[photo]]
    orders = [[photo for photo, _ in sorted(pool, key=lambda item: -item[1] @ region)] for region in query]
    for photo in np.flatnonzero(allowed):
        scene, *parts = (1 / (order.index(photo) + 1) for order in orders)
        assert scores[photo] == pytest.approx(0.3 * scene + 0.7 * sum(parts))


def test_a_part_lifts_a_photo_that_the_scene_ranks_low(rng, monkeypatch):
    photos, allowed = random_codes(rng, 60, 40), np.ones(60, bool)
    ranker, scene = WordSigns(np.zeros((40, 64)), 0.5), random_codes(rng, 1, 40)
    blocks = [photos[:25], photos[25:50], photos[50:]]
    by_scene = np.argsort(-ranker.score(scene, blocks, allowed, Run(1)))
    query = np.vstack([scene, photos[by_scene[30]]])
    assert by_scene[30] in np.argsort(-ranker.score(query, blocks, allowed, Run(1)))[:2]
    monkeypatch.setattr("sceneparts.matching.shortlist.ranker._RANKED_BY_PARTS", 20)
    np.testing.assert_array_equal(
        np.argsort(-ranker.score(query, blocks, allowed, Run(1)))[20:], by_scene[20:]
    )


def test_parts_are_fused_by_ranks_that_ties_share(rng):
    photos, query = random_codes(rng, 30, 40)[rng.integers(30, size=50)], random_codes(rng, 4, 40)
    alike = word_similarities(query, photos)
    scene, *parts = 1 / (1 + (alike[:, None] > alike[..., None]).sum(axis=2))
    found = WordSigns(np.zeros((40, 64)), 0.3).score(
        query, [photos[:9], photos[9:]], np.ones(50, bool), Run(1)
    )
    np.testing.assert_allclose(found, 0.3 * scene + 0.7 * sum(parts))


def test_rarity_equals_its_naive_twin(rng):
    query = SimpleNamespace(
        sample=np.arange(0, 120, 2),
        in_sample=np.arange(120) // 2,
        cells=rng.integers(9, size=120) * 17,
        repeats=rng.integers(1, 4, 60).astype(np.float32),
    )
    reference = [
        Correspondences(
            rng.permutation(query.sample)[:40],
            *[np.zeros(40)] * 3,
            rng.random(40, "f") * n,
            np.zeros(40),
            rng.random(40) < 0.8,
            np.array([40]),
        )
        for n in range(1, 9)
    ]
    alike = np.maximum(np.eye(8), rng.random((8, 8)) ** 4).astype(np.float32)
    matched, votes, cells = np.zeros((60, 8)), np.zeros(8), query.cells[query.sample]
    for n, found in enumerate(reference):
        matched[found.rows // 2, n] = found.weights
        weights = found.clear * found.weights / query.repeats[found.rows // 2] ** 0.5
        grid = np.bincount(query.cells[found.rows], weights, 144).reshape(12, 12)
        votes[n] = (1 - alike[0, n]) / alike[n].sum() / (1 + (grid[beside_best_thing(grid)].sum() / 70) ** 4)
    blended = (matched + np.array([matched[cells == cell].mean(axis=0) for cell in cells])) / 2
    expected = 0.003 / (0.003 + (blended @ votes + 0.072) / (votes.sum() + 12)) / query.repeats**0.55
    joined = Correspondences.join([reference[3], *reference])  # The first is outside the reference.
    found = Rarity(query, joined, np.arange(1, 9), alike).of(joined, alike[[3, *range(8)]])
    first, own = joined.of_photo(1)
    np.testing.assert_array_equal(first.rows, reference[0].rows)
    np.testing.assert_allclose(found[own], expected[first.rows // 2], rtol=1e-4)


def test_the_signs_of_overlapping_regions_equal_their_naive_twin(rng):
    words, descriptors = (
        rng.normal(size=(5, 64)).astype(np.float32),
        rng.normal(size=(80, 64)).astype(np.float32),
    )
    cells, membership = rng.integers(9, size=80), rng.random((4, 9)) < [[1], [0.5], [0.2], [0]]
    nearest = np.linalg.norm(descriptors[:, None] - words, axis=2).argmin(axis=1)
    sums = np.einsum("rn,nw,nk->rwk", membership[:, cells], np.eye(5)[nearest], descriptors - words[nearest])
    np.testing.assert_array_equal(
        WordSigns(words, 1).summarise(descriptors, cells, membership), sign_codes(sums)
    )


def test_rare_words_count_for_more_than_common_ones():
    counts = np.array([[9, 0, 0], [9, 0, 1], [9, 0, 1], [0, 1, 0]], np.uint16)
    scores = TfIdf(np.zeros((3, 2))).score(np.float32([[2, 1, 0]]), [counts], np.ones(4, bool), Run(1))
    idf = np.log(5 / np.array([3, 1, 2]))
    assert scores.argmax() == 3
    assert scores[3] == pytest.approx(idf[1] / np.hypot(2 * idf[0], idf[1]))
