"""DINOv2 (Oquab et al. 2023) as a backbone."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from sceneparts.features.learned.backbone import Tokens
from sceneparts.features.learned.weights import PATCH, BackboneSettings, identified, locate
from sceneparts.images import Picture
from sceneparts.runtime.execution import PHOTOS_PER_TASK, spans
from sceneparts.runtime.spool import keep, recall

_WIDEST_ASPECT = 8


@dataclass(frozen=True)
class Dino:
    settings: BackboneSettings
    device: str

    def tokens(self, pictures: Sequence[Picture]) -> list[Tokens]:
        """Pictures of one shape share batches. Those that an open spool has seen are not run again."""
        keys = [(self.settings, p.rgb.shape, hashlib.sha256(p.rgb.tobytes()).digest()) for p in pictures]
        shapes = [_patch_shape(picture, self.settings.patches) for picture in pictures]
        raw = {n: kept["tokens"] for n, key in enumerate(keys) if (kept := recall(key))}
        for rows, columns in set(shapes):
            waiting = [n for n, shape in enumerate(shapes) if shape == (rows, columns) and n not in raw]
            for span in spans(len(waiting), PHOTOS_PER_TASK):
                images = [_resized(pictures[n], (columns * PATCH, rows * PATCH)) for n in waiting[span]]
                for n, tokens in zip(waiting[span], self._infer(np.stack(images)), strict=True):
                    raw[n] = tokens
                    keep(keys[n], {"tokens": tokens})
        return [_as_tokens(raw[n], shape) for n, shape in enumerate(shapes)]

    def pinned(self) -> dict[str, object]:
        """The changes of settings that record these weights in a model or index, once seen to work."""
        known = Dino(identified(self.settings), self.device)
        depth = known._infer(np.zeros((1, PATCH, PATCH, 3), np.uint8)).shape[2]
        return {
            f"backbone.{name}": value for name, value in (vars(known.settings) | {"depth": depth}).items()
        }

    def _infer(self, images: np.ndarray) -> np.ndarray:
        try:
            from sceneparts.features.learned.inference import run_backbone
        except ImportError:
            locate(self.settings)  # Says what to install.
            raise
        return run_backbone(images, self.settings, self.device)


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
