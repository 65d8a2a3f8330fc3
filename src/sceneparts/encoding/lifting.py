"""An explicit map for a nonlinear kernel between unit vectors: random directions, each with a threshold.

    Ψ(x) = max(R (x − μ) / |x − μ| − 1, 0)

Only near neighbours pass many of the same thresholds, so a linear classifier on Ψ can follow a class
that has several looks (the shifted arc-cosine kernel of Cho and Saul 2011).
"""

import numpy as np

from sceneparts.encoding.pooling import unit_length

WIDTH = 4096


def learn_lifting(sample: np.ndarray, seed: int) -> dict[str, np.ndarray]:
    """The `mean` of (n, depth) vectors, and `signs` (WIDTH, depth) int8 for the directions."""
    signs = np.random.default_rng(seed).choice(np.array([-1, 1], np.int8), (WIDTH, sample.shape[1]))
    return {"mean": sample.mean(axis=0), "signs": signs}


def lift(vector: np.ndarray, mean: np.ndarray, signs: np.ndarray) -> np.ndarray:
    return np.maximum(signs @ unit_length(vector - mean) - 1, 0)
