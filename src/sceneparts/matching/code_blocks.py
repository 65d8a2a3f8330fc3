"""A photo's codes in blocks of like ones, so that another photo's code need only meet a few blocks."""

from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils

from sceneparts.matching.hamming import BITS, code_signs
from sceneparts.runtime.kernels import FEATURES, intrinsic, kernel
from sceneparts.runtime.simd import aligned_bytes, load_eight, store
from sceneparts.runtime.sorting import counting_order
from sceneparts.runtime.vectors import (
    REGISTER,
    TABLE,
    at,
    call,
    filled,
    integers,
    length,
    looked_up_by_halves,
    repeated,
    vectors_in,
)

BLOCK = 64
PLANE_BITS = 8 if FEATURES & {"avx512bitalg", "neon"} or REGISTER == TABLE else 4
"""Some processors count the bits of many bytes at once. The others look up half a byte at a time."""

_LEAST_MET, _MOST_MET = 4, 255
_PER_HAND = 10  # Keeping the nearest costs in proportion to their number. Like blocks go to different hands.
_SAMPLE, _ROUNDS, _BINS = 64, 3, 256
_SIGNS = code_signs(np.arange(256))[:, :8].copy()
_LAST = 2**16 - 1


CodeBlocks = tuple[np.ndarray, np.ndarray, np.ndarray, int, int]
"""The row of each code, their planes, each block's tables of distances, and the blocks that a code meets:
so many from each of so many hands, into which the blocks are dealt.

Numba takes much longer to accept a named tuple.
"""


def code_blocks(codes: np.ndarray, rows: np.ndarray, share: float) -> CodeBlocks:
    """Those of some `rows`. Another code is to meet the `share` of blocks whose means are nearest."""
    rows = rows[_like_together(codes[rows])]
    ordered = codes[rows]
    tables = _distance_tables(ordered)
    probes = min(max(round(share * len(tables)), _LEAST_MET), _MOST_MET, len(tables))
    hands = max(probes // _PER_HAND, 1) if probes < len(tables) else 1
    return rows, _planes(ordered, PLANE_BITS), tables, probes // hands, hands


@kernel
def nearest_blocks(tables: np.ndarray, probes: int, hands: int, codes: np.ndarray) -> np.ndarray:
    """(⌈codes / BLOCK⌉, hands × probes, BLOCK) uint16: the blocks that each code is to meet, nearest first
    in each hand."""
    planes, numbers = _planes(codes, 8), 255
    nearest = np.full((len(planes), hands * probes, BLOCK), _LAST, np.uint16)
    while numbers < len(tables) - 1:
        numbers = 2 * numbers + 1
    for group in range(len(planes)):
        _keep_nearest(tables, planes[group], nearest[group], numbers, probes)
    return nearest & np.uint16(numbers)


@intrinsic
def _keep_nearest(_typing: Any, tables: Any, planes: Any, nearest: Any, numbers: Any, probes: Any) -> Any:
    """Sort keys into the rows of `nearest`: a block's distance, with its number in the bits of `numbers`."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        narrow, wide = integers(8, BLOCK), integers(16, BLOCK)
        arrays = list(zip(signature.args, arguments, (integers(8, TABLE), narrow, wide), strict=False))
        tables, planes, nearest = (vectors_in(context, builder, *array) for array in arrays)
        blocks, _, rows = (length(context, builder, *array[:2]) for array in arrays)
        probes, hand = arguments[4], cgutils.alloca_once_value(builder, rows.type(0))
        bytes_ = [builder.load(at(builder, planes, blocks.type(n)), align=1) for n in range(BITS // 8)]
        kept, key = repeated(builder, builder.not_(arguments[3]), BLOCK), cgutils.alloca_once(builder, wide)
        with cgutils.for_range(builder, blocks) as block:
            distances = filled(narrow, 0)
            for n, both in enumerate(bytes_):
                own = at(builder, tables, block.index, BITS // 4, 2 * n)
                distances = builder.add(distances, looked_up_by_halves(builder, own, both))
            above = builder.and_(builder.shl(builder.zext(distances, wide), filled(wide, 8)), kept)
            number = repeated(builder, builder.trunc(block.index, wide.element), BLOCK)
            builder.store(builder.or_(above, number), key)
            first = builder.load(hand)
            following = builder.add(first, probes)
            builder.store(
                builder.select(builder.icmp_signed("<", following, rows), following, rows.type(0)), hand
            )
            with cgutils.for_range(builder, probes) as probe:
                place = at(builder, nearest, builder.add(first, probe.index))
                both = builder.load(place, align=2), builder.load(key)
                builder.store(call(builder, "umin", *both), place, align=2)
                builder.store(call(builder, "umax", *both), key)

    return types.void(tables, planes, nearest, types.uint16, types.int64), emit


@kernel
def _planes(codes: np.ndarray, bits: int) -> np.ndarray:
    """(blocks, planes, BLOCK) uint8, with so many of a code's bits in each. The last fills the last block."""
    blocks, count = -(-len(codes) // BLOCK), BITS // bits
    planes, own = (
        aligned_bytes(blocks * count * BLOCK).reshape(blocks, count, BLOCK),
        np.empty(BLOCK, np.int64),
    )
    for block in range(blocks):
        some = codes[block * BLOCK : (block + 1) * BLOCK]
        own[:] = some[-1]
        for i in range(len(some)):
            own[i] = some[i]
        for plane in range(count):
            for i in range(len(own)):
                planes[block, plane, i] = (own[i] >> (bits * plane)) & ((1 << bits) - 1)
    return planes


@kernel
def _like_together(codes: np.ndarray) -> np.ndarray:
    """The rows in an order that halves the codes along their principal axis, and so on down to blocks."""
    rows, waiting = np.arange(len(codes)), [(0, len(codes))]
    while waiting:
        start, stop = waiting.pop()
        if stop - start > BLOCK:
            own = codes[rows[start:stop]]
            order, _ = counting_order(_places_along(own, _principal_axis(own)), _BINS)
            rows[start:stop] = rows[start:stop][order]
            middle = start + -(-len(own) // BLOCK) // 2 * BLOCK
            waiting.extend([(start, middle), (middle, stop)])
    return rows


@kernel
def _principal_axis(codes: np.ndarray) -> np.ndarray:
    """(64,) of about unit length, by power iteration on an even sample."""
    signs, mean = np.empty((_SAMPLE, BITS), np.float32), np.zeros(BITS, np.float32)
    for n in range(_SAMPLE):
        _unpack(codes[n * len(codes) // _SAMPLE], signs[n])
        for k in range(len(mean)):
            mean[k] += signs[n, k] / np.float32(_SAMPLE)
    axis = signs[0] - mean
    for _ in range(_ROUNDS):
        better = np.zeros(BITS, np.float32)
        for n in range(_SAMPLE):
            along = np.float32(0)
            for k in range(len(axis)):
                along += (signs[n, k] - mean[k]) * axis[k]
            for k in range(len(axis)):
                better[k] += (signs[n, k] - mean[k]) * along
        axis = better / np.float32(np.sqrt((better * better).sum()) + 1e-6)
    return axis


@kernel
def _places_along(codes: np.ndarray, axis: np.ndarray) -> np.ndarray:
    """Each code's bin along a unit axis, on which signs lie within ±8."""
    halves = np.zeros((BITS // 4, TABLE), np.float32)
    for k, value in enumerate(axis):
        for half in range(TABLE):
            halves[k // 4, half] += value * _SIGNS[half, k % 4]
    places = np.empty(len(codes), np.int64)
    for i, code in enumerate(codes):
        along = np.float32(8)
        for n in range(BITS // 4):
            along += halves[n, np.uint64((code >> (4 * n)) & 15)]
        places[i] = min(max(int(along * np.float32(_BINS / 16)), 0), _BINS - 1)
    return places


@kernel
def _distance_tables(codes: np.ndarray) -> np.ndarray:
    """The squared distance from each block's mean to any four signs. Sixteen add up within a byte."""
    tables = np.empty((-(-len(codes) // BLOCK), BITS // 4, TABLE), np.uint8)
    signs = np.empty(BITS, np.float32)
    for block in range(len(tables)):
        own, mean = codes[block * BLOCK : (block + 1) * BLOCK], np.zeros(BITS, np.float32)
        for code in own:
            _unpack(code, signs)
            for k in range(len(mean)):
                mean[k] += signs[k] / np.float32(len(own))
        for n in range(BITS // 4):
            for half in range(TABLE):
                square = np.float32(0.5)
                for k in range(4):
                    square += (_SIGNS[half, k] - mean[4 * n + k]) ** 2
                tables[block, n, half] = min(int(square), 15)
    return tables


@kernel
def _unpack(code: int, signs: np.ndarray) -> None:
    for byte in range(BITS // 8):
        store(signs, byte, load_eight(_SIGNS, (code >> (8 * byte)) & 255))
