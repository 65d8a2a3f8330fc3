"""The layers that every supported network shares.

The transformers package gives the same tokens, but takes three seconds to import and half as long
again for each photo on a processor.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

import torch
from torch.nn import functional

from sceneparts.features.learned.integers import IntegerLinear

Affine = tuple[torch.Tensor, torch.Tensor]
"""A weight and a bias."""
Step = Callable[[torch.Tensor], torch.Tensor]


class OtherArchitectureError(Exception):
    """Says how a network differs from the supported ones."""


@dataclass(frozen=True, eq=False)
class Layer:
    """Constant factors are folded into the steps, such as 1/√(head size) into the queries."""

    heads: int
    before_attention: Step
    query_key_value: Step
    attention_output: Step
    before_mlp: Step
    mlp_input: Step
    activation: Step
    mlp_output: Step

    def __call__(self, tokens: torch.Tensor) -> torch.Tensor:
        stacked = self.query_key_value(self.before_attention(tokens)).unflatten(2, (3, self.heads, -1))
        queries, keys, values = stacked.permute(2, 0, 3, 1, 4)
        if tokens.device.type == "cpu" and tokens.dtype == torch.bfloat16:  # Twice as fast as the fused one.
            mixed = (queries @ keys.mT).softmax(-1) @ values
        else:
            mixed = functional.scaled_dot_product_attention(queries, keys, values, scale=1)
        tokens += self.attention_output(mixed.transpose(1, 2).flatten(2))
        tokens += self.mlp_output(self.activation(self.mlp_input(self.before_mlp(tokens))))
        return tokens


@dataclass(frozen=True, eq=False)
class Builder:
    """Makes steps from a file's named tensors. With `integers`, the layers multiply in eight bits."""

    tensors: Mapping[str, torch.Tensor]
    device: torch.device
    dtype: torch.dtype
    integers: bool = False

    def tensor(self, name: str) -> torch.Tensor:
        return self.tensors[name].to(self.device, self.dtype)

    def affine(self, name: str, factor: torch.Tensor | None = None) -> Affine:
        """With each output multiplied by `factor`."""
        weight, bias = self.tensors[f"{name}.weight"].flatten(1), self.tensors[f"{name}.bias"]
        return (weight, bias) if factor is None else ((weight.T * factor).T, bias * factor)

    def linear(self, affine: Affine) -> Step:
        weight, bias = (tensor.to(self.device, self.dtype) for tensor in affine)
        return partial(functional.linear, weight=weight, bias=bias)

    def norm(self, name: str, epsilon: float) -> Step:
        weight, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return partial(
            functional.layer_norm, normalized_shape=bias.shape, weight=weight, bias=bias, eps=epsilon
        )

    def layer(
        self, heads: int, norms: list[Step], attention: list[Affine], mlp: list[Affine], activation: Step
    ) -> Layer:
        """`attention` holds the queries, keys, values and output, and `mlp` the input and output."""
        queries, *others, output = attention
        if len(queries[1]) % heads:
            raise OtherArchitectureError("its config.json does not fit its tensors")
        scaled = [tensor * (len(tensor) / heads) ** -0.5 for tensor in queries]
        weight, bias = (torch.cat(tensors) for tensors in zip(scaled, *others, strict=True))
        steps = [
            IntegerLinear(*affine) if self.integers and IntegerLinear.fits(affine[0]) else self.linear(affine)
            for affine in ((weight, bias), output, *mlp)
        ]
        return Layer(heads, norms[0], steps[0], steps[1], norms[1], steps[2], activation, steps[3])


def cut_patches(pixels: torch.Tensor, side: int) -> torch.Tensor:
    """(n, patches, 3 × side × side) from (n, height, width, 3)."""
    squares = pixels.unflatten(2, (-1, side)).unflatten(1, (-1, side))
    return squares.permute(0, 1, 3, 5, 2, 4).flatten(3).flatten(1, 2)


def stretched(places: torch.Tensor, rows: int, columns: int) -> torch.Tensor:
    """(rows × columns, depth) position embeddings from those of the square that was trained on."""
    side = round(len(places) ** 0.5)
    square = places.float().view(1, side, side, -1).permute(0, 3, 1, 2)
    return functional.interpolate(square, (rows, columns), mode="bicubic")[0].flatten(1).T
