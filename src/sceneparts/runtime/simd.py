"""A small matrix product that keeps its sums in the processor's vector registers.

The scan and the encoders chain thousands of products too small for BLAS, whose packing and trips
through memory would take much of the time. Numba cannot be told to keep sums in registers, so this
module gives it a vector type. LLVM maps that to whatever the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import models, overload, register_model

from sceneparts.runtime.kernels import FEATURES, intrinsic, kernel
from sceneparts.runtime.vectors import filled, repeated, vectors_in

# Two registers wide and six rows tall: twelve running sums, which fit in registers on any processor.
LANES = 32 if "avx512f" in FEATURES else 16
ROWS = 6
BATCH = 8 * ROWS  # Rows whose products are still in cache when they are used.

Steps = tuple[int, int]
"""A first place, and the distance to each next one."""

_LINE = 64  # Bytes.


class _Floats(types.Type):
    def __init__(self, count: int) -> None:
        super().__init__(name=f"Floats{count}")
        self.vector = ir.VectorType(ir.FloatType(), count)


@register_model(_Floats)
class _FloatsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: _Floats) -> None:
        super().__init__(manager, kind, kind.vector)


def _loading(kind: _Floats) -> Any:
    @intrinsic
    def load(_: Any, array: Any, place: Any) -> Any:
        def emit(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            vectors = vectors_in(context, builder, array, arguments[0], kind.vector)
            return builder.load(builder.gep(vectors, [arguments[1]]), align=4)

        return kind(array, types.intp), emit

    return load


load, load_eight = _loading(_Floats(LANES)), _loading(_Floats(8))
"""The `LANES` values, or the eight, at a place in contiguous float32, counted in units of that many.
They can be added, subtracted and multiplied, with each other or with one float32."""


@intrinsic
def store(_: Any, array: Any, place: Any, values: Any) -> Any:
    def emit(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        vectors = vectors_in(context, builder, array, arguments[0], values.vector)
        builder.store(arguments[2], builder.gep(vectors, [arguments[1]]), align=4)

    return types.void(array, types.intp, values), emit


@intrinsic
def zeros(_: Any) -> Any:
    return _Floats(LANES)(), lambda *_: _Floats(LANES).vector(None)


def _lane_by_lane(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def apply(_: Any, first: Any, second: Any) -> Any:
        kind = first if isinstance(first, _Floats) else second

        def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
            count = kind.vector.count
            return operation(
                builder, *(a if a.type == kind.vector else repeated(builder, a, count) for a in arguments)
            )

        return kind(*(side if side == kind else types.float32 for side in (first, second))), emit

    return apply


def _allow(operation: Any, instruction: str) -> None:
    apply = _lane_by_lane(lambda builder, *both: getattr(builder, instruction)(*both, flags=("contract",)))

    def implementation(first: Any, second: Any) -> Any:
        return apply(first, second)

    @overload(operation)
    def _(first: Any, second: Any) -> Any:
        return implementation if isinstance(first, _Floats) or isinstance(second, _Floats) else None


_allow(operator.add, "fadd")
_allow(operator.sub, "fsub")
_allow(operator.mul, "fmul")

greater = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
"""The greater of each two values."""
counting_negatives = _lane_by_lane(
    lambda builder, counts, values: builder.select(
        builder.fcmp_ordered("<", values, values.type(None)),
        builder.fadd(counts, filled(counts.type, 1)),
        counts,
    )
)
"""The first values, plus 1 wherever the second are below zero."""


@kernel
def multiply(matrix: np.ndarray, source: np.ndarray, read: Steps, target: np.ndarray, write: Steps) -> None:
    """Set the i-th place of `write` in `target` to Σₖ matrix[i, k] × the k-th place of `read` in `source`.

    `source` and `target` are contiguous float32, counted in units of `LANES` values. The matrix
    has a multiple of `ROWS` rows. Nothing is checked against the arrays' bounds.
    """
    for top in range(0, len(matrix), ROWS):
        a = b = c = d = e = f = zeros()
        for k in range(matrix.shape[1]):
            lanes = load(source, read[0] + k * read[1])
            a = a + matrix[top, k] * lanes
            b = b + matrix[top + 1, k] * lanes
            c = c + matrix[top + 2, k] * lanes
            d = d + matrix[top + 3, k] * lanes
            e = e + matrix[top + 4, k] * lanes
            f = f + matrix[top + 5, k] * lanes
        for row, total in enumerate((a, b, c, d, e, f)):
            store(target, write[0] + (top + row) * write[1], total)


@kernel
def aligned(places: int) -> np.ndarray:
    """(places, LANES) uninitialised float32 that starts on a cache line, so that no place straddles two."""
    spare = np.empty(places * LANES + _LINE // 4, np.float32)
    start = (_LINE - np.int64(spare.ctypes.data) % _LINE) % _LINE // 4
    return spare[start : start + places * LANES].reshape(places, LANES)


@kernel
def aligned_bytes(count: int) -> np.ndarray:
    return aligned(-(-count // (4 * LANES))).reshape(-1).view(np.uint8)[:count]


def padded_rows(matrix: np.ndarray, multiple: int = ROWS) -> np.ndarray:
    """A contiguous copy with rows of zeros added up to a multiple."""
    padded = np.zeros((-(-len(matrix) // multiple) * multiple, *matrix.shape[1:]), np.float32)
    padded[: len(matrix)] = matrix
    return padded


def pack_columns(matrix: np.ndarray) -> np.ndarray:
    """A (depth, n) right-hand factor as (groups, depth, LANES), with columns of zeros added."""
    return np.ascontiguousarray(padded_rows(matrix.T, LANES).reshape(-1, LANES, len(matrix)).swapaxes(1, 2))


@kernel
def multiply_packed(rows: np.ndarray, packed: np.ndarray, target: np.ndarray) -> None:
    """Set `target` (n, groups × LANES) to `rows` (n, depth) times packed columns; `ROWS` divides n."""
    for group in range(len(packed)):
        multiply(rows, packed, (group * packed.shape[1], 1), target, (group, len(packed)))


def packed_product(rows: np.ndarray, packed: np.ndarray) -> np.ndarray:
    """`multiply_packed` into a new array."""
    target = np.empty((len(rows), len(packed) * LANES), np.float32)
    multiply_packed(rows, packed, target)
    return target


@kernel
def copy_rows(source: np.ndarray, start: int, buffer: np.ndarray) -> int:
    """Copy rows from `start` on into the first columns of `buffer`, and return how many there were."""
    count = min(len(buffer), len(source) - start)
    for i in range(count):
        row = source[start + i]
        for k in range(len(row)):
            buffer[i, k] = row[k]
    return count
