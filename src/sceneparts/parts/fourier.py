"""The discrete Fourier transform of 24 complex values, for `LANES` sequences at once.

3 and 8 have no common factor, so with n = 8n₁ + 3n₂ and k = 16k₁ + 9k₂ modulo 24 it splits into
transforms of 3 and of 8 values with no factors between them (Good 1958). A complex value takes two
neighbouring places, Re and then Im.
"""

from typing import Any

import numpy as np

from sceneparts.runtime.kernels import kernel
from sceneparts.runtime.simd import Steps, load, store

LENGTH = 24

_HALF, _SIN_60, _SIN_45 = np.float32(0.5), np.float32(0.75**0.5), np.float32(0.5**0.5)


@kernel
def transform(
    source: np.ndarray, read: Steps, scratch: np.ndarray, target: np.ndarray, write: Steps, wanted: int
) -> None:
    """Put the first `wanted` frequencies at `write`. `scratch` has 2 × `LENGTH` places."""
    for n in range(8):
        first = load_complex(source, read[0] + 3 * n * read[1])
        total, gap = _both(
            load_complex(source, read[0] + (3 * n + 8) % LENGTH * read[1]),
            load_complex(source, read[0] + (3 * n + 16) % LENGTH * read[1]),
        )
        middle = first[0] - _HALF * total[0], first[1] - _HALF * total[1]
        one, two = _both_turned(middle, (_SIN_60 * gap[0], _SIN_60 * gap[1]))
        store_complex(scratch, 2 * n, _both(first, total)[0])
        store_complex(scratch, 2 * (8 + n), one)
        store_complex(scratch, 2 * (16 + n), two)
    for third in range(3):
        even, odd = _of_four(scratch, 16 * third), _of_four(scratch, 16 * third + 2)
        _put(_both(even[0], odd[0]), 16 * third, wanted, target, write)
        _put(_both(even[1], _eighth_turned(odd[1])), 16 * third + 9, wanted, target, write)
        _put(_both_turned(even[2], odd[2]), 16 * third + 18, wanted, target, write)
        _put(_both_turned(even[3], _eighth_turned(odd[3])), 16 * third + 27, wanted, target, write)


@kernel
def load_complex(array: np.ndarray, place: int) -> Any:
    return load(array, place), load(array, place + 1)


@kernel
def store_complex(array: np.ndarray, place: int, value: Any) -> None:
    store(array, place, value[0])
    store(array, place + 1, value[1])


@kernel
def _put(values: Any, k: int, wanted: int, target: np.ndarray, write: Steps) -> None:
    """Store the values of frequency k and of the opposite one, if they are wanted."""
    near, far = k % LENGTH, (k + LENGTH // 2) % LENGTH
    if near < wanted:
        store_complex(target, write[0] + near * write[1], values[0])
    if far < wanted:
        store_complex(target, write[0] + far * write[1], values[1])


@kernel
def _of_four(values: np.ndarray, place: int) -> Any:
    """The transform of every other one of eight values."""
    even_sum, even_gap = _both(load_complex(values, place), load_complex(values, place + 8))
    odd_sum, odd_gap = _both(load_complex(values, place + 4), load_complex(values, place + 12))
    (x0, x2), (x1, x3) = _both(even_sum, odd_sum), _both_turned(even_gap, odd_gap)
    return x0, x1, x2, x3


@kernel
def _both(a: Any, b: Any) -> Any:
    """a + b and a − b."""
    return (a[0] + b[0], a[1] + b[1]), (a[0] - b[0], a[1] - b[1])


@kernel
def _both_turned(a: Any, b: Any) -> Any:
    """a − ib and a + ib."""
    return (a[0] + b[1], a[1] - b[0]), (a[0] - b[1], a[1] + b[0])


@kernel
def _eighth_turned(a: Any) -> Any:
    """a · exp(−iπ/4)."""
    return _SIN_45 * (a[0] + a[1]), _SIN_45 * (a[1] - a[0])
