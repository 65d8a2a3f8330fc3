"""DINOv2 (Oquab et al. 2023), from the files that Hugging Face publishes."""

from functools import lru_cache
from typing import Any

import torch
from torch.nn import functional

from sceneparts.features.learned.transformer import (
    Builder,
    Layer,
    OtherArchitectureError,
    cut_patches,
    stretched,
)

_PATCH = 14
_MEAN, _DEVIATION = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class DinoPictures:
    reads_text, patch = False, _PATCH

    def __init__(self, config: dict[str, Any], build: Builder) -> None:
        if config["patch_size"] != _PATCH:
            raise OtherArchitectureError(f"its patch_size is {config['patch_size']}, not {_PATCH}")
        self._device, self._dtype = build.device, build.dtype
        self._embed = build.linear(build.affine("embeddings.patch_embeddings.projection"))
        self._class_token = build.tensors["embeddings.cls_token"][0]
        self._places = build.tensors["embeddings.position_embeddings"][0]
        self._layers = [
            _layer(f"encoder.layer.{n}", config, build) for n in range(config["num_hidden_layers"])
        ]
        self._last = build.norm("layernorm", config["layer_norm_eps"])
        self._mean, self._deviation = torch.tensor([_MEAN, _DEVIATION], device=build.device) * 255
        self._blank = lru_cache(maxsize=64)(self._blank_tokens)

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        """(n, 1 + patches, depth) from (n, height, width, 3) in 0..255: the class token, then the patches."""
        tokens = self._blank(*(side // _PATCH for side in pixels.shape[1:3])).repeat(len(pixels), 1, 1)
        standard = ((pixels - self._mean) / self._deviation).to(self._dtype)
        tokens[:, 1:] += self._embed(cut_patches(standard, _PATCH))
        for layer in self._layers:
            tokens = layer(tokens)
        return self._last(tokens)

    def _blank_tokens(self, rows: int, columns: int) -> torch.Tensor:
        places = [self._class_token + self._places[0], stretched(self._places[1:], rows, columns)]
        return torch.cat(places).to(self._device, self._dtype)


def _layer(name: str, config: dict[str, Any], build: Builder) -> Layer:
    """LayerScale is folded into both outputs."""
    first, second = (build.tensors[f"{name}.layer_scale{n}.lambda1"] for n in (1, 2))
    into, out_of = ("weights_in", "weights_out") if config["use_swiglu_ffn"] else ("fc1", "fc2")
    attention = [build.affine(f"{name}.attention.attention.{n}") for n in ("query", "key", "value")]
    return build.layer(
        config["num_attention_heads"],
        [build.norm(f"{name}.norm{n}", config["layer_norm_eps"]) for n in (1, 2)],
        [*attention, build.affine(f"{name}.attention.output.dense", first)],
        [build.affine(f"{name}.mlp.{into}"), build.affine(f"{name}.mlp.{out_of}", second)],
        _gated if config["use_swiglu_ffn"] else functional.gelu,
    )


def _gated(hidden: torch.Tensor) -> torch.Tensor:
    gates, values = hidden.chunk(2, -1)
    return functional.silu(gates) * values
