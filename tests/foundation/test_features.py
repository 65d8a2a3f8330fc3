"""Each fast feature kernel against a naive twin."""

import itertools

import cv2
import numpy as np
import pytest
from scipy import ndimage

from sceneparts.errors import InputError
from sceneparts.features import dense_sift, hog
from sceneparts.features.blocks import block_features
from sceneparts.features.colour import area_means, colour_features
from sceneparts.features.dense import dense_features
from sceneparts.features.folding import fold_mirrors


def texture(height, width, seed=0):
    return ndimage.gaussian_filter(np.random.default_rng(seed).random((height, width), np.float32), 1)


def naive_hog(grey):
    rows, columns = ((side + 4) // 8 for side in grey.shape)
    histograms = np.zeros((rows, columns, 18))
    for y, x in itertools.product(range(1, grey.shape[0] - 1), range(1, grey.shape[1] - 1)):
        dx, dy = grey[y, x + 1] - grey[y, x - 1], grey[y + 1, x] - grey[y - 1, x]
        down = np.maximum(1 - abs((y + 0.5) / 8 - 0.5 - np.arange(rows)), 0)
        across = np.maximum(1 - abs((x + 0.5) / 8 - 0.5 - np.arange(columns)), 0)
        histograms[..., round(np.arctan2(dy, dx) * 9 / np.pi) % 18] += np.hypot(dx, dy) * np.outer(
            down, across
        )
    unsigned = histograms[..., :9] + histograms[..., 9:]
    energy = np.pad((unsigned**2).sum(axis=2), 1, mode="edge")
    cells = np.zeros((rows, columns, 31))
    for row, column, block in itertools.product(range(rows), range(columns), range(4)):
        top, left = row + block // 2, column + block % 2
        norm = np.sqrt(energy[top : top + 2, left : left + 2].sum() + 1e-4)
        clipped = np.minimum(np.r_[histograms[row, column], unsigned[row, column]] / norm, 0.2)
        cells[row, column, :27] += clipped / 2
        cells[row, column, 27 + block] = clipped[18:].sum() / np.sqrt(18)
    return cells


def naive_sift(grey, step, size):
    dy, dx = np.gradient(grey.astype(float))
    apart = abs((np.arctan2(dy, dx)[..., None] * 4 / np.pi - np.arange(8) + 4) % 8 - 4)
    planes = np.hypot(dx, dy)[..., None] * np.maximum(1 - apart, 0)
    offsets = np.arange(1 - size, size)
    for axis in (0, 1):
        planes = ndimage.convolve1d(planes, 1 - abs(offsets) / size, axis, mode="nearest")
    window = [np.exp(-0.5 * ((offsets / size + b - 1.5) / 1.5) ** 2).mean() for b in range(4)]
    centres, descriptors = [], []
    for y, x in itertools.product(*(range(0, side - 3 * size, step) for side in grey.shape)):
        bins = (planes[y::size, x::size][:4, :4] * np.outer(window, window)[..., None]).ravel()
        bins = np.minimum(bins / np.linalg.norm(bins), 0.2)
        descriptors.append(bins / np.linalg.norm(bins))
        centres.append((x + 1.5 * size + 0.5, y + 1.5 * size + 0.5))
    return np.array(centres), np.array(descriptors)


@pytest.mark.parametrize("shape", [(40, 48), (35, 45), (12, 9)])
def test_hog_matches_its_naive_twin(shape):
    np.testing.assert_allclose(hog(texture(*shape)), naive_hog(texture(*shape)), atol=1e-5)


def test_mirroring_a_photo_mirrors_its_hog_and_permutes_the_bins():
    grey = texture(48, 64)
    order = [*(9 - np.arange(18)) % 18, *18 + (9 - np.arange(9)) % 9, 28, 27, 30, 29]
    np.testing.assert_allclose(hog(grey[:, ::-1]), hog(grey)[:, ::-1][..., order], atol=1e-5)


@pytest.mark.parametrize(("step", "size"), [(4, 4), (5, 4), (3, 6), (13, 2), (1, 1)])
def test_dense_sift_matches_its_naive_twin(step, size):
    grey = texture(41, 50)
    centres, expected = naive_sift(grey, step, size)
    found, plain = dense_sift(grey, step, size, root=False, min_contrast=0)
    np.testing.assert_array_equal(found, centres)
    np.testing.assert_allclose(plain, expected, atol=1e-3)
    root = dense_sift(grey, step, size, min_contrast=0)[1]
    np.testing.assert_allclose(root**2, expected / expected.sum(axis=1, keepdims=True), atol=1e-3)


def test_flat_patches_can_be_left_out():
    grey = texture(60, 90) * (np.arange(90) < 40)
    every, kept = (dense_features(grey, [1, 0.7, 0.1], 4, 4, keep_flat=keep) for keep in (True, False))
    expected = every[every.descriptors.any(axis=1)]
    assert 0 < len(kept) < len(every)
    for name in ("descriptors", "centres", "sizes"):
        np.testing.assert_array_equal(getattr(kept, name), getattr(expected, name))


@pytest.mark.parametrize(("slope", "length"), [(0, 0), (0.004, 0), (0.006, 1)])
def test_low_contrast_gives_zero_descriptors(slope, length):
    _, descriptors = dense_sift(np.tile(np.arange(40, dtype=np.float32) * slope, (40, 1)))
    np.testing.assert_allclose(np.linalg.norm(descriptors, axis=1), length, atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 100), (5, 2), (0, 9)])
def test_tiny_images_give_empty_or_zero_features(shape):
    assert not hog(np.ones(shape, np.float32)).any()
    assert dense_sift(np.ones(shape, np.float32))[1].shape == (0, 128)


@pytest.mark.parametrize("kernel", [hog, dense_sift])
@pytest.mark.parametrize(
    "bad", [np.zeros((20, 20, 3)), np.zeros((20, 20), np.uint8), np.full((20, 20), np.nan)]
)
def test_kernels_refuse_what_is_not_a_grey_image(kernel, bad):
    with pytest.raises(InputError, match="grey image"):
        kernel(bad)


def test_folding_makes_a_patch_and_its_mirror_agree():
    grey = texture(29, 29)
    original = dense_sift(grey)[1]
    mirrored = dense_sift(grey[:, ::-1])[1].reshape(5, 5, 128)[:, ::-1].reshape(25, 128).copy()
    order = np.arange(128).reshape(4, 4, 8)[:, ::-1][..., (4 - np.arange(8)) % 8].ravel()
    np.testing.assert_allclose(mirrored, original[:, order], atol=2e-3)
    assert (fold_mirrors(original) != fold_mirrors(mirrored)).all()
    np.testing.assert_allclose(mirrored, original, atol=2e-3)


def test_colour_features_match_their_naive_twin():
    rgb = np.random.default_rng(0).integers(0, 256, (18, 24, 3), np.uint8)
    red, green, blue = np.moveaxis(rgb / 255, 2, 0)
    colours = np.stack([red - green, (red + green) / 2 - blue, (red + green + blue) / 6])
    features = colour_features(rgb)[:15]
    for (x, y), found in zip(
        np.rint(features.centres * (24, 18)).astype(int), features.descriptors, strict=True
    ):
        bins = colours[:, y - 6 : y + 6, x - 6 : x + 6].reshape(3, 4, 3, 4, 3)
        expected = np.r_[bins.mean(axis=(2, 4)), bins.std(axis=(2, 4))]
        brightness = np.sqrt(expected[2])
        if brightness[:, :2].sum() < brightness[:, 2:].sum():
            expected = expected[..., ::-1]
        np.testing.assert_allclose(found * abs(found), expected.ravel(), atol=1e-5)


@pytest.mark.parametrize("shape", [(1, 1), (5, 7), (26, 37), (37, 53)])
def test_area_means_match_opencv(shape):
    image = np.random.default_rng(0).integers(0, 256, (37, 53, 3), np.uint8)
    expected = cv2.resize(image.astype(np.float32), shape[::-1], interpolation=cv2.INTER_AREA)
    for given in (image, image.astype(np.float32)):
        np.testing.assert_allclose(area_means(given, *shape), expected, atol=1e-3)


def test_blocks_match_their_naive_twin_and_a_mirror_has_the_same_ones():
    rgb = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8), (0, 0), 1)
    found, mirrored = block_features(rgb), block_features(rgb[:, ::-1].copy())
    shapes = hog(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) / np.float32(255))
    np.testing.assert_allclose(found.descriptors[7].reshape(3, 3, -1)[..., :31], shapes[1:4, 1:4], atol=0.02)
    np.testing.assert_allclose(found.centres[7], [2.5 / 8, 2.5 / 6], atol=1e-6)
    np.testing.assert_allclose(mirrored.descriptors[24:48], found.descriptors[:24], atol=1e-3)
    np.testing.assert_allclose(mirrored.centres[24:48, 0], 1 - found.centres[:24, 0], atol=1e-6)
    assert len(block_features(rgb[:10])) == 0
