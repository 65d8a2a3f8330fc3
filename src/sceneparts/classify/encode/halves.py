"""Finite values between float32 and float16, which NumPy converts one at a time."""

import numpy as np

from sceneparts.runtime.kernels import kernel

_BIAS = 112 << 23  # Between the two types' exponents.


def as_halves(values: np.ndarray) -> np.ndarray:
    """Round to float16, for values within its range."""
    halves = np.empty(values.shape, np.uint16)
    _narrow(np.ascontiguousarray(values, np.float32).ravel(), halves.ravel())
    return halves.view(np.float16)


@kernel
def widen(halves: np.ndarray, values: np.ndarray) -> None:
    """Fill (n,) float32 `values` from the uint16 bits of float16."""
    for k in range(len(halves)):
        bits = np.int32(halves[k])
        size = np.int32(bits & 0x7FFF)
        normal = np.int32((size << 13) + _BIAS).view(np.float32)
        value = normal if size >= 1024 else np.float32(size) * np.float32(2.0**-24)
        values[k] = -value if bits & 0x8000 else value


@kernel
def _narrow(values: np.ndarray, halves: np.ndarray) -> None:
    for k in range(len(values)):
        size = np.float32(abs(values[k]))
        bits = size.view(np.int32)
        normal = np.int32(bits - _BIAS + 0xFFF + (bits >> 13 & 1)) >> 13  # Ties go to the even one.
        tiny = np.int32(np.rint(min(size, np.float32(1)) * np.float32(2.0**24)))
        halves[k] = (normal if size >= np.float32(2.0**-14) else tiny) | (0x8000 if values[k] < 0 else 0)
