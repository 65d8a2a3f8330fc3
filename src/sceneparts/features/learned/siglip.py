"""SigLIP's two halves (Zhai et al. 2023), from the files that Hugging Face publishes."""

from functools import lru_cache, partial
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

_USUAL = {"num_attention_heads": 12, "num_hidden_layers": 12, "layer_norm_eps": 1e-6}
"""What a config.json leaves out."""
_ACTIVATION = "gelu_pytorch_tanh"
_gelu = partial(functional.gelu, approximate="tanh")


class SiglipPictures:
    reads_text = True

    def __init__(self, config: dict[str, Any], build: Builder) -> None:
        config = _USUAL | config["vision_config"]
        self.patch = build.tensors["vision_model.embeddings.patch_embedding.weight"].shape[-1]
        self._dtype = build.dtype
        self._embed = build.linear(build.affine("vision_model.embeddings.patch_embedding"))
        places = build.tensors["vision_model.embeddings.position_embedding.weight"]
        self._places = lru_cache(64)(lambda *shape: stretched(places, *shape).to(build.device, build.dtype))
        self._layers = _layers("vision_model", config, build)
        self._last = build.norm("vision_model.post_layernorm", config["layer_norm_eps"])
        head, heads = "vision_model.head", config["num_attention_heads"]
        weights, biases = (
            build.tensors[f"{head}.attention.in_proj_{n}"].chunk(3) for n in ("weight", "bias")
        )
        query = functional.linear(build.tensors[f"{head}.probe"][0, 0], weights[0], biases[0]).view(heads, -1)
        # The one query is fixed, so each head's keys fold into a vector. Their bias cancels in the softmax.
        keys = (
            torch.einsum("hk,hkd->hd", query, weights[1].unflatten(0, (heads, -1))) * query.shape[1] ** -0.5
        )
        self._attention = build.linear((keys, torch.zeros(heads)))
        self._values = build.linear((weights[2], biases[2]))
        output = build.affine(f"{head}.attention.out_proj")
        self._output = build.linear(output)
        self._alone = build.linear((output[0] @ weights[2], functional.linear(biases[2], *output)))
        self._before_mlp = build.norm(f"{head}.layernorm", config["layer_norm_eps"])
        self._mlp = [build.linear(build.affine(f"{head}.mlp.fc{n}")) for n in (1, 2)]

    def __call__(self, pixels: torch.Tensor) -> torch.Tensor:
        """(n, 1 + patches, depth) from (n, height, width, 3) in 0..255: the embedding, then the patches.

        Each patch is what the head would pool if it attended to that patch alone, so it compares with texts.
        """
        shape = (side // self.patch for side in pixels.shape[1:3])
        tokens = self._embed(cut_patches((pixels / 127.5 - 1).to(self._dtype), self.patch)) + self._places(
            *shape
        )
        for layer in self._layers:
            tokens = layer(tokens)
        tokens = self._last(tokens)
        attention = self._attention(tokens).softmax(1)[..., None]
        pooled = (attention * self._values(tokens).unflatten(2, (attention.shape[2], -1))).sum(
            1, keepdim=True
        )
        whole = self._output(pooled.flatten(2))
        whole += self._mlp[1](_gelu(self._mlp[0](self._before_mlp(whole))))
        return torch.cat([whole, self._alone(tokens)], 1)


class SiglipTexts:
    def __init__(self, config: dict[str, Any], build: Builder) -> None:
        config = _USUAL | config["text_config"]
        self._words = build.tensor("text_model.embeddings.token_embedding.weight")
        self._places = build.tensor("text_model.embeddings.position_embedding.weight")
        self._layers = _layers("text_model", config, build)
        self._last = build.norm("text_model.final_layer_norm", config["layer_norm_eps"])
        self._head = build.linear(build.affine("text_model.head"))
        self.length = len(self._places)

    def __call__(self, numbers: torch.Tensor) -> torch.Tensor:
        """(n, depth) from (n, `length`) numbers of tokens. It was trained on padded text, with no mask."""
        tokens = self._words[numbers] + self._places
        for layer in self._layers:
            tokens = layer(tokens)
        return self._head(self._last(tokens[:, -1]))


def _layers(half: str, config: dict[str, Any], build: Builder) -> list[Layer]:
    if config.get("hidden_act", _ACTIVATION) != _ACTIVATION:
        raise OtherArchitectureError(f"its hidden_act is {config['hidden_act']}")
    return [
        build.layer(
            config["num_attention_heads"],
            [build.norm(f"{name}.layer_norm{n}", config["layer_norm_eps"]) for n in (1, 2)],
            [build.affine(f"{name}.self_attn.{n}_proj") for n in ("q", "k", "v", "out")],
            [build.affine(f"{name}.mlp.fc{n}") for n in (1, 2)],
            functional.gelu if build.integers else _gelu,  # Twice as quick, and far within the rounding.
        )
        for name in (f"{half}.encoder.layers.{n}" for n in range(config["num_hidden_layers"]))
    ]
