"""DINOv2's forward pass, from the files that Hugging Face publishes.

The transformers package gives the same tokens, but takes three seconds to import and half as long
again for each photo on a processor.
"""

import json
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch.nn import functional

from sceneparts.features.learned.weights import PATCH

Affine = tuple[torch.Tensor, torch.Tensor]
"""A weight and a bias."""


class OtherArchitectureError(Exception):
    """Says how a network differs from DINOv2."""


@dataclass(frozen=True, eq=False)
class _Layer:
    """Constant factors are folded in: 1/√(head size) into the queries, and LayerScale into both outputs."""

    before_attention: Affine
    query_key_value: Affine
    attention_output: Affine
    before_mlp: Affine
    mlp_input: Affine
    mlp_output: Affine


class Network:
    """Raises KeyError or `OtherArchitectureError` for whole files that do not hold DINOv2."""

    def __init__(self, folder: Path, device: torch.device, dtype: torch.dtype) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        if config["model_type"] != "dinov2":
            raise OtherArchitectureError(f"its model_type is {config['model_type']}")
        if config["patch_size"] != PATCH:
            raise OtherArchitectureError(f"its patch_size is {config['patch_size']}, not {PATCH}")
        self.device, self.dtype = device, dtype
        self._heads, self._epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self._gated = config["use_swiglu_ffn"]
        tensors = load_file(folder / "model.safetensors")
        self._patches = self._affine(tensors, "embeddings.patch_embeddings.projection")
        self._class_token = tensors["embeddings.cls_token"][0].float()
        self._places = tensors["embeddings.position_embeddings"][0].float()
        self._layers = [self._layer(tensors, n) for n in range(config["num_hidden_layers"])]
        if len(self._class_token[0]) % self._heads:
            raise OtherArchitectureError("its config.json does not fit its tensors")
        self._last = self._affine(tensors, "layernorm")
        self._blank = lru_cache(maxsize=64)(self._blank_tokens)

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        """(n, 1 + patches, depth) tokens of (n, height, width, 3) standardised pixels."""
        count, rows, columns = len(pixels), pixels.shape[1] // PATCH, pixels.shape[2] // PATCH
        patches = pixels.view(count, rows, PATCH, columns, PATCH, 3).permute(0, 1, 3, 5, 2, 4)
        weight, bias = self._patches
        tokens = self._blank(rows, columns).repeat(count, 1, 1)
        tokens[:, 1:] += functional.linear(patches.flatten(3).flatten(1, 2), weight.flatten(1), bias)
        for layer in self._layers:
            tokens += self._attention(self._normalised(tokens, layer.before_attention), layer)
            tokens += self._mlp(self._normalised(tokens, layer.before_mlp), layer)
        return self._normalised(tokens, self._last)

    def _attention(self, tokens: torch.Tensor, layer: _Layer) -> torch.Tensor:
        stacked = functional.linear(tokens, *layer.query_key_value).unflatten(2, (3, self._heads, -1))
        queries, keys, values = stacked.permute(2, 0, 3, 1, 4)
        if self.device.type == "cpu" and self.dtype == torch.bfloat16:  # Twice as fast as the fused one.
            mixed = (queries @ keys.mT).softmax(-1) @ values
        else:
            mixed = functional.scaled_dot_product_attention(queries, keys, values, scale=1)
        return functional.linear(mixed.transpose(1, 2).flatten(2), *layer.attention_output)

    def _mlp(self, tokens: torch.Tensor, layer: _Layer) -> torch.Tensor:
        hidden = functional.linear(tokens, *layer.mlp_input)
        if self._gated:
            gates, hidden = hidden.chunk(2, -1)
            return functional.linear(functional.silu(gates) * hidden, *layer.mlp_output)
        return functional.linear(functional.gelu(hidden), *layer.mlp_output)

    def _normalised(self, tokens: torch.Tensor, affine: Affine) -> torch.Tensor:
        return functional.layer_norm(tokens, tokens.shape[-1:], *affine, self._epsilon)

    def _blank_tokens(self, rows: int, columns: int) -> torch.Tensor:
        """The class token, then each patch's position embedding, stretched from the square trained on."""
        side = math.isqrt(len(self._places) - 1)
        square = self._places[1:].view(1, side, side, -1).permute(0, 3, 1, 2)
        stretched = functional.interpolate(square, (rows, columns), mode="bicubic")[0].flatten(1).T
        return torch.cat([self._class_token + self._places[0], stretched]).to(self.device, self.dtype)

    def _layer(self, tensors: dict[str, torch.Tensor], number: int) -> _Layer:
        name = f"encoder.layer.{number}"
        first, second = (tensors[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2))
        factors = {"query": (len(first) / self._heads) ** -0.5, "key": 1, "value": 1}
        weights, biases = zip(
            *(self._affine(tensors, f"{name}.attention.attention.{n}", f) for n, f in factors.items()),
            strict=True,
        )
        into, out_of = ("weights_in", "weights_out") if self._gated else ("fc1", "fc2")
        return _Layer(
            self._affine(tensors, f"{name}.norm1"),
            (torch.cat(weights), torch.cat(biases)),
            self._affine(tensors, f"{name}.attention.output.dense", first),
            self._affine(tensors, f"{name}.norm2"),
            self._affine(tensors, f"{name}.mlp.{into}"),
            self._affine(tensors, f"{name}.mlp.{out_of}", second),
        )

    def _affine(
        self, tensors: dict[str, torch.Tensor], name: str, factor: torch.Tensor | float = 1
    ) -> Affine:
        """With each output multiplied by `factor`."""
        weight = (tensors[f"{name}.weight"].movedim(0, -1) * factor).movedim(-1, 0)
        bias = tensors[f"{name}.bias"] * factor
        return weight.to(self.device, self.dtype), bias.to(self.device, self.dtype)
