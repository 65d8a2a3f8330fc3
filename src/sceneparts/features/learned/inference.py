"""Running a network on the chosen device. Importing it loads torch."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError, safe_open

from sceneparts.errors import SettingsError, StorageError
from sceneparts.features.learned.dino import DinoPictures
from sceneparts.features.learned.siglip import SiglipPictures, SiglipTexts
from sceneparts.features.learned.transformer import Builder, OtherArchitectureError
from sceneparts.features.learned.weights import (
    CONFIG,
    SIGLIP,
    SMALL,
    TENSORS,
    TOKENIZER,
    BackboneSettings,
    Weights,
    locate,
    unusable,
)
from sceneparts.runtime.execution import ProcessWide

_PICTURE_HALVES: dict[str, type[DinoPictures | SiglipPictures]] = {
    "dinov2": DinoPictures,
    "siglip": SiglipPictures,
}
_TEXTS_AT_ONCE = 8
_loading = threading.Lock()


@contextmanager
def _limit_torch_threads() -> Iterator[None]:
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


_serial_torch = ProcessWide(_limit_torch_threads)


@contextmanager
def _inferring() -> Iterator[None]:
    # The limit is partly the process's and partly each thread's.
    with _serial_torch, _limit_torch_threads(), torch.inference_mode():
        yield


@_inferring()
def run_backbone(images: np.ndarray, settings: BackboneSettings, device: str) -> np.ndarray:
    """(n, 1 + patches, depth) float16 tokens, the whole picture's first, of (n, height, width, 3) uint8."""
    network, pixels = picture_network(settings, device), torch.from_numpy(images).to(choose_device(device))
    # A processor gains nothing from batches, and without them a photo's tokens depend on it alone.
    batches = pixels.split(1) if pixels.is_cpu else [pixels]
    return torch.cat([network(batch.float()) for batch in batches]).half().cpu().numpy()


@_inferring()
def run_texts(texts: Sequence[str], settings: BackboneSettings, device: str) -> np.ndarray:
    """(n, depth) float32 embeddings."""
    network = _text_network(settings, device)
    numbers = torch.tensor(token_numbers(texts, locate(settings).folder, network.length))
    batches = numbers.to(choose_device(device)).split(_TEXTS_AT_ONCE)
    return torch.cat([network(batch) for batch in batches]).float().cpu().numpy()


@_inferring()
def count_tokens(text: str, settings: BackboneSettings, device: str) -> tuple[int, int]:
    room = _text_network(settings, device).length
    return len(_tokenizer(locate(settings).folder).encode(text)), room


def token_numbers(texts: Sequence[str], folder: Path, length: int) -> list[list[int]]:
    """Cut to `length`, and padded with the end mark as in SigLIP's training."""
    tokenizer = _tokenizer(folder)
    padding = [tokenizer.token_to_id("</s>")] * length
    return [(tokenizer.encode(text).ids[: length - 1] + padding)[:length] for text in texts]


@cache
def _tokenizer(folder: Path) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


@_inferring()
def picture_network(settings: BackboneSettings, device: str) -> DinoPictures | SiglipPictures:
    with _loading:
        return _half(settings, device, "pictures")


def _text_network(settings: BackboneSettings, device: str) -> SiglipTexts:
    with _loading:
        if network := _half(settings, device, "text"):
            return network
    raise SettingsError(f"{settings.weights} cannot read words; use --preset language.")


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA, else MPS, else the processor."""
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present = ["cuda"] * bool(present) + present + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if name not in ("auto", *present):
        raise SettingsError(f"There is no device {name!r} here; choose from auto, {', '.join(present)}.")
    return torch.device(present[0] if name == "auto" else name)


@cache
def _half(settings: BackboneSettings, device_name: str, half: str) -> Any:
    device, weights = choose_device(device_name), locate(settings)
    try:
        return _loaded(weights, device, settings.integers, half)
    except (OtherArchitectureError, KeyError) as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise StorageError(
            f"{settings.weights} is another network than plain DINOv2 or SigLIP ({detail}); those two "
            f"families are supported, so set backbone.weights to one such as {SMALL} or {SIGLIP}."
        ) from error
    except (OSError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        # torch's RuntimeError may be the device's fault, and an OSError the drive's.
        state = "could not be loaded" if isinstance(error, OSError | RuntimeError) else "is damaged"
        raise unusable(
            settings, f"{weights.folder} {state} ({' '.join(str(error).split())[:120]})"
        ) from error


@cache
def _loaded(weights: Weights, device: torch.device, integers: bool, half: str) -> Any:
    config = json.loads((weights.folder / CONFIG).read_bytes())
    if config["model_type"] not in _PICTURE_HALVES:
        raise OtherArchitectureError(f"its model_type is {config['model_type']}")
    if half == "text" and not _PICTURE_HALVES[config["model_type"]].reads_text:
        return None
    with safe_open(weights.folder / TENSORS, "pt") as file:
        names = [name for name in file.keys() if name.startswith("text_model.") == (half == "text")]  # noqa: SIM118
        tensors = {name: file.get_tensor(name).float() for name in names}
    dtype = _precision(device)
    integers &= (device.type, dtype) == ("cpu", torch.float32) and bool(
        torch.cpu.get_capabilities().get("avx2")
    )
    kind = SiglipTexts if half == "text" else _PICTURE_HALVES[config["model_type"]]
    return kind(config, Builder(tensors, device, dtype, integers))


def _precision(device: torch.device) -> torch.dtype:
    """bfloat16 only where the hardware has it; elsewhere it is emulated, and slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        wide = device.type == "cpu" and torch.backends.cpu.get_cpu_capability() == "AVX512"
        native = wide and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32
