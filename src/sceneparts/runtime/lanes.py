"""From one vector of `LANES` float32 in a kernel to a single number."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from sceneparts.runtime.kernels import intrinsic
from sceneparts.runtime.simd import LANES
from sceneparts.runtime.vectors import picked, repeated


def _across_lanes(operation: Callable[[Any, Any, Any], Any]) -> Any:
    @intrinsic
    def reduce(_: Any, values: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
            (vector,) = arguments
            while half := vector.type.count // 2:
                vector = operation(
                    builder, *(picked(builder, vector, [*range(s, s + half)]) for s in (0, half))
                )
            return builder.extract_element(vector, ir.IntType(32)(0))

        return types.float32(values), emit

    return reduce


total = _across_lanes(lambda builder, a, b: builder.fadd(a, b))
largest = _across_lanes(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def bits_at_least(_: Any, values: Any, floor: Any) -> Any:
    """A uint32 with a bit for each lane, from the lowest up."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> Any:
        reached = builder.fcmp_ordered(">=", arguments[0], repeated(builder, arguments[1], LANES))
        return builder.zext(builder.bitcast(reached, ir.IntType(LANES)), ir.IntType(32))

    return types.uint32(values, types.float32), emit
