"""64-bit sign codes, and the kernels that compare them by Hamming distance."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sceneparts.runtime.kernels import intrinsic, kernel

BITS = 64
MAX_CODES = 2**16
"""Of one photo, which bounds the time to match two."""

_BLOCK = 128
_BYTES = ir.VectorType(ir.IntType(8), _BLOCK)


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


def _call(builder: Any, name: str, result: Any, vector: Any) -> Any:
    kind = ir.FunctionType(result, [_BYTES])
    return builder.call(
        cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{_BLOCK}i8"), [vector]
    )


def _repeated(builder: Any, value: Any) -> Any:
    first = builder.insert_element(_BYTES(None), builder.trunc(value, _BYTES.element), ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _BLOCK)(None))


@intrinsic
def _block_distances(_typing: Any, planes: Any, row: Any, block: Any, code: Any) -> Any:
    """Fill one block of `row` with the distances to `code`, and return the least.

    Any processor counts the bits of many bytes at once, but few can do so for 64-bit words.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, target = (
            builder.bitcast(context.make_array(kind)(context, builder, array).data, _BYTES.as_pointer())
            for kind, array in zip(signature.args[:2], arguments, strict=False)
        )
        total, (block, code) = _BYTES(None), arguments[2:]
        for byte in range(8):
            plane = builder.gep(source, [builder.add(builder.mul(block, block.type(8)), block.type(byte))])
            own = _repeated(builder, builder.lshr(code, code.type(8 * byte)))
            differing = builder.xor(builder.load(plane, align=1), own)
            total = builder.add(total, _call(builder, "ctpop", _BYTES, differing))
        builder.store(total, builder.gep(target, [block]), align=1)
        return builder.zext(_call(builder, "vector.reduce.umin", _BYTES.element, total), code.type)

    return types.int64(planes, row, types.int64, types.int64), emit


@intrinsic
def _first_equal(_typing: Any, block: Any, value: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        values = builder.load(builder.bitcast(data, _BYTES.as_pointer()), align=1)
        equal = builder.icmp_unsigned("==", values, _repeated(builder, arguments[1]))
        first = builder.cttz(builder.bitcast(equal, ir.IntType(_BLOCK)), ir.IntType(1)(0))
        return builder.trunc(first, ir.IntType(64))

    return types.int64(block, types.int64), emit


@kernel
def byte_planes(codes: np.ndarray) -> np.ndarray:
    """(blocks, 8, block) uint8: the codes with like bytes together. The last code fills the last block."""
    planes = np.empty((-(-len(codes) // _BLOCK), 8, _BLOCK), np.uint8)
    for i in range(len(planes) * _BLOCK):
        for byte in range(8):
            planes[i // _BLOCK, byte, i % _BLOCK] = codes[min(i, len(codes) - 1)] >> (8 * byte)
    return planes


@kernel
def mutual_matches(planes: np.ndarray, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the codes in `planes` and `stored` that are each other's nearest; the first wins a tie."""
    row, least = np.empty(len(planes) * _BLOCK, np.uint8), np.full(len(planes) * _BLOCK, 255, np.uint8)
    nearest_stored = np.full(len(row), -1)
    nearest, distances = np.zeros(len(stored), np.int64), np.empty(len(stored), np.uint8)
    for j in range(len(stored) if len(row) else 0):
        key, code = 1 << 40, stored[j]  # A distance above a block's number, so that one minimum finds both.
        for block in range(len(planes)):
            key = min(key, _block_distances(planes, row, block, code) << 16 | block)
        start, distances[j] = (key & 0xFFFF) * _BLOCK, key >> 16
        nearest[j] = start + _first_equal(row[start:], key >> 16)
        if distances[j] < least[nearest[j]]:
            nearest_stored[nearest[j]] = j
        for i in range(len(row)):
            least[i] = min(least[i], row[i])
    found = np.sort(nearest_stored[nearest_stored >= 0])
    found = found[least[nearest[found]] == distances[found]]
    return nearest[found], found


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
            if used + region_used == 0:  # Blank photos are like each other.
                similarities[r, n] = 1
    return similarities
