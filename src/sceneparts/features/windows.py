"""Square windows of grids of cells as local features, written straight into one array."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from sceneparts.features.types import LocalFeatures


def window_features(
    grids: Sequence[tuple[np.ndarray, int]],
    side: int,
    depth: int,
    fill: Callable[[np.ndarray, np.ndarray], None],
) -> LocalFeatures:
    """`grids` are (rows, columns, any) cells with their way, as in `LocalFeatures.of_windows`.

    `fill` takes one grid's cells, and the (windows, depth) descriptors to set.
    """
    if not grids:
        return LocalFeatures.none(depth)
    places = [_places(cells.shape[0], cells.shape[1], side, way) for cells, way in grids]
    ends = np.cumsum([len(own) for own in places])
    descriptors = np.empty((ends[-1], depth), np.float32)
    for (cells, _), own in zip(grids, np.split(descriptors, ends[:-1]), strict=True):
        fill(cells, own)
    return replace(LocalFeatures.join(places), descriptors=descriptors)


@lru_cache(maxsize=64)
def _places(rows: int, columns: int, side: int, way: int) -> LocalFeatures:
    nothing = np.empty(((rows - side + 1) * (columns - side + 1), 0), np.float32)
    return LocalFeatures.of_windows(nothing, rows, columns, side, way)
