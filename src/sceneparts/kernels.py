"""How every hot loop is compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL; parallelism comes from `Run`.

    Fast maths assumes finite values, so kernels must not see or make NaN or infinity.
    """
    compiled: Any = numba.njit(nogil=True, fastmath=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process instead.
        compiled.enable_caching()
    return compiled
