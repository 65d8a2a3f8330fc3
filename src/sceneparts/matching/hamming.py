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
    similarities = np.empty((len(regions), len(photos)), np.float32)
    regions_used = (regions != 0).sum(axis=1)
    for n in range(len(photos)):
        photo, used = photos[n], 0
        for w in range(len(photo)):
            used += photo[w] != 0
        for r in range(len(regions)):
            region, total = regions[r], 0
            for w in range(len(photo)):
                agreement = max(BITS // 2 - _ones(region[w] ^ photo[w]), 0)
                total += agreement * agreement if (photo[w] != 0) & (region[w] != 0) else 0
            similarities[r, n] = total / ((BITS // 2) ** 2 * max(used * regions_used[r], 1) ** 0.5)
            if used + regions_used[r] == 0:  # Blank photos are like each other.
                similarities[r, n] = 1
    return similarities
