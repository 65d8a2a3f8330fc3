"""Finding the codes of two photos that are each other's nearest, which takes much of a search's time."""

from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from sceneparts.matching.code_blocks import BLOCK, PLANE_BITS, CodeBlocks, nearest_blocks
from sceneparts.matching.hamming import BITS
from sceneparts.runtime.kernels import intrinsic, kernel
from sceneparts.runtime.simd import aligned_bytes
from sceneparts.runtime.vectors import TABLE, at, call, filled, integers, looked_up, repeated, vectors_in

_PLANES, _BYTES = BITS // PLANE_BITS, integers(8, BLOCK)
_HALF_DISTANCES = np.bitwise_count(np.arange(TABLE)[:, None] ^ np.arange(TABLE))
_FAR = 127


def _distances_from(builder: Any, tables: Any, code: Any, plane: int) -> Any:
    """What gives the distances between one plane of a code and the same plane of a block."""
    own = builder.and_(builder.lshr(code, code.type(PLANE_BITS * plane)), code.type(2**PLANE_BITS - 1))
    if PLANE_BITS == 8:
        own = repeated(builder, builder.trunc(own, _BYTES.element), BLOCK)
        return lambda others: call(builder, "ctpop", builder.xor(own, others))
    table = builder.load(at(builder, tables, own), align=1)
    return lambda others: looked_up(builder, table, others)


@intrinsic
def _meet(
    _typing: Any, planes: Any, least: Any, found: Any, tables: Any, chosen: Any, probes: Any, code: Any
) -> Any:
    """Measure a code against the blocks whose numbers lie a `BLOCK` apart in `chosen`, and lower the `least`
    distance of each of their codes. `found` gets each lane's least distance, and the first probe with it.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kinds = _BYTES, _BYTES, _BYTES, integers(8, TABLE), ir.IntType(16)
        planes, least, found, tables, chosen = (
            vectors_in(context, builder, *array)
            for array in zip(signature.args, arguments, kinds, strict=False)
        )
        probes, code = arguments[5:]
        by_plane = [_distances_from(builder, tables, code, plane) for plane in range(_PLANES)]
        best, which, number = (cgutils.alloca_once_value(builder, filled(_BYTES, n)) for n in (_FAR, 0, 0))
        with cgutils.for_range(builder, probes) as probe:
            block = builder.zext(builder.load(at(builder, chosen, probe.index, BLOCK)), probes.type)
            own = (builder.load(at(builder, planes, block, _PLANES, n), align=1) for n in range(_PLANES))
            distances = reduce(builder.add, (measure(p) for measure, p in zip(by_plane, own, strict=True)))
            place = at(builder, least, block)
            builder.store(call(builder, "umin", builder.load(place, align=1), distances), place, align=1)
            nearer = builder.icmp_signed("<", distances, builder.load(best))
            builder.store(builder.select(nearer, builder.load(number), builder.load(which)), which)
            builder.store(call(builder, "umin", builder.load(best), distances), best)
            builder.store(builder.add(builder.load(number), filled(_BYTES, 1)), number)
        for n, result in enumerate((best, which)):
            builder.store(builder.load(result), at(builder, found, probes.type(n)), align=1)

    return types.void(planes, least, found, tables, chosen, types.int64, types.int64), emit


@intrinsic
def _lowest(_typing: Any, values: Any) -> Any:
    """The least in a block of bytes, and the first lane that has it."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = builder.load(vectors_in(context, builder, values, arguments[0], _BYTES), align=1)
        least = call(builder, "vector.reduce.umin", block)
        equal = builder.icmp_unsigned("==", block, repeated(builder, least, BLOCK))
        lane = builder.cttz(builder.bitcast(equal, ir.IntType(BLOCK)), ir.IntType(1)(1))
        return context.make_tuple(builder, signature.return_type, (least, lane))

    return types.Tuple((types.uint8, types.uint64))(values), emit


@kernel
def mutual_matches(blocks: CodeBlocks, stored: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the codes in `blocks` and `stored` that are each other's nearest among those that meet.

    A code in `blocks` matches at most one: the first of its nearest that has chosen it.
    """
    rows, planes, tables, probes, hands = blocks
    count, least = len(stored) if len(rows) else 0, aligned_bytes(len(planes) * BLOCK)
    chosen, found = (
        nearest_blocks(tables, probes, hands, stored),
        aligned_bytes(2 * BLOCK**2).reshape(BLOCK, 2, BLOCK),
    )
    least[:] = _FAR
    nearest, distances = np.empty(count, np.uint32), np.empty(count, np.uint8)
    for start in range(0, count, BLOCK):
        some, own = stored[start : start + BLOCK], chosen[start // BLOCK]
        for n in range(len(some)):
            _meet(planes, least, found[n], _HALF_DISTANCES, own[0, n:], probes * hands, some[n])
        for n in range(len(some)):  # In a loop of their own, these long chains of steps overlap.
            distances[start + n], lane = _lowest(found[n])
            nearest[start + n] = own[found[n, 1, lane], n] * np.uint64(BLOCK) + lane
    matched, kept = np.empty(count + 1, np.int64), 0
    for j in range(count):
        is_mutual = least[nearest[j]] == distances[j]
        least[nearest[j]] |= np.uint8(_FAR * is_mutual)
        matched[np.uint64(kept)], kept = j, kept + is_mutual
    return rows[nearest[matched[:kept]]], matched[:kept]
