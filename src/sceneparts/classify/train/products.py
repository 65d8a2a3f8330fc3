"""Dot products of long vectors, with each other and with a model's weights.

A Gram matrix is multiplied in 16-bit integers. Each stretch of a vector has a step of its own, so that
loses no more than the float16 in which the vectors are stored.
"""

from collections.abc import Iterable
from functools import partial
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from sceneparts.runtime.execution import Run, spans
from sceneparts.runtime.fixed_point import multiply_pairs, pair, step_for
from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import LANES, aligned, load, store

_FEWEST = 96  # Rows; `ROWS` and `LANES` both divide it.
_BLOCK = 3 * _FEWEST
_STRETCH = 128  # Pairs.
_VALUES_IN_CACHE = 1024


class _Rounded(NamedTuple):
    """`pairs` (stretches, rows, _STRETCH) with their `steps` (stretches, rows), and `packed` as columns."""

    pairs: np.ndarray
    steps: np.ndarray
    packed: np.ndarray


def centred_gram(pieces: Iterable[np.ndarray], count: int, reference: int, run: Run) -> np.ndarray:
    """(count, count) float32 from (count, any) pieces, less the mean of their first `reference` rows."""
    gram, blocks = np.zeros((count, count), np.float32), spans(count, _BLOCK)
    pairs = list(combinations_with_replacement(range(len(blocks)), 2))
    for values in pieces:
        rounded = run.map(partial(_rounded, values[:reference].mean(axis=0)), [values[b] for b in blocks])
        tasks = [(rounded[i], rounded[j], gram[blocks[i], blocks[j]]) for i, j in pairs]
        run.map(_add_block, tasks)
    for i, j in pairs:
        if i != j:
            gram[blocks[j], blocks[i]] = gram[blocks[i], blocks[j]].T
    return gram


def dot_products(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(vectors, weights) float32. A few vectors share each reading of the weights, and round as if alone."""
    return _dot_products(*(np.require(array, np.float32, ["C", "W"]) for array in (vectors, weights)))


@kernel
def _dot_products(vectors: np.ndarray, weights: np.ndarray) -> np.ndarray:
    products, width = np.zeros((len(vectors), len(weights)), np.float32), weights.shape[1]
    for start in range(0, width, _VALUES_IN_CACHE):
        for j in range(len(weights)):
            for i in range(len(vectors)):
                total = np.float32(0)
                for k in range(np.uint64(start), np.uint64(min(start + _VALUES_IN_CACHE, width))):
                    total += vectors[i, k] * weights[j, k]
                products[i, j] += total
    return products


def _rounded(mean: np.ndarray, values: np.ndarray) -> _Rounded:
    return _Rounded(*_round(values, mean))


def _add_block(task: tuple[_Rounded, _Rounded, np.ndarray]) -> None:
    first, second, target = task
    block = _multiply(first.pairs, first.steps, second.packed, second.steps)[: len(target), : target.shape[1]]
    target += (block + block.T) / 2 if first is second else block


@kernel
def _round(values: np.ndarray, mean: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    stretches, rows = -(-len(mean) // (2 * _STRETCH)), -(-len(values) // _FEWEST) * _FEWEST
    pairs, steps = np.zeros((stretches, rows, _STRETCH), np.int32), np.zeros((stretches, rows), np.float32)
    packed = aligned(pairs.size // LANES).view(np.int32).reshape(-1, _STRETCH, LANES)
    centred = np.zeros(stretches * 2 * _STRETCH, np.float32)
    halves = centred.reshape(stretches, 2, _STRETCH)
    for row in range(len(values)):
        for k in range(len(mean)):
            centred[k] = values[row, k] - mean[k]
        for s in range(stretches):
            square = np.float32(0)
            for k in range(_STRETCH):
                square += halves[s, 0, k] * halves[s, 0, k] + halves[s, 1, k] * halves[s, 1, k]
            steps[s, row] = step = step_for(square)
            for k in range(_STRETCH):
                pairs[s, row, k] = pair(halves[s, 0, k] / step, halves[s, 1, k] / step)
    groups = pairs.reshape(-1, LANES, _STRETCH)
    for group in range(len(groups)):
        for k in range(_STRETCH):
            for lane in range(LANES):
                packed[group, k, lane] = groups[group, lane, k]
    return pairs, steps, packed


@kernel
def _multiply(
    pairs: np.ndarray, steps: np.ndarray, packed: np.ndarray, packed_steps: np.ndarray
) -> np.ndarray:
    (stretches, rows), groups = steps.shape, packed_steps.shape[1] // LANES
    sums, products = aligned(rows * groups), aligned(rows)
    sums[:] = 0
    for s in range(stretches):
        for group in range(groups):
            multiply_pairs(pairs[s], steps[s], packed, packed_steps, s * groups + group, products, (0, 1))
            for row in range(rows):
                store(sums, row * groups + group, load(sums, row * groups + group) + load(products, row))
    return sums.reshape(rows, groups * LANES)
