"""The χ² kernel's explicit feature map (Vedaldi and Zisserman 2012), extended to negative values.

    Ψ(x) = sign(x) √(|x| L) · [1, √(2 sech πL) cos(L log |x|), √(2 sech πL) sin(L log |x|)]

For x, y > 0, Ψ(x) · Ψ(y) approximates 2xy / (x + y). It is written out here because scikit-learn's
refuses negative values, and importing it would double the time to classify one photo.
"""

import numpy as np

_INTERVAL = np.float32(0.5)
_WAVE_GAIN = np.float32(np.sqrt(2 / np.cosh(np.pi * 0.5)))


def chi2_map(values: np.ndarray) -> np.ndarray:
    """(..., 3) float32 from (...) float32."""
    sizes = np.abs(values)
    roots = np.copysign(np.sqrt(sizes * _INTERVAL), values)
    phases = _INTERVAL * np.log(np.maximum(sizes, np.float32(1e-30)))
    return np.stack(
        [roots, _WAVE_GAIN * roots * np.cos(phases), _WAVE_GAIN * roots * np.sin(phases)], axis=-1
    )
