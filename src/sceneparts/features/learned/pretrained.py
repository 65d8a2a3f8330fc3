"""Published networks as backbones, and finding the backbone that settings name."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from types import ModuleType

import numpy as np
from PIL import Image

from sceneparts.errors import SettingsError
from sceneparts.features.learned.backbone import Backbone, Tokens
from sceneparts.features.learned.weights import BackboneSettings, announce_download, identified, locate
from sceneparts.images import Picture
from sceneparts.runtime.execution import PHOTOS_PER_TASK, Run, spans
from sceneparts.runtime.spool import keep, recall

_WIDEST_ASPECT = 8
_OWN = "own:"
_registered: dict[str, Backbone] = {}


@dataclass(frozen=True)
class Pretrained:
    settings: BackboneSettings
    device: str

    def tokens(self, pictures: Sequence[Picture]) -> list[Tokens]:
        """Pictures of one shape share batches. Those that an open spool has seen are not run again."""
        network = self._inference().picture_network(self.settings, self.device)
        keys = [(self.settings, p.rgb.shape, hashlib.sha256(p.rgb.tobytes()).digest()) for p in pictures]
        shapes = [_patch_shape(picture, self.settings.patches, network.reads_text) for picture in pictures]
        raw = {n: kept["tokens"] for n, key in enumerate(keys) if (kept := recall(key))}
        for rows, columns in set(shapes):
            waiting = [n for n, shape in enumerate(shapes) if shape == (rows, columns) and n not in raw]
            for span in spans(len(waiting), PHOTOS_PER_TASK):
                images = [
                    _resized(pictures[n], (columns * network.patch, rows * network.patch))
                    for n in waiting[span]
                ]
                found = self._inference().run_backbone(np.stack(images), self.settings, self.device)
                for n, tokens in zip(waiting[span], found, strict=True):
                    raw[n] = tokens
                    keep(keys[n], {"tokens": tokens})
        return [_as_tokens(raw[n], shape, network.reads_text) for n, shape in enumerate(shapes)]

    @property
    def reads_text(self) -> bool:
        return self._inference().picture_network(self.settings, self.device).reads_text

    def meanings(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, depth) float32 unit vectors, whose products with `Tokens.whole` say how well each fits."""
        raw = self._inference().run_texts(texts, self.settings, self.device)
        return raw / np.linalg.norm(raw, axis=1, keepdims=True)

    def count_tokens(self, text: str) -> tuple[int, int]:
        """How many tokens a text has, and how many `meanings` reads before it cuts a text short."""
        return self._inference().count_tokens(text, self.settings, self.device)

    def _inference(self) -> ModuleType:
        try:
            from sceneparts.features.learned import inference
        except ImportError:
            locate(self.settings)  # Says what to install.
            raise
        return inference


def register_backbone(name: str, backbone: Backbone) -> str:
    """Make a backbone of your own known to this process. Returns the value for `backbone.weights`."""
    _registered[_OWN + name] = backbone
    return _OWN + name


def backbone_for(settings: BackboneSettings, device: str) -> Backbone:
    if not settings.weights.startswith(_OWN):
        return Pretrained(settings, device)
    if settings.weights not in _registered:
        name = settings.weights.removeprefix(_OWN)
        raise SettingsError(
            f"The backbone {name!r} is not known; call register_backbone({name!r}, ...) first."
        )
    return _registered[settings.weights]


def pinned(settings: BackboneSettings, run: Run, stage: str = "backbone") -> dict[str, object]:
    """The changes of settings that record these weights in a model or index, once seen to work."""
    if not settings.weights.startswith(_OWN):
        announce_download(settings, run.warn)
        settings = identified(settings)
    trial = Picture(np.zeros((64, 64, 3), np.uint8), (64, 64))
    (tokens,) = backbone_for(replace(settings, patches=1), run.device).tokens([trial])
    return {
        f"{stage}.{name}": value for name, value in (vars(settings) | {"depth": len(tokens.whole)}).items()
    }


def _resized(picture: Picture, size: tuple[int, int]) -> np.ndarray:
    return np.asarray(Image.fromarray(picture.rgb).resize(size, Image.Resampling.BICUBIC))


def _patch_shape(picture: Picture, patches: int, square: bool) -> tuple[int, int]:
    """SigLIP was trained on photos stretched to a square, and DINOv2 on undistorted ones."""
    height, width = (1, 1) if square else picture.rgb.shape[:2]
    rows = max(round(math.sqrt(patches * min(max(height / width, 1 / _WIDEST_ASPECT), _WIDEST_ASPECT))), 1)
    return rows, max(round(patches / rows), 1)


def _as_tokens(raw: np.ndarray, shape: tuple[int, int], aligned: bool) -> Tokens:
    tokens = raw.astype(np.float32)
    tokens /= np.linalg.norm(tokens, axis=1, keepdims=True)
    return Tokens(tokens[0], tokens[1:].reshape(*shape, -1), aligned)
