"""Seeding (section 2.1): a block on each mid-sized, textured superpixel, at every scale.

The paper centres a block on the exact pixel. Here it moves to the nearest whole cell, so that a
seed is one of the windows that the scan sees.
"""

from collections.abc import Sequence
from functools import partial

import cv2
import numpy as np

from sceneparts.features.pyramid import Pyramid, grid_picture
from sceneparts.images import Photo, resize
from sceneparts.parts.settings import PartsSettings, SeedingSettings
from sceneparts.parts.superpixels import felzenszwalb
from sceneparts.parts.tiles import Tiles
from sceneparts.runtime.execution import Run, spans

_IMAGES_BETWEEN_COUNTS = 16


def propose_seeds(
    photos: Sequence[Photo],
    pyramids: Sequence[Pyramid],
    tiles: Tiles,
    settings: PartsSettings,
    rng: np.random.Generator,
    run: Run,
) -> np.ndarray:
    """(n,) windows of `tiles`. Under a limit, random photos and scales are segmented until it is met."""
    limit = settings.seeding.per_class or None
    images = [
        (photo, level)
        for photo, pyramid in enumerate(pyramids)
        for level, grid in enumerate(pyramid)
        if min(grid.cells.shape[:2]) >= tiles.block
    ]
    images = [images[i] for i in rng.permutation(len(images))]
    seeds: set[int] = set()
    for span in run.track(spans(len(images), _IMAGES_BETWEEN_COUNTS), "Seeding"):
        found = run.map(partial(_centres_at, settings), [(photos[p], level) for p, level in images[span]])
        for (photo, level), centres in zip(images[span], found, strict=True):
            rows, columns = pyramids[photo][level].block_around(centres, tiles.block)
            seeds.update(map(partial(tiles.window_at, photo, level), rows.tolist(), columns.tolist()))
        if limit and len(seeds) >= limit:
            break
    count = min(len(seeds), limit or len(seeds))
    # The paper's baseline has as many seeds, placed anywhere.
    pool = tiles.windows if settings.seeding.method == "random" else sorted(seeds)
    return np.sort(rng.permutation(np.array(pool, np.int32))[:count])


def segment(rgb: np.ndarray, settings: SeedingSettings) -> tuple[np.ndarray, np.ndarray]:
    """The (height, width) superpixel labels, and the (n, 2) x, y centres of those that give seeds."""
    labels = felzenszwalb(rgb, settings.sigma, settings.k, settings.min_size)
    areas = np.bincount(labels.ravel())
    sized = (areas >= settings.min_area) & (areas <= settings.max_area)
    ys, xs = np.nonzero(sized[labels])
    _, members = np.unique(labels[ys, xs], return_inverse=True)
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1)[ys, xs] / (2 * 255) for order in ((1, 0), (0, 1)))
    x, y, gradient = (np.bincount(members, values) / areas[sized] for values in (xs, ys, np.hypot(dx, dy)))
    centres = (np.stack([x, y], axis=1) + 0.5) / labels.shape[::-1]
    return labels, centres[gradient >= settings.min_gradient]


def _centres_at(settings: PartsSettings, image: tuple[Photo, int]) -> np.ndarray:
    photo, level = image
    rgb = resize(grid_picture(photo, settings.grid).rgb, settings.grid.factors[level])
    return segment(rgb, settings.seeding)[1]
