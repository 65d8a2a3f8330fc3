"""Finding the codes of two photos that are each other's nearest, which takes most of a search's time."""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sceneparts.matching.hamming import BITS
from sceneparts.runtime.execution import spans
from sceneparts.runtime.kernels import FEATURES, intrinsic, kernel
from sceneparts.runtime.simd import LANES, aligned
from sceneparts.runtime.vectors import (
    REGISTER,
    TABLE,
    at,
    call,
    filled,
    integers,
    length,
    looked_up,
    repeated,
    vectors_in,
)

_BLOCK = 64
_PLANE_BITS = 8 if FEATURES & {"avx512bitalg", "neon"} or REGISTER == TABLE else 4
"""Some processors count the bits of many bytes at once. The others look up half a byte at a time."""
_PLANES, _BYTES = BITS // _PLANE_BITS, integers(8, _BLOCK)
_HALF_DISTANCES = np.bitwise_count(np.arange(TABLE)[:, None] ^ np.arange(TABLE))
_FAR = 255


def _counting(builder: Any, _tables: Any, codes: Any) -> Callable[[Any], Any]:
    """Returns what gives two codes' distances from a block, given what loads each of its planes."""

    def count(code: Any, plane: int, others: Any) -> Any:
        own = repeated(builder, builder.trunc(_plane_of(builder, code, plane), _BYTES.element), _BLOCK)
        return call(builder, "ctpop", builder.xor(own, others))

    return lambda load: [
        reduce(builder.add, (count(code, n, load(n)) for n in range(_PLANES))) for code in codes
    ]


def _looking_up(builder: Any, tables: Any, codes: Any) -> Callable[[Any], Any]:
    """Likewise. A table has one code's distances in each half of its bytes, where a sum of three fits."""

    def table(plane: int) -> Any:
        low, high = (
            builder.load(at(builder, tables, _plane_of(builder, code, plane)), align=1) for code in codes
        )
        return builder.add(low, builder.shl(high, filled(high.type, 4)))

    def distances(load: Any) -> Any:
        mixed = second = filled(_BYTES, 0)
        for span in spans(_PLANES, 3):
            three = reduce(builder.add, (looked_up(builder, own[n], load(n)) for n in range(_PLANES)[span]))
            mixed, second = (
                builder.add(mixed, three),
                builder.add(second, builder.lshr(three, filled(_BYTES, 4))),
            )
        return builder.sub(mixed, builder.shl(second, filled(_BYTES, 4))), second

    own = list(map(table, range(_PLANES)))
    return distances


def _plane_of(builder: Any, code: Any, plane: int) -> Any:
    return builder.and_(builder.lshr(code, code.type(_PLANE_BITS * plane)), code.type(2**_PLANE_BITS - 1))


@intrinsic
def _meet_two(_typing: Any, planes: Any, rows: Any, before: Any, after: Any, tables: Any, codes: Any) -> Any:
    """Fill two `rows` with the distances to two codes, and `after` with the least of those and `before`.

    Returns each row's least.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kinds = [_BYTES] * 4 + [integers(8, TABLE)]
        planes, rows, before, after, tables = (
            vectors_in(context, builder, *array)
            for array in zip(signature.args, arguments, kinds, strict=False)
        )
        blocks = length(context, builder, signature.args[0], arguments[0])
        measure = _counting if _PLANE_BITS == 8 else _looking_up
        distances = measure(builder, tables, cgutils.unpack_tuple(builder, arguments[5]))
        least = [cgutils.alloca_once_value(builder, filled(_BYTES, _FAR)) for _ in range(2)]
        with cgutils.for_range(builder, blocks) as loop:
            block = loop.index
            found = distances(lambda plane: builder.load(at(builder, planes, block, _PLANES, plane), align=1))
            best = builder.load(at(builder, before, block), align=1)
            for n, place in enumerate((block, builder.add(block, blocks))):
                builder.store(found[n], at(builder, rows, place), align=1)
                builder.store(call(builder, "umin", builder.load(least[n]), found[n]), least[n])
                best = call(builder, "umin", best, found[n])
            builder.store(best, at(builder, after, block), align=1)
        both = [call(builder, "vector.reduce.umin", builder.load(each)) for each in least]
        return context.make_tuple(builder, signature.return_type, both)

    return types.UniTuple(types.uint8, 2)(planes, rows, before, after, tables, codes), emit


@intrinsic
def _first_equal(_typing: Any, rows: Any, block: Any, value: Any) -> Any:
    """The first place in a block that has this value, or else the length of a block."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        blocks = vectors_in(context, builder, rows, arguments[0], _BYTES)
        values = builder.load(builder.gep(blocks, [arguments[1]]), align=1)
        equal = builder.icmp_unsigned("==", values, repeated(builder, arguments[2], _BLOCK))
        return builder.cttz(builder.bitcast(equal, ir.IntType(_BLOCK)), ir.IntType(1)(0))

    return types.int64(rows, types.int64, types.uint8), emit


@kernel
def _aligned_bytes(count: int) -> np.ndarray:
    return aligned(-(-count // (4 * LANES))).reshape(-1).view(np.uint8)[:count]


@kernel
def byte_planes(codes: np.ndarray) -> np.ndarray:
    """(blocks, planes, block) uint8: like bits together. The last code fills the last block."""
    blocks = -(-len(codes) // _BLOCK)
    planes = _aligned_bytes(blocks * _PLANES * _BLOCK).reshape(blocks, _PLANES, _BLOCK)
    for i in range(blocks * _BLOCK):
        code = codes[min(i, len(codes) - 1)]
        for plane in range(_PLANES):
            planes[i // _BLOCK, plane, i % _BLOCK] = (code >> (_PLANE_BITS * plane)) & (2**_PLANE_BITS - 1)
    return planes


@kernel
def mutual_matches(planes: np.ndarray, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the codes in `planes` and `stored` that are each other's nearest; the first wins a tie."""
    width, count = len(planes) * _BLOCK, len(stored) if len(planes) else 0
    rows, least = _aligned_bytes(2 * width), _aligned_bytes(2 * width).reshape(2, width)
    before, after = least[0], least[1]
    before[:] = _FAR
    nearest, distances = np.zeros(count + 1, np.int64), np.empty(count + 1, np.uint8)
    for j in range(0, count, 2):
        both = _meet_two(
            planes, rows, before, after, _HALF_DISTANCES, (stored[j], stored[min(j + 1, count - 1)])
        )
        for n in range(2):
            block = n * len(planes)
            while _first_equal(rows, block, both[n]) == _BLOCK:
                block += 1
            nearest[j + n] = i = np.uint64(block * _BLOCK + _first_equal(rows, block, both[n]) - n * width)
            is_first = both[n] < min(before[i], rows[i] if n else np.uint8(_FAR))
            distances[j + n] = both[n] if is_first else _FAR
        before, after = after, before
    found, kept = np.empty(count + 1, np.int64), 0
    for j in range(count):
        found[kept] = j
        kept += before[nearest[j]] == distances[j]
    return nearest[found[:kept]], found[:kept]
