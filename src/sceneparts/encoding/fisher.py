"""Improved Fisher vectors (Perronnin et al. 2010), with means and variances only: 2KD values.

For Gaussian k of a diagonal mixture, with prior π, posterior q and z = (x − μ) / σ:

    uₖ = Σ q z / √π          vₖ = Σ q (z² − 1) / √(2π)

The vector is all the u, then all the v, after a signed square root and at unit length. Posteriors
far under a descriptor's largest are dropped, which leaves only a few to accumulate.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
from llvmlite import ir

from sceneparts.encoding.codebook import learn_words, rows_of
from sceneparts.encoding.pooling import Encoder, signed_sqrt, unit_length
from sceneparts.runtime.execution import Run, spans
from sceneparts.runtime.kernels import intrinsic, kernel
from sceneparts.runtime.simd import BATCH, LANES, copy_rows, multiply_packed, pack_columns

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
        _, moments = self.statistics(descriptors, cells, cell_count)
        moments /= np.sqrt(np.stack([self.priors, 2 * self.priors]))[..., None]
        return moments.reshape(cell_count, 2 * self.means.size)

    def normalise(self, pooled: np.ndarray) -> np.ndarray:
        return unit_length(signed_sqrt(pooled))

    def statistics(
        self, descriptors: np.ndarray, cells: np.ndarray, cell_count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Σ q as (K,), and for each cell Σ q z and Σ q (z² − 1) as (cell_count, 2, K, D)."""
        masses = np.zeros((cell_count, len(self.priors)), np.float32)
        sums = np.zeros((*masses.shape, 2 * self.means.shape[1]), np.float32)
        rows, least = rows_of(descriptors, self.means.shape[1]), np.float32(np.log(self.cutoff))
        _add_powers(rows, cells.astype(np.int32), self._log_terms, least, masses, sums)
        return masses.sum(axis=0), _standardised(masses, sums, self.means, 1 / np.sqrt(self.variances))

    @cached_property
    def _log_terms(self) -> np.ndarray:
        """(groups, 2D + 1, LANES): log π N(x) is the product of [x, x², 1] with a Gaussian's column."""
        constants = np.log(self.priors) - (self.means**2 / self.variances + np.log(self.variances)).sum(1) / 2
        return pack_columns(np.vstack([(self.means / self.variances).T, -0.5 / self.variances.T, constants]))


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
    return mixture.statistics(descriptors, np.zeros(len(descriptors), np.int32), 1)


@kernel
def _add_powers(
    descriptors: np.ndarray,
    cells: np.ndarray,
    log_terms: np.ndarray,
    least: np.float32,
    masses: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add Σ q to `masses` (cells, K), and Σ q [x, x²] to `sums` (cells, K, 2D)."""
    depth, width = descriptors.shape[1], len(log_terms) * LANES
    powers, logs = np.ones((BATCH, 2 * depth + 1), np.float32), np.empty((BATCH, width), np.float32)
    flags, likely, posteriors = (
        np.zeros(width, np.uint8),
        np.empty(width, np.uint32),
        np.empty(width, np.float32),
    )
    for start in range(0, len(descriptors), BATCH):
        count = copy_rows(descriptors, start, powers)
        for i in range(count):
            x, squares = descriptors[start + i], powers[i, depth:]
            for d in range(depth):
                squares[d] = x[d] * x[d]
        multiply_packed(powers, log_terms, logs)
        for i in range(count):
            cell = np.uint32(cells[start + i])
            for j in range(_posteriors(logs[i, : masses.shape[1]], least, flags, likely, posteriors)):
                k, q = likely[j], posteriors[j]
                masses[cell, k] += q
                for d in range(2 * depth):
                    sums[cell, k, d] += q * powers[i, d]


@kernel
def _standardised(
    masses: np.ndarray, sums: np.ndarray, means: np.ndarray, inverses: np.ndarray
) -> np.ndarray:
    count, depth = means.shape
    moments = np.empty((len(masses), 2, count, depth), np.float32)
    for cell in range(len(masses)):
        for k in range(count):
            mass, firsts, seconds = masses[cell, k], sums[cell, k], sums[cell, k, depth:]
            for d in range(depth):
                offset = firsts[d] - mass * means[k, d]
                square = seconds[d] - means[k, d] * (firsts[d] + offset)
                moments[cell, 0, k, d] = offset * inverses[k, d]
                moments[cell, 1, k, d] = square * inverses[k, d] ** 2 - mass
    return moments


@intrinsic
def _trailing_zeros(_: Any, value: Any) -> Any:
    return value(value), lambda _, builder, __, arguments: builder.cttz(arguments[0], ir.IntType(1)(0))


@kernel
def _posteriors(
    logs: np.ndarray, least: np.float32, flags: np.ndarray, likely: np.ndarray, posteriors: np.ndarray
) -> int:
    """Fill in the Gaussians that matter and their posteriors, and return how many there are."""
    top = logs[0]
    for k in range(len(logs)):
        top = logs[k] if logs[k] > top else top
    for k in range(len(logs)):
        flags[k] = logs[k] >= top + least
    count = np.uint32(0)
    for word, eight in enumerate(flags.view(np.uint64)):
        while eight:
            likely[count] = 8 * word + (_trailing_zeros(eight) >> np.uint64(3))
            count += np.uint32(1)
            eight &= eight - np.uint64(1)
    total = np.float32(0)
    for j in range(count):
        posteriors[j] = np.exp(logs[likely[j]] - top)
        total += posteriors[j]
    for j in range(count):
        posteriors[j] /= total
    return int(count)
