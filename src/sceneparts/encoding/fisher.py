"""Improved Fisher vectors (Perronnin et al. 2010), with means and variances only: 2KD values.

For Gaussian k of a diagonal mixture, with prior π, posterior q and z = (x − μ) / σ:

    uₖ = Σ q z / √π          vₖ = Σ q (z² − 1) / √(2π)

The vector is all the u, then all the v, after a signed square root and at unit length. Posteriors
far under a descriptor's largest are dropped, which leaves only a few to accumulate.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sceneparts.encoding.codebook import learn_words, rows_of
from sceneparts.encoding.pooling import Encoder
from sceneparts.encoding.posteriors import LogTerms, log_terms, weighted_powers
from sceneparts.runtime.execution import Run, spans
from sceneparts.runtime.kernels import kernel

# Of the sample's mean variance. Blank patches are all alike, and would collapse a Gaussian.
_VARIANCE_FLOOR = 0.01
_CUTOFF = 1e-4
_SAMPLES_PER_TASK = 10_000


@dataclass(frozen=True, eq=False)
class Fisher(Encoder):
    """`means` and `variances` (K, D) and `priors` (K,), float32.

    A posterior under `cutoff` times a descriptor's largest is dropped.
    """

    means: np.ndarray
    variances: np.ndarray
    priors: np.ndarray
    cutoff: float = _CUTOFF

    def accumulate(self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int) -> np.ndarray:
        _, moments = self.statistics(descriptors, cells, cell_count, self._gains)
        return moments.reshape(cell_count, 2 * self.means.size)

    def normalise(self, pooled: np.ndarray) -> np.ndarray:
        return _unit_roots(np.ascontiguousarray(pooled, np.float32))

    def statistics(
        self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int, gains: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Σ q as (K,), and for each cell Σ q z and Σ q (z² − 1) as (cell_count, 2, K, D).

        The latter are multiplied by (2, K) `gains`.
        """
        rows = rows_of(descriptors, self.means.shape[1])
        masses, sums = weighted_powers(rows, cells, cell_count, self._log_terms, self.cutoff)
        return masses.sum(axis=0), _standardised(masses, sums, self.means, self._inverse_deviations, gains)

    @cached_property
    def _log_terms(self) -> LogTerms:
        return log_terms(self.means, self.variances, self.priors)

    @cached_property
    def _inverse_deviations(self) -> np.ndarray:
        return 1 / np.sqrt(self.variances)

    @cached_property
    def _gains(self) -> np.ndarray:
        return 1 / np.sqrt(np.stack([self.priors, 2 * self.priors]))


def learn_fisher(
    sample: np.ndarray, gaussians: int, seed: int, run: Run, rounds: int = 20, cutoff: float = _CUTOFF
) -> Fisher:
    """Fit a mixture to (n, D) descriptors by EM, whose statistics are the Fisher vector's own."""
    spread = sample.var(axis=0) + np.float32(1e-8)
    means = learn_words(sample[: 100 * gaussians], gaussians, seed, rounds=5)
    mixture = Fisher(
        means,
        np.tile(spread / 2 + _VARIANCE_FLOOR * spread.mean(), (len(means), 1)),
        np.full(len(means), 1 / len(means), np.float32),
        cutoff,
    )
    pieces = [sample[span] for span in spans(len(sample), _SAMPLES_PER_TASK)]
    for _ in run.track(range(rounds), "Fitting Gaussians"):
        statistics = run.map(partial(_whole_statistics, mixture), pieces)
        masses, moments = (np.sum(terms, axis=0) for terms in zip(*statistics, strict=True))
        masses += 1  # One imagined sample keeps an empty Gaussian where it is.
        shift, stretch = moments[0] / masses[:, None]
        mixture = Fisher(
            mixture.means + shift * np.sqrt(mixture.variances),
            np.maximum(mixture.variances * (1 + stretch - shift**2), _VARIANCE_FLOOR * spread.mean()),
            masses / masses.sum(),
            cutoff,
        )
    return mixture


def _whole_statistics(mixture: Fisher, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gains = np.ones((2, len(mixture.priors)), np.float32)
    return mixture.statistics(descriptors, np.zeros(len(descriptors), np.int32), 1, gains)


@kernel
def _standardised(
    masses: np.ndarray, sums: np.ndarray, means: np.ndarray, inverses: np.ndarray, gains: np.ndarray
) -> np.ndarray:
    count, depth = means.shape
    moments = np.empty((len(masses), 2, count, depth), np.float32)
    for cell in range(len(masses)):
        for k in range(count):
            mass, first_gain, second_gain = masses[cell, k], gains[0, k], gains[1, k]
            for d in range(depth):
                offset = sums[cell, k, 0, d] - mass * means[k, d]
                square = sums[cell, k, 1, d] - means[k, d] * (sums[cell, k, 0, d] + offset)
                moments[cell, 0, k, d] = first_gain * offset * inverses[k, d]
                moments[cell, 1, k, d] = second_gain * (square * inverses[k, d] ** 2 - mass)
    return moments


@kernel
def _unit_roots(pooled: np.ndarray) -> np.ndarray:
    """Each row's signed square roots at unit length, which is that of the roots of its shares."""
    roots = np.empty_like(pooled)
    for row in range(len(pooled)):
        total = np.float32(1e-24)
        for k in range(pooled.shape[1]):
            total += abs(pooled[row, k])
        for k in range(pooled.shape[1]):
            roots[row, k] = np.copysign(np.sqrt(abs(pooled[row, k]) / total), pooled[row, k])
    return roots
