"""64-bit sign codes, and the kernels that compare them by Hamming distance."""

from typing import Any

import numpy as np

from sceneparts.runtime.kernels import intrinsic, kernel

BITS = 64
MAX_CODES = 2**16
"""Of one photo, which bounds the time to match two."""


def sign_codes(values: np.ndarray) -> np.ndarray:
    """(...,) int64 from (..., 64) floats: bit k is set where value k is positive."""
    return np.packbits(values > 0, axis=-1, bitorder="little").view("<i8")[..., 0]


def code_signs(codes: np.ndarray) -> np.ndarray:
    """(..., 64) float32 of ±1 from (...,) codes."""
    bits = np.unpackbits(np.ascontiguousarray(codes[..., None]).view(np.uint8), axis=-1, bitorder="little")
    return bits * np.float32(2) - np.float32(1)


@intrinsic
def _ones(_typing: Any, value: Any) -> Any:
    """The processor's bit count, which LLVM vectorises."""
    return value(value), lambda _context, builder, _signature, arguments: builder.ctpop(arguments[0])


@kernel
def distance(first: int, second: int) -> int:
    return _ones(first ^ second)


@kernel
def count_alike(codes: np.ndarray, bits: int) -> np.ndarray:
    """(n,) float32: how many of the codes, itself included, lie within `bits` of each."""
    counts = np.empty(len(codes), np.float32)
    for i, code in enumerate(codes):
        count = 0
        for j in range(len(codes)):
            count += _ones(code ^ codes[j]) <= bits
        counts[i] = count
    return counts


@kernel
def word_similarities(regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
    """(regions, photos) float32 in 0..1, from a row of codes for each, in which 0 is an unused word.

    Σ max(1 − 2·distance / 64, 0)² over the words that both use, divided by the geometric mean of
    how many each uses. Squaring lets a few close words outweigh many that agree by chance.
    """
    similarities, last = np.empty((len(regions), len(photos)), np.float32), len(photos) - 1
    regions_used = (regions != 0).sum(axis=1)
    for n in range(0, len(photos), 4):  # Four photos share each reading of a region.
        four = n, min(n + 1, last), min(n + 2, last), min(n + 3, last)
        used = _used(photos, four[0]), _used(photos, four[1]), _used(photos, four[2]), _used(photos, four[3])
        for r in range(len(regions)):
            a = b = c = d = 0
            for w in range(photos.shape[1]):
                a += _agreement(regions[r, w], photos[four[0], w])
                b += _agreement(regions[r, w], photos[four[1], w])
                c += _agreement(regions[r, w], photos[four[2], w])
                d += _agreement(regions[r, w], photos[four[3], w])
            for k, total in enumerate((a, b, c, d)):
                scale = (BITS // 2) ** 2 * max(used[k] * regions_used[r], 1) ** 0.5
                # Blank photos are like each other.
                similarities[r, four[k]] = total / scale if used[k] + regions_used[r] else 1
    return similarities


@kernel
def _used(photos: np.ndarray, row: int) -> int:
    count = 0
    for w in range(photos.shape[1]):
        count += photos[row, w] != 0
    return count


@kernel
def _agreement(first: int, second: int) -> int:
    agreement = max(BITS // 2 * (first != 0) - _ones(first ^ second), 0)
    return agreement * agreement if second else 0
