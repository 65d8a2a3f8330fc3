"""Pieces of LLVM code from which kernels get operations on whole vectors, which Numba has no words for."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils

from sceneparts.runtime.kernels import FEATURES

TABLE = 16
"""The bytes in a table that `looked_up` reads."""

LOOKUPS = {
    "avx512bw": ("x86.avx512.pshuf.b.512", 64),
    "avx2": ("x86.avx2.pshuf.b", 32),
    "ssse3": ("x86.ssse3.pshuf.b.128", 16),
    "neon": ("aarch64.neon.tbl1.v16i8", 16),
}
_LOOKUP, REGISTER = next((found for name, found in LOOKUPS.items() if name in FEATURES), ("", TABLE))
"""`REGISTER` is the bytes in one of the processor's vectors."""

_INDEX = ir.IntType(32)


def integers(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def vectors_in(context: Any, builder: Any, kind: Any, array: Any, vector: Any) -> Any:
    """A contiguous array of Numba's type `kind`, as a pointer to vectors."""
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, vector.as_pointer())


def picked(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(places))(places))


def repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INDEX(0))
    return picked(builder, first, [0] * count)


def call(builder: Any, name: str, *vectors: Any) -> Any:
    """One of LLVM's own functions of vectors of integers, such as `umin` or `vector.reduce.add`."""
    kind = vectors[0].type
    result = kind.element if name.startswith("vector.reduce") else kind
    return _called(builder, f"{name}.v{kind.count}i{kind.element.width}", result, vectors)


def looked_up(builder: Any, table: Any, places: Any) -> Any:
    """table[places] for a `REGISTER` of bytes, each below `TABLE`."""
    if _LOOKUP:
        wide = picked(builder, table, [*range(TABLE)] * (REGISTER // TABLE))
        return _called(builder, _LOOKUP, places.type, (wide, places))
    found = places
    for lane in map(_INDEX, range(REGISTER)):
        value = builder.extract_element(table, builder.extract_element(places, lane))
        found = builder.insert_element(found, value, lane)
    return found


def _called(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)
