"""The local features that place search works on. A new kind is one more entry in `_EXTRACTORS`."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sceneparts.features import LocalFeatures
from sceneparts.features.dense import dense_features
from sceneparts.features.keypoints import keypoint_features
from sceneparts.features.learned.dino import dino_tokens
from sceneparts.features.learned.weights import BackboneSettings
from sceneparts.images import Photo, Picture, decode, half_octaves
from sceneparts.settings import setting


def _keypoints(picture: Picture, settings: "FeatureSettings", _: BackboneSettings) -> LocalFeatures:
    return keypoint_features(picture.grey, settings.keypoints, root=settings.root)


def _dense(picture: Picture, settings: "FeatureSettings", _: BackboneSettings) -> LocalFeatures:
    features = dense_features(
        picture.grey,
        half_octaves(settings.scales),
        settings.step,
        settings.size,
        root=settings.root,
        min_contrast=settings.min_contrast,
    )
    return features[np.flatnonzero(features.descriptors.any(axis=1))]


def _dino(picture: Picture, _: "FeatureSettings", backbone: BackboneSettings) -> LocalFeatures:
    return dino_tokens([picture], backbone)[0].local()


_EXTRACTORS: dict[str, Callable[[Picture, "FeatureSettings", BackboneSettings], LocalFeatures]] = {
    "keypoints": _keypoints,
    "dense": _dense,
    "dino": _dino,
}


@dataclass(frozen=True)
class FeatureSettings:
    kind: str = setting(
        "keypoints", "SIFT at keypoints or on dense grids, or DINOv2's patches.", choices=tuple(_EXTRACTORS)
    )
    pixels: int = setting(667_000, "Size at which a photo is described.", least=1024, most=4_000_000)
    enlarge: bool = setting(False, "Scale smaller photos up to that size.")
    root: bool = setting(False, "Use RootSIFT.")
    keypoints: int = setting(2000, "Most keypoints in a photo.", least=1, most=50_000)
    scales: int = setting(4, "Dense grids, each √2 coarser than the last.", least=1, most=12)
    step: int = setting(5, "Pixels between dense descriptors.", least=2, most=64)
    size: int = setting(6, "Side of one bin of a dense descriptor, in pixels.", least=1, most=64)
    min_contrast: float = setting(0.003, "Mean gradient under which a dense patch is dropped.", most=1)


def place_picture(photo: Photo, settings: FeatureSettings, times: int = 1) -> Picture:
    """The photo at the size at which it is described, or `times` that area."""
    return decode(photo, settings.pixels * times, enlarge=settings.enlarge)


def local_features(picture: Picture, settings: FeatureSettings, backbone: BackboneSettings) -> LocalFeatures:
    return _EXTRACTORS[settings.kind](picture, settings, backbone)
