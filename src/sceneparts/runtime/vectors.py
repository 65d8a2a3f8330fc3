"""Pieces of LLVM code from which kernels get operations on whole vectors, which Numba has no words for."""

from collections.abc import Callable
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


def filled(kind: Any, value: int) -> Any:
    return kind([value] * kind.count)


def integers(bits: int, count: int) -> Any:
    return ir.VectorType(ir.IntType(bits), count)


def vectors_in(context: Any, builder: Any, kind: Any, array: Any, vector: Any) -> Any:
    """A contiguous array of Numba's type `kind`, as a pointer to vectors."""
    return builder.bitcast(context.make_array(kind)(context, builder, array).data, vector.as_pointer())


def at(builder: Any, vectors: Any, row: Any, width: int = 1, column: int = 0) -> Any:
    """The address of one vector in rows of so many."""
    return builder.gep(vectors, [builder.add(builder.mul(row, row.type(width)), row.type(column))])


def length(context: Any, builder: Any, kind: Any, array: Any) -> Any:
    return builder.extract_value(context.make_array(kind)(context, builder, array).shape, 0)


def picked(builder: Any, vector: Any, places: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(places))(places))


def repeated(builder: Any, value: Any, count: int) -> Any:
    first = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INDEX(0))
    return picked(builder, first, [0] * count)


def call(builder: Any, name: str, *vectors: Any) -> Any:
    """One of LLVM's own functions of vectors of integers, such as `umin` or `vector.reduce.add`."""
    kind = vectors[0].type
    result = kind.element if name.startswith("vector.reduce") else kind
    return called(builder, f"{name}.v{kind.count}i{kind.element.width}", result, vectors)


def looked_up(builder: Any, table: Any, places: Any) -> Any:
    """table[places] for a vector of bytes, each below `TABLE`, that fills one register or several."""
    return by_registers(builder, lambda some: _looked_up_in_one(builder, table, some), REGISTER, places)


def by_registers(builder: Any, operation: Callable[..., Any], width: int, *vectors: Any) -> Any:
    """An operation that takes vectors of `width` values, on vectors of that many or a power of two more."""
    if (count := vectors[0].type.count) <= width:
        return operation(*vectors)
    halves = ([*range(start, start + count // 2)] for start in (0, count // 2))
    found = [
        by_registers(builder, operation, width, *(picked(builder, v, half) for v in vectors))
        for half in halves
    ]
    return builder.shuffle_vector(*found, ir.VectorType(_INDEX, count)([*range(count)]))


def _looked_up_in_one(builder: Any, table: Any, places: Any) -> Any:
    if _LOOKUP:
        wide = picked(builder, table, [*range(TABLE)] * (REGISTER // TABLE))
        return called(builder, _LOOKUP, places.type, (wide, places))
    result = places
    for lane in map(_INDEX, range(REGISTER)):
        value = builder.extract_element(table, builder.extract_element(places, lane))
        result = builder.insert_element(result, value, lane)
    return result


def looked_up_by_halves(builder: Any, tables: Any, both: Any) -> Any:
    """The low half of each byte in the table at an address, plus its high half in the next."""
    halves = builder.and_(both, filled(both.type, TABLE - 1)), builder.lshr(both, filled(both.type, 4))
    own = (builder.load(builder.gep(tables, [_INDEX(n)]), align=1) for n in range(2))
    return builder.add(*(looked_up(builder, *pair) for pair in zip(own, halves, strict=True)))


def prefetch(builder: Any, address: Any) -> None:
    """Start to fetch data for reading. Any address is safe."""
    address = builder.bitcast(address, ir.IntType(8).as_pointer())
    called(builder, "prefetch.p0", ir.VoidType(), (address, _INDEX(0), _INDEX(3), _INDEX(1)))


def called(builder: Any, name: str, result: Any, arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, f"llvm.{name}"), arguments)
