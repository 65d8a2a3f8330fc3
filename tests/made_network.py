"""A tiny SigLIP with random weights, for tests of everything but what the real one understands."""

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import SiglipConfig, SiglipModel

WORDS = ["</s>", "<unk>", "a", "photo", "red", "bridge", "farm"]


def save_siglip(folder, seed=0):
    torch.manual_seed(seed)
    half = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 1}
    texts = half | {"vocab_size": len(WORDS), "bos_token_id": None, "eos_token_id": 0}
    model = SiglipModel(SiglipConfig(text_config=texts, vision_config=half))
    for parameter in model.parameters():
        torch.nn.init.normal_(parameter, std=0.3)
    model.save_pretrained(folder)
    tokenizer = Tokenizer(models.WordLevel({word: n for n, word in enumerate(WORDS)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 0)])
    tokenizer.save(str(folder / "tokenizer.json"))
    return str(folder)
