"""64-bit sign codes, and the kernels that compare them by Hamming distance."""

from typing import Any

import numpy as np

from sceneparts.runtime.kernels import intrinsic, kernel

BITS = 64
MAX_CODES = 2**16
"""A match packs the numbers of both its codes into 16 bits each."""

_NO_MATCH = 1 << 40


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
def mutual_matches(query: np.ndarray, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the query and stored codes that are each other's nearest. Ties go to the first.

    A key holds the distance above both numbers, so one vectorised minimum finds all three. Taking
    two stored codes at a time halves the memory traffic.
    """
    for_query = np.full(len(query), _NO_MATCH, np.int64)
    for_stored = np.empty(len(stored), np.int64)
    for j in range(0, len(stored), 2):
        k = min(j + 1, len(stored) - 1)
        code_j, code_k, least_j, least_k = stored[j], stored[k], _NO_MATCH, _NO_MATCH
        for i in range(len(query)):
            key_j = (_ones(query[i] ^ code_j) << 32) | i | (j << 16)
            key_k = (_ones(query[i] ^ code_k) << 32) | i | (k << 16)
            least_j, least_k = min(least_j, key_j), min(least_k, key_k)
            for_query[i] = min(for_query[i], min(key_j, key_k))
        for_stored[j], for_stored[k] = least_j, least_k
    query_rows, stored_rows, count = np.empty_like(for_stored), np.empty_like(for_stored), 0
    for j, key in enumerate(for_stored):
        if key != _NO_MATCH and for_query[key & 0xFFFF] == key:
            query_rows[count], stored_rows[count] = key & 0xFFFF, j
            count += 1
    return query_rows[:count], stored_rows[:count]


@kernel
def word_similarities(regions: np.ndarray, photos: np.ndarray) -> np.ndarray:
    """(regions, photos) float32 in 0..1, from a row of codes for each, in which 0 is an unused word.

    Σ max(1 − 2·distance / 64, 0)² over the words that both use, divided by the geometric mean of
    how many each uses. Squaring lets a few close words outweigh many that agree by chance.
    """
    similarities = np.empty((len(regions), len(photos)), np.float32)
    for r in range(len(regions)):
        region = regions[r]
        region_used = int(np.count_nonzero(region))
        for n in range(len(photos)):
            photo, total, used = photos[n], 0, 0
            for w in range(len(photo)):
                agreement = max(BITS // 2 - _ones(region[w] ^ photo[w]), 0)
                total += agreement * agreement if (photo[w] != 0) & (region[w] != 0) else 0
                used += photo[w] != 0
            similarities[r, n] = total / ((BITS // 2) ** 2 * max(used * region_used, 1) ** 0.5)
    return similarities
