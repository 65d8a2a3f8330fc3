"""A small matrix product that keeps its sums in the processor's vector registers.

The scan and the encoders chain thousands of products too small for BLAS, whose packing and trips
through memory would take much of the time. Numba cannot be told to keep sums in registers, so this
module gives it a vector type. LLVM maps that to whatever the processor has.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.codegen import get_host_cpu_features
from numba.extending import models, overload, register_model

from sceneparts.runtime.kernels import intrinsic, kernel

# Two registers wide and six rows tall: twelve running sums, which fit in registers on any processor.
LANES = 32 if "+avx512f" in get_host_cpu_features() else 16
ROWS = 6
BATCH = 8 * ROWS  # Rows whose products are still in cache when they are used.

Steps = tuple[int, int]
"""A first place, and the distance to each next one."""

_LINE = 64  # Bytes.
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    def __init__(self) -> None:
        super().__init__(name=f"Lanes{LANES}")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.gep(builder.bitcast(data, _VECTOR.as_pointer()), [arguments[1]])


@intrinsic
def _zeros(_: Any) -> Any:
    return _Lanes()(), lambda *_: _VECTOR(None)


@intrinsic
def load(_: Any, array: Any, place: Any) -> Any:
    """The `LANES` values at a place in contiguous float32. They can be added and subtracted."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _Lanes()(array, types.intp), emit


@intrinsic
def store(_: Any, array: Any, place: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.intp, lanes), emit


@intrinsic
def _add_scaled(_: Any, total: Any, scale: Any, lanes: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), arguments[1], ir.IntType(32)(0))
        scales = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        product = builder.fmul(scales, arguments[2], flags=("contract",))
        return builder.fadd(arguments[0], product, flags=("contract",))

    return total(total, types.float32, lanes), emit


def _allow(operation: Any, sign: int) -> None:
    def apply(first: Any, second: Any) -> Any:
        return _add_scaled(first, np.float32(sign), second)

    @overload(operation)
    def _(first: Any, second: Any) -> Any:
        return apply if isinstance(first, _Lanes) and isinstance(second, _Lanes) else None


_allow(operator.add, 1)
_allow(operator.sub, -1)


@kernel
def multiply(matrix: np.ndarray, source: np.ndarray, read: Steps, target: np.ndarray, write: Steps) -> None:
    """Set the i-th place of `write` in `target` to Σₖ matrix[i, k] × the k-th place of `read` in `source`.

    `source` and `target` are contiguous float32, counted in units of `LANES` values. The matrix
    has a multiple of `ROWS` rows. Nothing is checked against the arrays' bounds.
    """
    for top in range(0, len(matrix), ROWS):
        a = b = c = d = e = f = _zeros()
        for k in range(matrix.shape[1]):
            lanes = load(source, read[0] + k * read[1])
            a = _add_scaled(a, matrix[top, k], lanes)
            b = _add_scaled(b, matrix[top + 1, k], lanes)
            c = _add_scaled(c, matrix[top + 2, k], lanes)
            d = _add_scaled(d, matrix[top + 3, k], lanes)
            e = _add_scaled(e, matrix[top + 4, k], lanes)
            f = _add_scaled(f, matrix[top + 5, k], lanes)
        for row, total in enumerate((a, b, c, d, e, f)):
            store(target, write[0] + (top + row) * write[1], total)


@kernel
def aligned(places: int) -> np.ndarray:
    """(places, LANES) uninitialised float32 that starts on a cache line, so that no place straddles two."""
    spare = np.empty(places * LANES + _LINE // 4, np.float32)
    start = (_LINE - np.int64(spare.ctypes.data) % _LINE) % _LINE // 4
    return spare[start : start + places * LANES].reshape(places, LANES)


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
