"""Properties of boxes, pooling regions and distances."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sceneparts import Position
from sceneparts.geometry import LAYOUTS, Layout, iou, to_pixels
from sceneparts.images import as_photo, decode

quick = settings(deadline=None, derandomize=True, max_examples=60)
spans = st.lists(st.integers(0, 12), min_size=2, max_size=2, unique=True).map(sorted)
sizes = st.tuples(st.integers(1, 50_000), st.integers(1, 50_000))
places = st.builds(Position, latitude=st.floats(-90, 90), longitude=st.floats(-180, 180))


@quick
@given(st.tuples(spans, spans), st.tuples(spans, spans))
def test_iou_counts_shared_pixels(xs, ys):
    masks, boxes = np.zeros((2, 12, 12), bool), []
    for mask, (x0, x1), (y0, y1) in zip(masks, xs, ys, strict=True):
        mask[y0:y1, x0:x1] = True
        boxes.append(np.array([x0, y0, x1, y1]))
    assert iou(*boxes) == pytest.approx(masks.all(axis=0).sum() / masks.any(axis=0).sum())


@quick
@given(sizes, st.lists(st.integers(-99, 60_000), min_size=4, max_size=4))
def test_pixels_come_back_from_fractions_and_stay_inside_the_photo(size, box):
    corners = np.tile(size, 2)
    np.testing.assert_array_equal(to_pixels(np.float32(box / corners), size), np.clip(box, 0, corners))


@quick
@given(st.sampled_from(LAYOUTS), st.integers(1, 12), st.floats(-1, 2), st.floats(-1, 2))
def test_any_point_lies_in_one_region_of_each_grid(name, fineness, x, y):
    layout = Layout.of(name, fineness)
    assert min(layout.shape) >= fineness
    inside = layout.membership[:, layout.cells(np.array([x, y]))]
    by_grid = np.split(inside, np.cumsum([rows * columns for rows, columns in layout.grids])[:-1])
    assert [regions.sum() for regions in by_grid] == [1] * len(layout.grids)


@quick
@given(st.integers(1, 400), st.integers(1, 400), st.integers(1, 50_000), st.booleans())
def test_decoding_keeps_the_shape_and_remembers_the_original(width, height, pixels, enlarge):
    picture = decode(as_photo(np.zeros((height, width), np.uint8)), pixels, enlarge=enlarge)
    factor = min((pixels / (width * height)) ** 0.5, np.inf if enlarge else 1)
    assert picture.original_size == (width, height)
    np.testing.assert_allclose(picture.rgb.shape[:2], [height * factor, width * factor], atol=1)


@quick
@given(places, places, places)
def test_distances_on_the_globe_are_a_metric(a, b, c):
    def metres(start, end):
        return start.metres_to(np.array([end.xy]))[0]

    assert metres(a, a) == 0
    assert metres(a, b) == pytest.approx(metres(b, a), abs=1)
    assert metres(a, c) <= metres(a, b) + metres(b, c) + 1


@pytest.mark.parametrize("name", LAYOUTS)
def test_shares_even_out_a_coarse_grid_and_keep_each_region_whole(name):
    layout = Layout.of(name, 12)
    points = (np.mgrid[:18, :14].reshape(2, -1).T + 0.5) / (18, 14)
    shares = layout.shares(points)
    np.testing.assert_allclose(
        layout.membership @ shares, layout.membership[:, layout.cells(points)], atol=1e-6
    )
    assert np.ptp(shares.sum(axis=1)[layout.membership[-1]]) < 0.1
