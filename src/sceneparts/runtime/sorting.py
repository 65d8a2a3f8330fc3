"""Sorting small whole numbers within kernels, where Numba's own sort would take most of the time."""

import numpy as np

from sceneparts.runtime.kernels import kernel


@kernel
def counting_order(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The stable order of keys below `count`, and (count + 1,) places at which each key starts in it."""
    order, starts = np.empty(len(keys), np.int64), np.zeros(count + 2, np.int64)
    for key in keys:
        starts[np.uint64(key + 2)] += 1
    for key in range(count + 1):
        starts[key + 1] += starts[key]
    for i, key in enumerate(keys):
        place = np.uint64(key + 1)
        order[np.uint64(starts[place])] = i
        starts[place] += 1
    return order, starts[:-1]
