"""Matrix products of 16-bit integers, which x86 processors multiply and add two at a time.

That is twice the rate of float32. Two values share an int32, a `pair`. A vector that is scaled to the
length `NORM` and rounded keeps about four digits, and no product of two such vectors can overflow.
"""

from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, register_model

from sceneparts.runtime.kernels import FEATURES, intrinsic, kernel
from sceneparts.runtime.lanes import total
from sceneparts.runtime.simd import (
    BATCH,
    LANES,
    ROWS,
    Steps,
    aligned,
    copy_rows,
    load,
    pack_columns,
    padded_rows,
    store,
    zeros,
)
from sceneparts.runtime.vectors import by_registers, called, filled, integers, picked, repeated, vectors_in

NORM = np.float32(32_000)
Paired = tuple[np.ndarray, np.ndarray]
"""A matrix's columns as pairs, and the step of each."""

_INSTRUCTIONS = {
    "neon": ("", 0),
    "avx512bw": ("x86.avx512.pmaddw.d.512", 16),
    "avx2": ("x86.avx2.pmadd.wd", 8),
    "ssse3": ("x86.sse2.pmadd.wd", 4),
}
_INSTRUCTION, _PER_REGISTER = next((found for n, found in _INSTRUCTIONS.items() if n in FEATURES), ("", 0))
_PAIRS, _FLOATS = integers(32, LANES), ir.VectorType(ir.FloatType(), LANES)


class _Sums(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Sums")


@register_model(_Sums)
class _SumsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Sums) -> None:
        super().__init__(manager, kind, _PAIRS)


@kernel
def step_for(squared_length: np.float32) -> np.float32:
    """What one integer stands for in a vector of this squared length."""
    return np.sqrt(max(squared_length, np.float32(1e-24))) / NORM


@kernel
def pair(first: np.float32, second: np.float32) -> np.int32:
    """Two values of at most `NORM`, rounded."""
    return np.int32(np.int32(np.rint(first)) & 0xFFFF | np.int32(np.rint(second)) << 16)


def paired_columns(firsts: np.ndarray, seconds: np.ndarray) -> Paired:
    """`pair_columns` for two (depth, n) matrices, with columns of zeros added."""
    columns = np.ascontiguousarray(np.stack([pack_columns(firsts), pack_columns(seconds)], axis=1))
    pairs = aligned(len(columns) * len(firsts)).view(np.int32).reshape(len(columns), len(firsts), LANES)
    pair_columns(columns, pairs, steps := aligned(len(columns)))
    return pairs, steps


def paired_matrix(matrix: np.ndarray) -> Paired:
    """A (depth, n) right-hand factor for `multiply_batch`."""
    return paired_columns(*np.split(padded_rows(matrix, 2 * LANES), 2))


@kernel
def batch_room(matrix: Paired) -> tuple[np.ndarray, ...]:
    """What `multiply_batch` works in. The last is its (BATCH, at least n) products."""
    groups, half, _ = matrix[0].shape
    rows, products = aligned(BATCH * 2 * half // LANES), aligned(BATCH * groups)
    rows[:] = 0
    rounded, steps = np.empty((BATCH, half), np.int32), np.empty(BATCH, np.float32)
    return rows.reshape(BATCH, -1), rounded, steps, products.reshape(BATCH, -1)


@kernel
def multiply_batch(source: np.ndarray, start: int, matrix: Paired, room: tuple[np.ndarray, ...]) -> int:
    """Multiply as many float32 rows from `start` on as stay in the cache, and return their count."""
    (pairs, steps), (rows, rounded, row_steps, products) = matrix, room
    count = copy_rows(source, start, rows)
    pair_rows(rows, rounded, row_steps)
    for group in range(len(pairs)):
        multiply_pairs(rounded, row_steps, pairs, steps, group, products, (group, len(pairs)))
    return count


@kernel
def pair_rows(rows: np.ndarray, pairs: np.ndarray, steps: np.ndarray) -> None:
    """Round (n, 2 × depth) float32 to (n, depth) `pairs` of its halves' values. `LANES` divides depth."""
    half = pairs.shape[1] // LANES
    for i in range(len(rows)):
        squares = zeros()
        for place in range(2 * i * half, 2 * (i + 1) * half):
            squares = squares + load(rows, place) * load(rows, place)
        steps[i] = total(squares)
    for i in range(len(rows)):
        steps[i] = step_for(steps[i])
    for i in range(len(rows)):
        scale = np.float32(1) / steps[i]
        for place in range(half):
            at = 2 * i * half + place
            _store_pairs(pairs, i * half + place, scale * load(rows, at), scale * load(rows, at + half))


@kernel
def pair_columns(columns: np.ndarray, pairs: np.ndarray, steps: np.ndarray) -> None:
    """Round (n, 2, depth, LANES) float32 to (n, depth, LANES) `pairs`, with (n, LANES) `steps`."""
    (groups, _, depth, _), scales = columns.shape, aligned(1)
    for group in range(groups):
        first, squares = 2 * group * depth, zeros()
        for place in range(first, first + 2 * depth):
            squares = squares + load(columns, place) * load(columns, place)
        store(scales, 0, squares)
        for lane in range(LANES):
            steps[group, lane] = step_for(scales[0, lane])
            scales[0, lane] = np.float32(1) / steps[group, lane]
        scale = load(scales, 0)
        for k in range(depth):
            low, high = load(columns, first + k), load(columns, first + depth + k)
            _store_pairs(pairs, group * depth + k, scale * low, scale * high)


@intrinsic
def _store_pairs(_: Any, array: Any, place: Any, firsts: Any, seconds: Any) -> Any:
    """`pair` for `LANES` values of each kind, put at a place in contiguous int32."""

    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        rounded = (called(builder, f"rint.v{LANES}f32", _FLOATS, [values]) for values in arguments[2:])
        low, high = (builder.fptosi(values, _PAIRS) for values in rounded)
        pairs = builder.or_(builder.and_(low, filled(_PAIRS, 0xFFFF)), builder.shl(high, filled(_PAIRS, 16)))
        target = builder.gep(vectors_in(context, builder, array, arguments[0], _PAIRS), [arguments[1]])
        builder.store(pairs, target, align=4)

    return types.void(array, types.intp, firsts, seconds), emit


@kernel
def multiply_pairs(
    rows: np.ndarray,
    row_steps: np.ndarray,
    packed: np.ndarray,
    steps: np.ndarray,
    group: int,
    target: np.ndarray,
    write: Steps,
) -> None:
    """Set the i-th place of `write` in float32 `target` to row i times one group of `pair_columns`.

    `rows` is (a multiple of `ROWS`, at least depth) pairs. Nothing is checked against the arrays' bounds.
    """
    depth = packed.shape[1]
    for top in range(0, len(rows), ROWS):
        a = b = c = d = e = f = _no_sums()
        for k in range(depth):
            place = group * depth + k
            a = _add_products(a, rows[top, k], packed, place)
            b = _add_products(b, rows[top + 1, k], packed, place)
            c = _add_products(c, rows[top + 2, k], packed, place)
            d = _add_products(d, rows[top + 3, k], packed, place)
            e = _add_products(e, rows[top + 4, k], packed, place)
            f = _add_products(f, rows[top + 5, k], packed, place)
        for row, sums in enumerate((a, b, c, d, e, f)):
            step = row_steps[top + row] * load(steps, group)
            store(target, write[0] + (top + row) * write[1], _times(sums, step))


@intrinsic
def _no_sums(_: Any) -> Any:
    return _Sums()(), lambda *_: _PAIRS(None)


@intrinsic
def _add_products(_: Any, sums: Any, factor: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        source = builder.gep(vectors_in(context, builder, array, arguments[2], _PAIRS), [arguments[3]])
        pairs, sums = builder.load(source, align=4), arguments[0]
        if _INSTRUCTION:
            both = pairs, repeated(builder, arguments[1], LANES)
            return builder.add(
                sums, by_registers(builder, partial(_by_instruction, builder), _PER_REGISTER, *both)
            )
        return _by_halves(builder, sums, pairs, arguments[1])

    return sums(sums, types.int32, array, types.intp), emit


def _by_instruction(builder: Any, *both: Any) -> Any:
    values = [builder.bitcast(side, integers(16, 2 * _PER_REGISTER)) for side in both]
    return called(builder, _INSTRUCTION, both[0].type, values)


def _by_halves(builder: Any, sums: Any, pairs: Any, factor: Any) -> Any:
    """Widening products, of which NEON makes as many at once as of float32."""
    values = builder.bitcast(pairs, integers(16, 2 * LANES))
    for half in range(2):
        own = builder.trunc(builder.lshr(factor, factor.type(16 * half)), ir.IntType(16))
        both = picked(builder, values, [*range(half, 2 * LANES, 2)]), repeated(builder, own, LANES)
        sums = builder.add(sums, builder.mul(*(builder.sext(side, _PAIRS) for side in both)))
    return sums


@intrinsic
def _times(_: Any, sums: Any, steps: Any) -> Any:
    return steps(sums, steps), lambda _, builder, __, a: builder.fmul(builder.sitofp(a[0], _FLOATS), a[1])
