"""Our forward pass of DINOv2, against that of the transformers package."""

import numpy as np
import pytest
import torch
from skimage import data
from transformers import Dinov2Config, Dinov2Model

from sceneparts.features.learned.network import Network
from sceneparts.features.learned.weights import BackboneSettings, locate

PIXELS = torch.from_numpy(
    np.stack([data.coffee()[:98, :154], data.chelsea()[:98, :154]]) / np.float32(64) - 2
)


def tokens(folder, dtype):
    with torch.inference_mode():
        ours = Network(folder, torch.device("cpu"), dtype)(PIXELS.to(dtype)).float()
        return ours, Dinov2Model.from_pretrained(folder)(PIXELS.permute(0, 3, 1, 2)).last_hidden_state


def test_the_real_weights_give_the_same_tokens():
    folder, _ = locate(BackboneSettings())
    torch.testing.assert_close(*tokens(folder, torch.float32), atol=2e-3, rtol=0)
    assert torch.cosine_similarity(*tokens(folder, torch.bfloat16), dim=2).mean() > 0.995


@pytest.mark.parametrize("gated", [False, True], ids=["like base and large", "like giant"])
def test_other_sizes_give_the_same_tokens(tmp_path, gated):
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=48, num_attention_heads=4, num_hidden_layers=2, use_swiglu_ffn=gated)
    model = Dinov2Model(config)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(*tokens(tmp_path, torch.float32), atol=1e-4, rtol=0)
