"""Our forward passes, against those of the transformers package."""

import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data
from transformers import AutoModel, AutoProcessor, Dinov2Config, Dinov2Model

from sceneparts.features.learned import inference
from sceneparts.features.learned.integers import IntegerLinear
from sceneparts.features.learned.pretrained import Pretrained
from sceneparts.features.learned.weights import SIGLIP, BackboneSettings, locate
from sceneparts.images import Picture

PIXELS = np.stack([data.coffee()[:98, :154], data.chelsea()[:98, :154]])
needs_avx2 = pytest.mark.skipif(not torch.cpu.get_capabilities().get("avx2"), reason="integers are for x86")


@pytest.fixture
def precision(monkeypatch):
    def choose(dtype):
        monkeypatch.setattr(inference, "_precision", lambda _: dtype)
        inference._half.cache_clear()
        inference._loaded.cache_clear()

    choose(torch.float32)
    yield choose
    choose(torch.float32)


def dino_tokens(folder, integers=False):
    standard = np.float32((PIXELS / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225])
    with torch.inference_mode():
        theirs = Dinov2Model.from_pretrained(folder)(torch.from_numpy(standard).permute(0, 3, 1, 2))
    ours = inference.run_backbone(PIXELS, BackboneSettings(str(folder), integers=integers), "cpu")
    return torch.from_numpy(ours).float(), theirs.last_hidden_state


def test_the_real_weights_give_the_same_tokens(precision):
    folder = locate(BackboneSettings()).folder
    torch.testing.assert_close(*dino_tokens(folder), atol=2e-3, rtol=1e-3)
    assert torch.cosine_similarity(*dino_tokens(folder, integers=True), dim=2).mean() > 0.97
    precision(torch.bfloat16)
    assert torch.cosine_similarity(*dino_tokens(folder), dim=2).mean() > 0.995


@pytest.mark.parametrize("gated", [False, True], ids=["like base and large", "like giant"])
def test_other_sizes_give_the_same_tokens(precision, tmp_path, gated):
    torch.manual_seed(0)
    config = Dinov2Config(hidden_size=48, num_attention_heads=4, num_hidden_layers=2, use_swiglu_ffn=gated)
    model = Dinov2Model(config)
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.2)
    model.save_pretrained(tmp_path)
    torch.testing.assert_close(*dino_tokens(tmp_path), atol=1e-4, rtol=1e-3)


def test_siglip_has_the_same_preprocessing_tokens_padding_and_embeddings(precision):
    folder, photo = locate(BackboneSettings(SIGLIP)).folder, data.coffee()
    texts = ["A photo of a Café, at night!", "  two   spaces & a bird's-eye view ", "富士山", "very " * 80]
    given = AutoProcessor.from_pretrained(SIGLIP, backend="pil")(
        text=texts, images=Image.fromarray(photo), padding="max_length", truncation=True, return_tensors="pt"
    )
    assert inference.token_numbers(texts, folder, 64) == given["input_ids"].tolist()
    with torch.inference_mode():
        theirs = AutoModel.from_pretrained(folder)(**given)
    for integers, least in ((False, 0.9999), (True, 0.99)):
        ours = Pretrained(BackboneSettings(SIGLIP, patches=196, integers=integers), "cpu")
        assert ours.tokens([Picture(photo, (600, 400))])[0].whole @ theirs.image_embeds[0].numpy() > least
        assert (ours.meanings(texts) * theirs.text_embeds.numpy()).sum(axis=1).min() > least


@needs_avx2
def test_integer_products_survive_one_huge_value_and_the_largest_weights():
    torch.manual_seed(0)
    weight, bias, tokens = torch.randn(48, 256), torch.randn(48), torch.randn(2, 5, 256)
    tokens[..., 7] = 40
    tokens[0, 0] = weight[0] = 0
    tokens[0, 0, :16] = weight[0, :16] = 5  # Every turned value is then the largest, which must not overflow.
    exact = torch.nn.functional.linear(tokens, weight, bias)
    rounded = IntegerLinear(weight, bias)(tokens)
    assert (rounded - exact).norm() < 0.02 * exact.norm()
    assert rounded[0, 0, 0].item() == pytest.approx(exact[0, 0, 0].item(), rel=0.005)
