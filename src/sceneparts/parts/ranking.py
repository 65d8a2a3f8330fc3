"""Ordering scores."""

import numpy as np


def best_first(scores: np.ndarray) -> np.ndarray:
    """The places of each row's (n, m) scores from the highest down; equal ones stay in order.

    Packed as integers above their places, they take NumPy's vector sort, which a stable argsort cannot.
    """
    bits = np.ascontiguousarray(0 - scores, np.float32).view(np.int32)
    keys = (bits ^ (bits >> 31 & 0x7FFFFFFF)).astype(np.int64) << 32 | np.arange(scores.shape[1])
    keys.sort(axis=1)
    return keys & 0xFFFFFFFF
