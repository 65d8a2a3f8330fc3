"""How every hot loop is compiled."""

import hashlib
import platform
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba import extending
from numba.core import event
from numba.core.codegen import get_host_cpu_features

from sceneparts.runtime.cache import source_digest

Function = TypeVar("Function", bound=Callable[..., Any])

_ASKED: str | None = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
_TARGET = get_host_cpu_features() if _ASKED is None else _ASKED
FEATURES = {name[1:] for name in _TARGET.split(",") if name.startswith("+")}
"""Of the processor that kernels are compiled for, which NUMBA_CPU_FEATURES may describe."""
if platform.machine().lower() in ("arm64", "aarch64"):
    FEATURES.add("neon")  # All have it, but on macOS LLVM may list no features.

# Numba's own key misses what a kernel takes from other files, and constants that follow the processor.
_VERSION = source_digest().hex()[:12]
_PROCESSOR = hashlib.sha256(_TARGET.encode()).hexdigest()[:6]

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
"""Gives kernels one LLVM instruction. Numba supplies the first argument, so callers leave it out."""


def kernel(function: Function) -> Function:
    """Compile a serial loop that releases the GIL; parallelism comes from `Run`.

    Fast maths assumes finite values, so kernels must not see or make NaN or infinity. A helper
    that is not inlined gets compiled twice, with sums in two orders, and the first run would then
    use a different copy from later ones.
    """
    function.__qualname__ += f"_{_VERSION}_{_PROCESSOR}"  # Numba names the cached files after it.
    compiled: Any = numba.njit(nogil=True, fastmath=True, error_model="numpy", forceinline=True)(function)
    with suppress(RuntimeError):  # No folder is writable: compile in each process instead.
        compiled.enable_caching()
        _drop_other_versions(Path(compiled.stats.cache_path))
    return compiled


@cache
def _drop_other_versions(folder: Path) -> None:
    with suppress(OSError):
        for path in folder.glob("*.nb[ic]"):
            if _VERSION not in path.name:
                path.unlink()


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
