"""Running DINOv2 on the chosen device. Importing it loads torch."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import numpy as np
import torch
from safetensors import SafetensorError

from sceneparts.errors import SettingsError, StorageError
from sceneparts.features.learned.network import Network, OtherArchitectureError
from sceneparts.features.learned.weights import SMALL, BackboneSettings, locate, unusable
from sceneparts.runtime.execution import ProcessWide

_MEAN, _DEVIATION = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32) * 255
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


def run_backbone(images: np.ndarray, settings: BackboneSettings, device: str) -> np.ndarray:
    """(n, 1 + patches, depth) float16 tokens, the class token first, of (n, height, width, 3) uint8."""
    # The limit is partly the process's and partly each thread's.
    with _serial_torch, _limit_torch_threads(), torch.inference_mode():
        with _loading:
            network = _network(settings, device)
        pixels = torch.from_numpy((images - _MEAN) / _DEVIATION).to(network.device, network.dtype)
        # A processor gains nothing from batches, and without them a photo's tokens depend on it alone.
        batches = pixels.split(1) if network.device.type == "cpu" else [pixels]
        return torch.cat([network(batch) for batch in batches]).half().cpu().numpy()


def choose_device(name: str) -> torch.device:
    """`auto` is CUDA, else MPS, else the processor."""
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present = ["cuda"] * bool(present) + present + ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    if name not in ("auto", *present):
        raise SettingsError(f"There is no device {name!r} here; choose from auto, {', '.join(present)}.")
    return torch.device(present[0] if name == "auto" else name)


@cache
def _network(settings: BackboneSettings, device_name: str) -> Network:
    device, (folder, digest) = choose_device(device_name), locate(settings)
    try:
        return _loaded(folder, digest, device)
    except (OtherArchitectureError, KeyError) as error:
        detail = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise StorageError(
            f"{settings.weights} is another network than plain DINOv2 ({detail}); "
            f"set backbone.weights to one such as {SMALL}."
        ) from error
    except (OSError, TypeError, ValueError, RuntimeError, SafetensorError) as error:
        # torch's RuntimeError may be the device's fault, and an OSError the drive's.
        state = "could not be loaded" if isinstance(error, OSError | RuntimeError) else "is damaged"
        raise unusable(settings, f"{folder} {state} ({' '.join(str(error).split())[:120]})") from error


@cache
def _loaded(folder: Path, _digest: str, device: torch.device) -> Network:
    return Network(folder, device, _precision(device))


def _precision(device: torch.device) -> torch.dtype:
    """bfloat16 only where the hardware has it; elsewhere it is emulated, and slower than float32."""
    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if native else torch.float32
