"""The stages of part learning, each against a naive twin or a known answer."""

import itertools
import pickle

import numpy as np
import pytest
from scipy import ndimage, stats
from skimage import data as skimage_data
from skimage.segmentation import felzenszwalb as released_felzenszwalb
from sklearn.metrics import adjusted_rand_score

from sceneparts.features import FeatureGrid
from sceneparts.geometry import Layout, iou
from sceneparts.parts.background import Background, _stationary
from sceneparts.parts.entropy import entropy_curves
from sceneparts.parts.expansion import MINING_LAYOUT, expand_seeds
from sceneparts.parts.fourier import LENGTH, transform
from sceneparts.parts.ranking import best_first
from sceneparts.parts.scan import Reused, scan
from sceneparts.parts.seeding import segment
from sceneparts.parts.selection import distinct
from sceneparts.parts.settings import ExpansionSettings, SeedingSettings, SelectionSettings
from sceneparts.parts.superpixels import felzenszwalb
from sceneparts.parts.tiles import Tiles
from sceneparts.runtime.execution import Run
from sceneparts.runtime.simd import LANES


def random_pyramids(shapes, depth, photos=2):
    rng = np.random.default_rng(0)
    return [
        [FeatureGrid(rng.normal(size=(r, c, depth)).astype(np.float32), (1 / c, 1 / r)) for r, c in shapes]
        for _ in range(photos)
    ]


@pytest.mark.parametrize(
    ("block", "depth", "count"), [(8, 31, 37), (1, 5, 3), (2, 7, 40), (3, 4, 2), (16, 2, 1), (5, 34, 64)]
)
def test_the_scan_matches_sliding_windows(block, depth, count):
    pyramids, layout = random_pyramids([(27, 45), (24, 17), (8, 9), (3, 40)], depth), Layout.of("2x2")
    filters = np.random.default_rng(1).normal(size=(count, block, block, depth)).astype(np.float32)
    scores, boxes = np.full((2, 4, count), -np.inf), np.zeros((2, 4, count, 4))
    for photo, pyramid in enumerate(pyramids):
        for grid in pyramid:
            for row, column in itertools.product(*(range(n - block + 1) for n in grid.cells.shape[:2])):
                score = np.tensordot(filters, grid.cells[row : row + block, column : column + block], 3)
                box = grid.boxes(row, column, block)
                at = photo, layout.cells((box[:2] + box[2:]) / 2)
                boxes[at][score > scores[at]] = box
                scores[at] = np.maximum(scores[at], score)
    tiles = Tiles(pyramids, block, layout)
    peaks = scan(tiles, filters)
    np.testing.assert_allclose(peaks.scores, scores, rtol=3e-4)
    np.testing.assert_allclose(tiles.boxes[peaks.windows], boxes, atol=1e-6)


def test_the_transform_matches_numpy():
    values = np.random.default_rng(0).normal(size=(2 * LENGTH, LANES)).astype(np.float32)
    found = np.zeros_like(values)
    transform(values, (0, 2), np.empty_like(values), found, (0, 2), 17)
    expected = np.fft.fft(values[::2] + 1j * values[1::2], axis=0) * (np.arange(LENGTH) < 17)[:, None]
    np.testing.assert_allclose(found[::2] + 1j * found[1::2], expected, atol=1e-5)


def test_a_photo_scores_the_same_in_any_company():
    pyramids, layout = random_pyramids([(27, 45), (9, 12)], 5, photos=3), Layout.of("1x1+2x2")
    pyramids[0][0].cells[:] *= 1000
    pyramids[1][0].cells[:] = pyramids[1][1].cells[:] = 0
    filters = np.random.default_rng(1).normal(size=(3, 8, 8, 5)).astype(np.float32)
    together = scan(Tiles(pyramids, 8, layout), filters)
    np.testing.assert_array_equal(together.scores[2], scan(Tiles(pyramids[2:], 8, layout), filters).scores[0])
    assert not together.scores[1].any()
    whole = together.over(layout.membership)
    np.testing.assert_array_equal(whole.scores[:, 0], together.scores.max(axis=1))
    best = np.take_along_axis(together.windows, together.scores.argmax(axis=1, keepdims=True), 1)
    np.testing.assert_array_equal(whole.windows, np.hstack([best, together.windows]))


@pytest.mark.parametrize("most_bytes", [0, 2**27])
def test_reused_filters_score_alike_each_time_and_travel_without_their_spectra(monkeypatch, most_bytes):
    monkeypatch.setattr("sceneparts.parts.scan._MOST_BYTES_KEPT", most_bytes)
    tiles = Tiles(random_pyramids([(20, 30)], 3), 4, Layout.of("1x1"))
    reused = Reused(np.random.default_rng(1).normal(size=(40, 4, 4, 3)).astype(np.float32))
    for _ in range(2):
        np.testing.assert_array_equal(scan(tiles, reused).scores, scan(tiles, reused.filters).scores)
    assert len(pickle.dumps(reused)) < 2 * reused.filters.nbytes


def test_scores_are_ranked_as_by_a_stable_sort():
    scores = np.random.default_rng(0).choice(np.float32([-1e30, -2.5, -1, -0.0, 0, 1e-9, 3]), (4, 90))
    np.testing.assert_array_equal(best_first(scores), np.argsort(-scores, axis=1, kind="stable"))


def test_a_photo_with_no_room_has_no_window():
    peaks = scan(Tiles(random_pyramids([(3, 40)], 2), 8, Layout.of("2x2")), np.ones((3, 8, 8, 2), np.float32))
    assert (peaks.windows == -1).all()


def test_a_window_gives_back_its_cells():
    pyramids = random_pyramids([(30, 50), (20, 30)], 3)
    tiles = Tiles(pyramids, 8, Layout.of("1x1"))
    block = tiles.blocks(np.array([tiles.window_at(1, 1, 12, 19)]))
    np.testing.assert_array_equal(block[0], pyramids[1][1].cells[12:20, 19:27].ravel())


def test_segmentation_matches_its_naive_twin():
    rgb = np.random.default_rng(0).integers(0, 256, (14, 17, 3), np.uint8)
    rgb = ndimage.gaussian_filter(rgb, (1.5, 1.5, 0))
    edges = [
        (round(128 * np.linalg.norm(rgb[y, x] * 1.0 - rgb[y + dy, x + dx])) / 128, (y, x), (y + dy, x + dx))
        for y, x in np.ndindex(14, 17)
        for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1))
        if y + dy < 14 and 0 <= x + dx < 17
    ]
    labels, inner = np.arange(14 * 17).reshape(14, 17), np.zeros(14 * 17)
    for absorbing, (weight, p, q) in itertools.product((False, True), sorted(edges, key=lambda e: e[0])):
        pair = [labels[p], labels[q]]
        sizes = np.array([(labels == label).sum() for label in pair])
        if pair[0] != pair[1] and (sizes.min() < 4 if absorbing else weight <= min(inner[pair] + 15 / sizes)):
            labels[labels == pair[1]], inner[pair[0]] = pair[0], weight
    assert len(np.unique(labels)) > 5
    assert adjusted_rand_score(labels.ravel(), felzenszwalb(rgb, 0, 15, 4).ravel()) == 1


def test_segmentation_agrees_with_scikit_image():
    rgb = skimage_data.astronaut()[::2, ::2]
    expected = released_felzenszwalb(rgb, scale=200, sigma=0.5, min_size=20)
    assert adjusted_rand_score(expected.ravel(), felzenszwalb(rgb, 0.5, 200, 20).ravel()) > 0.9


def test_seeds_sit_on_mid_sized_superpixels_with_gradient():
    rgb = np.zeros((200, 300, 3), np.uint8)
    rgb[20:50, 40:70] = rgb[100:110, 40:50] = rgb[100:180, 150:250] = 255
    rgb[20:50, 200:230] = 2
    _, centres = segment(rgb, SeedingSettings(sigma=0))
    np.testing.assert_allclose(centres * (300, 200), [[55, 35]])
    assert len(segment(rgb, SeedingSettings(sigma=0, min_gradient=0))[1]) == 2


def test_standardised_lda_scores_the_background_with_mean_0_and_deviation_1():
    rng = np.random.default_rng(0)
    blocks = (rng.normal(size=(5000, 6)) @ rng.normal(size=(6, 6)) + 3).astype(np.float32)
    background = Background(blocks.mean(axis=0), np.linalg.inv(np.cov(blocks.T)).astype(np.float32), True)
    filters, biases = background.detectors(blocks[:3])
    scores = blocks @ filters.T + biases
    np.testing.assert_allclose([scores.mean(axis=0), scores.std(axis=0) - 1], 0, atol=0.01)


def test_a_stationary_covariance_averages_equal_offsets():
    covariance = np.cov(np.random.default_rng(0).normal(size=(8, 30)))
    averaged = _stationary(np.zeros(8), covariance, 2)[1]
    to_the_right = (covariance[0:2, 2:4] + covariance[4:6, 6:8]) / 2
    np.testing.assert_allclose(
        [averaged[0:2, 2:4], averaged[4:6, 6:8], averaged[6:8, 4:6].T], [to_the_right] * 3
    )


def test_expansion_mines_planted_copies_first_and_never_overlaps():
    pyramids = random_pyramids([(30, 30)], 3, photos=4)
    for photo, pyramid in enumerate(pyramids):
        pyramid[0].cells[photo : photo + 4, 20:24] = pyramids[0][0].cells[:4, 20:24]
    tiles = Tiles(pyramids, 4, MINING_LAYOUT)
    planted = [tiles.window_at(photo, 0, photo, 20) for photo in range(4)]
    plain = Background(np.zeros(48, np.float32), np.eye(48, dtype=np.float32), False)
    found = expand_seeds(np.array(planted[:1]), tiles, plain, ExpansionSettings(4, 3), Run(1))
    (exemplars,) = found.exemplars
    assert sorted(exemplars[:4]) == planted
    overlaps = iou(tiles.boxes[exemplars, None], tiles.boxes[exemplars]) > 0
    assert (overlaps & (tiles.photos[exemplars, None] == tiles.photos[exemplars])).sum() == len(exemplars)
    for round_, detector in enumerate(found.filters[0]):
        expected = tiles.blocks(exemplars[: 1 + 3 * round_]).mean(axis=0)
        np.testing.assert_allclose(detector.ravel(), expected, atol=1e-5)


def test_entropy_curves_follow_equation_1():
    scores, labels = np.random.default_rng(0).random((12, 5, 4)), np.repeat([0, 1, 2], 4)
    curves, own = entropy_curves(scores, labels, 1, 20)
    for detector in range(4):
        ranked = np.repeat(labels, 5)[np.argsort(-scores[..., detector].ravel())][:20]
        expected = [stats.entropy(np.bincount(ranked[:rank]), base=2) for rank in range(1, 21)]
        np.testing.assert_allclose(curves[detector], expected, atol=1e-5)
        assert own[detector] == pytest.approx((ranked == 1).mean())


def test_a_large_class_does_not_look_distinctive():
    curves, _ = entropy_curves(np.ones((10, 1, 1)), np.repeat([0, 1], [9, 1]), 0, 10)
    assert curves[0, -1] == pytest.approx(1)


def test_redundant_detectors_are_skipped():
    filters = np.array([[1, 0, 0], [9, 3, 0], [0.4, 1, 0], [0, 0, 1], [-1, 0, 0]], np.float32)
    assert distinct(filters, 3, 0.5) == [0, 2, 3]


@pytest.mark.parametrize(
    ("stages", "photos", "expected"), [(3, 104, 3), (3, 512, 4), (3, 1072, 5), (1, 1072, 1)]
)
def test_a_race_grows_with_its_photos_unless_it_is_exact(stages, photos, expected):
    assert SelectionSettings(stages=stages, first_photos=64).stages_for(photos) == expected
