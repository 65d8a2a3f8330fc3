"""DINOv2's patch tokens (Oquab et al. 2023), as a feature grid and as local features."""

import hashlib
import math
import weakref
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from sceneparts.features.learned.weights import PATCH, BackboneSettings, identified, locate
from sceneparts.features.types import FeatureGrid, LocalFeatures
from sceneparts.images import Picture
from sceneparts.runtime.execution import current_device
from sceneparts.runtime.spool import keep, recall

_WIDEST_ASPECT = 8


@dataclass(frozen=True, eq=False)
class Tokens:
    """The class token `whole` (depth,) and the `patches` (rows, columns, depth), float32 of unit length."""

    whole: np.ndarray
    patches: np.ndarray

    def grid(self) -> FeatureGrid:
        return FeatureGrid(self.patches, (1 / self.patches.shape[1], 1 / self.patches.shape[0]))

    def local(self) -> LocalFeatures:
        rows, columns, depth = self.patches.shape
        down, across = np.divmod(np.arange(rows * columns), columns)
        centres = np.stack([(across + 0.5) / columns, (down + 0.5) / rows], axis=1).astype(np.float32)
        sizes = np.full(len(centres), len(centres) ** -0.5, np.float32)
        return LocalFeatures(self.patches.reshape(-1, depth), centres, sizes)


_alive: weakref.WeakKeyDictionary[Picture, tuple[BackboneSettings, Tokens]] = weakref.WeakKeyDictionary()


def dino_tokens(pictures: Sequence[Picture], settings: BackboneSettings) -> list[Tokens]:
    """Each picture's tokens. New ones of one shape share a batch; they last as long as it or a spool."""
    waiting = defaultdict(list)
    for picture in pictures:
        if picture not in _alive or _alive[picture][0] != settings:
            shape = _patch_shape(picture, settings.patches)
            key = settings, picture.rgb.shape, hashlib.sha256(picture.rgb.tobytes()).digest()
            if kept := recall(key):
                _alive[picture] = settings, _as_tokens(kept["tokens"], shape)
            else:
                waiting[shape].append((picture, key))
    for (rows, columns), batch in waiting.items():
        size = columns * PATCH, rows * PATCH
        images = np.stack([_resized(picture, size) for picture, _ in batch])
        for (picture, key), raw in zip(batch, _infer(images, settings), strict=True):
            _alive[picture] = settings, _as_tokens(raw, (rows, columns))
            keep(key, {"tokens": raw})
    return [_alive[picture][1] for picture in pictures]


def pinned(settings: BackboneSettings) -> BackboneSettings:
    """The settings as a model or index records them, once the weights are seen to work."""
    settings = identified(settings)
    return replace(settings, depth=_infer(np.zeros((1, PATCH, PATCH, 3), np.uint8), settings).shape[2])


def _infer(images: np.ndarray, settings: BackboneSettings) -> np.ndarray:
    try:
        from sceneparts.features.learned.inference import run_backbone
    except ImportError:
        locate(settings)  # Says what to install.
        raise
    return run_backbone(images, settings, current_device.get())


def _resized(picture: Picture, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(Image.fromarray(picture.rgb).resize(size, Image.Resampling.BICUBIC))


def _patch_shape(picture: Picture, patches: int) -> tuple[int, int]:
    height, width, _ = picture.rgb.shape
    rows = max(round(math.sqrt(patches * min(max(height / width, 1 / _WIDEST_ASPECT), _WIDEST_ASPECT))), 1)
    return rows, max(round(patches / rows), 1)


def _as_tokens(raw: np.ndarray, shape: tuple[int, int]) -> Tokens:
    tokens = raw.astype(np.float32)
    tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
    return Tokens(tokens[0], tokens[1:].reshape(*shape, -1))
