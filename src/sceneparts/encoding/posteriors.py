"""Sums over descriptors, weighted by their posteriors under a diagonal mixture of Gaussians.

log π N(x) is a constant plus the product of [x, x²] with a Gaussian's terms. Only a few Gaussians matter
to each descriptor. A product in 16-bit integers, whose error has a bound, rules out the others, and the
rest are computed in float32. They are kept in one flat list, so no branch depends on how many there are.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir

from sceneparts.runtime.fixed_point import NORM, multiply_pairs, pair_rows, paired_columns
from sceneparts.runtime.kernels import intrinsic, kernel
from sceneparts.runtime.lanes import bits_at_least, largest, total
from sceneparts.runtime.simd import BATCH, LANES, aligned, copy_rows, greater, load, padded_rows, store, zeros

_NEVER = np.float32(-1e30)


class LogTerms(NamedTuple):
    """`exact` (K, 2, D) multiplies [x, x²]. `pairs` (groups, D, LANES) times `steps` is the same, rounded.

    `exact` is padded along D, and `constants` (K,) along K, to a multiple of `LANES`.
    """

    exact: np.ndarray
    pairs: np.ndarray
    steps: np.ndarray
    constants: np.ndarray


def log_terms(means: np.ndarray, variances: np.ndarray, priors: np.ndarray) -> LogTerms:
    linear, quadratic = (means / variances).T, -0.5 / variances.T
    pairs, steps = paired_columns(linear, quadratic)
    constants = np.full(steps.size, _NEVER)
    constants[: len(priors)] = np.log(priors) - (means**2 / variances + np.log(variances)).sum(axis=1) / 2
    exact = _aligned_zeros(len(means), 2, _padded(means.shape[1]))
    exact[:] = padded_rows(np.stack([linear, quadratic], axis=1), LANES).T
    return LogTerms(exact, pairs, steps, constants)


def weighted_powers(
    descriptors: np.ndarray, cells: np.ndarray, cell_count: int, terms: LogTerms, cutoff: float
) -> tuple[np.ndarray, np.ndarray]:
    """Σ q as (cells, K), and Σ q [x, x²] as (cells, K, 2, at least D), for contiguous float32 descriptors."""
    masses = np.zeros((cell_count, len(terms.exact)), np.float32)
    sums = _aligned_zeros(cell_count, *terms.exact.shape)
    _add_powers(descriptors, cells.astype(np.uint32), *terms, np.float32(np.log(cutoff)), masses, sums)
    return masses, sums


def _padded(count: int) -> int:
    return -(-count // LANES) * LANES


def _aligned_zeros(*shape: int) -> np.ndarray:
    array = aligned(math.prod(shape) // LANES).reshape(shape)
    array.fill(0)
    return array


@kernel
def _add_powers(
    descriptors: np.ndarray,
    cells: np.ndarray,
    exact: np.ndarray,
    pairs: np.ndarray,
    steps: np.ndarray,
    constants: np.ndarray,
    least: np.float32,
    masses: np.ndarray,
    sums: np.ndarray,
) -> None:
    places, groups, most = 2 * exact.shape[2] // LANES, len(pairs), BATCH * len(constants) + 1
    powers, rough = aligned(BATCH * places).reshape(BATCH, -1), aligned(BATCH * groups)
    rounded, row_steps = np.zeros((BATCH, exact.shape[2]), np.int32), np.empty(BATCH, np.float32)
    rows, gaussians, flags = np.empty(most, np.uint32), np.empty(most, np.uint32), np.empty(most, np.uint32)
    posteriors = np.empty(most, np.float32)
    powers[:] = 0
    # Rounding moves each vector by at most half a step in each of its 2D values.
    error = np.float32(1.01 * NORM * np.sqrt(2 * pairs.shape[1]))
    for start in range(0, len(descriptors), BATCH):
        count = copy_rows(descriptors, start, powers)
        for i in range(count):
            for at in range(i * places, i * places + places // 2):
                store(powers, at + places // 2, load(powers, at) * load(powers, at))
        pair_rows(powers, rounded, row_steps)
        for group in range(groups):
            multiply_pairs(rounded, row_steps, pairs, steps, group, rough, (group, groups))
        listed = _flag_likely(
            rough, row_steps[:count], steps, constants, error, least, rows, gaussians, flags
        )
        listed = _one_for_each_flag(listed, rows, gaussians, flags)
        for j in range(_posteriors(powers, exact, constants, least, rows, gaussians, posteriors[:listed])):
            row, k, q = rows[j], gaussians[j], posteriors[j]
            cell = cells[np.uint64(start + row)]
            masses[cell, k] += q
            for place in range(places):
                at = (cell * len(exact) + k) * places + place
                store(sums, at, load(sums, at) + q * load(powers, row * places + place))


@kernel
def _flag_likely(
    rough: np.ndarray,
    row_steps: np.ndarray,
    steps: np.ndarray,
    constants: np.ndarray,
    error: np.float32,
    least: np.float32,
    rows: np.ndarray,
    firsts: np.ndarray,
    flags: np.ndarray,
) -> int:
    """List the groups of Gaussians in which some may matter to a row, with a bit for each of those."""
    groups, floors, listed = len(steps), np.empty(len(row_steps), np.float32), np.uint64(0)
    for i in range(len(row_steps)):
        lowest_best = zeros() + _NEVER
        for group in range(groups):
            at, doubt = i * groups + group, error * row_steps[i] * load(steps, group)
            logs = load(rough, at) + load(constants, group)
            lowest_best = greater(lowest_best, logs - doubt)
            store(rough, at, logs + doubt)
        floors[i] = largest(lowest_best) + least
    for i in range(len(row_steps)):
        for group in range(groups):
            bits = bits_at_least(load(rough, i * groups + group), floors[i])
            rows[listed], firsts[listed], flags[listed] = i, group * LANES, bits
            listed += np.uint64(bits != 0)
    return int(np.int64(listed))


@kernel
def _one_for_each_flag(listed: int, rows: np.ndarray, gaussians: np.ndarray, flags: np.ndarray) -> int:
    """Each entry becomes the Gaussian of its lowest bit. Its other bits go to the end of the list."""
    at, end = np.uint64(0), np.uint64(listed)
    while at < end:
        bits, first = flags[at], gaussians[at]
        others = bits & (bits - np.uint32(1))
        rows[end], gaussians[end], flags[end] = rows[at], first, others
        gaussians[at] = first + _trailing_zeros(bits)
        at, end = at + np.uint64(1), end + np.uint64(others != 0)
    return int(np.int64(end))


@kernel
def _posteriors(
    powers: np.ndarray,
    exact: np.ndarray,
    constants: np.ndarray,
    least: np.float32,
    rows: np.ndarray,
    gaussians: np.ndarray,
    posteriors: np.ndarray,
) -> int:
    """Keep the entries that do matter at the front, with their posteriors, and return how many there are."""
    places, kept = powers.shape[1] // LANES, np.uint64(0)
    tops, totals = np.full(len(powers), _NEVER), np.zeros(len(powers), np.float32)
    for j in range(len(posteriors)):
        row, k, products = rows[j], gaussians[j], zeros()
        for place in range(places):
            products = products + load(powers, row * places + place) * load(exact, k * places + place)
        posteriors[j] = total(products) + constants[k]
        tops[row] = max(tops[row], posteriors[j])
    for j in range(len(posteriors)):
        log = posteriors[j] - tops[rows[j]]
        rows[kept], gaussians[kept], posteriors[kept] = rows[j], gaussians[j], log
        kept += np.uint64(log >= least)
    for j in range(np.int64(kept)):
        posteriors[j] = np.exp(posteriors[j])
        totals[rows[j]] += posteriors[j]
    for j in range(np.int64(kept)):
        posteriors[j] /= totals[rows[j]]
    return int(np.int64(kept))


@intrinsic
def _trailing_zeros(_: Any, value: Any) -> Any:
    return value(value), lambda _, builder, __, arguments: builder.cttz(arguments[0], ir.IntType(1)(0))
