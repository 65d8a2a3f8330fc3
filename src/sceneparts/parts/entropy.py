"""Entropy-rank curves (section 2.3, equation 1).

Sort a detector's occurrences on validation photos by score. H(Y | r) = −Σ p(y | r) log₂ p(y | r),
where p(y | r) is class y's share of the top r. Where classes differ in size, an occurrence counts
inversely to its class's photos, so that a large class does not look distinctive.
"""

import numpy as np

from sceneparts.parts.ranking import best_first
from sceneparts.runtime.kernels import kernel


def entropy_curves(
    scores: np.ndarray, labels: np.ndarray, own: int, rank: int
) -> tuple[np.ndarray, np.ndarray]:
    """Curves (detectors, rank) in bits, and class `own`'s share at the last rank (detectors,).

    `scores` is (photos, regions, detectors) and `labels` (photos,) numbers each photo's class.
    """
    photos, regions, detectors = scores.shape
    order = best_first(scores.reshape(photos * regions, detectors).T)[:, :rank]
    weights = 1 / np.maximum(np.bincount(labels), 1)
    return _curves(np.ascontiguousarray(labels[order // regions], np.int32), weights, own)


@kernel
def _curves(ranked: np.ndarray, weights: np.ndarray, own: int) -> tuple[np.ndarray, np.ndarray]:
    """H = log₂ Σm − Σ m log₂ m / Σm, with m the classes' masses; one of them changes at each rank."""
    curves, own_shares = np.empty(ranked.shape, np.float32), np.empty(len(ranked), np.float32)
    for detector in range(len(ranked)):
        masses, total, weighted_logs = np.zeros(len(weights)), 0.0, 0.0
        for rank, label in enumerate(ranked[detector]):
            before, after = masses[label], masses[label] + weights[label]
            weighted_logs += after * np.log2(after) - before * np.log2(max(before, 1e-30))
            masses[label] = after
            total += weights[label]
            entropy = np.log2(total) - weighted_logs / total
            curves[detector, rank] = entropy if entropy > 1e-9 else 0
        own_shares[detector] = masses[own] / total
    return curves, own_shares
