"""A linear layer in eight-bit integers, which x86 processors multiply twice as fast as float32.

A few of a token's values are far larger than the rest, and would leave the others no bits. Tokens
and weights are therefore first turned by one Hadamard matrix, which spreads those values out and
leaves their products alone (Ashkboos et al. 2024). Each token and each output then has its own scale.
"""

import numpy as np
import torch

from sceneparts.runtime.kernels import kernel

_MIXED = 16
_ZERO = 128
# AVX2 adds two products of a byte and a weight in 16 bits, which full weights would overflow.
_LARGEST_VALUE, _LARGEST_WEIGHT = 127, 63


class IntegerLinear:
    @staticmethod
    def fits(weight: torch.Tensor) -> bool:
        return weight.shape[1] % _MIXED == 0

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor) -> None:
        codes, scales = _rounded(weight.float().contiguous().numpy(), _LARGEST_WEIGHT)
        signed = torch.from_numpy((codes ^ np.uint8(_ZERO)).view(np.int8))
        self._weight = torch.ops.onednn.qlinear_prepack(signed, None)
        self._scales, self._zeros = (
            torch.from_numpy(scales / _MIXED),
            torch.zeros(len(scales), dtype=torch.long),
        )
        self._bias = bias.float().numpy()

    def __call__(self, tokens: torch.Tensor) -> torch.Tensor:
        codes, scales = _rounded(tokens.flatten(0, -2).contiguous().numpy(), _LARGEST_VALUE)
        weights = self._weight, self._scales, self._zeros
        products = torch.ops.onednn.qlinear_pointwise(
            torch.from_numpy(codes), 1.0, _ZERO, *weights, None, 1.0, 0, torch.float32, "none", [], ""
        )
        _rescale(products.numpy(), scales, self._bias)
        return products.unflatten(0, tokens.shape[:-1])


@kernel
def _rounded(rows: np.ndarray, largest: int) -> tuple[np.ndarray, np.ndarray]:
    """The turned rows as bytes within `largest` of `_ZERO`, and each row's scale."""
    codes, scales = np.empty(rows.shape, np.uint8), np.empty(len(rows), np.float32)
    width = rows.shape[1]
    first, second = np.empty(width, np.float32), np.empty(width, np.float32)
    for i in range(len(rows)):
        _mix_quarters(rows[i], first, width // 4, 1)
        _mix_quarters(first, second, width // 16, 4)
        top = np.int32(0)  # Magnitudes order as their bits do, and only a maximum of integers is vectorised.
        for bits in second.view(np.int32):
            top = max(top, np.int32(bits & 0x7FFFFFFF))
        scales[i] = max(np.int32(top).view(np.float32), np.float32(1e-20)) / largest
        factor, code = np.float32(1) / scales[i], codes[i]
        for k in range(width):
            code[k] = np.int32(second[k] * factor + np.float32(_ZERO + 0.5))
    return codes, scales


@kernel
def _mix_quarters(source: np.ndarray, target: np.ndarray, length: int, groups: int) -> None:
    """A Hadamard matrix of order 4 across the four stretches of `length` values in each group."""
    read, written = source.reshape(groups, 4, length), target.reshape(groups, 4, length)
    for group in range(groups):
        a, b, c, d = read[group, 0], read[group, 1], read[group, 2], read[group, 3]
        w, x, y, z = written[group, 0], written[group, 1], written[group, 2], written[group, 3]
        for k in range(length):
            w[k] = a[k] + b[k] + (c[k] + d[k])
            x[k] = a[k] - b[k] + (c[k] - d[k])
        for k in range(length):
            y[k] = a[k] + b[k] - (c[k] + d[k])
            z[k] = a[k] - b[k] - (c[k] - d[k])


@kernel
def _rescale(products: np.ndarray, scales: np.ndarray, bias: np.ndarray) -> None:
    for i in range(len(products)):
        row, scale = products[i], scales[i]
        for k in range(len(bias)):
            row[k] = row[k] * scale + bias[k]
