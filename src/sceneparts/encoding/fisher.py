"""Improved Fisher vectors (Perronnin et al. 2010), with means and variances only: 2KD values.

For Gaussian k of a diagonal mixture, with prior π, posterior q and z = (x − μ) / σ:

    uₖ = Σ q z / √π          vₖ = Σ q (z² − 1) / √(2π)

The vector is all the u, then all the v, after a signed square root and at unit length. Posteriors
under 1/10,000 of a descriptor's largest are dropped, which leaves only a few to accumulate.
"""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sceneparts.encoding.codebook import learn_words, rows_of
from sceneparts.encoding.pooling import Encoder, signed_sqrt, unit_length
from sceneparts.runtime.execution import Run, spans
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import BATCH, LANES, copy_rows, multiply_packed, pack_columns

_NEGLIGIBLE = np.float32(np.log(1e-4))
_VARIANCE_FLOOR = (
    0.01  # Of the sample's mean variance. Blank patches are all alike, and would collapse a Gaussian.
)
_SAMPLES_PER_TASK = 10_000


@dataclass(frozen=True, eq=False)
class Fisher(Encoder):
    """`means` and `variances` (K, D) and `priors` (K,), float32."""

    means: np.ndarray
    variances: np.ndarray
    priors: np.ndarray

    def accumulate(self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int) -> np.ndarray:
        _, moments = self.statistics(descriptors, cells, cell_count)
        moments /= np.sqrt(np.stack([self.priors, 2 * self.priors]))[..., None]
        return moments.reshape(cell_count, 2 * self.means.size)

    def normalise(self, pooled: np.ndarray) -> np.ndarray:
        return unit_length(signed_sqrt(pooled))

    def statistics(
        self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Σ q as (K,), and for each cell Σ q z and Σ q (z² − 1) as (cell_count, 2, K, D)."""
        masses = np.zeros(len(self.priors), np.float32)
        moments = np.zeros((cell_count, 2, *self.means.shape), np.float32)
        descriptors = rows_of(descriptors, self.means.shape[1])
        inverse_deviations = 1 / np.sqrt(self.variances)
        _add_statistics(
            descriptors,
            cells.astype(np.int32),
            self._log_terms,
            self.means,
            inverse_deviations,
            masses,
            moments,
        )
        return masses, moments

    @cached_property
    def _log_terms(self) -> np.ndarray:
        """(groups, 2D + 1, LANES): log π N(x) is the product of [x, x², 1] with a Gaussian's column."""
        constants = np.log(self.priors) - (self.means**2 / self.variances + np.log(self.variances)).sum(1) / 2
        return pack_columns(np.vstack([(self.means / self.variances).T, -0.5 / self.variances.T, constants]))


def learn_fisher(sample: np.ndarray, gaussians: int, seed: int, run: Run, rounds: int = 20) -> Fisher:
    """Fit a mixture to (n, D) descriptors by EM, whose statistics are the Fisher vector's own."""
    spread = sample.var(axis=0) + np.float32(1e-8)
    means = learn_words(sample[: 100 * gaussians], gaussians, seed, rounds=5)
    mixture = Fisher(
        means,
        np.tile(spread / 2 + _VARIANCE_FLOOR * spread.mean(), (len(means), 1)),
        np.full(len(means), 1 / len(means), np.float32),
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
        )
    return mixture


def _whole_statistics(mixture: Fisher, descriptors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return mixture.statistics(descriptors, np.zeros(len(descriptors), np.int32), 1)


@kernel
def _add_statistics(
    descriptors: np.ndarray,
    cells: np.ndarray,
    log_terms: np.ndarray,
    means: np.ndarray,
    inverse_deviations: np.ndarray,
    masses: np.ndarray,
    moments: np.ndarray,
) -> None:
    depth, groups = descriptors.shape[1], len(log_terms)
    powers = np.ones((BATCH, 2 * depth + 1), np.float32)
    logs = np.empty((len(powers), groups * LANES), np.float32)
    likely, posteriors = np.empty(groups * LANES + 1, np.uint32), np.empty(groups * LANES, np.float32)
    for start in range(0, len(descriptors), len(powers)):
        count = copy_rows(descriptors, start, powers)
        for i in range(count):
            for d in range(depth):
                powers[i, depth + d] = descriptors[start + i, d] ** 2
        multiply_packed(powers, log_terms, logs)
        for i in range(count):
            x, cell = descriptors[start + i], cells[start + i]
            for j in range(_posteriors(logs[i, : len(means)], likely, posteriors)):
                k, q = likely[j], posteriors[j]
                masses[k] += q
                for d in range(depth):
                    z = (x[d] - means[k, d]) * inverse_deviations[k, d]
                    moments[cell, 0, k, d] += q * z
                    moments[cell, 1, k, d] += q * (z * z - np.float32(1))


@kernel
def _posteriors(logs: np.ndarray, likely: np.ndarray, posteriors: np.ndarray) -> int:
    """Fill in the Gaussians that matter and their posteriors, and return how many there are."""
    top = logs[0]
    for k in range(len(logs)):
        top = logs[k] if logs[k] > top else top
    count = np.uint32(0)
    for k in range(len(logs)):
        likely[count] = k
        count += np.uint32(logs[k] >= top + _NEGLIGIBLE)
    total = np.float32(0)
    for j in range(count):
        posteriors[j] = np.exp(logs[likely[j]] - top)
        total += posteriors[j]
    for j in range(count):
        posteriors[j] /= total
    return int(count)
