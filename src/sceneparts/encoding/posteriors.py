"""Sums over descriptors, weighted by their posteriors under a diagonal mixture of Gaussians.

log π N(x) is a constant plus the product of [x, x²] with a Gaussian's terms. Only a few Gaussians matter
to each descriptor. A product in 16-bit integers, whose error has a bound, rules out the others, and the
rest are computed in float32. They are kept in one flat list, so no branch depends on how many there are.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types

from sceneparts.encoding.fixed_point import NORM, multiply_pairs, pair_columns, step_for, store_pairs
from sceneparts.runtime.kernels import intrinsic, kernel
from sceneparts.runtime.simd import (
    LANES,
    ROWS,
    aligned,
    copy_rows,
    greater,
    load,
    pack_columns,
    padded_rows,
    store,
    zeros,
)
from sceneparts.runtime.vectors import picked, repeated

_BATCH = 8 * ROWS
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
    columns = np.stack([pack_columns(linear), pack_columns(quadratic)], axis=1)
    pairs, steps = _aligned_zeros(*columns[:, 0].shape).view(np.int32), _aligned_zeros(len(columns), LANES)
    pair_columns(np.ascontiguousarray(columns), pairs, steps)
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
    places, groups, most = 2 * exact.shape[2] // LANES, len(pairs), _BATCH * len(constants) + 1
    powers, rough = aligned(_BATCH * places).reshape(_BATCH, -1), aligned(_BATCH * groups)
    rounded, row_steps = np.zeros((_BATCH, exact.shape[2]), np.int32), np.empty(_BATCH, np.float32)
    rows, gaussians, flags = np.empty(most, np.uint32), np.empty(most, np.uint32), np.empty(most, np.uint32)
    posteriors = np.empty(most, np.float32)
    powers[:] = 0
    # Rounding moves each vector by at most half a step in each of its 2D values.
    error = np.float32(1.01 * NORM * np.sqrt(2 * pairs.shape[1]))
    for start in range(0, len(descriptors), _BATCH):
        count = copy_rows(descriptors, start, powers)
        _square_and_round(powers, rounded, row_steps)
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
def _square_and_round(powers: np.ndarray, rounded: np.ndarray, steps: np.ndarray) -> None:
    """Put the squares of each row's first half in its second, and pair the halves in `rounded`."""
    half = rounded.shape[1] // LANES
    for i in range(len(powers)):
        lengths = zeros()
        for place in range(2 * i * half, (2 * i + 1) * half):
            squares = load(powers, place) * load(powers, place)
            store(powers, place + half, squares)
            lengths = lengths + squares + squares * squares
        steps[i] = _total(lengths)
    for i in range(len(powers)):
        steps[i] = step_for(steps[i])
    for i in range(len(powers)):
        scale = np.float32(1) / steps[i]
        for place in range(half):
            at = 2 * i * half + place
            store_pairs(rounded, i * half + place, scale * load(powers, at), scale * load(powers, at + half))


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
        floors[i] = _largest(lowest_best) + least
    for i in range(len(row_steps)):
        for group in range(groups):
            bits = _bits_at_least(load(rough, i * groups + group), floors[i])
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
        posteriors[j] = _total(products) + constants[k]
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


def _across_lanes(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def reduce(_: Any, values: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
            (vector,) = arguments
            while half := vector.type.count // 2:
                vector = operation(
                    builder, *(picked(builder, vector, [*range(s, s + half)]) for s in (0, half))
                )
            return builder.extract_element(vector, ir.IntType(32)(0))

        return types.float32(values), emit

    return reduce


_total = _across_lanes(lambda builder, a, b: builder.fadd(a, b))
_largest = _across_lanes(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def _bits_at_least(_: Any, values: Any, floor: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        reached = builder.fcmp_ordered(">=", arguments[0], repeated(builder, arguments[1], LANES))
        return builder.zext(builder.bitcast(reached, ir.IntType(LANES)), ir.IntType(32))

    return types.uint32(values, types.float32), emit


@intrinsic
def _trailing_zeros(_: Any, value: Any) -> Any:
    return value(value), lambda _, builder, __, arguments: builder.cttz(arguments[0], ir.IntType(1)(0))
