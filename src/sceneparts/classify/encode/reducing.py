"""From patches to the points that a mixture models: PCA, then any unit length, then the context."""

import numpy as np

from sceneparts.classify.encode.patches import Patches
from sceneparts.encoding.codebook import Projection, rows_of
from sceneparts.encoding.fixed_point import multiply_pairs, pair_rows, paired_columns
from sceneparts.encoding.lanes import total
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import BATCH, LANES, aligned, copy_rows, load, padded_rows, store, zeros


class Reduction:
    """Projects in 16-bit integers, a few patches at a time, so that all the steps share the cache."""

    def __init__(self, projection: Projection) -> None:
        self._projection = projection
        self._pairs, self._steps = paired_columns(*np.split(padded_rows(projection.axes, 2 * LANES), 2))
        self._shift = padded_rows(projection.mean @ projection.axes, LANES)

    def __reduce__(self) -> tuple[type, tuple[Projection]]:
        """Another processor may pack the axes in another way."""
        return Reduction, (self._projection,)

    def __call__(self, patches: Patches) -> np.ndarray:
        depth, dimensions = self._projection.axes.shape
        points = np.empty((len(patches.descriptors), dimensions + patches.context.shape[1]), np.float32)
        rows, context = rows_of(patches.descriptors, depth), np.ascontiguousarray(patches.context)
        _reduce(rows, self._pairs, self._steps, self._shift, patches.unit, context, points)
        return points


@kernel
def _reduce(
    descriptors: np.ndarray,
    pairs: np.ndarray,
    steps: np.ndarray,
    shift: np.ndarray,
    unit: bool,
    context: np.ndarray,
    points: np.ndarray,
) -> None:
    (groups, half, _), dimensions = pairs.shape, points.shape[1] - context.shape[1]
    rows, projected = (
        aligned(BATCH * 2 * half // LANES).reshape(BATCH, -1),
        aligned(BATCH * groups).reshape(BATCH, -1),
    )
    rounded, row_steps = np.empty((BATCH, half), np.int32), np.empty(BATCH, np.float32)
    scales, whole = np.empty(BATCH, np.float32), min(points.shape[1] // LANES, groups)
    rows[:] = 0
    for start in range(0, len(descriptors), BATCH):
        count = copy_rows(descriptors, start, rows)
        pair_rows(rows, rounded, row_steps)
        for group in range(groups):
            multiply_pairs(rounded, row_steps, pairs, steps, group, projected, (group, groups))
        for i in range(count):
            squares = zeros()
            for group in range(groups):
                values = load(projected, i * groups + group) - load(shift, group)
                store(projected, i * groups + group, values)
                squares = squares + values * values
            scales[i] = np.float32(1) / np.sqrt(max(total(squares), np.float32(1e-24))) if unit else 1
        for i in range(count):
            point = points[start + i]
            for place in range(whole):
                store(point, place, scales[i] * load(projected, i * groups + place))
            for k in range(np.uint64(whole * LANES), np.uint64(dimensions)):
                point[k] = scales[i] * projected[i, k]
            for k in range(context.shape[1]):  # After the whole places, which may reach this far.
                point[np.uint64(dimensions + k)] = context[np.uint64(start + i), k]
