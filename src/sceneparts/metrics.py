"""Measures that both jobs report."""

import numpy as np

_BINS = 10


def calibration_error(probabilities: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between a probability and how often it is right, over ten equal bins."""
    bins = np.minimum((probabilities * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - right)).sum() / max(len(bins), 1))


def average_precision(scores: np.ndarray, relevant: np.ndarray) -> float:
    """The mean, over the relevant items, of the precision among all that score at least as much."""
    wanted = np.sort(-scores[relevant])
    hits, taken = (np.searchsorted(among, wanted, side="right") for among in (wanted, np.sort(-scores)))
    return float(np.mean(hits / taken))
