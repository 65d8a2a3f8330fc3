from itertools import combinations

import numpy as np
import pytest
from drawn_places import HEIGHT, WIDTH, view

from sceneparts import salient_parts
from sceneparts.regions.saliency import distinctiveness
from sceneparts.regions.slic import superpixels
from sceneparts.regions.tree import merge_tree


def naive_merges(rgb, labels):
    regions = [frozenset([label]) for label in range(labels.max() + 1)]
    made = list(regions)
    while len(regions) > 1:
        masks = {region: np.isin(labels, list(region)) for region in regions}

        def distance(pair, masks=masks):
            a, b = (masks[region] for region in pair)
            touch = any((p[1:] & q[:-1]).any() or (p[:, 1:] & q[:, :-1]).any() for p, q in ((a, b), (b, a)))
            return np.linalg.norm(rgb[a].mean(axis=0) - rgb[b].mean(axis=0)) if touch else np.inf

        a, b = min(combinations(regions, 2), key=distance)
        regions = [region for region in regions if region not in (a, b)] + [a | b]
        made.append(a | b)
    return made


@pytest.mark.parametrize("place", [0, 1])
def test_merge_tree_equals_its_naive_twin(place):
    rgb = view(place)[::4, ::4]
    labels = superpixels(rgb, 80)
    members = merge_tree(rgb, labels)
    assert len(members) == 2 * (labels.max() + 1) - 1 > 20
    assert [frozenset(np.flatnonzero(row)) for row in members] == naive_merges(rgb, labels)


def test_distinctiveness_is_the_l1_norm_along_the_principal_axes():
    from sklearn.decomposition import PCA

    descriptors = np.random.default_rng(0).normal(size=(300, 32)) * np.linspace(1, 9, 32)
    expected = np.abs(PCA(10, svd_solver="full").fit_transform(descriptors)).sum(axis=1)
    np.testing.assert_allclose(distinctiveness(descriptors, 10), expected, rtol=1e-6)


def test_the_papers_parts_cover_30_to_80_percent_in_order_of_saliency():
    parts = salient_parts(view(0), "paper")
    assert 1 < len(parts) <= 39
    assert all(0.3 <= part.mask.mean() <= 0.8 for part in parts)
    assert [part.saliency for part in parts] == sorted((part.saliency for part in parts), reverse=True)


def test_default_parts_are_diverse_and_boxed_in_the_originals_pixels():
    parts = salient_parts(view(0))
    assert len(parts) > 3
    assert all((a.mask & b.mask).sum() <= 0.501 * (a.mask | b.mask).sum() for a, b in combinations(parts, 2))
    for part in parts:
        rows, columns = np.nonzero(part.mask)
        bounds = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
        np.testing.assert_allclose(
            part.box, bounds / np.tile(part.mask.shape[::-1], 2) * [WIDTH, HEIGHT, WIDTH, HEIGHT], atol=0.1
        )


def test_the_most_salient_part_is_where_the_texture_is():
    rgb = view(0)
    rgb[:, : WIDTH // 2] = (0, 0, 255)
    mask = salient_parts(rgb, settings={"regions.max_area": 0.55})[0].mask
    assert mask[:, : mask.shape[1] // 2].mean() < 0.1 < mask[:, mask.shape[1] // 2 :].mean()


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("shape", [(1, 1), (60, 80), (1, 500)])
def test_a_blank_photo_has_no_parts(preset, shape):
    assert salient_parts(np.full(shape, 90, np.uint8), preset) == []


@pytest.mark.parametrize(("name", "count"), [("coffee", 150), ("astronaut", 600)])
def test_superpixels_are_connected_and_fit_a_photo_as_scikit_images_do(name, count):
    from skimage import data, measure, segmentation

    rgb = np.ascontiguousarray(getattr(data, name)()[::3, ::3])

    def colour_error(labels):
        return sum(rgb[labels == n].var(axis=0).sum() * (labels == n).sum() for n in np.unique(labels))

    labels = superpixels(rgb, count)
    assert measure.label(labels + 1, connectivity=1).max() == labels.max() + 1 == len(np.unique(labels))
    assert 0.6 * count < labels.max() < 1.1 * count
    assert colour_error(labels) < 1.1 * colour_error(segmentation.slic(rgb, count, max_num_iter=5))


@pytest.mark.parametrize("shape", [(1, 1), (1, 300), (300, 2), (40, 50)])
@pytest.mark.parametrize("count", [1, 150, 4000])
def test_a_blank_photo_of_any_shape_is_cut_into_superpixels(shape, count):
    labels = superpixels(np.full((*shape, 3), 200, np.uint8), count)
    assert labels.shape == shape
    assert labels.min() == 0
    assert len(np.unique(labels)) == labels.max() + 1 <= 1.5 * count
