"""How every hot loop is compiled."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

import numba
from numba import extending
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., Any])

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
"""Gives kernels one LLVM instruction. Numba supplies the first argument, so callers leave it out."""


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL; parallelism comes from `Run`.

    Fast maths assumes finite values, so kernels must not see or make NaN or infinity. A helper
    that is not inlined gets compiled twice, with sums in two orders, and the first run would then
    use a different copy from later ones.
    """
    compiled: Any = numba.njit(nogil=True, fastmath=True, error_model="numpy", forceinline=True)(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process instead.
        compiled.enable_caching()
    return compiled


def before_compiling(announce: Callable[[], None]) -> AbstractContextManager[object]:
    """Within the block, call `announce` once if a kernel turns out not to be compiled yet."""
    waiting = [announce]

    class Listener(event.Listener):
        def on_start(self, _: event.Event) -> None:
            if waiting:
                waiting.pop()()

        def on_end(self, _: event.Event) -> None:
            pass

    return event.install_listener("numba:compile", Listener())
